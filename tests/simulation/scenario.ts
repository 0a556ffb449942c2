// A scenario is plain JSON, so that a failing one can be shrunk, saved and replayed. A `pick` chooses among whatever
// fits when the step runs, and a step that nothing fits is skipped: every list of steps is a valid scenario.
import fc from "fast-check";

const pick = fc.nat(11);
const name = fc.constantFrom("api", "api-two", "docs");
const side = fc.constantFrom("left", "right", "up", "down");
const seldom = fc.constantFrom(false, false, false, false, true);

export const step = (weight, kind, fields = {}) => ({
  weight,
  arbitrary: fc.record({ do: fc.constant(kind), ...fields }, { noNullPrototype: true }),
});

const gestures = [
  step(2, "drag", { pick }),
  step(3, "retitle", { pick }),
  step(4, "renameTab", { pick }),
  step(3, "split", { pick, side }),
  step(2, "move", { pick, target: pick, side }),
  step(2, "openTab"),
  step(1, "closePane", { pick }),
  step(1, "closeTab", { pick }),
  step(4, "appCatchesUp"),
];

const happenings = [
  step(5, "child", { pick, orphaned: fc.boolean() }),
  step(3, "end", { pick }),
  step(3, "prune", { pick }),
  step(1, "keep", { pick }),
  step(2, "machine", { pick, connected: fc.boolean(), hasChild: fc.boolean() }),
  step(2, "machine", {
    pick,
    connected: fc.constant(true),
    hasChild: fc.boolean(),
    line: fc.constantFrom("failing", "stalled"),
  }),
  step(4, "type", { pick }),
  step(4, "mail", { pick }),
];

const outages = [step(1, "restart"), step(1, "reboot"), step(2, "wipe", { keepId: fc.boolean() })];

const faults = [step(6, "loseReply"), step(3, "drop"), step(2, "garble"), step(2, "unavailable"), step(2, "interrupt")];

const point = (weight, at, most) => ({
  weight,
  arbitrary: fc.record({ at: fc.constant(at), nth: fc.integer({ min: 1, max: most }) }),
});
const merged = (...parts) => fc.tuple(...parts).map((fields) => Object.assign({}, ...fields));

/** Something that happens in the middle of an operation: around its nth call of a method, or before a ledger write. */
function interference(...points) {
  const when = fc.record({ when: fc.constantFrom("before", "after") });
  const meddling = fc.record({
    step: fc.oneof(...gestures, ...gestures, ...happenings, ...outages, ...faults, ...faults),
  });
  const atWrite = fc.record({ at: fc.constant("write"), nth: fc.integer({ min: 1, max: 6 }) });
  const bySomeoneElse = fc.record({ step: fc.oneof(step(3, "type", { pick }), step(1, "diskFull")) });
  const one = fc.oneof(
    { weight: 3, arbitrary: merged(fc.oneof(...points), when, meddling) },
    { weight: 1, arbitrary: merged(atWrite, bySomeoneElse) },
  );
  return fc.array(one, { maxLength: 3 });
}

const layoutPoints = [point(5, "doc.get", 3), point(4, "doc.set", 1)];
const openPoints = [
  ...layoutPoints,
  point(3, "terminal.run", 1),
  point(1, "terminal.label", 1),
  point(1, "terminal.get", 4),
];
const closePoints = [
  point(3, "doc.get", 6),
  point(3, "doc.set", 1),
  point(4, "terminal.list", 3),
  point(4, "terminal.kill", 1),
];
const [opening, closing] = [interference(...openPoints), interference(...closePoints)];

const operations = [
  step(22, "start", { name, sameTask: fc.boolean(), during: opening }),
  step(20, "close", { pick, noHandoff: seldom, deaf: seldom, ignoreMachine: seldom, during: closing }),
  step(4, "resume", { name, during: opening }),
  step(6, "rename", { pick, during: interference(...layoutPoints) }),
  step(6, "openMonitor", { placement: fc.constantFrom("panel", "panel", "tab"), during: opening }),
  step(5, "closeMonitor", { during: closing }),
  step(10, "recover", { pick, during: interference(...openPoints, ...closePoints) }),
  step(6, "send", { name }),
];

const workerSteps = [step(3, "readMail", { pick }), step(4, "handOff", { pick }), step(1, "reusePid", { pick })];

const anyStep = fc.oneof(...operations, ...workerSteps, ...gestures, ...happenings, ...outages);

/** Chance alone seldom leads into the narrow places of one worker's life, so plots head for them. */
const plot = name.chain((name) => {
  const exactly = (fields) => fc.constant(fields);
  const onIt = fc
    .oneof(...happenings, ...happenings, ...workerSteps, ...gestures, ...outages)
    .map((each) => ({ ...each, pick: 0 }));
  const meanwhile = fc.array(onIt, { maxLength: 3 });
  const type = { do: "type", pick: 0 };
  const narrow = fc.oneof(
    fc.record({ at: exactly("write"), nth: fc.integer({ min: 1, max: 3 }), step: exactly(type) }),
    fc.record({
      at: exactly("terminal.list"),
      nth: fc.integer({ min: 1, max: 3 }),
      when: exactly("after"),
      step: onIt.filter(({ do: kind }) => kind !== "reusePid"),
    }),
    fc.record({
      at: exactly("terminal.kill"),
      nth: exactly(1),
      when: exactly("before"),
      step: fc.oneof(...faults, ...outages),
    }),
  );
  const parts = [
    merged(exactly({ do: "start", name }), fc.record({ during: fc.oneof(exactly([]), opening) })),
    meanwhile,
    merged(
      exactly({ do: "close", name }),
      fc.record({ noHandoff: seldom, during: fc.array(narrow, { minLength: 1, maxLength: 2 }) }),
    ),
    meanwhile,
    merged(exactly({ do: "recover", pick: 0 }), fc.record({ during: fc.oneof(exactly([]), closing) })),
  ];
  return fc.tuple(...parts).map((steps) => steps.flat());
});

export const scenarios = fc.record(
  {
    appGraceMs: fc.constantFrom(0, 0, 15),
    /** Addresses stop being decimal at the twentieth. */
    usedAddresses: fc.constantFrom(0, 16),
    steps: fc
      .array(fc.oneof({ weight: 6, arbitrary: anyStep }, { weight: 1, arbitrary: plot }), {
        minLength: 5,
        maxLength: 30,
        size: "max",
      })
      .map((steps) => steps.flat()),
  },
  { noNullPrototype: true },
);

/** Pick 0 is the newest. */
export const choose = (items, pick) => items.at(-1 - (pick % items.length));
