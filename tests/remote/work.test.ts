import { randomBytes } from "node:crypto";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { writeFiles } from "../support/files.ts";
import { commit, git } from "../support/git.ts";
import { teamWithMachines } from "../support/machines.ts";
import { DEAF } from "../support/team.ts";

const read = (root, file) => readFileSync(join(root, file), "utf8");
const accountOf = async (lead, name = "api") => (await lead.library.showWorker({ name })).worktree.git;

describe("the work of a worker on another machine", () => {
  test("begins at a commit that was never pushed, and is checked and merged at home", async () => {
    const { lead, root, box, puppet, configure } = await teamWithMachines();
    configure({ check: "test -f local.txt && test -f api.txt" });
    const base = commit(root, { "local.txt": "only at home\n" });
    const { worktree, ok } = await puppet("api", { worktree: true });
    expect(worktree).toEqual({ path: `${box.root}.worktrees/api`, branch: "intercom/api", base, target: "main" });
    expect(read(worktree.path, "local.txt")).toBe("only at home\n");

    const head = commit(worktree.path, { "api.txt": "one\ntwo\n" });
    writeFiles(worktree.path, { "draft.txt": "x\n" });
    await ok("report", "done");
    expect((await lead.library.wait({})).messages).toMatchObject([
      { git: { head, ahead: 1, added: 2, uncommitted: 1, conflicts: false } },
    ]);
    expect(await lead.ok("worker", "diff", "api")).toMatchObject({
      machine: "box",
      from: base,
      files: [{ path: "api.txt" }, { path: "draft.txt" }],
    });
    expect((await lead.cli("merge", "api")).error).toMatchObject({
      code: "uncommitted_work",
      details: { files: ["draft.txt"] },
    });

    expect((await lead.ok("merge", "api", "--commit-all")).workers).toMatchObject([
      { checked: true, committed: ["draft.txt"] },
    ]);
    expect([read(root, "api.txt"), git(root, "status", "--porcelain")]).toEqual(["one\ntwo\n", ""]);
    expect(await accountOf(lead)).toMatchObject({ merged: true, ahead: 0 });
    expect(git(box.root, "rev-parse", "main")).toBe(git(root, "rev-parse", `${base}^`));
  });

  test.each([[[]], [["--squash"]]])("once merged %j, is removed there with its branch and its pins", async (flags) => {
    const { lead, root, box } = await teamWithMachines();
    commit(root, { "local.txt": "x\n" });
    const { worktree } = await lead.library.startWorker({ name: "api", on: "box", worktree: true, argv: DEAF });
    commit(worktree.path, { "api.txt": "x\n" });
    await lead.ok("worker", "close", "api", "--no-handoff");

    const [{ forgotten }] = (await lead.ok("merge", "api", "--close", ...flags)).workers;
    expect(forgotten.worktree).toMatchObject({ removed: true, branchDeleted: true, path: `box:${worktree.path}` });
    expect(existsSync(worktree.path)).toBe(false);
    expect(git(box.root, "for-each-ref", "refs/intercom", "refs/heads/intercom")).toBe("");
    expect((await lead.library.status()).leftovers).toEqual([]);
  });

  test("stays there while it is not merged, and clean removes it once it is", async () => {
    const { lead } = await teamWithMachines();
    const { worktree, id } = await lead.library.startWorker({ name: "api", on: "box", worktree: true, argv: DEAF });
    commit(worktree.path, { "api.txt": "x\n" });
    await lead.ok("worker", "close", "api", "--no-handoff");
    expect((await lead.ok("worker", "forget", "api")).worktree).toMatchObject({ removed: false, holds: "commits" });
    expect((await lead.library.status()).leftovers).toMatchObject([{ id, machine: "box", worktree: worktree.path }]);
    expect(await lead.ok("clean")).toMatchObject({ removed: [], kept: [{ id, why: "unmerged" }] });

    await lead.ok("merge", id);
    expect((await lead.ok("clean")).removed).toMatchObject([{ id, branch: "intercom/api" }]);
    expect(existsSync(worktree.path)).toBe(false);
  });

  test("never touches a folder at home that has the same path", async () => {
    const { lead, root, box } = await teamWithMachines();
    const { worktree } = await lead.library.startWorker({ name: "api", on: "box", worktree: true, argv: DEAF });
    await lead.ok("worker", "close", "api", "--no-handoff");
    box.line.cut();

    // In the sandbox both machines share one disk, so a local removal would show.
    expect((await lead.ok("worker", "forget", "api")).worktree).toMatchObject({
      removed: false,
      reason: expect.stringContaining("not connected"),
    });
    await lead.ok("clean");
    expect([existsSync(worktree.path), git(root, "worktree", "list").split("\n").length]).toEqual([true, 1]);
  });

  test("crosses in pieces, both ways, when it is above 8 MiB", async () => {
    const { lead, root, box, sandbox } = await teamWithMachines();
    const [out, back] = [randomBytes(9 * 2 ** 20), randomBytes(10 * 2 ** 20)];
    commit(root, { "out.bin": out });
    const { worktree } = await lead.library.startWorker({ name: "api", on: "box", worktree: true, argv: DEAF });
    expect(readFileSync(join(worktree.path, "out.bin")).equals(out)).toBe(true);
    commit(worktree.path, { "back.bin": back });
    await lead.ok("merge", "api");

    expect(readFileSync(join(root, "back.bin")).equals(back)).toBe(true);
    expect(box.actions().filter((action) => ["put", "pack", "get"].includes(action))).toEqual([
      "put",
      "put",
      "put",
      "pack",
      "get",
      "get",
      // The merge commit alone goes back.
      "put",
    ]);
    expect([sandbox, box].flatMap(({ stateDir }) => readdirSync(join(stateDir, "bundles")))).toEqual([]);
  });

  test("needs no bundle when nothing is missing", async () => {
    const { lead, box } = await teamWithMachines();
    await lead.library.startWorker({ name: "api", on: "box", worktree: true, argv: DEAF });
    expect((await lead.cli("merge", "api")).error.code).toBe("nothing_to_merge");
    expect(box.actions().filter((action) => action !== "sync")).toEqual(["have", "open", "work"]);
  });

  test("gets its conflict in its own worktree", async () => {
    const { lead, root, puppet } = await teamWithMachines();
    const { worktree, ok } = await puppet("api", { worktree: true });
    commit(worktree.path, { "src/a.txt": "theirs\n" });
    await ok("report", "done");
    commit(root, { "src/a.txt": "ours\n" });
    expect(await accountOf(lead)).toMatchObject({ ahead: 1, conflicts: null });

    expect((await lead.cli("merge", "api")).error).toMatchObject({
      code: "merge_conflict",
      details: { begun: true, paths: ["src/a.txt"] },
    });
    expect(read(worktree.path, "src/a.txt")).toContain("<<<<<<<");
    expect((await ok("inbox")).messages).toMatchObject([
      { text: expect.stringContaining("is begun in your worktree") },
    ]);
    writeFiles(worktree.path, { "src/a.txt": "both\n" });
    await lead.ok("merge", "api", "--commit-all");
    expect(read(root, "src/a.txt")).toBe("both\n");
  });

  test("gets the end of a failed check's log, and is told that the rest is not on its machine", async () => {
    const { lead, puppet } = await teamWithMachines(undefined, { config: { check: "! cat bad.txt" } });
    const { worktree, ok } = await puppet("api", { worktree: true });
    commit(worktree.path, { "bad.txt": "the cause\n" });

    expect((await lead.cli("merge", "api")).error.code).toBe("check_failed");
    expect((await ok("inbox")).messages[0].text).toMatch(/\| the cause\n.*you can't open its logs/s);
  });

  test("can be the base of a worker at home", async () => {
    const { lead } = await teamWithMachines();
    const { worktree } = await lead.library.startWorker({ name: "api", on: "box", worktree: true, argv: DEAF });
    const head = commit(worktree.path, { "api.txt": "x\n" });
    expect(
      (await lead.library.startWorker({ name: "next", worktree: true, base: "api", argv: DEAF })).worktree.base,
    ).toBe(head);
  });
});
