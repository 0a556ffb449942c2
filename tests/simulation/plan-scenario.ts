// Scenarios about a plan. Its driver runs beside the steps, so a step that doesn't let it rest first races with it.
import fc from "fast-check";
import { step } from "./scenario.ts";

const pick = fc.nat(3);
const rests = fc.constantFrom(true, true, true, false);
const seldom = fc.constantFrom(false, false, false, false, true);

const anyStep = fc.oneof(
  step(14, "submit", { pick, rests, work: fc.constantFrom("good", "good", "good", "broken", "overlapping", "none") }),
  step(14, "verdict", {
    pick,
    rests,
    status: fc.constantFrom("approved", "changes_requested"),
    edits: seldom,
  }),
  step(2, "commitUnsubmitted", { pick, rests }),
  step(2, "personCommits", { rests }),
  step(2, "crash", { pick, rests }),
  step(1, "reboot", { rests }),
  step(3, "replaceDrivers", { rests: fc.constant(false) }),
  step(2, "addDriver", { rests }),
  step(3, "endHold", { pick, rests }),
  step(1, "drop", { pick, rests }),
);

const tasks = fc
  .array(fc.record({ needs: fc.array(fc.boolean(), { minLength: 3, maxLength: 3 }), isNote: seldom }), {
    minLength: 2,
    maxLength: 4,
  })
  .map((all) =>
    all.map(({ needs, isNote }, index) => ({
      name: `task${index}`,
      after: needs.slice(0, index).flatMap((needed, earlier) => (needed ? `task${earlier}` : [])),
      code: !isNote,
    })),
  );

export const planScenarios = fc.record(
  {
    tasks,
    review: fc.constantFrom("idle", "idle", "idle", false),
    maxWorkers: fc.constantFrom(null, null, 2, 3),
    steps: fc.array(anyStep, { minLength: 15, maxLength: 35, size: "max" }),
  },
  { noNullPrototype: true },
);
