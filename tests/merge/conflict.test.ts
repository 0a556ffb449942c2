import { existsSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { currentRuntime } from "../../src/base/runtime.ts";
import { mergedTree } from "../../src/git/build-merge.ts";
import { writeFiles } from "../support/files.ts";
import { commit, git } from "../support/git.ts";
import { startPuppet } from "../support/puppet.ts";
import { ENDED, read, workshop } from "./workshop.ts";

const FILE = "src/a.txt";

/** An author that has ended, whose change conflicts with the target's. */
async function conflicting(theirs = {}) {
  const shop = await workshop();
  const api = await shop.worker("api", { [FILE]: "api\n" }, { argv: ENDED });
  commit(shop.root, { [FILE]: "main\n", ...theirs });
  return { ...shop, api };
}

test("a conflict is begun only once its author is idle, and goes back until its markers are gone", async () => {
  const { lead, root, merge, refusal, tip } = await workshop();
  const api = await startPuppet(lead, "api", { worktree: true });
  const { path } = api.worktree;
  const head = commit(path, { [FILE]: "api\n" });
  const before = commit(root, { [FILE]: "main\n" });
  const mail = async () => (await api.ok("inbox")).messages.map(({ kind, text }) => `${kind}: ${text}`).join();

  expect(await refusal("api")).toMatchObject({ code: "merge_conflict", changed: "nothing", details: { begun: false } });
  expect([await mail(), read(path, FILE)]).toEqual([expect.stringContaining(`git merge ${before}`), "api\n"]);

  await api.ok("report", "done");
  const begun = await refusal("api");
  expect(begun).toMatchObject({ details: { paths: [FILE], begun: true }, done: [{ kind: "conflict_begun" }] });
  expect(await mail()).toMatch(/^message: .*\n {2}src\/a\.txt\nThe merge of main is begun/);
  expect(read(path, FILE)).toBe(`<<<<<<< HEAD\napi\n=======\nmain\n>>>>>>> ${before}\n`);

  for (const commitAll of [false, true]) {
    expect(await refusal("api", { commitAll })).toMatchObject({ code: "merge_conflict", changed: "nothing" });
    expect(await mail()).toContain(`is not resolved in:\n  ${FILE}`);
    git(path, "add", FILE);
  }
  writeFiles(path, { [FILE]: "both\n" });
  expect([(await refusal("api")).code, tip()]).toEqual(["uncommitted_work", before]);
  await merge("api", { commitAll: true });
  expect([read(root, FILE), git(path, "log", "-1", "--format=%P")]).toEqual(["both\n", `${head} ${before}`]);
});

describe("markers that the author has committed", () => {
  const ways = {
    "in a merge": ({ path }) => {
      expect(() => git(path, "merge", "main")).toThrow();
      commit(path, { [FILE]: "<<<<<<< HEAD\nboth\n" });
    },
    "in a rebase": ({ path }) => {
      expect(() => git(path, "rebase", "main")).toThrow();
      commit(path);
      git(path, "rebase", "--continue");
    },
    "after a stash": ({ path }) => {
      git(path, "reset", "HEAD^");
      git(path, "stash");
      git(path, "merge", "main");
      expect(() => git(path, "stash", "pop")).toThrow();
      commit(path);
    },
  };
  test.each(Object.keys(ways))("%s go back as a conflict", async (way) => {
    const { root, api, merge, refusal, mailTo } = await conflicting();
    ways[way](api);
    expect(await refusal("api")).toMatchObject({ code: "merge_conflict", details: { paths: [FILE] } });
    expect(await mailTo("api")).toHaveLength(1);
    commit(api.path, { [FILE]: "both\n" });
    await merge("api");
    expect(read(root, FILE)).toBe("both\n");
  });

  test("on purpose are merged, also beside a real conflict", async () => {
    const example = "Guide\n=======\n<<<<<<< HEAD\nours\n=======\ntheirs\n>>>>>>> main\n";
    const { root, api, merge, refusal } = await conflicting({ "theirs.md": example });
    commit(api.path, { "ours.md": example });
    expect((await refusal("api")).details).toMatchObject({ paths: [FILE], begun: true });
    writeFiles(api.path, { [FILE]: "both\n" });
    await merge("api", { commitAll: true });
    expect(read(root, "ours.md")).toBe(example);
  });
});

test("a conflict without markers is not committed until someone has seen to it", async () => {
  const { root, worker, merge, refusal } = await workshop();
  const api = await worker("api", { [FILE]: "api\n" }, { argv: ENDED });
  git(root, "rm", FILE);
  commit(root);
  commit(api.path, { b: "" });
  expect((await refusal("api")).details.begun).toBe(true);
  expect(await refusal("api", { commitAll: true })).toMatchObject({ code: "merge_conflict", changed: "nothing" });
  rmSync(join(api.path, FILE));
  expect(await merge("api", { commitAll: true })).toMatchObject([{ files: ["b"] }]);
});

test("an author that has ended finds each refusal once, however often the merge was given", async () => {
  const { refusal, mailTo } = await conflicting();
  for (let tries = 0; tries < 3; tries++) await refusal("api");
  expect((await mailTo("api")).map(({ text }) => text.split("\n")[0])).toEqual([
    "Your work was not merged: it conflicts with main in:",
    "Your work was not merged: its conflict with main is not resolved in:",
  ]);
});

test.each(["author", "target"])(
  "a file of the %s's in a folder's place is never merged under git's name",
  async (side) => {
    const { lead, root, merge, refusal } = await workshop();
    const api = await startPuppet(lead, "api", { worktree: true });
    const { path } = api.worktree;
    const [withFile, withFolder] = side === "author" ? [path, root] : [root, path];
    commit(withFolder, { "x/y": "inside" });
    const withX = commit(withFile, { x: "file" });
    const aside = `x~${side === "author" ? "HEAD" : withX}`;
    await api.ok("report", "done");
    expect((await refusal("api")).details).toMatchObject({ paths: ["x"], begun: true });
    expect((await api.ok("inbox")).messages[0].text).toContain(`a folder has its name: ${aside}.`);
    expect(await refusal("api", { commitAll: true })).toMatchObject({
      changed: "nothing",
      details: { paths: [aside] },
    });
    renameSync(join(path, aside), join(path, "x.txt"));
    await merge("api", { commitAll: true });
    expect([read(root, "x.txt"), read(root, "x/y")]).toEqual(["file", "inside"]);
  },
);

test("no merge is begun over a file that git ignores", async () => {
  const { root, api, refusal } = await conflicting();
  git(writeFiles(root, { ".env": "theirs" }), "add", "--force", ".env");
  commit(root);
  writeFiles(api.path, { ".env": "secret" });
  const { message, changed, hint } = await refusal("api");
  expect(hint).toContain("`intercom worker resume api`");
  expect([message, changed]).toEqual([expect.stringContaining("doesn't track (.env)"), "nothing"]);
  expect(read(api.path, ".env")).toBe("secret");
});

test("after a squash, only what came later conflicts, and a person's revert stays", async () => {
  const { root, worker, merge, refusal } = await workshop({ merge: { style: "squash" } });
  const api = await worker("api", { one: "1\n", two: "1\n", reverted: "" }, { argv: ENDED });
  await merge("api");
  git(root, "rm", "reverted");
  commit(root, { one: "main\n" });
  commit(api.path, { one: "api\n", two: "2\n" });
  expect((await refusal("api")).details.paths).toEqual(["one"]);
  expect(git(api.path, "diff", "--name-only", "--diff-filter=U")).toBe("one");
  commit(api.path, { one: "both\n" });
  commit(root, { later: "" });
  expect(await merge("api")).toMatchObject([{ files: ["one", "two"] }]);
});

test("after a squash, a conflict that the author resolves with its own git merge stays resolved", async () => {
  const { root, worker, merge } = await workshop({ merge: { style: "squash" } });
  const api = await worker("api", { one: "1\n" });
  await merge("api");
  commit(root, { one: "main\n" });
  git(writeFiles(api.path, { one: "api\n" }), "commit", "-am", "Later work");
  expect(() => git(api.path, "merge", "main")).toThrow();
  commit(api.path, { one: "both\n" });
  await merge("api");
  expect([read(root, "one"), git(root, "log", "-1", "--format=%B")]).toEqual([
    "both\n",
    expect.stringMatching(/^Later work\n\nIntercom-/),
  ]);
  commit(api.path, { one: "again\n" });
  expect(await merge("api")).toMatchObject([{ files: ["one"] }]);
});

test("a worker's attributes neither hide a conflict nor run the worker's script", async () => {
  const { root, notes, api, terminal, merge } = await conflicting({ ".gitattributes": "* merge=own\n" });
  const script = (folder, text) => writeFileSync(join(folder, "tool"), `#!/bin/sh\n${text}\n`, { mode: 0o755 });
  script(root, "tr a-z A-Z");
  writeFiles(root, { ".git/info/exclude": "tool\n" });
  script(api.path, `touch "${notes}/ran"; cat`);
  commit(api.path, { "src/.gitattributes": "* merge=union\n" });
  git(root, "config", "merge.own.driver", `touch "${notes}/ran"`);
  git(root, "config", "filter.own.clean", "./tool");

  const inWorktree = await terminal(api.path);
  expect((await inWorktree.cli("--root", root, "merge", "api")).error.details.paths).toEqual([FILE]);
  writeFiles(api.path, { "src/.gitattributes": "*.up filter=own\n", "src/x.up": "text", [FILE]: "both\n" });
  await merge("api", { commitAll: true });
  expect([git(root, "show", "main:src/x.up"), existsSync(join(notes, "ran"))]).toEqual(["TEXT", false]);
});

test("a commit that git doesn't know is not taken for a conflict", async () => {
  const { root, tip } = await workshop();
  await expect(mergedTree(currentRuntime(), root, tip(), "no-such-commit")).rejects.toThrow("git merge-tree failed");
});
