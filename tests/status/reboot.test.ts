import { expect, onTestFinished, test } from "vitest";
import { Ledger } from "../../src/ledger/ledger.ts";
import { testTeam } from "../support/team.ts";

/** A test can't reboot the machine. To Intercom it looks the same if the recorded boot id is another. */
function changeBoot(sandbox) {
  const ledger = new Ledger(sandbox.stateDir);
  onTestFinished(() => ledger.close());
  for (const record of ledger.records.many("1")) {
    ledger.records.update(record, { process: { ...record.process, boot: "an earlier boot" } });
  }
}

test("a shutdown that core took for an exit is a loss, and an earlier exit stays one", async () => {
  // The app would remove a dead pane just as the next start adds its own.
  const { sandbox, lead } = await testTeam({ app: false });
  const { library } = lead;
  async function ends(name, script = "exec cat") {
    const { terminal } = await library.startWorker({
      name,
      argv: ["sh", "-c", script.replace("WAIT", "echo ready; read x")],
    });
    if (script.includes("WAIT")) await expect.poll(() => sandbox.screen(terminal)).toContain("ready");
    process.kill(sandbox.terminal(terminal).pid, "SIGTERM");
    await sandbox.finished(terminal);
    return terminal;
  }
  await ends("told");
  const pruned = await ends("pruned");
  expect((await library.inbox()).messages).toMatchObject([{ reason: "exited" }, { reason: "exited" }]);
  sandbox.faults.prune(pruned);
  await ends("failed", "trap 'exit 3' TERM; WAIT");
  await ends("signalled");
  await ends("handled", "trap 'exit 143' TERM; WAIT");
  const states = async () =>
    Object.fromEntries((await library.status()).workers.map(({ name, state }) => [name, state]));
  expect(Object.values(await states())).toEqual(Array(5).fill("exited"));

  changeBoot(sandbox);
  expect(await states()).toEqual({
    told: "exited",
    pruned: "exited",
    failed: "exited",
    signalled: "lost",
    handled: "lost",
  });
  expect((await library.resumeWorkers({ all: true })).workers.map(({ name }) => name)).toEqual([
    "signalled",
    "handled",
  ]);
});
