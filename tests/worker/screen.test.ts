import { expect, test } from "vitest";
import { currentRuntime } from "../../src/base/runtime.ts";
import { runOperation } from "../../src/operations/run.ts";
import { workerRead } from "../../src/operations/worker.ts";
import { Client } from "../../src/team/client.ts";
import { DEAF, testTeam } from "../support/team.ts";

test("a screen is not read in the moment between a dialog's report and its drawing", async () => {
  const { sandbox, lead } = await testTeam();
  const argv = ["sh", "-c", String.raw`printf '\033]7501;state=blocked\033\\'; cat`];
  const { terminal } = await lead.library.startWorker({ name: "api", argv });
  await expect.poll(() => sandbox.terminal(terminal).status?.state).toBe("blocked");

  // By this clock the report has only just come, however slow the machine is.
  const now = () => sandbox.terminal(terminal).status_ms;
  const client = new Client(currentRuntime({ env: lead.env, cwd: sandbox.root, now }));
  const times = [performance.now()];
  sandbox.faults.next("terminal.read", { before: () => void times.push(performance.now()) });
  await runOperation(client, workerRead, { name: "api" }).finally(() => client.close());
  expect(times[1] - times[0]).toBeGreaterThan(250);
});

test("the hint for a screen that is gone reaches that worker, and not a newer one of its name", async () => {
  const { sandbox, lead } = await testTeam();
  const { id, terminal } = await lead.library.startWorker({ name: "api", argv: DEAF });
  await lead.library.closeWorkers({ names: ["api"], noHandoff: true });
  sandbox.faults.prune(terminal);
  await lead.library.startWorker({ name: "api", argv: DEAF });
  expect((await lead.cli("worker", "read", id)).error.hint).toContain(`\`intercom worker show ${id}\``);
});
