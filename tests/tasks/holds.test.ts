// Holds that are no fault of a worker's, and the decisions on a task.
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { writeFiles } from "../support/files.ts";
import { commit, git } from "../support/git.ts";
import { actor } from "../support/team.ts";
import { CHECK, testBoard } from "./board.ts";

test("a target that was already broken holds a task without counting against it, until another task mends it", async () => {
  const board = await testBoard({ check: CHECK });
  commit(board.root, { "old.txt": "BROKEN\n" });
  await board.add("api", "mend");
  const { ended } = board.drive();
  const api = await board.worker("api");
  await api.submit({ "api.txt": "api\n" });
  expect((await board.held("api", "target_broken")).held.text).toContain("main fails without this work too");
  expect((await api.mail()).text).toContain("exited with 1");
  await (await board.worker("mend")).submit({ "old.txt": "mended\n" });
  await ended;
  expect(board.merges()).toEqual(["mend", "api"]);
});

test("a person's edit in the way holds the merge, is not touched, and ends the hold by going", async () => {
  const board = await testBoard();
  await board.add("api", "web");
  const { ended } = board.drive();
  const api = await board.worker("api");
  writeFiles(board.root, { "api.txt": "mine\n" });
  await api.submit({ "api.txt": "api\n" });
  expect((await board.held("api", "checkout_busy")).held.text).toContain("api.txt");
  await board.finish("web");
  expect(readFileSync(join(board.root, "api.txt"), "utf8")).toBe("mine\n");
  rmSync(join(board.root, "api.txt"));
  await ended;
  expect(board.merges()).toEqual(["web", "api"]);
});

test("a project's untrusted check is neither run nor skipped, and one notice covers all tasks", async () => {
  const board = await testBoard();
  const ran = join(board.root, ".git", "ran");
  commit(board.root, { ".intercom/config.json": { check: `touch ${ran}` } });
  expect((await board.add("api", "web")).warnings).toEqual([expect.stringContaining("intercom trust")]);
  const { ended } = board.drive({ auto: true });
  for (const name of ["api", "web"]) await (await board.worker(name)).submit({ [`${name}.txt`]: "new\n" });
  const held = { reason: "untrusted", command: "intercom trust", needsPerson: true };
  expect(await ended).toMatchObject({ code: "tasks_held", details: { tasks: [{ held }, { held }] } });
  expect([existsSync(ran), board.merges(), (await board.coordinatorMail()).length]).toEqual([false, [], 1]);
});

test("a change to a file that makes a tool run code waits for a person, before any check or review", async () => {
  const board = await testBoard({ check: CHECK, review: "scripted" });
  await board.add("api");
  const { ended } = board.drive({ auto: true });
  await (await board.worker("api")).submit({ ".envrc": "export A=1\n" });
  const held = { reason: "approval", needsPerson: true, text: expect.stringContaining(".envrc") };
  expect(await ended).toMatchObject({ code: "tasks_held", details: { tasks: [{ held }] } });
  expect(await board.kindsIn("api")).toEqual(["added", "started", "submitted", "commit", "held"]);
  const agent = actor(board.sandbox, board.lead.env.HC_TERMINAL_ID, { env: { ...board.lead.env, AI_AGENT: "any" } });
  await expect(agent.library.approveTask({ name: "api" })).rejects.toMatchObject({ code: "not_allowed" });

  await board.library.approveTask({ name: "api" });
  const again = board.drive({}).ended;
  await (await board.worker("api-review")).report("approved");
  expect(await again).toMatchObject({ tasks: [{ state: "merged" }] });
});

test("a failed set-up starts nobody, and is run again only by a retry", async () => {
  const board = await testBoard();
  const runs = join(board.root, ".git", "runs");
  board.configure({ worktree: { setup: `echo run >>${runs}; echo no network; test -e ${runs}.ok` } });
  await board.add("api", { name: "notes", code: false });
  const { ended } = board.drive();
  expect((await board.held("api", "setup_failed")).held.text).toContain("no network");
  await (await board.worker("notes")).report("done");
  await board.reaches("notes", "done");
  expect(readFileSync(runs, "utf8")).toBe("run\n");
  writeFiles(board.root, { ".git/runs.ok": "" });
  await board.library.retryTask({ name: "api" });
  await board.finish("api");
  await ended;
});

