import { chmodSync, existsSync, readdirSync, readFileSync, readlinkSync, rmSync, statSync, symlinkSync } from "node:fs";
import { basename, join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { currentRuntime } from "../../src/base/runtime.ts";
import { ensureWorktree } from "../../src/git/create-worktree.ts";
import { planWorktree } from "../../src/git/plan-worktree.ts";
import { slugOf } from "../../src/git/slug.ts";
import { writeFiles } from "../support/files.ts";
import { tempFolder } from "../support/folders.ts";
import { commit, git, makeRepository } from "../support/git.ts";

async function create(root, { copy = [".env"], runtime = currentRuntime({ cwd: root }), ...request } = {}) {
  const plan = await planWorktree(runtime, { root, name: "api", cwd: root, reserved: [], ...request });
  const warnings = [...plan.warnings, ...(await ensureWorktree(runtime, root, plan.worktree, copy))];
  return { ...plan, ...plan.worktree, root, runtime, warnings };
}

describe("a slug", () => {
  test.each([
    ["API Reviewer", "api-reviewer"],
    ["../../etc", "etc"],
    ["-rf x.lock", "rf-x-lock"],
    ["Cafe\u0301", "café"],
    ["レビュー 担当", "レビュー-担当"],
    ["समीक्षक", "समीक्षक"],
    ["❤️🚀", "worker"],
    ["NUL", "nul-worker"],
    ["𠮷".repeat(64), "𠮷".repeat(24)],
  ])("of %s is %s", (name, slug) => expect(slugOf(name)).toBe(slug));

  test("of any name is one folder and a valid branch", () => {
    const names = fc.sample(fc.string({ unit: "binary", maxLength: 64 }), { seed: 5, numRuns: 20 });
    for (const slug of [...names, ...fc.sample(fc.string(), { seed: 5, numRuns: 20 })].map(slugOf)) {
      expect(basename(join("/a", slug))).toBe(slug);
      git(".", "check-ref-format", `refs/heads/intercom/${slug}`);
    }
  });
});

describe("a new worktree", () => {
  test("lies beside the root, on its own branch from HEAD, with a private copy of .env", async () => {
    const root = writeFiles(makeRepository(), { ".env": "KEY=1" });
    chmodSync(join(root, ".env"), 0o600);
    const made = await create(root, { name: "レビュー A" });
    const path = `${root}.worktrees/レビュー-a`;
    expect(made).toMatchObject({ path, cwd: path, base: git(root, "rev-parse", "HEAD"), warnings: [] });
    expect(git(path, "branch", "--show-current")).toBe("intercom/レビュー-a");
    expect(readFileSync(join(path, ".env"), "utf8")).toBe("KEY=1");
    expect(statSync(join(path, ".env")).mode & 0o777).toBe(0o600);
  });

  test("starts from a given base, or from the HEAD of the checkout that the caller is in", async () => {
    const root = makeRepository();
    const first = await create(root);
    const ahead = commit(first.path, { "b.txt": "b" });
    expect((await create(root, { name: "b", base: first.branch })).base).toBe(ahead);
    expect((await create(root, { name: "c", runtime: currentRuntime({ cwd: first.path }) })).base).toBe(ahead);
    expect((await create(root, { name: "d", runtime: currentRuntime({ cwd: makeRepository() }) })).base).toBe(
      first.base,
    );
  });

  test("warns of the uncommitted files that stay behind, even where git is set to hide them", async () => {
    const root = writeFiles(makeRepository(), { "src/a.txt": "changed", "new.txt": "" });
    git(root, "config", "status.showUntrackedFiles", "no");
    const { warnings } = await create(root);
    expect(warnings).toEqual([`The worktree lacks 2 uncommitted files (src/a.txt, new.txt) of ${root}.`]);
  });

  test("never takes over a folder, branch or record that has its slug", async () => {
    const root = makeRepository();
    rmSync((await create(root)).path, { recursive: true });
    git(root, "branch", "intercom/API-2");
    git(root, "branch", "intercom/api-3/old");
    writeFiles(`${root}.worktrees`, { "api-4/mine.txt": "" });
    expect((await create(root, { name: "API!", reserved: [`${root}.worktrees/api-5`] })).branch).toBe("intercom/api-6");
  });

  test("for a root below the top keeps the worker in that folder, and the checkout clean", async () => {
    const top = makeRepository();
    const { path, cwd } = await create(writeFiles(join(top, "src"), { ".env": "x" }));
    expect(cwd).toBe(join(path, "src"));
    expect(existsSync(join(cwd, ".env"))).toBe(true);
    expect(git(top, "status", "--porcelain")).toBe("");
  });

  test("follows a link beside the repository, but never one that the repository could have brought", async () => {
    const [top, mine, outside] = [makeRepository(), tempFolder(), tempFolder()];
    symlinkSync(mine, `${top}.worktrees`);
    expect((await create(top)).path).toBe(join(mine, "api"));
    symlinkSync(outside, join(top, "src.worktrees"));
    commit(top);
    await expect(create(join(top, "src"), { name: "b" })).rejects.toThrow(/src\.worktrees is a link/);
    const worktree = { path: join(top, "src.worktrees/b"), branch: "intercom/b", base: "HEAD" };
    await expect(ensureWorktree(currentRuntime(), join(top, "src"), worktree, [])).rejects.toThrow(/is a link/);
    expect(readdirSync(outside)).toEqual([]);
  });

  test("ignores the variables that a git hook exports", async () => {
    const [root, other] = [makeRepository(), makeRepository()];
    await create(root, {
      runtime: currentRuntime({ cwd: root, env: { ...process.env, GIT_DIR: join(other, ".git") } }),
    });
    expect([root, other].map((folder) => git(folder, "branch", "--list", "intercom/*"))).toEqual([
      "+ intercom/api",
      "",
    ]);
  });

  test("is made again from its branch when its folder has gone", async () => {
    const { root, runtime, worktree, path } = await create(makeRepository());
    commit(path, { "b.txt": "b" });
    rmSync(path, { recursive: true });
    await ensureWorktree(runtime, root, worktree, []);
    expect(readFileSync(join(path, "b.txt"), "utf8")).toBe("b");
  });

  test("is refused, with nothing made, when it can't be had", async () => {
    const [root, empty] = [makeRepository(), tempFolder()];
    await expect(create(empty)).rejects.toThrow(/needs a git repository/);
    git(empty, "init");
    await expect(create(empty)).rejects.toThrow(/has no commit yet/);
    await expect(create(root, { base: "--orphan" })).rejects.toThrow(/"--orphan" names no commit/);
    await expect(create(root, { cwd: empty })).rejects.toThrow(/outside the team's repository/);
    await expect(create(root, { runtime: currentRuntime({ env: {} }) })).rejects.toThrow(/git is not on PATH/);
    git(root, "branch", "intercom");
    await expect(create(root)).rejects.toThrow(/beside one named "intercom"/);
    expect([root, empty].some((folder) => existsSync(`${folder}.worktrees`))).toBe(false);
  });
});

describe("copying", () => {
  test("takes ignored folders and patterns, and nothing that git doesn't ignore", async () => {
    const root = makeRepository();
    commit(root, { ".gitignore": ".env*\ncerts/\n" });
    writeFiles(root, { "certs/a/key": "k", "src/.env.local": "l", "notes.txt": "n" });
    const { path } = await create(root, { copy: ["certs", "**/.env*", "notes.txt", "absent"] });
    const copied = ["certs/a/key", "src/.env.local", "notes.txt"].map((file) => existsSync(join(path, file)));
    expect(copied).toEqual([true, true, false]);
  });

  test("keeps a link a link, and neither reads nor writes through one", async () => {
    const [root, outside] = [makeRepository(), writeFiles(tempFolder(), { ".env": "secret" })];
    const target = tempFolder();
    symlinkSync(outside, join(root, "in"));
    symlinkSync(target, join(root, "out"));
    const base = commit(root);
    rmSync(join(root, "out"));
    commit(root, { "out/.env": "mine" });
    symlinkSync("../shared.env", join(root, ".env"));
    const { path, warnings } = await create(root, { base, copy: ["**/.env", "in/.env"] });
    expect(readlinkSync(join(path, ".env"))).toBe(join(root, "../shared.env"));
    expect(readdirSync(target)).toEqual([]);
    expect(warnings).toEqual([`out/.env was not copied: ${path}/out is not a folder.`]);
  });
});
