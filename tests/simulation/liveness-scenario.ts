// Scenarios about workers that go quiet. Their operations meet no faults, so the judge always knows who owes what.
import fc from "fast-check";
import { step } from "./scenario.ts";

const pick = fc.nat(3);
const name = fc.constantFrom("api", "docs");

const anyStep = fc.oneof(
  step(2, "startAgent", { name }),
  step(3, "resume", { name }),
  step(1, "closeAgent", { pick }),
  step(8, "send", { name }),
  step(4, "ask", { pick }),
  step(24, "turn", {
    pick,
    reads: fc.constantFrom(true, true, true, false),
    says: fc.constantFrom(null, null, null, "progress", "report", "message", "answer"),
    ends: fc.constantFrom("completed", "completed", "completed", "interrupted", "interrupted", null, null),
  }),
  step(4, "restartAgent", { pick }),
  step(2, "dropMail", { pick }),
  step(2, "crash", { pick }),
  step(1, "prune", { pick }),
  step(1, "restart"),
  step(1, "reboot"),
  step(14, "listen", { by: fc.constantFrom("inbox", "wait", "wait") }),
);

export const livenessScenarios = fc
  .tuple(step(1, "startAgent", { name }).arbitrary, fc.array(anyStep, { minLength: 10, maxLength: 40, size: "max" }))
  .map(([first, steps]) => ({ appGraceMs: 0, usedAddresses: 0, steps: [first, ...steps, { do: "comeToRest" }] }));
