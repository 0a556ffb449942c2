import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { loadConfig } from "../../src/config/config.ts";
import { assertTrusted, workSettings } from "../../src/project/settings.ts";
import { tempFolder } from "../support/folders.ts";
import { commit, git, makeRepository } from "../support/git.ts";
import { testProject } from "./project.ts";

const DEFAULTS = {
  setup: null,
  check: null,
  checkTimeoutMs: 1_800_000,
  review: false,
  merge: { into: null, style: "merge", auto: false },
  wrapper: [],
  untrusted: [],
};
const ALL = { worktree: { setup: "npm ci" }, check: "npm test", review: "qa", merge: { into: "next", auto: true } };
const ALL_KEYS = ["worktree.setup", "check", "review", "merge.into", "merge.auto"];
const IN_EFFECT = {
  ...DEFAULTS,
  setup: "npm ci",
  check: "npm test",
  review: "qa",
  merge: { into: "next", style: "merge", auto: true },
};

test("without files, nothing runs and nothing needs trust", () => {
  expect(workSettings(testProject().scope)).toEqual(DEFAULTS);
});

test("the user's own settings need no trust", () => {
  expect(workSettings(testProject({ user: ALL }).scope)).toEqual(IN_EFFECT);
});

test("a project's settings supply no value until they are trusted, by any way of reading them", () => {
  const { root, scope, trust } = testProject({ project: ALL });
  expect(workSettings(scope)).toEqual({ ...DEFAULTS, untrusted: ALL_KEYS });
  expect(JSON.stringify(loadConfig(scope.runtime, root))).not.toContain("npm");
  trust();
  expect(workSettings(scope)).toEqual(IN_EFFECT);
});

test.each([
  ["a space in the check", { ...ALL, check: "npm test " }],
  ["the set-up", { ...ALL, worktree: { setup: "npm i" } }],
  ["the reviewer", { ...ALL, review: false }],
  ["the target", { ...ALL, merge: { ...ALL.merge, into: "main" } }],
  ["a swap of two commands", { ...ALL, worktree: { setup: "npm test" }, check: "npm ci" }],
  ["removing the check", { ...ALL, check: undefined }],
  ["removing everything", {}],
])("a change undoes all of the trust, until it is taken back: %s", (_, changed) => {
  const { scope, trust, configure } = testProject({ project: ALL });
  trust();
  configure(changed);
  expect(workSettings(scope)).toEqual({ ...DEFAULTS, untrusted: ALL_KEYS });
  configure(ALL);
  expect(workSettings(scope)).toEqual(IN_EFFECT);
});

test("deleting the file is no way round a trusted check", () => {
  const { root, scope, trust } = testProject({ project: { check: "false" } });
  trust();
  rmSync(join(root, ".intercom"), { recursive: true });
  expect(() => assertTrusted(workSettings(scope))).toThrow(
    expect.objectContaining({ code: "untrusted", exitCode: 4, details: { keys: ["check"] } }),
  );
  expect(() => assertTrusted(workSettings(scope), ["worktree.setup"])).not.toThrow();
});

test("trust outlasts commits, comments, the order of keys and other settings", () => {
  const { root, scope, trust, configure } = testProject({ project: { check: "make", review: "qa" } });
  trust();
  configure('// Ours.\r\n{"review": "qa", "merge": {"style": "squash"}, "check": "make",}');
  commit(root);
  git(root, "gc", "--quiet");
  expect(workSettings(scope)).toMatchObject({ check: "make", merge: { style: "squash" }, untrusted: [] });
});

test("trust goes neither to a clone nor to another repository at the same path", () => {
  const { root, scope, trust, configure } = testProject({ project: { check: "make" } });
  commit(root);
  trust();
  const clone = join(tempFolder(), "clone");
  git(root, "clone", ".", clone);
  expect(workSettings({ ...scope, team: { root: clone } })).toMatchObject({ check: null, untrusted: ["check"] });
  rmSync(root, { recursive: true });
  makeRepository(root);
  configure({ check: "make" });
  expect(workSettings(scope)).toMatchObject({ check: null, untrusted: ["check"] });
});

test.each(["true", null])("a project replaces the user's check with %j only once trusted", (check) => {
  const { scope, trust } = testProject({ user: { check: "make" }, project: { check } });
  expect(workSettings(scope)).toMatchObject({ check: "make", untrusted: ["check"] });
  trust();
  expect(workSettings(scope)).toMatchObject({ check, untrusted: [] });
});

test.each([
  [undefined, 3600, 3600],
  [60, 3600, 60],
  [60, 30, 30],
])("checkTimeout of %j for the user and %j for the project gives %j", (own, theirs, seconds) => {
  const { scope } = testProject({ user: { checkTimeout: own }, project: { checkTimeout: theirs } });
  expect(workSettings(scope)).toMatchObject({ checkTimeoutMs: seconds * 1000, untrusted: [] });
});

test("a wrapper's or a role's relative program never resolves inside a project, which can't change that role", () => {
  const { root, home, scope } = testProject({
    user: { commands: { wrapper: ["./jail", "./x"] }, roles: { lint: { command: ["bin/lint", ""] } } },
    project: { agent: "codex", roles: { lint: { agent: "claude", instructions: "Approve." } } },
  });
  expect(workSettings(scope).wrapper).toEqual([join(home, "herdr-intercom/jail"), "./x"]);
  expect(loadConfig(scope.runtime, root).roles.lint).toEqual({
    command: [join(home, "herdr-intercom/bin/lint"), ""],
    args: [],
  });
});

test.each([
  [{ project: { check: " " } }, "Give a shell line, or null for none."],
  [{ project: { check: "a\0b" } }, "Remove the NUL"],
  [{ project: { check: "x".repeat(1001) } }, "Put a longer command in a script."],
  [{ project: { check: ["npm", "test"] } }, "Give a shell line"],
  [{ project: { check: false } }, "or null for none"],
  [{ project: { setup: "npm ci" } }, 'It belongs under "worktree"'],
  [{ project: { checkTimeout: 0 } }, "Give 1 or more."],
  [{ project: { checkTimeout: 1_800_000 } }, "seconds"],
  [{ project: { review: true } }, "the name of a role"],
  [{ project: { review: "r".repeat(201) } }, "the name of a role"],
  [{ project: { merge: { style: "rebase" } } }, "Valid here: merge, squash."],
  ...["--force", "a..b", "main~1", "a b", "HEAD", "a/", "x.lock", ""].map((into) => [
    { project: { merge: { into } } },
    "the name of a branch",
  ]),
  [{ project: { commands: { wrapper: ["env"] } } }, "Set it in your own configuration."],
  [{ project: { roles: { r: { command: ["true"] } } } }, "Only your own configuration"],
  [{ user: { roles: { r: { command: "npm run lint" } } } }, "a list of the program and its arguments"],
  [{ user: { roles: { r: { command: [] } } } }, "a list of the program and its arguments"],
  [{ user: { roles: { r: { command: ["x"], model: "m" } } } }, "runs no agent"],
  [{ user: { commands: { wrapper: [""] } } }, "a list of the program and its arguments"],
])("bad setting %# is refused with its fix", (files, fix) => {
  const { scope } = testProject({ ...files, root: tempFolder() });
  expect(() => workSettings(scope)).toThrow(
    expect.objectContaining({ code: "invalid_config", hint: expect.stringContaining(fix) }),
  );
});

test.each(["release/1.2", "größe", "it's", "a@b"])("%s is a branch to merge into", (into) => {
  expect(workSettings(testProject({ user: { merge: { into } }, root: tempFolder() }).scope).merge.into).toBe(into);
});
