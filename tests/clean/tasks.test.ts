import { readFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { currentRuntime } from "../../src/base/runtime.ts";
import { Client } from "../../src/team/client.ts";
import { writeFiles } from "../support/files.ts";
import { testBoard } from "../tasks/board.ts";

const SECRETS = ["SECRET-TEXT", "SECRET-FIRST", "SECRET-SUMMARY", "SECRET-FINDING", "SECRET-VERDICT"];

function ledgerOf({ lead, root }) {
  const client = new Client(currentRuntime({ env: lead.env, cwd: root }), {});
  onTestFinished(() => client.close());
  return client.ledger;
}

/** A plan in which a reviewed task's words have reached its reviewer, a later task and the coordinator. */
async function finishedPlan() {
  const board = await testBoard({ review: "scripted" });
  await board.add(
    { name: "api", task: "Write SECRET-TEXT." },
    { name: "api2", code: false },
    { name: "web", code: false, after: ["api", "api2"] },
  );
  const { ended } = board.drive();
  await (await board.worker("api2")).report("done", "Use port 80.");
  const api = await board.worker("api");
  await api.submit({ "api.txt": "one\n" }, "SECRET-FIRST");
  const reviewer = await board.worker("api-review");
  await reviewer.report("changes_requested", "SECRET-FINDING");
  await api.mail();
  await api.submit({ "api.txt": "two\n" }, "It works.\n\nSECRET-SUMMARY\rSECRET-SUMMARY");
  await reviewer.mail();
  await reviewer.report("approved", "SECRET-VERDICT");
  await (await board.worker("web")).report("done");
  await ended;
  const { path } = ledgerOf(board).database;
  const secrets = () => {
    const bytes = Buffer.concat([readFileSync(path), readFileSync(`${path}-wal`)]);
    return SECRETS.filter((secret) => bytes.includes(secret));
  };
  expect(secrets()).toEqual(SECRETS);
  return { ...board, secrets, api: await board.library.showTask({ name: "api" }) };
}

test.each(["author", "reviewer"])("a purge of a task's %s leaves none of that task's words", async (part) => {
  const { library, api, secrets, coordinatorMail } = await finishedPlan();
  const { notes } = await library.purgeWorker({ name: api[part], yes: true });
  expect(secrets()).toEqual([]);
  expect(notes.join()).toContain(`intercom worker purge ${part === "author" ? api.reviewer : api.author}`);
  expect(await library.showTask({ name: "api" })).toMatchObject({ state: "merged", text: "" });
  expect((await coordinatorMail())[0].text).toContain("(deleted)\napi2: done\n> Use port 80.");
  const { author } = await library.showTask({ name: "web" });
  expect((await library.history({ with: author })).messages[0].text).toMatch(/^Write web\..*> Use port 80\.$/s);
});

test("a purge leaves none either once clean has dropped the task", async () => {
  const { library, api, secrets } = await finishedPlan();
  await library.clean({ olderThan: "0s" });
  await library.purgeWorker({ name: api.author, yes: true });
  expect(secrets()).toEqual([]);
});

test("--older-than drops a finished task, unless an open one comes after it or its worktree is left", async () => {
  const board = await testBoard();
  const { library } = board;
  const notes = ["old", "needed", "recent"].map((name) => ({ name, code: false }));
  await board.add(...notes, "left", { name: "open", code: false, after: ["needed"] });
  const { stop } = board.drive();
  for (const { name } of notes) await (await board.worker(name)).report("done");
  await (await board.worker("left")).submit({});
  await board.held("left", "no_changes");
  writeFiles((await library.showWorker({ name: "left" })).cwd, { "unsaved.txt": "" });
  await library.dropTask({ name: "left" });
  await expect.poll(async () => (await library.status()).board.tasks).toMatchObject([{ name: "open" }]);
  await stop();
  const [ledger, recent] = [ledgerOf(board), await board.task("recent")];
  ledger.database.run("UPDATE taskEntries SET atMs = atMs - 86400000 WHERE taskId <> ?", recent.id);
  const old = await board.task("old");

  const listed = await library.clean({ olderThan: "1h", dryRun: true });
  expect(await library.clean({ olderThan: "1h" })).toEqual({ ...listed, dryRun: false });
  expect(listed.history.tasks).toEqual([{ id: old.id, name: "old" }]);
  expect(listed.kept.at(-1)).toMatchObject({ what: "task", subject: "needed", command: "intercom task show open" });
  expect((await library.listTasks()).tasks.map(({ name }) => name)).toEqual(["needed", "recent", "left", "open"]);
  expect(ledger.taskEntries.of(old.id)).toEqual([]);
});
