import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { currentRuntime } from "../../src/base/runtime.ts";
import { ensureWorktree } from "../../src/git/create-worktree.ts";
import { planWorktree } from "../../src/git/plan-worktree.ts";
import { registeredTree } from "../../src/git/registered-tree.ts";
import { checkoutOf } from "../../src/git/repository.ts";
import { gapWarnings } from "../../src/git/worktree-gaps.ts";
import { writeFiles } from "../support/files.ts";
import { tempFolder } from "../support/folders.ts";
import { commit, git, makeRepository } from "../support/git.ts";
import { writeScript } from "../support/worktrees.ts";

async function create(root, { env = {}, copy = [".env"], ...request } = {}) {
  const runtime = currentRuntime({ cwd: root, env: { ...process.env, ...env } });
  const { worktree, cwd } = await planWorktree(runtime, { root, name: "api", cwd: root, reserved: [], ...request });
  const warnings = await ensureWorktree(runtime, root, worktree, copy, { cwd });
  const tree = registeredTree((await checkoutOf(runtime, root)).repository, worktree.path);
  return { ...worktree, warnings: [...warnings, ...(await gapWarnings(runtime, tree))] };
}

const refusal = (root, options = {}) =>
  create(root, options).then(expect.unreachable, ({ message, hint }) => `${message} ${hint}`);

function withSubmodule() {
  const top = makeRepository();
  git(top, "-c", "protocol.file.allow=always", "submodule", "add", makeRepository(), "lib");
  commit(top);
  return top;
}

test("a name that a remote has is not reused", async () => {
  const root = makeRepository();
  for (const ref of ["origin/intercom/api", "my/fork/intercom/API-2/old", "intercom/api-3"]) {
    git(root, "update-ref", `refs/remotes/${ref}`, "HEAD");
  }
  expect((await create(root)).branch).toBe("intercom/api-3");
});

test("the target is the root's branch, and none for a detached HEAD", async () => {
  const root = makeRepository();
  git(root, "switch", "-c", "größe/x");
  expect((await create(root, { base: "main" })).target).toBe("größe/x");
  git(root, "switch", "--detach");
  expect((await create(root)).target).toBeNull();
});

test("ignored files are copied for the worker's folder and those above it, whatever their names", async () => {
  const root = makeRepository();
  commit(root, { ".gitignore": ".env\ncerts/\n" });
  const wanted = [".env", "apps/.env", "apps/[w]eb/.env", "apps/[w]eb/certs/a/key"];
  const all = [...wanted, "apps/web/.env"];
  writeFiles(root, Object.fromEntries(all.map((file) => [file, file])));
  const { path, warnings } = await create(root, { cwd: join(root, "apps/[w]eb"), copy: ["./.env", "certs/"] });
  expect([all.filter((file) => existsSync(join(path, file))), warnings]).toEqual([wanted, []]);
});

test("empty submodules are announced, and a folder in one is refused as such", async () => {
  const top = withSubmodule();
  expect((await create(top)).warnings).toEqual([
    expect.stringContaining("1 empty submodule (lib). Run `git submodule"),
  ]);
  expect(await refusal(top, { cwd: join(top, "lib/src") })).toContain(
    `${top}/lib is a submodule or another repository`,
  );
});

test("a root in a submodule gets a worktree of that submodule, which its parent doesn't see", async () => {
  const top = withSubmodule();
  const { path } = await create(join(top, "lib"));
  expect(git(path, "rev-parse", "--show-toplevel")).toBe(path);
  expect([path, top].map((folder) => git(folder, "status", "--porcelain"))).toEqual(["", ""]);
});

test("a bare repository's checkout can be the root, and the repository itself is refused as bare", async () => {
  const folder = writeFiles(tempFolder(), { ".git": "gitdir: .bare" });
  git(tempFolder(), "clone", "--bare", makeRepository(), join(folder, ".bare"));
  git(folder, "worktree", "add", "main");
  const { path, target } = await create(join(folder, "main"));
  expect([readFileSync(join(path, "src/a.txt"), "utf8"), git(path, "status", "--porcelain"), target]).toEqual([
    "a\n",
    "",
    "main",
  ]);
  expect(await refusal(folder)).toMatch(/a bare repository\. Give the command in one of the repository's checkouts/);
});

test("a sparse checkout stays sparse, and says so", async () => {
  const root = makeRepository();
  commit(root, { "docs/b.txt": "b" });
  git(root, "sparse-checkout", "set", "src");
  const { path, warnings } = await create(root);
  expect(["src", "docs"].map((folder) => existsSync(join(path, folder)))).toEqual([true, false]);
  expect([git(path, "status", "--porcelain"), warnings]).toEqual(["", [expect.stringContaining("sparse checkout")]]);
});

test("a filter finds git-crypt's keys where git-crypt looks, and one that fails is named", async () => {
  const root = makeRepository();
  commit(root, { ".gitattributes": "secret filter=crypt\n", secret: "locked" });
  writeFiles(root, { ".git/git-crypt/keys/default": "key" });
  git(root, "config", "filter.crypt.smudge", 'cat "$(git rev-parse --git-dir)/git-crypt/keys/default" -');
  git(root, "config", "filter.crypt.clean", "cat");
  git(root, "config", "filter.crypt.required", "true");
  expect(readFileSync(join((await create(root)).path, "secret"), "utf8")).toBe("keylocked");
  rmSync(join(root, ".git/git-crypt"), { recursive: true });
  expect(await refusal(root)).toMatch(/could not be checked out.*filter crypt failed.*that filter must be installed/);
});

test("each other layout that can't be used is refused with its own cause", async () => {
  const root = makeRepository();
  expect(await refusal(root, { env: { GIT_TEST_ASSUME_DIFFERENT_OWNER: "1" } })).toMatch(
    /belongs to another user\. .*safe\.directory/,
  );
  const old = tempFolder();
  writeScript(old, "git", '[ "$3" = version ] && echo "git version 2.25.1" || echo "$4"');
  expect(await refusal(root, { env: { PATH: old } })).toContain("needs git 2.31 or later, and this is 2.25.1.");
  expect(await refusal(join(root, ".git/refs"))).toContain("inside git's own folder");
  expect(await refusal(writeFiles(tempFolder(), { ".git": "gitdir: /gone" }))).toContain("git worktree repair");

  writeFiles(join(root, ".."), { "app.worktrees": "a file" });
  expect(await refusal(root)).toContain(`Worktrees go in ${root}.worktrees, which can't be made`);
  git(root, "switch", "--orphan", "pages");
  expect(await refusal(root)).toContain(`The branch pages of ${root} has no commit yet.`);
});
