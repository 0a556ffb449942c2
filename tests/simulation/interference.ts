// Makes things happen in the middle of an operation: around its calls to core, and between its writes to the ledger.
import { AsyncLocalStorage } from "node:async_hooks";
import { vi } from "vitest";
import { Database } from "../../src/ledger/database.ts";
import { ledgerFault } from "../../src/ledger/faults.ts";
import { HAPPENINGS, OUTAGES } from "./happenings.ts";
import { MUTATION } from "./judge.ts";

/** After any of these, the caller can't know whether its call ran. */
const LOST_ANSWERS = {
  loseReply: { reply: "hang_up" },
  drop: { drop: true },
  garble: { reply: "garbled" },
  unavailable: { reply: { error: "unavailable" } },
};

/** `end` disarms what is left, and tells what happened: whether anything did, and any mutation left unanswered. */
export function interfere(world, during, interrupt) {
  const seen = { disturbed: false, unanswered: undefined };
  const note = ({ do: kind }) => {
    seen.disturbed = true;
    world.count(`during an operation: ${kind}`);
  };
  const faultFor = ({ when, step }) => {
    const outage = step.do in OUTAGES;
    const lost = LOST_ANSWERS[step.do];
    const happen = async (call) => {
      note(step);
      if ((lost || outage) && MUTATION.test(call.method)) seen.unanswered = call;
      if (step.do === "interrupt") interrupt();
      await HAPPENINGS[step.do]?.(world, step);
    };
    // A core that has gone down doesn't run the call that it was about to.
    return lost ? { before: happen, ...lost } : { [when]: happen, drop: outage && when === "before" };
  };
  const armed = during
    .filter(({ at }) => at !== "write")
    .map((each) => world.sandbox.faults.next(each.at, { nth: each.nth, ...faultFor(each) }));
  const restore = atWrites(
    world,
    during.filter(({ at }) => at === "write"),
    note,
  );

  async function end() {
    restore();
    const fired = armed.filter((fault) => fault.fired);
    for (const fault of armed) fault.cancel();
    await Promise.all(fired.map((fault) => fault.done));
    return seen;
  }
  return { end };
}

/** Counts the coordinator's durable writes. Once the disk is full, all its writes fail. */
function atWrites(world, plans, note) {
  let [writes, depth, full] = [0, 0, false];
  // The person's writes must not count as the operation's.
  const outsideOperation = AsyncLocalStorage.snapshot();
  const isWorkers = (database) => [...world.workerSessions].some(({ ledger }) => ledger.database === database);
  const before = (database, durable) => {
    if (durable) writes++;
    for (const { step } of plans.filter(({ nth }) => durable && nth === writes)) {
      note(step);
      if (step.do === "diskFull") full = true;
      else outsideOperation(typeToTarget, world, step);
    }
    if (full) throw ledgerFault(database.path, Object.assign(new Error("database or disk is full"), { errcode: 13 }));
  };
  const spies = ["durably", "transaction"].map((method) => {
    const original = Database.prototype[method];
    return vi.spyOn(Database.prototype, method).mockImplementation(function (work) {
      try {
        if (depth++ === 0 && !isWorkers(this)) before(this, method === "durably");
        return original.call(this, work);
      } finally {
        depth--;
      }
    });
  });
  return () => {
    for (const spy of spies) spy.mockRestore();
  };
}

function typeToTarget(world, step) {
  const target = world.workers().find(({ name }) => name === world.judge.operation.name);
  if (target) world.type(target);
  else HAPPENINGS.type(world, step);
}
