// What a purge leaves in the ledger's own files, and what it costs other commands.
import { spawnSync } from "node:child_process";
import { statSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { expect, onTestFinished, test } from "vitest";
import { DEAF, testTeam } from "../support/team.ts";

const SECRET = "sk-purged-secret";

/** A closed worker, `old`, whose task is the secret, beside a running one and `megabytes` of other mail. */
async function teamWithSecret(megabytes = 0) {
  const { sandbox, lead } = await testTeam();
  await lead.library.startWorker({ name: "api", argv: DEAF });
  const { id } = await lead.library.startWorker({ name: "old", task: SECRET, argv: DEAF });
  await lead.library.closeWorkers({ names: ["old"], noHandoff: true });
  const path = join(sandbox.stateDir, "ledger.db");
  const database = new DatabaseSync(path);
  onTestFinished(() => database.close());
  database.exec("PRAGMA busy_timeout = 10000");
  const addMail = (count, recipient, text) =>
    database
      .prepare(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?)
        INSERT INTO messages (teamId, sender, recipient, kind, state, sentMs, text)
        SELECT teams.id, 'user', ?, 'message', 'delivered', 0, ? FROM n, teams`)
      .run(count, recipient, text);
  if (megabytes > 0) addMail(megabytes, "coordinator", "x".repeat(2 ** 20));
  // Another process reads the files, as closing one here would drop this process's locks on it.
  const holding = () => spawnSync("grep", ["-rla", SECRET, sandbox.stateDir], { encoding: "utf8" }).stdout;
  return { lead, id, path, database, addMail, holding };
}

test("a purge that a reader keeps from emptying the log says so, and can be given again", async () => {
  const { lead, database, holding } = await teamWithSecret();
  database.exec("BEGIN; SELECT * FROM messages");
  const { error } = await lead.cli("worker", "purge", "old", "--yes");
  expect(error).toMatchObject({ code: "busy", changed: "partly" });
  expect(error.done).toContainEqual(expect.objectContaining({ text: "deleted 1 message" }));
  expect(holding()).not.toBe("");
  database.exec("COMMIT");
  expect(await lead.ok("worker", "purge", "old", "--yes")).toMatchObject({ purged: true, remains: [] });
  expect(holding()).toBe("");
});

test("a large ledger is not rewritten, and others send mail while the worker's rows are overwritten", async () => {
  const { lead, id, path, database, addMail, holding } = await teamWithSecret(17);
  addMail(20_000, id, SECRET);
  database.exec("PRAGMA wal_checkpoint(TRUNCATE)");
  const { size } = statSync(path);
  const left = database.prepare("SELECT count(*) AS count FROM messages WHERE recipient = ?");
  let purged = null;
  let sentMeanwhile = 0;
  const purging = lead.cli("worker", "purge", "old", "--yes").then((ended) => (purged = ended));
  while (!purged) {
    await lead.library.send({ to: "api", text: "hello" });
    const { count } = left.get(id);
    if (count > 0 && count < 20_000) sentMeanwhile++;
    await new Promise(setImmediate);
  }
  await purging;
  expect(purged.result).toMatchObject({ rows: { messages: 20_001 }, remains: [{ path, why: "unreadable" }] });
  expect(sentMeanwhile).toBeGreaterThan(0);
  expect(statSync(path).size).toBeGreaterThanOrEqual(size);
  expect(holding()).not.toContain("-wal");
});

test("in a large ledger, what this build wrote is overwritten", async () => {
  const { lead, holding } = await teamWithSecret(17);
  await lead.ok("worker", "purge", "old", "--yes");
  expect(holding()).toBe("");
});

test.each([0, 17])(
  "text that an older build left in unused space goes too, beside %i MB of mail",
  async (megabytes) => {
    const { lead, id, database, addMail, holding } = await teamWithSecret(megabytes);
    database.exec("PRAGMA secure_delete = OFF");
    const { lastInsertRowid } = addMail(1, id, SECRET.repeat(10_000));
    database.prepare("UPDATE messages SET text = 'moved' WHERE id = ?").run(lastInsertRowid);
    const { notes } = await lead.ok("worker", "purge", "old", "--dry-run");
    const flags = notes.join().match(/--compact/) ?? [];
    expect(flags).toHaveLength(megabytes > 0 ? 1 : 0);
    expect(await lead.ok("worker", "purge", "old", "--yes", ...flags)).toMatchObject({ remains: [] });
    expect(holding()).toBe("");
  },
);
