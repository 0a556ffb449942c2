import { chmodSync, chownSync, existsSync, readFileSync, renameSync, rmSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { findProgram } from "../../src/base/programs.ts";
import { currentRuntime } from "../../src/base/runtime.ts";
import { portOf } from "../../src/project/ports.ts";
import { startWorker } from "../../src/worker/start.ts";
import { writeFiles } from "../support/files.ts";
import { tempFolder } from "../support/folders.ts";
import { commit, git, makeRepository } from "../support/git.ts";
import { actor, DEAF, startCli } from "../support/team.ts";
import { addSubmodule, BOUND_BY_MODES, closingTeam, LOCAL_SUBMODULES } from "./team.ts";

const WORK = { "b.txt": "b\n" };

/** The library of a caller whose git first runs these lines, with its subcommand as `$3`. */
function withGit({ sandbox, lead, root }, lines) {
  const real = findProgram(currentRuntime(), "git");
  const folder = writeFiles(tempFolder(), { git: `#!/bin/sh\nGIT=${real}\n${lines}\nexec $GIT "$@"\n` });
  chmodSync(join(folder, "git"), 0o755);
  return actor(sandbox, lead.address, { cwd: root, env: { ...lead.env, PATH: `${folder}:${process.env.PATH}` } });
}

describe("a worktree and its branch go", () => {
  test("once merged or squashed, with the port, and with nothing left beside the root", async () => {
    const { closed, forget, root, squash, branches, context } = await closingTeam();
    const [api, web] = [await closed("api", WORK), await closed("web", { "c.txt": "c" })];
    const scope = await context();
    portOf(scope, api.path);
    git(root, "merge", api.branch);
    squash(web.branch);
    expect(await forget(api)).toEqual({ ...api, id: undefined, head: undefined, removed: true, branchDeleted: true });
    expect(await forget(web)).toMatchObject({ removed: true, branchDeleted: true });
    expect([existsSync(`${root}.worktrees`), branches(), scope.ledger.ports.all()]).toEqual([false, ["main"], []]);
    expect(git(root, "worktree", "list").split("\n")).toHaveLength(1);
  });

  test("on the record of a merge of its tip, but not once it has a later commit", async () => {
    const { closed, forget, merge, root, branches } = await closingTeam();
    const api = await closed("api", WORK);
    await merge("api", { squash: true });
    commit(root, { "b.txt": "rewritten\n" });
    commit(api.path, { "later.txt": "" });
    expect((await forget(api)).reason).toBe("Branch intercom/api has commits that are neither merged nor pushed.");
    git(api.path, "reset", "--hard", api.head);
    expect([(await forget(api)).branchDeleted, branches()]).toEqual([true, ["main"]]);
  });

  test("under the name that the worker gave its branch, but never a branch that it only switched to", async () => {
    const { closed, forget, root, branches } = await closingTeam();
    const [api, web] = [await closed("api", WORK), await closed("web")];
    git(api.path, "branch", "-m", "fix/ä'b");
    git(root, "config", "branch.fix/ä'b.remote", "origin");
    git(web.path, "switch", "-c", "develop");
    expect((await forget(api)).reason).toMatch(/^Branch fix\/ä'b has commits/);
    git(root, "merge", "fix/ä'b");
    expect(await forget(api)).toMatchObject({ branch: "fix/ä'b", branchDeleted: true });
    expect(await forget(web)).toMatchObject({ branch: "intercom/web", branchDeleted: true });
    expect(branches()).toEqual(["develop", "main"]);
    expect(git(root, "config", "--local", "--list")).not.toContain("branch.fix");
  });

  test("without reading its .git file, or following a link out of it", async () => {
    const { closed, forget } = await closingTeam({}, { ".gitignore": "out\n" });
    const [api, outside] = [await closed("api"), makeRepository()];
    writeFiles(api.path, { ".git": `gitdir: ${outside}/.git\n`, "new.txt": "work" });
    symlinkSync(outside, join(api.path, "out"));
    expect((await forget(api)).reason).toBe("It has 1 uncommitted file (new.txt).");
    rmSync(join(api.path, "new.txt"));
    expect([(await forget(api)).removed, git(outside, "status", "--porcelain")]).toEqual([true, ""]);
  });

  test("with the empty, read-only files that an agent's sandbox has left", async () => {
    const { closed, forget } = await closingTeam();
    const api = await closed("api");
    chmodSync(join(writeFiles(api.path, { ".bashrc": "" }), ".bashrc"), 0o444);
    expect((await forget(api)).removed).toBe(true);
  });

  test("if the folder was deleted by hand, unless git's record is locked or alone holds a commit", async () => {
    const { closed, forget, root } = await closingTeam();
    const [api, web] = [await closed("api"), await closed("web")];
    git(api.path, "switch", "--detach");
    const tip = commit(api.path, WORK);
    git(root, "worktree", "lock", api.path);
    for (const { path } of [api, web]) rmSync(path, { recursive: true });
    expect((await forget(api)).reason).toMatch(/^It is locked/);
    git(root, "worktree", "unlock", api.path);
    expect((await forget(api)).reason).toContain(`git branch NAME ${tip}`);
    git(root, "branch", "rescued", tip);
    expect(await forget(api)).toMatchObject({ removed: true, alreadyGone: true, branchDeleted: true });
    const listed = git(root, "worktree", "list");
    expect([listed.includes(api.path), listed.includes(web.path)]).toEqual([false, true]);
  });
});

describe("a worktree stays", () => {
  const hideChange = (flag) => (path) => git(writeFiles(path, { "src/a.txt": "x" }), "update-index", flag, "src/a.txt");
  const ignoring = (path) => writeFiles(path, { "inner/.gitignore": "*" });
  const stash = (path) => {
    writeFiles(path, { "src/a.txt": "x" });
    git(path, "-c", "sequence.editor=echo break >", "rebase", "--interactive", "--autostash", "HEAD");
  };
  test.each([
    ["a changed file", (path) => writeFiles(path, { "src/a.txt": "x" }), /1 uncommitted file \(src\/a\.txt\)/],
    [
      "a hidden new file",
      (path) => git(writeFiles(path, { n: "" }), "config", "status.showUntrackedFiles", "no"),
      /\(n\)/,
    ],
    ["an assume-unchanged file", hideChange("--assume-unchanged"), /not to look for changes in src\/a\.txt/],
    ["a skip-worktree file", hideChange("--skip-worktree"), /not to look for changes in src\/a\.txt/],
    ["changes that a rebase has stashed", stash, /in the middle of a rebase/],
    ["a commit shared only with a worker", (path) => git(path, "branch", "intercom/b", commit(path, WORK)), /neither/],
    ["a commit on a detached HEAD", (path) => [git(path, "switch", "--detach"), commit(path)], /detached HEAD has/],
    ["a commit on another branch", (path) => [git(path, "switch", "-c", "fix"), commit(path)], /Branch fix/],
    [
      "a commit on its first branch",
      (path) => [commit(path), git(path, "switch", "--detach", "main")],
      /intercom\/api/,
    ],
    ["an ignored worktree", (path) => git(ignoring(path), "worktree", "add", "inner/a/b"), /checkout, inner\/a\/b/],
    ["an ignored repository", (path) => makeRepository(join(ignoring(path), "inner/lib")), /checkout, inner\/lib/],
    ["a repository in its place", (path) => [rmSync(join(path, ".git")), git(path, "init")], /repository of its own/],
    [
      "a link in its place",
      (path) => [renameSync(path, `${path}-2`), symlinkSync(`${path}-2`, path)],
      /no longer a git/,
    ],
  ])("with %s", async (_, change, reason) => {
    const { closed, forget, branches } = await closingTeam();
    const api = await closed("api");
    change(api.path);
    expect(await forget(api)).toMatchObject({ removed: false, reason: expect.stringMatching(reason) });
    expect([existsSync(join(api.path, "src/a.txt")), branches().includes(api.branch)]).toEqual([true, true]);
  });

  test("whole, if any git command that checks it fails", async () => {
    const team = await closingTeam();
    const api = await team.closed("api", WORK);
    git(team.root, "merge", "--no-ff", "--no-edit", api.branch);
    for (const subcommand of ["status", "ls-files", "for-each-ref", "rev-list"]) {
      const { library } = withGit(team, `[ "$3" = ${subcommand} ] && exit 3`);
      const { worktree } = await library.forgetWorker({ name: api.id });
      expect(worktree).toMatchObject({ removed: false, reason: `git ${subcommand} failed: it ended with 3.` });
    }
    expect(await team.forget(api)).toMatchObject({ removed: true, branchDeleted: true });
  });
});

describe("a branch stays, and is listed,", () => {
  test("while it is only pushed, and goes once it is merged", async () => {
    const { closed, forget, root, lead, library, tip, squash, branches } = await closingTeam();
    const api = await closed("api", WORK);
    git(root, "update-ref", "refs/remotes/origin/api", api.head);
    expect((await lead.text("worker", "forget", "api")).stdout).toContain(
      `Removed its worktree ${api.path}.\nKept its branch intercom/api. It has commits that are not merged.\n`,
    );
    expect(tip(api.branch)).toBe(api.head);
    expect((await library.status()).leftovers).toMatchObject([{ id: api.id, worktree: null, branch: api.branch }]);
    squash(api.branch);
    expect(await forget(api)).toMatchObject({ removed: true, alreadyGone: true, branchDeleted: true });
    expect([branches(), (await library.status()).leftovers, await forget(api)]).toEqual([["main"], [], null]);
  });

  test("while it is checked out elsewhere, or being rebased there", async () => {
    const { closed, forget, root } = await closingTeam();
    const api = await closed("api", WORK);
    git(root, "merge", api.branch);
    git(api.path, "switch", "--detach");
    git(root, "switch", api.branch);
    expect(await forget(api)).toMatchObject({ removed: true, branchKept: `It is checked out at ${root}.` });
    git(root, "-c", "sequence.editor=echo break >", "rebase", "--interactive", "HEAD~");
    expect((await forget(api)).branchKept).toBe("A rebase or a bisect of it is under way.");
    git(root, "rebase", "--abort");
    git(root, "switch", "main");
    expect((await forget(api)).branchDeleted).toBe(true);
  });

  test("with the place to which its worktree was moved", async () => {
    const { closed, forget, root } = await closingTeam();
    const api = await closed("api", WORK);
    git(root, "worktree", "move", api.path, `${api.path}-moved`);
    expect((await forget(api)).branchKept).toBe(`It is checked out at ${api.path}-moved.`);
    expect(git(`${api.path}-moved`, "rev-parse", "HEAD")).toBe(api.head);
  });

  test("if it gains a commit after it was judged merged", async () => {
    const team = await closingTeam();
    const api = await team.closed("api");
    const late = git(team.root, "commit-tree", "-p", "HEAD", "-m", "Late", "HEAD^{tree}");
    const { library } = withGit(team, `[ "$3" = worktree ] && $GIT -C "$2" update-ref refs/heads/intercom/api ${late}`);
    expect((await library.forgetWorker({ name: "api" })).worktree).toMatchObject({
      removed: true,
      branchDeleted: false,
    });
    expect(team.tip(api.branch)).toBe(late);
  });

  test("but a later worker's branch of the same name is not the first one's", async () => {
    const { closed, forget, root, library, branches } = await closingTeam();
    const first = await closed("api", WORK);
    git(root, "worktree", "remove", first.path);
    await forget(first);
    git(root, "branch", "-D", first.branch);
    expect((await library.status()).leftovers).toEqual([]);
    expect((await closed("api", { "c.txt": "" })).branch).toBe(first.branch);
    expect([(await library.status()).leftovers, await forget(first)]).toEqual([[], null]);
    expect(branches()).toContain(first.branch);
  });
});

describe("a copied file", () => {
  test("that was edited or added keeps the worktree, which stays listed", async () => {
    const { closed, forget, root, lead } = await closingTeam();
    writeFiles(root, { ".env": "KEY=1" });
    const api = await closed("api", undefined, { cwd: "src" });
    writeFiles(api.path, { ".env": "KEY=2", "src/.env": "NEW=1" });
    expect((await forget(api)).reason).toMatch(/^It has edits to ignored files \(\.env, src\/\.env\)\./);
    expect((await lead.text("status")).stdout).toContain(`api (${api.id}): worktree ${api.path}, branch intercom/api`);
    writeFiles(root, { ".env": "KEY=2", "src/.env": "NEW=1" });
    expect(await forget(api)).toSatisfy(({ removed, discarded }) => removed && discarded === undefined);
  });

  test("that only the set-up changed is named, and goes", async () => {
    const { closed, root, lead } = await closingTeam({ worktree: { setup: "echo PORT=$INTERCOM_PORT >> .env" } });
    writeFiles(root, { ".env": "KEY=1\n" });
    const api = await closed("api");
    expect((await lead.text("worker", "forget", "api")).stdout).toMatch(/the worker never changed them \(\.env\)\.\n/);
    expect(existsSync(api.path)).toBe(false);
  });
});

describe("a submodule", () => {
  test("that is filled goes once it holds no work, at any depth", async () => {
    const { closed, forget, root } = await closingTeam();
    addSubmodule(root, "vendor/lib", addSubmodule(makeRepository(), "deep"));
    const api = await closed("api");
    git(api.path, ...LOCAL_SUBMODULES, "submodule", "update", "--init", "--recursive");
    const deep = join(api.path, "vendor/lib/deep");
    writeFiles(deep, { "new.txt": "work" });
    expect((await forget(api)).reason).toMatch(/uncommitted file/);
    git(deep, "stash", "--include-untracked");
    expect((await forget(api)).reason).toMatch(/^Its submodule vendor\/lib\/deep has commits or a stash/);
    git(deep, "stash", "branch", "mine");
    commit(deep);
    git(api.path, "submodule", "deinit", "--force", "--all");
    expect((await forget(api)).reason).toMatch(/^Its submodule vendor\/lib\/deep has commits/);
    git(api.path, ...LOCAL_SUBMODULES, "submodule", "update", "--init", "--recursive");
    git(deep, "push", "origin", "mine");
    expect(await forget(api)).toMatchObject({ removed: true, branchDeleted: true });
    expect(existsSync(join(root, "vendor/lib/src/a.txt"))).toBe(true);
  });

  test("that was never filled keeps the worktree if its folder has files", async () => {
    const { closed, forget, root } = await closingTeam();
    makeRepository(join(root, "lib"));
    commit(root);
    const api = await closed("api");
    writeFiles(api.path, { "lib/new.txt": "work" });
    expect((await forget(api)).reason).toBe("The folder of submodule lib has files in it.");
    rmSync(join(api.path, "lib/new.txt"));
    expect((await forget(api)).removed).toBe(true);
  });
});

test("a detached worktree goes when it is clean, and its commit is pinned", async () => {
  const { forget, root, context, close, branches } = await closingTeam();
  const base = git(root, "commit-tree", "-p", "HEAD", "-m", "Submitted", "HEAD^{tree}");
  const { id, worktree } = await startWorker(await context(), {
    name: "r",
    worktree: true,
    detached: true,
    base,
    argv: DEAF,
  });
  await close("r");
  expect((await forget({ id })).reason).toContain(`git branch NAME ${base}`);
  git(root, "update-ref", `refs/intercom/w0/${base}`, base);
  writeFiles(worktree.path, { "src/a.txt": "stray" });
  expect((await forget({ id })).reason).toBe("It has 1 uncommitted file (src/a.txt).");
  git(worktree.path, "restore", ".");
  expect(await forget({ id })).toEqual({ ...worktree, removed: true, branchDeleted: false });
  expect(branches()).toEqual(["main"]);
});

describe("a removal", () => {
  const forgetBoundByModes = ({ lead, root }, name) =>
    startCli(["worker", "forget", name], { env: lead.env, cwd: root, wrapper: BOUND_BY_MODES }).ended;

  test("deletes a read-only ignored folder, and changes no mode outside it", async () => {
    const team = await closingTeam({}, { ".gitignore": ".cache\n" });
    const [api, outside] = [await team.closed("api"), tempFolder()];
    writeFiles(api.path, { ".cache/mod/f": "x" });
    symlinkSync(outside, join(api.path, ".cache/mod/link"));
    for (const folder of [outside, join(api.path, ".cache/mod")]) chmodSync(folder, 0o555);
    expect((await forgetBoundByModes(team, "api")).stdout).toContain("Removed its worktree");
    expect([existsSync(`${team.root}.worktrees`), statSync(outside).mode & 0o777]).toEqual([false, 0o555]);
  });

  test.skipIf(process.getuid() !== 0)("says what is left of another user's files, and can be given again", async () => {
    const team = await closingTeam({}, { ".gitignore": ".cache\n" });
    const { id, path } = await team.closed("api");
    chownSync(join(writeFiles(path, { ".cache/f": "x" }), ".cache"), 65534, 65534);
    const { stdout } = await forgetBoundByModes(team, "api");
    expect(stdout).toContain(`is only partly removed, and what is left is in ${path}.removing. EACCES`);
    expect(existsSync(path)).toBe(false);
    expect((await team.library.status()).unfinished).toMatchObject([{ id, command: `intercom recover ${id}` }]);
    expect((await team.library.recover({ id })).outcome).toBe("removed");
    expect([existsSync(`${team.root}.worktrees`), team.branches()]).toEqual([false, ["main"]]);
  });

  test("that was killed is finished by the same command", async () => {
    const team = await closingTeam();
    const { id, path } = await team.closed("api");
    const { signal } = await withGit(team, `[ "$3" = worktree ] && kill -9 $PPID && exit 1`).cli(
      "worker",
      "forget",
      "api",
    );
    expect([signal, existsSync(path)]).toEqual(["SIGKILL", false]);
    expect(readFileSync(join(`${path}.removing`, "src/a.txt"), "utf8")).toBe("a\n");
    expect((await team.library.status()).unfinished).toMatchObject([{ id }]);
    const { worktree } = await team.library.forgetWorker({ name: "api" });
    expect([worktree.branchDeleted, worktree.alreadyGone]).toEqual([true, undefined]);
    expect([existsSync(`${team.root}.worktrees`), (await team.library.status()).unfinished]).toEqual([false, []]);
  });
});

test("several names or --all give workers, and one name gives that worker", async () => {
  const { plain, worker, lead, library } = await closingTeam();
  for (const name of ["a", "b", "c", "d", "e"]) await plain(name);
  await worker("open");
  expect(Object.keys(await lead.ok("worker", "forget", "a")).sort()).toEqual(["id", "name", "root", "worktree"]);
  const { error } = await lead.cli("worker", "forget", "open", "b", "B");
  expect(error).toMatchObject({ code: "wrong_state", changed: "partly" });
  expect(error.details.outcomes).toMatchObject([
    { name: "open", ok: false },
    { name: "b", ok: true },
  ]);
  expect((await library.forgetWorker({ names: ["c"] })).workers).toMatchObject([{ name: "c" }]);
  expect((await lead.ok("worker", "forget", "--all")).workers).toMatchObject([{ name: "d" }, { name: "e" }]);
  for (const input of [{}, { name: "open", all: true }]) {
    await expect(library.forgetWorker(input)).rejects.toMatchObject({ code: "usage" });
  }
});
