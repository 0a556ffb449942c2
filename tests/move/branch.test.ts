import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { withMergeLock } from "../../src/merge/lock.ts";
import { moveTarget } from "../../src/merge/move.ts";
import { tempFolder } from "../support/folders.ts";
import { commit, git } from "../support/git.ts";
import { locksIn, read, rig, sh, snapshot, statusOf } from "./rig.ts";

const MERGED = { kind: "merged", warnings: [] };

test("the target moves only from the expected tip", async () => {
  const { root, build, move, states, tipOf } = await rig();
  const request = build();
  const mine = commit(root, { "mine.txt": "mine\n" });
  const before = snapshot(root);
  expect(await move(request)).toEqual({ kind: "target_moved" });
  expect([tipOf(), snapshot(root), states()]).toEqual([mine, before, []]);
});

test("a commit that the person has dropped is not brought back", async () => {
  const { root, build, move, tipOf } = await rig();
  const request = build();
  git(root, "reset", "--hard", "HEAD~");
  expect(await move(request)).toEqual({ kind: "target_moved" });
  expect(tipOf()).toBe(git(root, "rev-parse", `${request.tip}~`));
});

test("if the person has switched branch, only the target moves", async () => {
  const { root, build, move, tipOf } = await rig();
  const request = build();
  sh(root, "git switch -qc topic; echo mine > one.txt");
  const before = snapshot(root);
  expect(await move(request)).toEqual(MERGED);
  expect([tipOf(), snapshot(root)]).toEqual([request.commit, before]);
});

test("a linked worktree that has the target is updated, and one that is gone refuses", async () => {
  const { root, build, move } = await rig();
  const other = join(tempFolder(), "my 'other' ü");
  git(root, "worktree", "add", "-b", 'rél/"1"', other);
  const before = snapshot(root);
  expect(await move(build(undefined, 'rél/"1"'))).toEqual(MERGED);
  expect([read(other, "one.txt"), statusOf(other), snapshot(root)]).toEqual(["ONE\n", "", before]);

  const next = build("echo x > x", 'rél/"1"');
  rmSync(other, { recursive: true });
  const refusal = await move(next);
  expect(`${refusal.kind} ${refusal.advice}`).toMatch(/^busy .*git worktree prune/);
  git(root, "worktree", "prune");
  expect(await move(next)).toEqual(MERGED);
});

test("a checkout whose git folder is elsewhere is found", async () => {
  const { root, build, move } = await rig();
  const request = build();
  const repository = join(tempFolder(), "store.git");
  git(root, "init", "--separate-git-dir", repository);
  expect(await move({ ...request, repository })).toEqual(MERGED);
  expect([read(root, "one.txt"), statusOf(root)]).toEqual(["ONE\n", ""]);
});

test("a target that is checked out twice is refused", async () => {
  const { root, build, move } = await rig();
  const other = join(tempFolder(), "other");
  git(root, "worktree", "add", "--force", other, "main");
  expect(await move(build())).toMatchObject({ kind: "busy", files: [root, other] });
});

test("a target that is a symbolic ref moves the branch behind it, with its checkout", async () => {
  const { root, build, move, tipOf } = await rig("git symbolic-ref refs/heads/trunk refs/heads/main");
  const request = build(undefined, "trunk");
  expect(await move(request)).toEqual(MERGED);
  expect([tipOf(), statusOf(root), read(root, "one.txt")]).toEqual([request.commit, "", "ONE\n"]);
  expect(git(root, "symbolic-ref", "refs/heads/trunk")).toBe("refs/heads/main");
});

const SIDE = "git switch -qc side HEAD~; echo side > two.txt; git add .; git commit -qm Side; git switch -q main";

test.for([
  ["rebase", "GIT_SEQUENCE_EDITOR='echo break >' git rebase -i HEAD~"],
  ["rebase", `${SIDE}; ! git rebase --apply side`],
  ["rebase", "git switch -qc top; git commit --allow-empty -m Top; git rebase --update-refs --exec false HEAD~2 || :"],
  ["bisect", "git commit --allow-empty -m More; git bisect start HEAD HEAD~2"],
  ["merge", `${SIDE}; git merge --no-commit -s ours side`],
  ["cherry-pick", `${SIDE}; ! git cherry-pick side`],
  ["unresolved conflicts", `${SIDE}; ! git cherry-pick --no-commit side`],
])("%s: the move is refused after `%s`", async ([operation, line]) => {
  const { root, build, move, tipOf } = await rig();
  sh(root, line);
  const request = build("echo x > x");
  const before = snapshot(root);
  expect(await move(request)).toMatchObject({ kind: "busy", reason: expect.stringContaining(operation) });
  expect([tipOf(), snapshot(root)]).toEqual([request.tip, before]);
});

test.for(["index.lock", "HEAD.lock", "refs/heads/main.lock"])("a held %s is named, and never deleted", async (lock) => {
  const { root, build, move, states } = await rig();
  const request = build();
  sh(root, `: > .git/${lock}`);
  const before = snapshot(root);
  expect(await move(request)).toMatchObject({ kind: "busy", files: [join(root, ".git", lock)] });
  expect([snapshot(root), locksIn(root), states()]).toEqual([before, [lock], []]);
});

