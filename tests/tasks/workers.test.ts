// Workers that forget, lie and crash. In each case the other tasks go on.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { writeFiles } from "../support/files.ts";
import { commit, git } from "../support/git.ts";
import { CHECK, testBoard } from "./board.ts";

test("done with no change is a hold, which a revision ends", async () => {
  const board = await testBoard();
  await board.add("api", "web");
  const { ended } = board.drive();
  const api = await board.worker("api");
  await api.report("done", "All tests pass.");
  expect((await board.held("api", "no_changes")).held.command).toMatch(/^intercom task revise api /);
  await board.finish("web");
  expect(await board.coordinatorMail()).toMatchObject([{ reason: "held", text: expect.stringContaining("no change") }]);

  await board.library.reviseTask({ name: "api", text: "Write api.txt." });
  expect(await api.mail()).toMatchObject({ from: "coordinator", text: "Write api.txt." });
  await api.submit({ "api.txt": "api\n" });
  await ended;
  expect(board.merges()).toEqual(["web", "api"]);
});

test("an author that stops without a report is reminded once, then held, and a late report ends the hold", async () => {
  const board = await testBoard();
  await board.add("api", "web");
  const { ended } = board.drive();
  const api = await board.worker("api");
  await api.signal("idle");
  expect(await api.mail()).toMatchObject({ from: "intercom", text: expect.stringContaining("intercom report") });
  await board.held("api", "silent");
  await board.finish("web");
  expect(await board.kindsIn("api")).toEqual(["added", "started", "nudge", "held"]);

  await api.submit({ "api.txt": "api\n" });
  await ended;
  // The hold's notice was never read, and is no longer true.
  expect(await board.coordinatorMail()).toMatchObject([{ reason: "plan_finished" }]);
});

test("an author that has reported blocked is not reminded, and ends a run with what it needs", async () => {
  const board = await testBoard();
  await board.add("api");
  const { ended } = board.drive({ auto: true });
  const api = await board.worker("api");
  await api.report("blocked", "I need a key.");
  await api.signal("idle");
  expect(await ended).toMatchObject({ code: "tasks_held", message: expect.stringContaining('"I need a key."') });
  expect(await board.kindsIn("api")).toEqual(["added", "started"]);
});

test("an author whose provider failed is told to go on", async () => {
  const board = await testBoard();
  await board.add("api");
  board.drive();
  const api = await board.worker("api");
  await api.signal("error");
  expect((await api.mail()).text).toContain("ended on an error");
  expect(await board.task("api")).toMatchObject({ state: "working", held: null });
  expect(await board.coordinatorMail()).toEqual([]);
});

test("an author that crashes is held and never replaced, and a retry resumes it with its files", async () => {
  const board = await testBoard();
  await board.add("api", "web");
  const { ended } = board.drive();
  const api = await board.worker("api");
  writeFiles(api.cwd, { "api.txt": "half\n" });
  await api.order("exit", { code: 3 });
  const { held } = await board.held("api", "crashed");
  expect(held).toMatchObject({ command: "intercom task retry api", text: expect.stringContaining("3") });
  await board.finish("web");
  expect(board.sandbox.clientCalls("terminal.run")).toHaveLength(2);
  expect(await board.coordinatorMail()).toMatchObject([{ reason: "held" }]);

  await board.library.retryTask({ name: "api" });
  const resumed = await board.resumed("api");
  expect([await resumed.mail(), await resumed.mail()]).toMatchObject([
    { kind: "handoff" },
    { kind: "task", text: "Write api." },
  ]);
  await resumed.report("done");
  await ended;
  expect(readFileSync(join(board.root, "api.txt"), "utf8")).toBe("half\n");
});

test("a program that reports and exits is merged, and wakes nobody", async () => {
  const board = await testBoard({ check: CHECK });
  await board.add("api");
  const { stop } = board.drive();
  const api = await board.worker("api");
  await stop();
  await api.submit({ "api.txt": "api\n" });
  await api.order("exit", { code: 0 });
  expect(await board.drive().ended).toMatchObject({ tasks: [{ state: "merged" }] });
  expect(await board.coordinatorMail()).toMatchObject([{ reason: "plan_finished" }]);
});

