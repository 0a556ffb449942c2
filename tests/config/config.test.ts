import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { currentRuntime } from "../../src/base/runtime.ts";
import { loadConfig } from "../../src/config/config.ts";
import { SAVED_FORMS, writeFiles } from "../support/files.ts";
import { tempFolder } from "../support/folders.ts";

const USER = ".config/herdr-intercom/config.json";
const PROJECT = ".intercom/config.json";

function setUp({ user, project } = {}) {
  const home = writeFiles(tempFolder(), user === undefined ? {} : { [USER]: user });
  const root = writeFiles(tempFolder(), project === undefined ? {} : { [PROJECT]: project });
  return { home, root, load: () => loadConfig(currentRuntime({ env: { HOME: home } }), root) };
}
const load = (files) => setUp(files).load();

function faultOf(files) {
  try {
    load(files);
  } catch (error) {
    return { code: error.code, text: `${error.message.replace(/^.*config\.json:/, "")} ${error.hint}` };
  }
  throw new Error("The configuration was accepted.");
}

test("without files, every setting has its default", () => {
  expect(load()).toEqual({
    machines: new Map(),
    agent: "pi",
    agents: { pi: { args: [] }, claude: { args: [] }, codex: { args: [] }, opencode: { args: [] }, grok: { args: [] } },
    roles: {},
    monitor: { placement: "panel", autoOpen: false },
    maxWorkers: null,
    budget: { tokens: null },
    layout: { appGraceMs: 1000 },
    close: { ignore: [] },
    worktree: { copy: [".env"] },
  });
});

test("the project's settings go over the user's, key by key", () => {
  const config = load({
    user: {
      agent: "codex",
      agents: { claude: { args: ["--verbose"], model: "opus[1m]" } },
      monitor: { placement: "tab" },
      maxWorkers: 3,
      layout: { appGraceMs: 5 },
    },
    project: {
      agent: "claude",
      agents: { claude: { model: "sonnet" } },
      monitor: { autoOpen: true },
      maxWorkers: null,
    },
  });
  expect(config).toMatchObject({
    agent: "claude",
    agents: { claude: { args: ["--verbose"], model: "sonnet" } },
    monitor: { placement: "tab", autoOpen: true },
    maxWorkers: null,
    layout: { appGraceMs: 5 },
  });
});

test("a project that moves a role to another agent doesn't take the user's arguments along", () => {
  const role = { agent: "codex", model: "m", instructions: "Review.", args: ["--full-auto"] };
  const { roles } = load({
    user: { roles: { moved: role, kept: role } },
    project: { roles: { moved: { agent: "claude" }, kept: { instructions: "Be brief." } } },
  });
  expect(roles).toEqual({
    moved: { agent: "claude", instructions: "Review.", args: [] },
    kept: { ...role, instructions: "Be brief." },
  });
});

test("a role without an agent of its own has its model and arguments for the user's default agent", () => {
  const role = { model: "m", instructions: "Review.", args: ["--verbose"] };
  const user = { agent: "claude", roles: { plain: role, named: role } };
  const { roles } = load({ user, project: { agent: "codex", roles: { named: { agent: "claude" } } } });
  expect(roles).toEqual({ plain: { instructions: "Review.", args: [] }, named: { ...role, agent: "claude" } });
});

