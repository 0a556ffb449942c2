import { existsSync, readFileSync, rmSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { writeFiles } from "../support/files.ts";
import { tempFolder } from "../support/folders.ts";
import { commit, git, makeRepository } from "../support/git.ts";
import { actor } from "../support/team.ts";
import { pathWithGit, workTeam } from "./work.ts";

const MERGED = { merged: true, ahead: 0, added: 0, removed: 0, conflicts: false };

describe("git's account", () => {
  test("follows a worker from no commit, through a rename and a conflict, to its merge", async () => {
    const { lead, root, start, account } = await workTeam();
    const path = await start();
    const line = async () => /^ {2}git: (.*)$/m.exec((await lead.text("status")).stdout)[1];
    writeFiles(path, { "new \x1b[2J ü.txt": "1\n2\n" });
    expect(await account()).toMatchObject({ committed: false, ahead: 0, uncommitted: 1, merged: false });
    expect(await line()).toBe("no commits, 1 uncommitted file (new \\x1b[2J ü.txt)");

    const head = commit(path, { "src/a.txt": "mine\n" });
    git(path, "branch", "-m", "feature/ü'x");
    expect((await lead.ok("status")).workers[0].worktree).toMatchObject({
      branch: "feature/ü'x",
      git: { head, target: "main", ahead: 1, added: 3, removed: 1, uncommitted: 0, merged: false, conflicts: false },
    });

    commit(root, { "src/a.txt": "theirs\n" });
    expect(await line()).toBe(
      "1 commit ahead of main (+3 -1), nothing uncommitted, not merged, conflicts with main (src/a.txt)",
    );

    for (const backend of ["--merge", "--apply"]) {
      expect(() => git(path, "rebase", backend, "main")).toThrow();
      expect(await account()).toEqual({ known: false, why: "A rebase is unfinished in its worktree." });
      await expect(lead.library.diffWorker({ name: "api" })).rejects.toMatchObject({ code: "wrong_state" });
      git(path, "rebase", "--abort");
    }
    expect(() => git(path, "merge", "main")).toThrow();
    expect(await line()).toContain("an unfinished merge with ");
    git(path, "merge", "--abort");

    git(root, "merge", "-X", "theirs", "--no-edit", head);
    expect(await account()).toMatchObject(MERGED);
    const [closed] = (await lead.library.closeWorkers({ names: ["api"], noHandoff: true })).workers;
    expect(closed.worktree.git).toMatchObject(MERGED);
    expect(closed.handoff.git).toEqual({
      known: true,
      branch: "feature/ü'x",
      commitsAhead: 1,
      uncommitted: [],
      uncommittedCount: 0,
    });
    expect((await lead.text("worker", "show", "api")).stdout).toContain("Git: merged into main, nothing uncommitted");
  });

  test("knows a squash, also once the target has changed the same lines, but not one that lacks a space", async () => {
    const { root, start, account } = await workTeam();
    const [path, near] = [await start(), await start("near")];
    commit(path, { "b.txt": "b\n" });
    commit(path, { "src/a.txt": "x y\n" });
    commit(near, { "b.txt": "b\n", "src/a.txt": "x  y\n" });
    git(root, "merge", "--squash", "intercom/api");
    commit(root);
    expect(await account()).toMatchObject(MERGED);
    commit(root, { "src/a.txt": "later\n" });
    expect(await account()).toMatchObject(MERGED);
    expect(await account("near")).toMatchObject({ merged: false, ahead: 1, conflicts: true });
    commit(path, { "c.txt": "c\n" });
    expect(await account()).toMatchObject({ merged: false });
  });

  test("calls no branch merged that has no work of its own", async () => {
    const { lead, root, start, account } = await workTeam();
    const path = await start();
    commit(root, { "b.txt": "b\n" });
    git(path, "merge", "main");
    expect(await account()).toMatchObject({ committed: false, merged: false });
    commit(path, { "dropped.txt": "" });
    git(path, "reset", "--hard", "main");
    commit(root, { "c.txt": "c\n" });
    git(path, "rebase", "main");
    expect(await account()).toMatchObject({ committed: false, merged: false });

    commit(path);
    commit(root, { "d.txt": "d\n" });
    expect(await account()).toMatchObject({ ahead: 1, added: 0, merged: false });
    await start("next", { base: "intercom/api" });
    expect((await lead.text("worker", "show", "next")).stdout).toContain("Git: no commits of its own");

    commit(path, { "e.txt": "e\n" });
    git(path, "rebase", "main");
    git(root, "merge", "--ff-only", "intercom/api");
    expect(await account()).toMatchObject(MERGED);
  });

  test("believes a recorded merge only while its branch holds it", async () => {
    const { lead, root, start, account } = await workTeam();
    commit(await start(), { "b.txt": "b\n" });
    git(root, "config", "user.name", "Test");
    git(root, "config", "user.email", "test@example.invalid");
    git(root, "branch", "side");
    await lead.ok("merge", "api", "--into", "side", "--squash");
    expect(await account()).toMatchObject({ ...MERGED, target: "side" });
    git(root, "branch", "--force", "side", "main");
    expect(await account()).toMatchObject({ merged: false, ahead: 1, target: "main" });
  });

  test("counts from the base when the target is gone, and is unknown when the folder is", async () => {
    const { root, start, account } = await workTeam();
    const path = await start();
    commit(path, { "b.txt": "b\n" });
    git(root, "branch", "-m", "trunk");
    expect(await account()).toMatchObject({ target: null, ahead: 1, merged: false });
    rmSync(path, { recursive: true });
    expect(await account()).toEqual({ known: false, why: `Its folder ${path} is gone.` });
  });

  test("is unknown, and never zero, when any git call fails", async () => {
    const { sandbox, lead, root, start } = await workTeam();
    commit(await start(), { "b.txt": "b\n" });
    commit(root, { "c.txt": "c\n" });
    const failingAt = async (subcommand) => {
      const env = { PATH: pathWithGit(`[ "$3" = ${subcommand} ] && exit 1`) };
      return (await actor(sandbox, lead.address, { env }).library.status()).workers[0].worktree.git;
    };
    for (const subcommand of ["rev-parse", "config", "for-each-ref", "status", "rev-list", "diff"]) {
      expect(await failingAt(subcommand)).toEqual({ known: false, why: `git ${subcommand} failed: it ended with 1.` });
    }
    expect(await failingAt("merge-tree")).toMatchObject({ known: true, ahead: 1, conflicts: null });
  });
});

describe("reading a worktree", () => {
  test("runs no program that the worker names, and writes nothing", async () => {
    const { lead, root, start, account } = await workTeam();
    const path = await start();
    const ran = join(tempFolder(), "ran");
    const attributes = { ".gitattributes": "* filter=it's diff=d merge=m\n*.js -diff\n" };
    commit(path, { ...attributes, "src/a.txt": "mine\n", "b.js": "b\n" });
    commit(root, { ".gitattributes": "*.txt merge=m\n", "src/a.txt": "theirs\n" });
    const programs = ["filter.it's.clean", "filter.it's.process", "diff.d.textconv", "diff.d.command"];
    for (const key of [...programs, "diff.external", "merge.m.driver", "core.fsmonitor"]) {
      git(root, "config", key, `touch ${ran}; cat`);
    }
    git(root, "config", "filter.it's.required", "true");
    writeFiles(path, { "src/a.txt": "MINE\n", "new.txt": "new\n", ".git": `gitdir: ${makeRepository()}/.git\n` });
    const index = join(root, ".git/worktrees/api/index");
    const stored = () => [readFileSync(index), statSync(index).mtimeMs, git(root, "count-objects")];
    const before = stored();

    expect(await account()).toMatchObject({
      branch: "intercom/api",
      added: 4,
      uncommittedFiles: ["src/a.txt", "new.txt"],
      conflictingFiles: [".gitattributes", "src/a.txt"],
    });
    const { patch } = await lead.library.diffWorker({ name: "api" });
    expect(patch).toMatch(/^\+b$.*^\+new$.*^\+MINE$/ms);
    expect(existsSync(ran)).toBe(false);
    expect(stored()).toEqual(before);
  });

  test("runs no filter that only the worktree's own settings name", async () => {
    const { root, start, account } = await workTeam();
    const path = await start();
    const [ran, included] = ["ran", "included"].map((name) => join(tempFolder(), name));
    writeFiles(path, { ".gitattributes": "* filter=f\n", "src/a.txt": "b\n" });
    git(root, "config", "--file", included, "filter.f.clean", `touch ${ran}; cat`);
    git(root, "config", "includeIf.onbranch:intercom/*.path", included);
    expect(await account()).toMatchObject({ uncommitted: 2 });
    git(root, "config", "--remove-section", "includeIf.onbranch:intercom/*");
    git(root, "config", "extensions.worktreeConfig", "true");
    git(path, "config", "--worktree", "include.path", included);
    expect(await account()).toMatchObject({ uncommitted: 2 });
    expect(existsSync(ran)).toBe(false);
    git(path, "status");
    expect(existsSync(ran)).toBe(true);
  });

  test("does not take a filtered file for changed only because its filter is off", async () => {
    const { root, start, account } = await workTeam();
    git(root, "config", "filter.rot.clean", "tr a-z n-za-m");
    git(root, "config", "filter.rot.smudge", "tr a-z n-za-m");
    commit(root, { ".gitattributes": "*.secret filter=rot\n", "a.secret": "one\n", "b.secret": "two\n" });
    const path = await start();
    // As after a quick checkout: the index is no newer than its files, so git compares their contents.
    utimesSync(join(root, ".git/worktrees/api/index"), 1000, 1000);
    writeFiles(path, { "b.secret": "six\n" });
    expect((await account()).uncommittedFiles).toEqual(["b.secret"]);
  });

  test("sees edits inside a submodule, without running its filters", async () => {
    const { lead, root, start, account } = await workTeam();
    const local = ["-c", "protocol.file.allow=always", "submodule"];
    git(root, ...local, "add", makeRepository(), "lib");
    commit(root);
    const path = await start();
    git(path, ...local, "update", "--init");
    expect(await account()).toMatchObject({ uncommitted: 0 });

    const ran = join(tempFolder(), "ran");
    git(join(path, "lib"), "config", "filter.f.clean", `touch ${ran}; cat`);
    writeFiles(path, { "lib/.gitattributes": "* filter=f\n", "lib/src/a.txt": "b\n" });
    expect((await account()).uncommittedFiles).toEqual(["lib"]);
    expect((await lead.library.diffWorker({ name: "api" })).omitted).toEqual([{ path: "lib", reason: "repository" }]);
    expect(existsSync(ran)).toBe(false);
  });
});