test.each([
  ["edits a file", (cwd) => writeFiles(cwd, { "api.txt": "mine\n" }), "api.txt"],
  ["commits", (cwd) => commit(cwd, { "api.txt": "mine\n" }), "no longer at that commit"],
])("the verdict of a reviewer that %s is void, and it is asked again", async (_what, tamper, why) => {
  const board = await testBoard({ review: "scripted" });
  await board.add("api");
  const { ended } = board.drive();
  await (await board.worker("api")).submit({ "api.txt": "api\n" });
  const reviewer = await board.worker("api-review");
  tamper(reviewer.cwd);
  await reviewer.report("approved");
  expect((await reviewer.mail()).text).toMatch(new RegExp(`verdict is void.*${why}`));
  expect([board.merges(), readFileSync(join(reviewer.cwd, "api.txt"), "utf8")]).toEqual([[], "api\n"]);

  // A test run leaves untracked files, which void nothing.
  writeFiles(reviewer.cwd, { "coverage.out": "" });
  await reviewer.report("approved");
  await ended;
  expect(git(board.root, "show", "HEAD:api.txt")).toBe("api");
});

test("only the reviewer gives a verdict, and only a verdict ends a review", async () => {
  const board = await testBoard({ review: "scripted" });
  await board.add("api");
  board.drive();
  const api = await board.worker("api");
  await api.submit({ "api.txt": "api\n" });
  const reviewer = await board.worker("api-review");
  const refusalOf = async (worker, method, input) => (await worker.call(method, input)).error?.code;
  expect([
    await refusalOf(api, "report", { status: "approved" }),
    await refusalOf(api, "approveTask", { name: "api" }),
    await refusalOf(api, "run", { auto: true }),
    await refusalOf(reviewer, "report", { status: "done" }),
    await refusalOf(reviewer, "report", { status: "changes_requested", summary: " " }),
  ]).toEqual(["not_allowed", "not_allowed", "not_allowed", "invalid_input", "invalid_input"]);
  expect(await board.task("api")).toMatchObject({ state: "reviewing", held: null });
});

test("a reviewer that crashes holds its task, and a retry resumes it", async () => {
  const board = await testBoard({ review: "scripted" });
  await board.add("api");
  const { ended } = board.drive();
  await (await board.worker("api")).submit({ "api.txt": "api\n" });
  await (await board.worker("api-review")).order("exit", { code: 1 });
  expect((await board.held("api", "crashed")).held.text).toContain("api-review");
  await board.library.retryTask({ name: "api" });
  const resumed = await board.resumed("api-review");
  await resumed.mail();
  expect((await resumed.mail()).text).toContain(`Review the commit ${(await board.task("api")).head}`);
  await resumed.report("approved");
  expect(await ended).toMatchObject({ tasks: [{ state: "merged" }] });
});

test("a reviewer that exits after each verdict is run again for the next commit", async () => {
  const board = await testBoard({ review: "scripted" });
  await board.add("api");
  const { ended } = board.drive();
  const api = await board.worker("api");
  await api.submit({ "api.txt": "one\n" });
  const linter = await board.worker("api-review");
  await linter.report("changes_requested", "Say two.");
  await linter.order("exit", { code: 0 });
  await api.mail();
  await api.submit({ "api.txt": "two\n" });
  const again = await board.resumed("api-review");
  expect(readFileSync(join(again.cwd, "api.txt"), "utf8")).toBe("two\n");
  await again.report("approved");
  await ended;
  expect(await board.coordinatorMail()).toMatchObject([{ reason: "plan_finished" }]);
});

test("work comes back three times, and is then held until a revision, which brings the last log", async () => {
  const board = await testBoard({ check: CHECK });
  await board.add("api");
  const { ended } = board.drive();
  const api = await board.worker("api");
  for (const round of [1, 2, 3]) {
    await api.submit({ "api.txt": `BROKEN ${round}\n` });
    expect((await api.mail()).text).toContain("exited with 1");
  }
  await api.submit({ "api.txt": "BROKEN 4\n" });
  expect((await board.held("api", "rounds")).held.text).toContain("failed the check 4 times");
  await board.library.reviseTask({ name: "api", text: "Leave that word out." });
  expect([(await api.mail()).text, (await api.mail()).text]).toEqual([
    expect.stringContaining("exited with 1"),
    "Leave that word out.",
  ]);
  await api.submit({ "api.txt": "fine\n" });
  expect(await ended).toMatchObject({ tasks: [{ state: "merged" }] });
});
