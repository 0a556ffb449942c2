import { existsSync, readdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { commitWork } from "../../src/merge/commit-work.ts";
import { changedFiles, checkWork, mergeWork } from "../../src/merge/work.ts";
import { writeFiles } from "../support/files.ts";
import { commit, git } from "../support/git.ts";
import { startPuppet } from "../support/puppet.ts";
import { HELD, read, workshop } from "./workshop.ts";

const held = (notes) => expect.poll(() => existsSync(join(notes, "held"))).toBe(true);
const release = (notes) => writeFiles(notes, { go: "" });

describe("two changes that pass alone and fail together", () => {
  const NOT_BOTH = "! { test -e a && test -e b; }";

  test("are not both merged, and the second author gets the log", async () => {
    const { root, worker, refusal, mailTo, runs } = await workshop({ check: `${NOT_BOTH} || { echo CLASH; exit 3; }` });
    await worker("a", { a: "" });
    await worker("b", { b: "" });
    const { code, details } = await refusal(["a", "b"]);
    expect([code, details]).toMatchObject(["check_failed", { check: { exitCode: 3 }, targetBroken: false }]);
    expect(read(details.check.log, "")).toContain("CLASH");
    expect(await mailTo("b")).toMatchObject([{ from: "intercom", text: expect.stringContaining("| CLASH") }]);
    expect([await mailTo("a"), existsSync(join(root, "b"))]).toEqual([[], false]);
    // The target's tree had passed already, as a's merge.
    expect(runs()).toBe(2);
  });

  test.each(["terminals", "teams"])("are not both merged from two %s at once", async (kind) => {
    const { lead, root, notes, worker, terminal, sandbox } = await workshop({ check: `${HELD}; ${NOT_BOTH}` });
    const side = join(sandbox.root, "side");
    git(root, "worktree", "add", "-b", "side", side);
    const other = await terminal(kind === "teams" ? side : root);
    await sandbox.app.sync();
    await worker("a", { a: "" });
    const b = await worker("b", { b: "" }, kind === "teams" ? { by: other } : {});
    const first = lead.cli("merge", "a");
    await held(notes);
    const second = other.cli("merge", "b", "--into", "main");
    // The pin is the last step before the lock.
    await expect.poll(() => git(root, "for-each-ref", `refs/intercom/${b.id}`)).not.toBe("");
    release(notes);
    expect([(await first).code, (await second).error?.code]).toEqual([0, "check_failed"]);
    expect(git(root, "ls-tree", "--name-only", "main", "a", "b")).toBe("a");
  });
});

describe("a person who commits during the check", () => {
  test.each([
    ["mine", "merged"],
    ["bad", "check_failed"],
  ])("keeps the commit, and the new tree is checked (%s)", async (file, outcome) => {
    const check = `git rev-parse HEAD^{tree} >>"$NOTES/trees"; ${HELD}; ! { test -e a && test -e bad; }`;
    const { root, notes, worker, merge, tip } = await workshop({ check });
    await worker("api", { a: "" });
    const merging = merge("api").then(
      () => "merged",
      ({ code }) => code,
    );
    await held(notes);
    const mine = commit(root, { [file]: "" });
    release(notes);
    expect(await merging).toBe(outcome);
    expect(tip(outcome === "merged" ? "main^" : "main")).toBe(mine);
    expect(read(notes, "trees").trim().split("\n").at(-1)).toBe(tip("main^{tree}"));
    expect(git(root, "status", "--porcelain")).toBe("");
  });

  test("three times in a row has the merge refused", async () => {
    const check = 'cd "$ROOT" && echo >>mine && git add mine && git commit -qm Mine';
    const { root, worker, refusal, runs } = await workshop({ check });
    await worker("api", { a: "" });
    expect(await refusal("api")).toMatchObject({ code: "checkout_busy", changed: "nothing" });
    expect([runs(), git(root, "log", "--format=%s")]).toEqual([3, "Mine\nMine\nMine\nChange"]);
  });
});

test("the steps keep each result, and run a failed check again only when told to", async () => {
  const check = 'test -e "$NOTES/mended"';
  const { root, notes, worker, context, runs, tip, mailTo } = await workshop({ check });
  const { id, path } = await worker("api");
  const scope = await context();
  const api = scope.ledger.workers.find(id);
  writeFiles(path, { a: "" });
  const { head, files } = await commitWork(scope, api, { message: "#1 Add a" });
  expect([files, git(path, "log", "-1", "--format=%H %s")]).toEqual([["a"], `${head} #1 Add a`]);
  const request = { worker: api, head, target: "main", style: "squash", trailers: { task: "api", reviewer: "r" } };
  const before = tip();
  expect(await changedFiles(scope, request)).toEqual(["a"]);

  const failed = { kind: "check_failed", targetBroken: true, setupFailed: false };
  expect([await checkWork(scope, request), runs()]).toMatchObject([failed, 2]);
  writeFiles(notes, { mended: "" });
  expect([await mergeWork(scope, request), runs()]).toMatchObject([{ ...failed, record: { reused: true } }, 2]);
  expect(await checkWork(scope, { ...request, rerun: true })).toMatchObject({ kind: "passed", tip: before });
  expect([tip(), runs()]).toEqual([before, 3]);

  const merged = await mergeWork(scope, request);
  expect([merged, runs()]).toMatchObject([{ kind: "merged", commit: tip(), check: { exitCode: 0, reused: true } }, 3]);
  expect(git(root, "log", "-1", "--format=%s%n%(trailers:key=Intercom-Task,key=Intercom-Reviewer)")).toBe(
    "#1 Add a\nIntercom-Task: api\nIntercom-Reviewer: r",
  );
  expect(await mergeWork(scope, request)).toEqual({ ...merged, earlier: true });
  expect(await mailTo("api")).toEqual([]);
});

test("a broken target is named, and a person's merge runs the check again", async () => {
  const { notes, worker, merge, refusal } = await workshop({ check: 'test -e "$NOTES/mended"' });
  await worker("api", { a: "" });
  expect((await refusal("api")).message).toContain("main fails without this work too");
  writeFiles(notes, { mended: "" });
  expect(await merge("api")).toMatchObject([{ checked: true }]);
});

test.each([
  ["edits a tracked file", { check: "echo b >src/a.txt" }, "changed tracked files (src/a.txt)"],
  ["commits its edit", { check: "git rm -q a || :; git commit -qm x || :" }, "changed tracked files (a)"],
  ["deletes its worktree", { check: 'rm -rf "$PWD"' }, "left its worktree unreadable to git"],
  ["hangs", { check: "sleep 600", checkTimeout: 1 }, "took longer than checkTimeout (1 second), and was ended"],
  ["follows a failed set-up", { check: "true", worktree: { setup: "exit 7" } }, "exited with 7"],
])("a check that %s merges nothing", async (_what, settings, ending) => {
  const { worker, refusal, tip, configure } = await workshop();
  await worker("api", { a: "" });
  configure(settings);
  const before = tip();
  const { code, details } = await refusal("api");
  expect([code, details.check.ending, details.setupFailed]).toEqual(["check_failed", ending, "worktree" in settings]);
  expect(tip()).toBe(before);
});

test("a cancelled check is ended, and leaves no result behind", async () => {
  const { lead, notes, worker, merge } = await workshop({ check: `echo $$ >"$NOTES/pid"; ${HELD}` });
  await worker("api", { a: "" });
  const { child, ended } = lead.start(["merge", "api"]);
  await held(notes);
  child.kill("SIGINT");
  expect((await ended).error.message).toBe("api was not merged. Cancelled.");
  expect(() => process.kill(Number(read(notes, "pid")), 0)).toThrow();
  release(notes);
  expect(await merge("api")).toMatchObject([{ check: { reused: false } }]);
});

test("the check's worktree keeps ignored files, and holds exactly the merge whatever was done to it", async () => {
  const check = 'pwd >"$NOTES/at"; git rev-parse --git-dir >"$NOTES/git"; cat src/a.txt .env >"$NOTES/saw"; ! ls junk';
  const { root, notes, worker, merge } = await workshop({ check }, { ".gitignore": ".env\ncache\n" });
  const api = await worker("api");
  git(root, "sparse-checkout", "set", "elsewhere");
  let round = 0;
  const mergeAfter = async (damage) => {
    if (round > 0) damage(read(notes, "at").trim(), read(notes, "git").trim());
    writeFiles(root, { ".env": `round ${++round}` });
    commit(api.path, { round: String(round) });
    await merge("api");
    expect(read(notes, "saw")).toBe(`a\nround ${round}`);
  };
  await mergeAfter();
  await mergeAfter((at) => git(writeFiles(at, { "src/a.txt": "dirty", "junk/x": "", cache: "" }), "init", "junk"));
  expect(existsSync(join(read(notes, "at").trim(), "cache"))).toBe(true);
  await mergeAfter((at) =>
    git(writeFiles(at, { "src/a.txt": "hidden" }), "update-index", "--skip-worktree", "src/a.txt"),
  );
  await mergeAfter((at) => rmSync(at, { recursive: true }));
  await mergeAfter((at) => rmSync(join(at, ".git")));
  await mergeAfter((_at, gitDir) => rmSync(gitDir, { recursive: true }));
  await mergeAfter((_at, gitDir) => writeFiles(gitDir, { "index.lock": "", locked: "initializing" }));
  await mergeAfter((_at, gitDir) => writeFiles(gitDir, { HEAD: "", commondir: "" }));
  expect(readdirSync(join(root, ".git/worktrees"))).toHaveLength(2);
});

test("with the root in a subfolder, a worker's set-up and a check's both run at the top, with the root's files", async () => {
  const note = 'echo "at /$(git rev-parse --show-prefix): $(cat web/.env)" >>"$NOTES/saw"';
  const { root, notes, worker, terminal } = await workshop({ check: note, worktree: { setup: note } }, { "web/a": "" });
  writeFiles(root, { "web/.env": "local" });
  const by = await terminal(join(root, "web"));
  await worker("api", { a: "" }, { by });
  expect((await by.library.merge({ names: ["api"] })).workers).toMatchObject([{ warnings: [] }]);
  expect(read(notes, "saw")).toBe("at /: local\n".repeat(3));
});

test("each log says what it checked, and an author that mends nothing is told again", async () => {
  const { lead } = await workshop({ check: "test ! -e bad" });
  const api = await startPuppet(lead, "api", { worktree: true });
  commit(api.worktree.path, { bad: "" });
  const byAgent = { env: { ...lead.env, AI_AGENT: "1" } };
  const failed = async () => (await lead.start(["merge", "api"], byAgent).ended).error.details;
  const first = await failed();
  const folder = dirname(first.check.log);
  expect(readdirSync(folder).map((log) => read(folder, log).split(",")[0])).toEqual([
    "[intercom] The check of main with api",
    "[intercom] The check of main without api",
  ]);
  expect(await failed()).toMatchObject({ check: { reused: true }, message: first.message });

  expect((await api.ok("inbox")).messages).toHaveLength(1);
  await api.ok("report", "done");
  await failed();
  expect((await api.ok("inbox")).messages).toMatchObject([{ text: expect.stringContaining("exited with 1") }]);
});

test("a file that was committed with the wrong line ends is no change by the check", async () => {
  const { root, worker, merge } = await workshop({ check: "touch dos.txt" }, { "dos.txt": "a\r\n" });
  await worker("api", { a: "" });
  git(writeFiles(root, { ".gitattributes": "*.txt text\n" }), "add", ".gitattributes");
  git(root, "commit", "-m", "Attributes");
  expect(await merge("api")).toMatchObject([{ checked: true }]);
});

test("a worker can't change the check that judges it, nor merge", async () => {
  const { lead, merge, refusal, configure } = await workshop({ check: "test ! -e bad" });
  const api = await startPuppet(lead, "api", { worktree: true });
  commit(api.worktree.path, { bad: "", ".intercom/config.json": { check: "true" } });
  expect((await api.cli("merge", "api", "--check", "true")).error.code).toBe("not_allowed");
  expect((await refusal("api")).code).toBe("check_failed");
  configure({});
  expect(await merge("api")).toMatchObject([{ runsCode: [".intercom/config.json"] }]);
});