test("the branch is not locked while a person's commit holds the index", async () => {
  const { root, before, build, move } = await rig();
  const request = build();
  sh(root, ": > .git/index.lock");
  before("update-ref", root, ": > .git/asked");
  expect(await move(request)).toMatchObject({ kind: "busy" });
  expect(existsSync(join(root, ".git/asked"))).toBe(false);
});

test("an index that is locked just as the files are to be written is tried again", async () => {
  const { root, before, build, move } = await rig();
  const request = build();
  before("read-tree", root, ": > .git/index.lock");
  const output = before("diff-tree", root, "rm .git/index.lock && echo freed", 2);
  expect([await move(request), output()]).toEqual([MERGED, "freed\n"]);
});

test("a commit just before the lock is kept, and the target is reported as moved", async () => {
  const { root, before, build, move } = await rig();
  const request = build();
  before("update-ref", root, "echo mine > src/a.txt; git commit -qam Mine");
  expect(await move(request)).toEqual({ kind: "target_moved" });
  expect([git(root, "show", "main:src/a.txt"), statusOf(root)]).toEqual(["mine", ""]);
});

test("a commit inside the lock fails cleanly, and given again doesn't undo the merge", async () => {
  const { root, before, build, move } = await rig();
  const request = build();
  const output = before("read-tree", root, "echo mine > src/a.txt; git commit -qam Mine");
  expect(await move(request)).toEqual(MERGED);
  expect(output()).toContain("HEAD.lock");
  git(root, "commit", "-am", "Mine");
  expect(git(root, "diff", "--name-only", request.commit, "main")).toBe("src/a.txt");
});

test("an edit that is saved after the last look refuses the move", async () => {
  const { root, before, build, move, states, tipOf } = await rig();
  const request = build();
  before("read-tree", root, "echo mine > two.txt");
  expect(await move(request)).toMatchObject({ kind: "busy", files: ["two.txt"] });
  expect([tipOf(), statusOf(root), read(root, "two.txt"), states()]).toEqual([
    request.tip,
    " M two.txt\n",
    "mine\n",
    [],
  ]);
});

const TOPIC = "git switch -qc topic; echo topic > topic.txt; git add .; git commit -qm Topic";

test("a switch away just before the lock leaves the other branch's files alone", async () => {
  const { root, before, build, move, tipOf } = await rig();
  const request = build();
  before("update-ref", root, TOPIC);
  expect(await move(request)).toEqual(MERGED);
  expect([tipOf(), statusOf(root), read(root, "one.txt")]).toEqual([request.commit, "", "one\n"]);
});

test("a switch to the target just before the lock is noticed, and its files are updated", async () => {
  const { root, before, build, move } = await rig();
  const request = build();
  sh(root, TOPIC);
  before("update-ref", root, "git switch -q main");
  expect(await move(request)).toEqual(MERGED);
  expect([statusOf(root), read(root, "one.txt")]).toEqual(["", "ONE\n"]);
});

test("a switch inside the lock fails, and the files that it staged are named", async () => {
  const { root, before, build, move } = await rig();
  const request = build();
  sh(root, `${TOPIC}; git switch -q main`);
  before("read-tree", root, "git switch topic");
  expect(await move(request)).toEqual({ kind: "merged", warnings: [expect.stringMatching(/switch.*: topic\.txt\.$/)] });
  expect([git(root, "branch", "--show-current"), statusOf(root)]).toEqual(["main", "A  topic.txt\n"]);
});

test("a switch to the target after the last look is told how to get the merge's files", async () => {
  const { root, before, build, move } = await rig();
  const request = build();
  sh(root, TOPIC);
  // This is what such a switch leaves: the target's name, with the old tip's files.
  before("merge-base", root, `git switch -q --detach ${request.tip}; git symbolic-ref HEAD refs/heads/main`);
  const { warnings } = await move(request);
  sh(root, /`(.*)`/.exec(warnings[0])[1]);
  expect([statusOf(root), read(root, "one.txt")]).toEqual(["", "ONE\n"]);
});

test("a move that is cancelled before it writes changes nothing", async () => {
  const { root, cancel, context, build, states } = await rig();
  const request = build();
  cancel.abort();
  await expect(moveTarget(context, request)).rejects.toMatchObject({ code: "cancelled" });
  expect([existsSync(join(root, "new")), states(), locksIn(root)]).toEqual([false, [], []]);
});

test("a second merge waits for the first, says so, and can be cancelled", async () => {
  const { context, cancel, progress, build, move, tipOf } = await rig();
  const request = build();
  await withMergeLock(context, request.repository, async () => {
    const waiting = move(request);
    await expect.poll(() => progress).toEqual(["Waiting for another merge in this repository."]);
    cancel.abort();
    await expect(waiting).rejects.toMatchObject({ code: "cancelled" });
  });
  expect(tipOf()).toBe(request.tip);
});
