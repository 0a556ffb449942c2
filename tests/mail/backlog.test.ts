import { spawnSync } from "node:child_process";
import { chmodSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { findProgram } from "../../src/base/programs.ts";
import { currentRuntime } from "../../src/base/runtime.ts";
import { ask, inbox, reply } from "../../src/operations/mail.ts";
import { runOperation } from "../../src/operations/run.ts";
import { Client } from "../../src/team/client.ts";
import { writeFiles } from "../support/files.ts";
import { tempFolder } from "../support/folders.ts";
import { DEAF, testTeam } from "../support/team.ts";

/** A coordinator on macOS's route. Its `ps` notes, for each check of a dead process, whether the ledger is locked. */
async function teamWithPs() {
  const { sandbox, lead } = await testTeam();
  const api = await lead.library.startWorker({ name: "api", argv: DEAF });
  const { pid } = spawnSync("true");
  const bin = tempFolder();
  const log = join(bin, "checks");
  writeFileSync(log, "");
  writeFiles(bin, {
    "probe.cjs": `try {
      new (require("node:sqlite").DatabaseSync)(${JSON.stringify(join(sandbox.stateDir, "ledger.db"))}).exec("BEGIN IMMEDIATE");
      console.log("free");
    } catch { console.log("locked"); }`,
    ps: `#!/bin/sh
      case "$*" in *"-p ${pid}") "${process.execPath}" --no-warnings "${bin}/probe.cjs" >> "${log}";; esac
      exec ${findProgram(currentRuntime(), "ps")} "$@"`,
  });
  chmodSync(join(bin, "ps"), 0o755);
  const env = { ...lead.env, PATH: `${bin}:${lead.env.PATH}` };
  const client = new Client(currentRuntime({ env, cwd: sandbox.root, platform: "darwin" }));
  onTestFinished(() => client.close());
  const dead = JSON.stringify({
    process: { pid, start: "2020-01-01T00:00:00Z", boot: null, namespace: null, source: "ps" },
    sinceMs: Date.now(),
    untilMs: null,
  });
  const addMail = (count, kind, column) =>
    client.ledger.database.run(
      `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?)
       INSERT INTO messages (teamId, sender, recipient, kind, state, sentMs, ${column}, text)
       SELECT teams.id, ?, 'coordinator', ?, 'queued', 0, ?, i FROM n, teams`,
      count,
      api.id,
      kind,
      dead,
    );
  const checks = () => readFileSync(log, "utf8").split("\n").filter(Boolean);
  return { run: (operation, input) => runOperation(client, operation, input), addMail, checks };
}

test("a dead reader's backlog comes in bounded batches, in order, with no check for each message", async () => {
  const { run, addMail, checks } = await teamWithPs();
  addMail(2500, "message", "claim");
  const first = await run(inbox, {});
  expect([first.messages.length, first.remaining]).toEqual([1000, 1500]);
  // One check to take the batch, and one to count the rest.
  expect(checks()).toEqual(["free", "free"]);
  const texts = [first, await run(inbox, {}), await run(inbox, {})].flatMap(({ messages }) =>
    messages.map(({ text }) => Number(text)),
  );
  expect(texts).toEqual(Array.from({ length: 2500 }, (_, index) => index + 1));
});

test("an ask and a reply check a dead asker once, and never under the write lock", async () => {
  const { run, addMail, checks } = await teamWithPs();
  addMail(50, "question", "awaited");
  await run(reply, { id: "m1", text: "Yes" });
  expect(checks()).toEqual(["free"]);
  await expect(run(ask, { to: "api", text: "Well?", timeout: 0.01 })).rejects.toMatchObject({ code: "timeout" });
  expect(checks()).toEqual(["free", "free"]);
});
