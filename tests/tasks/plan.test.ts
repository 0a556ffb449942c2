import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { writeFiles } from "../support/files.ts";
import { commit, git } from "../support/git.ts";
import { actor } from "../support/team.ts";
import { CHECK, testBoard } from "./board.ts";

test("a plan is merged in the order of its dependencies, and the coordinator is told once", async () => {
  const board = await testBoard({ check: CHECK });
  await board.add("api", { name: "notes", code: false }, { name: "web", after: ["api", "notes"] });
  const { ended } = board.drive();
  const [api, notes] = [await board.worker("api"), await board.worker("notes")];
  expect(api.first).toMatchObject({ kind: "task", text: "Write api." });
  expect(notes.cwd).toBe(board.root);
  await api.submit({ "api.txt": "api\n" }, "It serves orders.");
  await board.reaches("api", "merged");
  expect(await board.task("web")).toMatchObject({
    state: "waiting",
    after: ["api", "notes"],
    held: null,
    commit: null,
  });

  await notes.report("done", "Use port 80.");
  const web = await board.worker("web");
  expect(web.first.text).toMatch(/^Write web\.\n\n.*> It serves orders\..*> Use port 80\./s);
  expect(readFileSync(join(web.cwd, "api.txt"), "utf8")).toBe("api\n");
  await web.submit({ "web.txt": "web\n" });

  expect((await ended).tasks).toMatchObject([
    { name: "api", state: "merged", commit: git(board.root, "rev-parse", "HEAD^") },
    { name: "notes", state: "done", commit: null },
    { name: "web", state: "merged", commit: git(board.root, "rev-parse", "HEAD") },
  ]);
  expect(await board.coordinatorMail()).toMatchObject([
    { reason: "plan_finished", text: expect.stringContaining("2 merged, 1 done") },
  ]);
  expect(await board.library.status()).toMatchObject({ workers: [], leftovers: [], board: { tasks: [] } });
  expect([existsSync(api.cwd), git(board.root, "branch", "--list", "intercom/*")]).toEqual([false, ""]);
});

test("a failed check and a rejection go back to the author, and exactly the approved commit is merged", async () => {
  const board = await testBoard({ check: CHECK, review: "scripted" });
  await board.add("api");
  const { ended } = board.drive();
  const api = await board.worker("api");
  await api.submit({ "api.txt": "BROKEN\n" });
  expect(await api.mail()).toMatchObject({
    from: "intercom",
    kind: "message",
    text: expect.stringContaining("exited with 1"),
  });
  expect((await board.library.status()).workers).toHaveLength(1);

  await api.submit({ "api.txt": "one\n" });
  const reviewer = await board.worker("api-review");
  expect(readFileSync(join(reviewer.cwd, "api.txt"), "utf8")).toBe("one\n");
  await reviewer.report("changes_requested", "Say two.");
  expect(await api.mail()).toMatchObject({ from: "api-review", kind: "message", text: "Say two." });

  await api.submit({ "api.txt": "two\n" });
  const request = await reviewer.mail();
  const head = git(api.cwd, "rev-parse", "HEAD");
  expect(request).toMatchObject({ kind: "task", text: expect.stringContaining(head) });
  expect(git(reviewer.cwd, "rev-parse", "HEAD")).toBe(head);
  commit(api.cwd, { "api.txt": "never reviewed\n" });
  await reviewer.report("approved");

  const { warnings } = await ended;
  expect(git(board.root, "rev-parse", "HEAD^2")).toBe(head);
  expect(readFileSync(join(board.root, "api.txt"), "utf8")).toBe("two\n");
  expect(git(board.root, "log", "-1", "--format=%B")).toContain("Intercom-Reviewer: api-review");
  expect(warnings).toEqual([expect.stringContaining(`${api.cwd} was kept`)]);
  const { record } = await board.library.showTask({ name: "api" });
  expect(record.filter(({ kind }) => kind === "check" || kind === "verdict")).toMatchObject([
    { passed: false, run: { exitCode: 1 } },
    { passed: true, files: ["api.txt"] },
    { status: "changes_requested", clean: true, text: "Say two." },
    { passed: true, head, tree: git(board.root, "rev-parse", "HEAD^{tree}") },
    { status: "approved", head, clean: true },
  ]);
});

