import { expect, onTestFinished, test } from "vitest";
import { Ledger } from "../../src/ledger/ledger.ts";
import { DEAF, testTeam } from "../support/team.ts";

test("a worker that ends while its rename waits for the layout is not renamed", async () => {
  const { sandbox, lead } = await testTeam({ app: false });
  const { terminal } = await lead.library.startWorker({ name: "api", argv: DEAF });
  const ledger = new Ledger(sandbox.stateDir);
  onTestFinished(() => ledger.close());
  const lock = ledger.locks.tryAcquire(`layout ${ledger.teams.many("1")[0].coreId}`);
  const checksOfTarget = () => sandbox.clientCalls("terminal.get").filter(({ params }) => params.terminal === terminal);
  const before = checksOfTarget().length;

  const renaming = lead.cli("tab", "rename", "api", "New");
  await expect.poll(() => checksOfTarget().length).toBeGreaterThan(before);
  process.kill(sandbox.terminal(terminal).pid, "SIGKILL");
  await expect.poll(() => sandbox.terminal(terminal).state).toBe("finished");
  // By the end of another whole command, the rename has long been waiting.
  await lead.ok("status");
  lock.release();
  expect((await renaming).error).toMatchObject({ code: "wrong_state", changed: "nothing" });
});