test("dropping a task keeps its work, and holds what comes after it", async () => {
  const board = await testBoard();
  await board.add("api", { name: "web", after: ["api"] }, { name: "docs", after: ["web"] });
  const { ended } = board.drive();
  const api = await board.worker("api");
  writeFiles(api.cwd, { "api.txt": "half\n" });
  await board.library.dropTask({ name: "api" });
  await board.held("web", "dependency_dropped");
  expect(await board.task("docs")).toMatchObject({ state: "waiting", held: null });
  await board.library.retryTask({ name: "web" });
  await board.finish("web");
  await board.finish("docs");
  expect((await ended).warnings).toEqual([expect.stringContaining(`${api.cwd} was kept`)]);
  expect([board.merges(), readFileSync(join(api.cwd, "api.txt"), "utf8")]).toEqual([["web", "docs"], "half\n"]);
});

test("dropping a task during its check ends the check, and merges nothing", async () => {
  const board = await testBoard();
  const pidFile = join(board.root, ".git", "check");
  board.configure({ check: `echo $$ >${pidFile}; exec sleep 600` });
  await board.add("api");
  const { ended } = board.drive();
  await (await board.worker("api")).submit({ "api.txt": "api\n" });
  await expect.poll(() => readFileSync(pidFile, "utf8")).toMatch(/\d\n/);
  await board.library.dropTask({ name: "api" });
  expect(await ended).toMatchObject({ tasks: [{ state: "dropped" }] });
  expect(() => process.kill(Number(readFileSync(pidFile, "utf8")), 0)).toThrow("ESRCH");
  expect(board.merges()).toEqual([]);
});

test("a task doesn't start from a target that has lost its dependency's merge", async () => {
  const board = await testBoard();
  await board.add("api");
  const { ended } = board.drive();
  await board.finish("api");
  await ended;
  const merge = git(board.root, "rev-parse", "HEAD");
  git(board.root, "reset", "--hard", "HEAD^");
  await board.add({ name: "web", after: ["api"] });
  board.drive();
  expect((await board.held("web", "target_broken")).held.text).toContain("doesn't hold the merge of api");
  git(board.root, "reset", "--hard", merge);
  expect(existsSync(join((await board.worker("web")).cwd, "api.txt"))).toBe(true);
});

test("a conflict over a worker's tab is not replayed, even after a report, until a retry", async () => {
  const board = await testBoard({ check: CHECK });
  const { sandbox } = board;
  const before = ({ params }) => sandbox.call("doc.set", { ...params, value: sandbox.document() });
  sandbox.faults.next("doc.set", { before });
  await board.add("api", { name: "web", after: ["api"] });
  const { ended } = board.drive({ auto: true });
  const api = await board.worker("api");
  await ended;
  await api.submit({ "api.txt": "BROKEN\n" });
  const held = { reason: "layout_conflict", command: "intercom task retry api" };
  expect((await board.drive({ auto: true }).ended).details.tasks[0]).toMatchObject({ state: "checking", held });
  expect(sandbox.clientCalls("doc.set")).toHaveLength(1);

  await board.library.retryTask({ name: "api" });
  board.drive();
  expect((await api.mail()).text).toContain("exited with 1");
  expect(sandbox.clientCalls("doc.set")).toMatchObject([{ outcome: "conflict" }, { outcome: "ok" }]);
});

test("a refused close holds up no other task, and a retry finishes it", async () => {
  const board = await testBoard();
  await board.add("api", { name: "web", after: ["api"] });
  const { ended } = board.drive();
  const api = await board.worker("api");
  const parent = (await board.library.showWorker({ name: "api" })).terminal;
  const child = await board.sandbox.openTerminal({ tab: "server", parent });
  await api.submit({ "api.txt": "api\n" });
  expect(await board.held("api", "close_refused")).toMatchObject({ state: "merged" });
  await board.finish("web");
  await board.sandbox.call("terminal.kill", { terminal: child.address });
  await board.library.retryTask({ name: "api" });
  expect(await ended).toMatchObject({ tasks: [{ held: null }, { held: null }] });
  expect((await board.library.status()).workers).toEqual([]);
});

test("a cap of two keeps a place for the reviewer, and a held author gives its place up", async () => {
  const board = await testBoard({ maxWorkers: 2, review: "scripted" });
  await board.add("api", "web");
  const { ended } = board.drive();
  const api = await board.worker("api");
  expect(await board.task("web")).toMatchObject({ state: "waiting" });
  await api.report("done");
  await api.signal("idle");
  await board.held("api", "no_changes");

  const web = await board.worker("web");
  expect(await board.library.showWorker({ name: "api" })).toMatchObject({ handoff: { summary: "all done" } });
  await board.library.reviseTask({ name: "api", text: "Write api.txt." });
  await web.submit({ "web.txt": "web\n" });
  await (await board.worker("web-review")).report("approved");
  await (await board.resumed("api")).submit({ "api.txt": "api\n" });
  await (await board.worker("api-review")).report("approved");
  await ended;
  expect(board.merges()).toEqual(["web", "api"]);
  expect(board.mostOpenWorkers()).toBe(2);
});

