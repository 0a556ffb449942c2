import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Ledger } from "../../src/ledger/ledger.ts";
import { tempFolder } from "../support/folders.ts";
import { tabsOf } from "../support/layout.ts";
import { actor, DEAF, OBEDIENT, testTeam } from "../support/team.ts";

test("a resumed worker has its tab again, with its handoff and its unread mail", async () => {
  const { sandbox, lead } = await testTeam();
  const first = await lead.ok("worker", "start", "api", "--", ...OBEDIENT);
  expect((await lead.cli("worker", "resume", "api")).error).toMatchObject({ code: "wrong_state" });
  sandbox.faults.next("terminal.kill", { before: () => lead.ok("send", "api", "too late") });
  await lead.ok("worker", "close", "api");

  const { workers } = await lead.ok("worker", "resume", "api");
  expect(workers).toMatchObject([{ id: first.id, conversationReopened: false }]);
  expect(tabsOf(sandbox)[1]).toEqual(["api", workers[0].terminal]);
  await expect
    .poll(async () => (await lead.library.history({ with: "api", limit: 2 })).messages)
    .toMatchObject([
      { text: "too late", state: "delivered" },
      { kind: "handoff", text: expect.stringContaining("all done"), state: "delivered" },
    ]);
});

test("after a reboot, resume --all brings back the lost and no others, and clears their dead panes", async () => {
  const { sandbox, lead } = await testTeam({ app: false });
  for (const name of ["api", "web", "done"]) await lead.ok("worker", "start", name, "--", ...DEAF);
  await lead.ok("worker", "close", "done", "--no-handoff");
  await sandbox.faults.reboot();
  const after = actor(sandbox, lead.address);
  expect((await after.ok("status")).workers.map(({ state }) => state)).toEqual(["lost", "lost", "closed"]);

  const { workers } = await after.ok("worker", "resume", "--all");
  expect(tabsOf(sandbox).slice(1).sort()).toEqual(workers.map(({ name, terminal }) => [name, terminal]));
  expect(workers.map(({ name }) => name)).toEqual(["api", "web"]);
  expect((await after.ok("worker", "resume", "--all")).workers).toEqual([]);
});

test("an old worker is not resumed while a new one has its name", async () => {
  const { lead } = await testTeam();
  const old = await lead.ok("worker", "start", "api", "--", ...DEAF);
  await lead.ok("worker", "close", "api", "--no-handoff");
  await lead.ok("worker", "start", "api", "--", ...DEAF);
  expect((await lead.cli("worker", "resume", old.id)).error).toMatchObject({ code: "name_taken" });
});

test("only a closed worker is forgotten, and its id still reaches its handoff", async () => {
  const { lead } = await testTeam();
  const { id } = await lead.ok("worker", "start", "api", "--", ...OBEDIENT);
  expect((await lead.cli("worker", "forget", "api")).error).toMatchObject({ code: "wrong_state" });
  await lead.ok("worker", "close", "api");
  await lead.ok("worker", "forget", "api");
  expect((await lead.ok("status")).workers).toEqual([]);
  expect((await lead.ok("worker", "show", id)).handoff.summary).toBe("all done");
});

test.each(["caller", "worker"])(
  "./run.sh from the %s's folder is the same program wherever it is resumed",
  async (whose) => {
    const { sandbox, lead } = await testTeam();
    const [first, elsewhere] = [tempFolder(), tempFolder()];
    const script = (folder, word) =>
      writeFileSync(join(folder, "run.sh"), `#!/bin/sh\necho ${word}\nexec cat\n`, { mode: 0o755 });
    script(whose === "caller" ? first : sandbox.root, "ours");
    script(elsewhere, "another");
    const from = (cwd, ...args) => actor(sandbox, lead.address, { cwd }).ok("--root", sandbox.root, "worker", ...args);
    await from(first, "start", "api", "--", "./run.sh");
    await lead.library.closeWorkers({ names: ["api"], noHandoff: true });
    // A ledger may hold the path as it was typed.
    const ledger = new Ledger(lead.env.INTERCOM_STATE_DIR);
    ledger.database.run("UPDATE workers SET args = ?", JSON.stringify(["./run.sh"]));
    ledger.close();
    const [{ terminal }] = (await from(elsewhere, "resume", "api")).workers;
    await expect.poll(() => sandbox.screen(terminal)).toMatch(/\w/);
    expect(await sandbox.screen(terminal)).toContain("ours");
  },
);
