import { expect, test } from "vitest";
import { packagePath } from "../../src/base/package.ts";
import { Database } from "../../src/ledger/database.ts";
import { ledgerPath } from "../../src/ledger/place.ts";
import { MIGRATIONS } from "../../src/ledger/schema.ts";
import { piTeam } from "../pi/team.ts";
import { machineNode } from "../release/install.ts";

/** One process for its whole life, so its statements were prepared before the migration. It echoes its mail. */
const WORKER = `
const intercom = (await import(${JSON.stringify(packagePath("dist", "index.js"))})).createIntercom();
for (;;) {
  for (const { kind, text } of (await intercom.inbox({ wait: true })).messages) {
    await (kind === "handoff_request" ? intercom.handoff({ summary: "all done" }) : intercom.report({ status: "done", summary: text }));
  }
}`;

const NEXT_FORMAT = `
  ${["teams", "records", "workers", "handoffs", "messages", "events"].map((table) => `ALTER TABLE ${table} ADD COLUMN later TEXT NOT NULL DEFAULT 'x';`).join("")}
  CREATE TABLE budgets (workerId TEXT PRIMARY KEY, tokens INTEGER);
  CREATE INDEX messagesByTime ON messages (sentMs);`;

test("workers that run through a newer Intercom's migration still get mail, and close", async () => {
  const { sandbox, library, startWorker, sees } = await piTeam();
  const nodes = { pinned: process.execPath, machine: machineNode().program };
  for (const [name, node] of Object.entries(nodes)) {
    await library.startWorker({ name, argv: [node, "--input-type=module", "-e", WORKER] });
  }
  const pi = await startWorker("pi");
  async function allHear(text) {
    await pi.send(text);
    await sees(text);
    for (const name of Object.keys(nodes)) {
      await library.send({ to: name, text });
      await expect.poll(async () => (await library.showWorker({ name })).report?.summary).toBe(text);
    }
  }
  await allHear("before the upgrade");

  const newer = new Database(ledgerPath(sandbox.stateDir), [...MIGRATIONS, NEXT_FORMAT]);
  expect(newer.get("SELECT user_version AS format FROM pragma_user_version").format).toBe(MIGRATIONS.length + 1);
  newer.close();

  await allHear("after the upgrade");
  const { workers } = await library.closeWorkers({ all: true });
  expect(workers).toMatchObject(Array(3).fill({ stopped: true, handoff: { summary: "all done", mechanical: false } }));
});