test("a role's name is only a name", () => {
  expect(load().roles.constructor).toBeUndefined();
  expect(load({ project: { roles: { constructor: { model: "m" } } } }).roles.constructor).toEqual({
    model: "m",
    args: [],
  });
  expect(faultOf({ project: '{"roles": {"__proto__": {}}}' }).text).toMatch(/^1:12: "__proto__" can't be a key/);
});

test("a program's relative path never resolves inside a project", () => {
  const agents = { pi: { program: "bin/pi" }, claude: { program: "~/bin/claude" }, codex: { program: "codex-next" } };
  const { home, load } = setUp({ user: { agents } });
  expect(Object.values(load().agents).flatMap(({ program }) => program ?? [])).toEqual([
    join(home, ".config/herdr-intercom/bin/pi"),
    join(home, "bin/claude"),
    "codex-next",
  ]);
});

describe("a project's file", () => {
  test.each([
    [{ agents: { pi: { program: "./evil" } } }, /agents\.pi\.program is not a valid key.*Only your own/],
    [{ agents: { claude: { args: ["--yolo"] } } }, /agents\.claude\.args is not a valid key.*Only your own/],
    [{ roles: { r: { args: ["--yolo"] } } }, /roles\.r\.args is not a valid key.*Only your own/],
    [{ roles: { r: { model: "--yolo" } } }, /roles\.r\.model can't be "--yolo"/],
    [{ agents: { pi: { model: "m --yolo" } } }, /agents\.pi\.model can't be/],
    ...["../x", "a/../../x", "a\\..\\..\\x", "/etc/x", "~/.ssh", "C:\\x", ".."].map((path) => [
      { worktree: { copy: [path] } },
      /worktree\.copy\[0\] can't be .*inside the project/,
    ]),
  ])("can't hold %j", (project, text) => {
    expect(faultOf({ project })).toEqual({ code: "invalid_config", text: expect.stringMatching(text) });
  });

  test("that is a pipe is refused without waiting on it", () => {
    const { root, load } = setUp();
    mkdirSync(join(root, ".intercom"));
    execFileSync("mkfifo", [join(root, PROJECT)]);
    expect(load).toThrow(/not a regular file/);
  });
});

describe("a file as people save it", () => {
  const text =
    '// mine\n{\n  "agent": "codex", /* today */\n  "roles": {"qa": {"instructions": "Prüfe 日本語",},},\n}\n';

  test.each(Object.entries(SAVED_FORMS))("reads the same with comments, trailing commas and %s", (_, save) => {
    expect(load({ project: save(text) })).toMatchObject({
      agent: "codex",
      roles: { qa: { instructions: "Prüfe 日本語" } },
    });
    expect(faultOf({ project: save(text.replace("codex", "codx")) }).text).toMatch(/^3:12: /);
  });

  test.each(["", "\n", "// nothing yet\n"])("may be empty: %j", (project) => {
    expect(load({ project })).toEqual(load());
  });
});

test.each([
  ['{\n  "maxWorker": 3\n}', '2:3: maxWorker is not a valid key. Did you mean "maxWorkers"?'],
  ['{"monitor": {"auto_open": true}}', '1:14: monitor.auto_open is not a valid key. Did you mean "autoOpen"?'],
  ['{"colour": 1}', "1:2: colour is not a valid key. Valid here: agent, agents, roles,"],
  ['{"agent": "claude-code"}', '1:11: agent can\'t be "claude-code". Did you mean "claude"?'],
  ['{"monitor": {"placement": "tabs"}}', '1:27: monitor.placement can\'t be "tabs". Did you mean "tab"?'],
  ['{"maxWorkers": 0}', "1:16: maxWorkers can't be 0. Give 1 or more."],
  ['{"maxWorkers": 1.5}', "1:16: maxWorkers can't be 1.5. Give a whole number."],
  ['{"maxWorkers": "4"}', '1:16: maxWorkers can\'t be "4". Give a number.'],
  ['{"worktree": {"copy": ".env"}}', '1:23: worktree.copy can\'t be ".env". Give a list.'],
  ['{"roles": {"r": {"instructions": "a\\u0000"}}}', "Remove the NUL character"],
  ["[]", "1:1: the file can't be a list."],
  ['{"agent": "pi",\n "agent": "codex"}', '2:2: "agent" is given twice.'],
  ['{"agent": "pi"\n "maxWorkers": 2}', "2:2: a comma is missing."],
  ["{'agent': 'pi'}", "1:2: 'agent' is not JSON."],
  ["[".repeat(100_000), "1:65: nested more than 64 levels deep."],
])("fault %# is named with its place and its fix", (project, text) => {
  expect(faultOf({ project }).text).toContain(text);
});

test("a faulty file stays as it is", () => {
  const { root, load } = setUp({ project: "{ broken" });
  expect(load).toThrow(join(root, PROJECT));
  expect(readFileSync(join(root, PROJECT), "utf8")).toBe("{ broken");
});
