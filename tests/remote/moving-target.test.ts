// The work of a worker on another machine, while its target moves at home.
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { writeFiles } from "../support/files.ts";
import { commit, git } from "../support/git.ts";
import { rowsOf, teamWithMachines } from "../support/machines.ts";
import { DEAF } from "../support/team.ts";

const start = (lead, name = "api") => lead.library.startWorker({ name, on: "box", worktree: true, argv: DEAF });
const close = (lead, ...names) => lead.ok("worker", "close", ...names, "--no-handoff");
const pathsInDiff = async (lead) => (await lead.ok("worker", "diff", "api")).files.map(({ path }) => path);

describe("a worker on another machine", () => {
  test("has only its later work in its diff and its account, after a merge", async () => {
    const { lead } = await teamWithMachines();
    const { worktree } = await start(lead);
    commit(worktree.path, { "first.txt": "x\n" });
    await lead.ok("merge", "api");
    commit(worktree.path, { "second.txt": "x\n" });

    expect((await lead.ok("worker", "show", "api")).worktree.git).toMatchObject({ ahead: 1, added: 1 });
    expect(await pathsInDiff(lead)).toEqual(["second.txt"]);
  });

  test("is compared with merge.into, and has no diff once a person has merged its work by hand", async () => {
    const { lead, root } = await teamWithMachines(undefined, { config: { merge: { into: "next" } } });
    git(root, "branch", "next");
    const { worktree } = await start(lead);
    commit(worktree.path, { "first.txt": "x\n" });
    expect((await lead.ok("worker", "show", "api")).worktree.git).toMatchObject({ target: "next", ahead: 1 });
    git(root, "switch", "--quiet", "next");
    git(root, "pull", "--quiet", "--no-rebase", "--no-ff", "--no-edit", worktree.path, "HEAD");
    expect(await lead.ok("worker", "diff", "api")).toMatchObject({ target: "next", files: [] });
  });

  test("can reproduce a check that fails only with the target's new commits", async () => {
    const config = { check: "! cat ours.txt theirs.txt" };
    const { lead, root, puppet } = await teamWithMachines(undefined, { config });
    const { worktree, ok } = await puppet("api", { worktree: true });
    commit(worktree.path, { "theirs.txt": "x\n" });
    const tip = commit(root, { "ours.txt": "x\n" });
    expect((await lead.cli("merge", "api")).error.code).toBe("check_failed");

    git(worktree.path, "merge", "--quiet", "--no-edit", tip);
    expect((await ok("inbox")).messages[0].text).toContain(`git merge ${tip}`);
  });

  test("gets only its true conflict after a squash, and leaves no pin at home once it is history", async () => {
    const { lead, root, puppet } = await teamWithMachines();
    const { worktree, ok } = await puppet("api", { worktree: true });
    commit(worktree.path, { "own.txt": "one\n" });
    await lead.ok("merge", "api", "--squash");
    commit(worktree.path, { "own.txt": "two\n", "src/a.txt": "theirs\n" });
    commit(root, { "src/a.txt": "ours\n" });
    await ok("report", "done");

    expect((await lead.cli("merge", "api", "--squash")).error.details).toMatchObject({ begun: true });
    expect(git(worktree.path, "diff", "--name-only", "--diff-filter=U")).toBe("src/a.txt");
    git(worktree.path, "merge", "--abort");
    commit(worktree.path, { "src/a.txt": "ours\n" });
    await lead.ok("merge", "api", "--squash");
    expect(readFileSync(join(root, "own.txt"), "utf8")).toBe("two\n");

    await ok("inbox");
    await close(lead, "api");
    await lead.ok("clean");
    await lead.ok("clean", "--older-than", "0s");
    expect(git(root, "for-each-ref", "refs/intercom")).toBe("");
  });

  test("keeps its worktree once its merge has been taken out of the target", async () => {
    const { lead, root } = await teamWithMachines();
    const { worktree, id } = await start(lead);
    commit(worktree.path, { "api.txt": "x\n" });
    await lead.ok("merge", "api");
    await close(lead, "api");
    writeFiles(worktree.path, { "draft.txt": "x\n" });
    expect((await lead.ok("worker", "forget", id)).worktree).toMatchObject({ removed: false, holds: "files" });

    git(root, "reset", "--quiet", "--hard", "HEAD^");
    rmSync(join(worktree.path, "draft.txt"));
    expect((await lead.ok("worker", "forget", id)).worktree).toMatchObject({ removed: false, holds: "commits" });
  });

  test("that has renamed its branch, amended and deleted its folder is merged, and cleaned away", async () => {
    const { lead, root, box } = await teamWithMachines();
    const { worktree, id } = await start(lead);
    commit(worktree.path, { "api.txt": "x\n" });
    git(worktree.path, "branch", "-m", "feature");
    git(worktree.path, "commit", "--quiet", "--amend", "-m", "Amended");
    await close(lead, "api");
    rmSync(worktree.path, { recursive: true });
    expect(await lead.ok("clean")).toMatchObject({ removed: [], kept: [{ id, why: "unmerged" }] });

    git(root, "branch", "side");
    await lead.ok("merge", "api", "--into", "side");
    expect(await lead.ok("clean")).toMatchObject({ removed: [{ id }], kept: [] });
    expect(git(box.root, "for-each-ref", "refs/intercom", "refs/heads/feature")).toBe("");
  });

  test("that has left unmerged commits on its branch is kept by clean and by its dry run", async () => {
    const { lead } = await teamWithMachines();
    const { worktree, id } = await start(lead);
    commit(worktree.path, { "api.txt": "x\n" });
    git(worktree.path, "push", "--quiet", "origin", "HEAD:refs/heads/shared");
    git(worktree.path, "switch", "--quiet", "--detach", worktree.base);
    expect((await lead.cli("merge", "api")).error.message).toContain("has left its branch intercom/api");
    await close(lead, "api");

    for (const flags of [["--dry-run"], []]) {
      expect(await lead.ok("clean", ...flags)).toMatchObject({ removed: [], kept: [{ id, why: "unmerged" }] });
    }
    expect(existsSync(worktree.path)).toBe(true);
  });

  test("has its kept branch deleted once that is squashed at home", async () => {
    const { lead, root, box } = await teamWithMachines();
    const { worktree, id } = await start(lead);
    commit(worktree.path, { "api.txt": "x\n" });
    git(worktree.path, "update-ref", "refs/remotes/origin/shared", "HEAD");
    await close(lead, "api");
    expect((await lead.ok("worker", "forget", id)).worktree).toMatchObject({ removed: true, branchDeleted: false });
    const command = `git merge ${git(box.root, "rev-parse", "intercom/api")}`;
    expect((await lead.ok("clean")).kept).toMatchObject([{ id, what: "branch", subject: "intercom/api", command }]);
    box.line.cut();
    expect((await lead.ok("clean")).kept[0].reason).toContain("Clean again once it answers");
    expect((await lead.cli("worker", "forget", id)).error).toMatchObject({
      code: "machine_unavailable",
      hint: expect.stringContaining(`worker purge ${id}`),
    });
    box.line.restore();

    commit(root, { "api.txt": "x\n" });
    expect(await lead.ok("clean")).toMatchObject({ removed: [{ id, branch: "intercom/api" }], kept: [] });
    expect(git(box.root, "for-each-ref", "refs/intercom", "refs/heads/intercom")).toBe("");
  });

  test("is kept by clean, and keeps its branch, if it has merged itself only into the clone there", async () => {
    const { lead, box } = await teamWithMachines();
    const { worktree, id } = await start(lead);
    git(box.root, "merge", "--quiet", commit(worktree.path, { "api.txt": "x\n" }));
    await close(lead, "api");
    expect(await lead.ok("clean")).toMatchObject({ removed: [], kept: [{ id, why: "unmerged" }] });
    expect((await lead.ok("worker", "forget", id)).worktree).toMatchObject({ branchDeleted: false });
    expect(await lead.ok("clean")).toMatchObject({ removed: [], kept: [{ id, what: "branch", why: "unmerged" }] });
  });

  test("is merged into the target that home chose, and gets no other branch, whatever its machine says", async () => {
    const { lead, root, box } = await teamWithMachines();
    git(root, "switch", "--quiet", "-c", "release");
    const release = commit(root, { "release.txt": "x\n" });
    git(root, "switch", "--quiet", "main");
    commit((await start(lead)).worktree.path, { "api.txt": "x\n" });
    rowsOf(box, "UPDATE workers SET worktree = json_set(worktree, '$.target', 'release')");
    await lead.ok("worker", "show", "api");

    expect(await lead.ok("worker", "diff", "api")).toMatchObject({ target: "main" });
    await lead.ok("merge", "api");
    expect([git(root, "rev-parse", "release"), existsSync(join(root, "api.txt"))]).toEqual([release, true]);
    expect(() => git(box.root, "cat-file", "-e", release)).toThrow();
  });

  test("that has added nothing to an unpushed branch of home's leaves no branch", async () => {
    const { lead, root } = await teamWithMachines();
    git(root, "switch", "--quiet", "-c", "side");
    commit(root, { "side.txt": "x\n" });
    git(root, "switch", "--quiet", "main");
    await lead.library.startWorker({ name: "api", on: "box", worktree: true, base: "side", argv: DEAF });
    await close(lead, "api");
    expect((await lead.ok("worker", "forget", "api")).worktree).toMatchObject({ removed: true, branchDeleted: true });
  });

  test("keeps the check's worktree from being cleaned away", async () => {
    const { lead } = await teamWithMachines(undefined, { config: { check: "true" } });
    commit((await start(lead)).worktree.path, { "api.txt": "x\n" });
    await lead.ok("merge", "api");
    expect((await lead.ok("clean")).checkWorktree).toBe(null);
  });
});