test("a verdict on an earlier commit does not count for a later submission", async () => {
  const board = await testBoard({ review: "scripted" });
  await board.add("api");
  const { ended } = board.drive();
  const api = await board.worker("api");
  await api.submit({ "api.txt": "one\n" });
  const reviewer = await board.worker("api-review");
  const { head: first } = await board.task("api");
  await api.submit({ "api.txt": "two\n" });
  await board.reaches("api", "reviewing");
  expect(git(reviewer.cwd, "rev-parse", "HEAD")).toBe(first);

  await reviewer.report("approved");
  await expect
    .poll(async () => (await board.kindsIn("api")).filter((kind) => /^(review|merged)$/.test(kind)))
    .toHaveLength(2);
  expect(board.merges()).toEqual([]);
  expect((await reviewer.mail()).text).toContain((await board.task("api")).head);
  await reviewer.report("approved");
  await ended;
  expect(readFileSync(join(board.root, "api.txt"), "utf8")).toBe("two\n");
});

test("a conflict is begun in the author's worktree, and markers come back until they are gone", async () => {
  const board = await testBoard();
  await board.add("one", "two");
  const { ended } = board.drive();
  const [one, two] = [await board.worker("one"), await board.worker("two")];
  await one.submit({ "src/a.txt": "one\n" });
  await board.reaches("one", "merged");
  await two.submit({ "src/a.txt": "two\n" });
  expect((await two.mail()).text).toContain("src/a.txt");
  expect(readFileSync(join(two.cwd, "src/a.txt"), "utf8")).toContain("<<<<<<<");
  await two.report("done");
  expect((await two.mail()).text).toContain("not resolved");
  await two.submit({ "src/a.txt": "one and two\n" });
  await ended;
  expect([board.merges(), readFileSync(join(board.root, "src/a.txt"), "utf8")]).toEqual([
    ["one", "two"],
    "one and two\n",
  ]);
});

test("without auto, run ends with exit 4, and approve is for the commit that was last shown", async () => {
  const board = await testBoard({ check: CHECK });
  await board.add("api");
  const running = board.lead.cli("run");
  const api = await board.worker("api");
  await api.submit({ "api.txt": "one\n" });
  expect(await running).toMatchObject({
    code: 4,
    error: {
      code: "tasks_held",
      details: { tasks: [{ held: { reason: "approval", command: "intercom task approve api" } }] },
    },
  });

  await api.submit({ "api.txt": "two\n" });
  // Another terminal takes the new commit as far as its hold, so the first has not seen it.
  const other = await board.sandbox.openTerminal({ tab: "other" });
  const elsewhere = actor(board.sandbox, other.address, { env: { XDG_CONFIG_HOME: board.lead.env.XDG_CONFIG_HOME } });
  expect(await elsewhere.cli("run")).toMatchObject({ code: 4 });
  expect(await board.lead.cli("task", "approve", "api")).toMatchObject({
    code: 4,
    error: { code: "wrong_state", changed: "nothing" },
  });

  expect((await board.lead.text("task", "show", "api")).stdout).toContain("next: `intercom task approve api`");
  expect(await board.lead.ok("task", "approve", "api")).toMatchObject({ state: "merging", driven: false });
  expect((await board.lead.text("status")).stdout).toContain("Nothing is driving the tasks.");
  expect(await board.lead.ok("run")).toMatchObject({ tasks: [{ state: "merged" }] });
  expect(readFileSync(join(board.root, "api.txt"), "utf8")).toBe("two\n");
});

test("a wait drives, also for a task that has no worker yet, and ends with the plan", async () => {
  const board = await testBoard({ merge: { auto: true } });
  await board.add("api");
  const waiting = board.library.wait({ names: ["api"] });
  await (await board.worker("api")).submit({ "api.txt": "api\n" });
  expect(await waiting).toMatchObject({ reason: "ended", messages: [] });
  expect(await board.library.wait()).toMatchObject({ messages: [{ reason: "plan_finished" }] });
  expect(board.merges()).toEqual(["api"]);
});

test("a file is added once, however often it is run", async () => {
  const board = await testBoard();
  const plan = "tasks:\n  - name: api\n    role: scripted\n    task: Write it.\n";
  const file = join(writeFiles(board.sandbox.root, { ".git/plan.yaml": plan }), ".git/plan.yaml");
  const first = board.lead.cli("run", file, "--auto");
  await (await board.worker("api")).submit({ "api.txt": "api\n" });
  expect(await first).toMatchObject({ code: 0, result: { tasks: [{ state: "merged" }] } });
  expect(await board.lead.ok("run", file, "--auto")).toMatchObject({ tasks: [{ state: "merged" }] });
  expect(board.merges()).toEqual(["api"]);
});