test("review with a cap of one is refused", async () => {
  const board = await testBoard({ maxWorkers: 1, review: "scripted" });
  await expect(board.add("api")).rejects.toMatchObject({ code: "invalid_config", changed: "nothing" });
});

test("a task's names and its worker are kept from other commands", async () => {
  const board = await testBoard();
  await board.add("api", { name: "web", after: ["api"] });
  board.drive();
  commit((await board.worker("api")).cwd, { "api.txt": "api\n" });
  const refusalOf = async (...args) => (await board.lead.cli(...args)).error?.code;
  expect([
    await refusalOf("worker", "start", "web", "--", "cat"),
    await refusalOf("worker", "start", "API-review", "--", "cat"),
    await refusalOf("merge", "api"),
    await refusalOf("task", "approve", "api"),
    await refusalOf("task", "retry", "api"),
    await refusalOf("task", "drop", "nobody"),
  ]).toEqual(["name_taken", "name_taken", "wrong_state", "wrong_state", "wrong_state", "not_found"]);
});

test("a revision of a task that has not started becomes part of its text", async () => {
  const board = await testBoard();
  await board.add("api");
  await board.library.reviseTask({ name: "api", text: "Use tabs." });
  board.drive();
  expect((await board.worker("api")).first.text).toBe("Write api.\n\nUse tabs.");
});

test("an author that submits again to a broken target is not sent the log again", async () => {
  const board = await testBoard({ check: CHECK });
  commit(board.root, { "old.txt": "BROKEN\n" });
  await board.add("api");
  board.drive();
  const api = await board.worker("api");
  await api.submit({ "api.txt": "one\n" });
  await api.mail();
  await api.submit({ "api.txt": "two\n" });
  await board.held("api", "target_broken");
  await board.library.send({ to: "api", text: "next" });
  expect((await api.mail()).text).toBe("next");
});

test("the monitor names a held task, and a diff says when it is not the commit to approve", async () => {
  const board = await testBoard();
  await board.add("api");
  const { ended } = board.drive({});
  const api = await board.worker("api");
  await api.submit({ "api.txt": "submitted\n" });
  expect(await ended).toMatchObject({ code: "tasks_held", changed: "partly" });
  const { terminal } = await board.lead.ok("monitor", "open");
  await expect.poll(() => board.sandbox.screen(terminal)).toMatch(/▲ api hold .*\(approval\)/);
  const printed = async (...command) => (await board.lead.text(...command)).stdout;
  expect(await printed("worker", "diff", "api")).not.toContain("Warning");
  writeFiles(api.cwd, { "api.txt": "later\n" });
  expect(await printed("worker", "diff", "api")).toContain("Warning: this is not what would be merged.");
});

test("a commit that a waiting run has printed can be approved", async () => {
  const board = await testBoard();
  await board.add("api");
  const { stop } = board.drive({ wait: true });
  await (await board.worker("api")).submit({ "api.txt": "api\n" });
  // Nothing here may list the tasks, as that would show the commit too.
  await expect.poll(() => board.library.approveTask({ name: "api" }).catch(() => undefined)).toBeDefined();
  await stop();
});

test("a dropped task's name is free for a changed text once its workers are closed, and the refusal says so", async () => {
  const board = await testBoard();
  await board.add("api");
  await board.library.dropTask({ name: "api" });
  const changed = { name: "api", task: "Write it better." };
  await expect(board.add(changed)).rejects.toMatchObject({ hint: expect.stringContaining("`intercom run` first") });
  await board.drive().ended;
  expect(await board.add(changed)).toMatchObject({ added: ["api"] });
});

test("a missing merge.into is refused with the setting that names it", async () => {
  const board = await testBoard({ merge: { into: "side" } });
  await expect(board.add("api")).rejects.toMatchObject({ hint: expect.stringContaining("merge.into") });
});

test("the coordinator is told when its own workers leave a task no place", async () => {
  const board = await testBoard({ maxWorkers: 1 });
  await board.library.startWorker({ name: "plain", role: "scripted" });
  await board.add("api");
  await board.drive({ auto: true }).ended;
  expect(await board.coordinatorMail()).toMatchObject([{ text: expect.stringContaining("no task (plain)") }]);
  await board.lead.ok("worker", "close", "plain");
  board.drive();
  await board.finish("api");
});
