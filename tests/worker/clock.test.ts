import { expect, onTestFinished, test } from "vitest";
import { currentRuntime } from "../../src/base/runtime.ts";
import { takeLease } from "../../src/handoff/closer.ts";
import { isCommitted } from "../../src/handoff/epoch.ts";
import { isClaimLive, newClaim } from "../../src/ledger/claims.ts";
import { runOperation } from "../../src/operations/run.ts";
import { workerClose } from "../../src/operations/worker.ts";
import { Client } from "../../src/team/client.ts";
import { startPuppet } from "../support/puppet.ts";
import { DEAF, testTeam } from "../support/team.ts";

const HOUR = 3_600_000;
const STEPS = [
  ["back", -HOUR],
  ["forward", HOUR],
];

/** A runtime whose wall clock can be set, and whose time can be made to pass. */
function withClock(overrides = {}) {
  const clock = { setBy: 0, passed: 0 };
  const { now, steadyNow } = currentRuntime();
  const runtime = currentRuntime({
    ...overrides,
    now: () => now() + clock.passed + clock.setBy,
    steadyNow: () => steadyNow() + clock.passed,
  });
  return { clock, runtime };
}

function clientOf(sandbox, lead) {
  const { clock, runtime } = withClock({ env: lead.env, cwd: sandbox.root });
  const client = new Client(runtime);
  onTestFinished(() => client.close());
  return { clock, client };
}

test("a close ends although the clock is set back while it waits for the app", async () => {
  const { sandbox, lead } = await testTeam({ app: false });
  await lead.library.startWorker({ name: "api", argv: DEAF });
  const { clock, client } = clientOf(sandbox, lead);
  const setBack = () => Object.assign(clock, { setBy: -HOUR });
  sandbox.faults.next("terminal.kill", { after: () => sandbox.faults.next("doc.get", { before: setBack }) });
  const { workers } = await runOperation(client, workerClose, { names: ["api"], noHandoff: true });
  expect([clock.setBy, workers[0].pane]).toEqual([-HOUR, "removed"]);
});

test.each(STEPS)("a lease lasts its own time when the clock is set %s", async (_, setBy) => {
  const { sandbox, lead } = await testTeam();
  const { id } = await lead.library.startWorker({ name: "api", argv: DEAF });
  const { clock, client } = clientOf(sandbox, lead);
  const worker = () => client.ledger.workers.find(id);
  takeLease(client, worker(), null);
  clock.setBy = setBy;
  expect(isCommitted(client, worker())).toBe(true);
  clock.passed = 15_000;
  expect(isCommitted(client, worker())).toBe(false);
});

test("a lease from a close whose clock was an hour behind holds mail back in another process", async () => {
  const { sandbox, lead } = await testTeam();
  const api = await startPuppet(lead, "api");
  await lead.library.send({ to: "api", text: "more" });
  const { clock, client } = clientOf(sandbox, lead);
  clock.setBy = -HOUR;
  const { id } = await lead.library.showWorker({ name: "api" });
  takeLease(client, client.ledger.workers.find(id), null);
  expect((await api.ok("inbox")).messages).toEqual([]);
});

test("a lease that an older version took counts by the wall clock, and ends if that is set back", async () => {
  const { sandbox, lead } = await testTeam();
  const { id } = await lead.library.startWorker({ name: "api", argv: DEAF });
  const { clock, client } = clientOf(sandbox, lead);
  const worker = () => client.ledger.workers.find(id);
  takeLease(client, worker(), null);
  clock.passed = HOUR;
  client.ledger.workers.updateClose(worker(), { leaseUntilMs: client.runtime.now() + 15_000 });
  expect(isCommitted(client, worker())).toBe(true);
  clock.setBy = -HOUR;
  expect(isCommitted(client, worker())).toBe(false);
});

test.each(STEPS)("a claim lasts its own time when the clock is set %s", (_, setBy) => {
  const { clock, runtime } = withClock();
  const claim = newClaim(runtime, { untilMs: runtime.now() + 60_000 });
  clock.setBy = setBy;
  expect(isClaimLive(runtime, claim)).toBe(true);
  clock.passed = 60_001;
  expect(isClaimLive(runtime, claim)).toBe(false);
});
