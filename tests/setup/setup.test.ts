import {
  chmodSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join, relative } from "node:path";
import { parse } from "jsonc-parser";
import { getStaticTOMLValue, parseTOML } from "toml-eslint-parser";
import { describe, expect, test } from "vitest";
import { cliScript, packagePath } from "../../src/base/package.ts";
import { currentRuntime } from "../../src/base/runtime.ts";
import { checkSetup } from "../../src/setup/check.ts";
import { setUp } from "../../src/setup/setup.ts";
import { tempFolder } from "../support/folders.ts";

const THEIR_HOOKS = `{
    // mine
    "hooks": {
        "Stop": [
            { "hooks": [{ "type": "command", "command": "say done" }] } // keep
        ]
    },
    "big": 12345678901234567890
}
`;

const THEIRS = {
  pi: { ".pi/agent/settings.json": '{\n\t"packages": ["npm:other"],\n\t"theme": "dark"\n}' },
  claude: {
    ".claude/settings.json": THEIR_HOOKS,
    ".claude.json": '{"primaryApiKey":"SECRET","mcpServers":{"db":{"command":"db"}}}',
  },
  codex: {
    ".codex/hooks.json": THEIR_HOOKS,
    ".codex/config.toml": '# mine\nmodel = "m"  # why\n\n[mcp_servers.db]\ncommand = "db"\nenv = { KEY = "SECRET" }\n',
  },
};

function homeWith(files = {}, env = {}) {
  const home = tempFolder();
  const write = (name, content) => {
    mkdirSync(dirname(join(home, name)), { recursive: true });
    writeFileSync(join(home, name), content);
  };
  for (const [name, content] of Object.entries(files)) write(name, content);
  const read = (name) => readFileSync(join(home, name), "utf8");
  const all = () =>
    Object.fromEntries(
      readdirSync(home, { recursive: true, encoding: "utf8" })
        .filter((name) => statSync(join(home, name)).isFile())
        .map((name) => [name, read(name)]),
    );
  return { home, runtime: currentRuntime({ env: { HOME: home, ...env }, cwd: home }), read, write, all };
}

const mapped = (files, change) => Object.fromEntries(Object.entries(files).map(([name, text]) => [name, change(text)]));
const toml = (text) => getStaticTOMLValue(parseTOML(text));
const failure = (code) => expect.objectContaining({ code, changed: "nothing" });

describe.each(["pi", "claude", "codex"] as const)("setting up %s", (agent) => {
  test.each([
    ["no files", {}],
    ["the user's files", THEIRS[agent]],
    ["no final line end", mapped(THEIRS[agent], (text) => text.trimEnd())],
    ["files from Windows", mapped(THEIRS[agent], (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`)],
  ])("with %s is complete, idempotent, and undone to the byte", async (_, files) => {
    const { runtime, all } = homeWith(files);
    expect((await checkSetup(runtime, agent)).state).toBe("absent");
    expect((await setUp(runtime, agent, {})).written).toBe(true);
    // The user's hooks have comments, for which Claude Code and Codex skip the whole file.
    const isSkipped = agent !== "pi" && Object.keys(files).length > 0;
    expect(await checkSetup(runtime, agent)).toMatchObject(
      isSkipped ? { state: "broken", detail: expect.stringMatching(/skips .*json.*Remove that/) } : { state: "ready" },
    );
    const once = all();
    expect((await setUp(runtime, agent, {})).written).toBe(false);
    expect(all()).toEqual(once);
    await setUp(runtime, agent, { undo: true });
    expect(all()).toEqual(files);
    expect((await setUp(runtime, agent, { undo: true })).written).toBe(false);
  });

  test("as a dry run shows the new lines, none of the user's keys, and writes nothing", async () => {
    const { runtime, all } = homeWith(THEIRS[agent]);
    const shown = JSON.stringify(await setUp(runtime, agent, { dryRun: true }));
    expect(shown).toContain(packagePath());
    expect(shown).not.toContain("SECRET");
    expect(all()).toEqual(THEIRS[agent]);
  });

  test.each([
    ["a syntax error", (text) => `${text} }`],
    ["UTF-16", (text) => Buffer.from(`\ufeff${text}`, "utf16le")],
  ])("writes no file when one has %s", async (_, spoil) => {
    for (const [name, text] of Object.entries(THEIRS[agent])) {
      const { runtime, all } = homeWith({ ...THEIRS[agent], [name]: spoil(text) });
      const before = all();
      await expect(setUp(runtime, agent, {})).rejects.toThrow(failure("invalid_config"));
      expect(all()).toEqual(before);
      expect(await checkSetup(runtime, agent)).toMatchObject({
        state: "broken",
        detail: expect.stringContaining(name),
      });
    }
  });
});

describe.each(["claude", "codex"] as const)("%s, set up by a Node that has since gone", (agent) => {
  test("is reported, and then repaired without a second copy", async () => {
    const [moved, fresh] = [homeWith(THEIRS[agent]), homeWith(THEIRS[agent])];
    const gone = "/old node's/$HOME/node";
    await setUp({ ...moved.runtime, execPath: gone }, agent, {});
    expect(await checkSetup(moved.runtime, agent)).toMatchObject({
      state: "broken",
      detail: expect.stringContaining(gone),
    });
    expect((await setUp(moved.runtime, agent, {})).changes.map(({ action }) => action)).toEqual([
      "update",
      "update",
      "none",
    ]);
    await setUp(fresh.runtime, agent, {});
    expect(moved.all()).toEqual(fresh.all());
  });
});

test("the user's hooks stay first, and one added after ours survives the undo", async () => {
  const { runtime, read, write } = homeWith(THEIRS.codex);
  await setUp(runtime, "codex", {});
  const settings = parse(read(".codex/hooks.json"));
  expect(settings.hooks.Stop.map((group) => group.hooks[0].statusMessage)).toEqual([undefined, "Intercom"]);
  settings.hooks.Stop[1].hooks.push({ type: "command", command: "later" });
  write(".codex/hooks.json", JSON.stringify(settings));
  await setUp(runtime, "codex", { undo: true });
  const { hooks } = parse(read(".codex/hooks.json"));
  expect(Object.keys(hooks)).toEqual(["Stop"]);
  expect(hooks.Stop.flatMap((group) => group.hooks.map((hook) => hook.command))).toEqual(["say done", "later"]);
});

test("what the user added to Codex's server stays, and the tables that Codex wrote after it survive the undo", async () => {
  const { runtime, read, write } = homeWith();
  await setUp(runtime, "codex", {});
  const added = read(".codex/config.toml").replace("env_vars = [", 'enabled = true\nenv_vars = ["MY_KEY", ');
  write(".codex/config.toml", `${added}\n[mcp_servers.intercom.tools.x]\na = 1\n\n# theirs\n[tui]\nb = 2\n`);
  await setUp({ ...runtime, execPath: "/new/node" }, "codex", {});
  expect(toml(read(".codex/config.toml"))).toMatchObject({
    mcp_servers: {
      intercom: { command: "/new/node", args: [cliScript(), "mcp", "codex"], enabled: true, tools: { x: { a: 1 } } },
    },
  });
  expect(read(".codex/config.toml")).toContain("MY_KEY");
  await setUp(runtime, "codex", { undo: true });
  expect(read(".codex/config.toml").trim()).toBe("# theirs\n[tui]\nb = 2");
});

test.each([
  ["codex", ".codex/config.toml", 'mcp_servers = { db = { command = "db" } }\n', "invalid_config"],
  ["codex", ".codex/config.toml", '[mcp_servers.intercom]\nurl = "https://example.com/mcp"\n', "name_taken"],
  ["claude", ".claude.json", '{"mcpServers":{"intercom":{"url":"https://example.com/mcp"}}}', "name_taken"],
  ["claude", ".claude/skills/intercom/SKILL.md", "Answer support tickets.", "name_taken"],
  ["claude", ".claude/settings.json", '{"hooks":{"Stop":{}}}', "invalid_config"],
  ["pi", ".pi/agent/settings.json", "[]", "invalid_config"],
] as const)("%s refuses %s holding %s", async (agent, name, text, code) => {
  const { runtime, all } = homeWith({ [name]: text });
  await expect(setUp(runtime, agent, {})).rejects.toThrow(failure(code));
  if (code === "name_taken") await setUp(runtime, agent, { undo: true });
  expect(all()).toEqual({ [name]: text });
});

test("a settings file that is a link stays one, with its mode", async () => {
  const { runtime, home, read } = homeWith({ "dotfiles/claude.json": "{}\n", ".claude/keep": "" });
  const link = join(home, ".claude/settings.json");
  symlinkSync("../dotfiles/claude.json", link);
  chmodSync(link, 0o640);
  await setUp(runtime, "claude", {});
  expect(read("dotfiles/claude.json")).toContain("asyncRewake");
  await setUp(runtime, "claude", { undo: true });
  expect([lstatSync(link).isSymbolicLink(), statSync(link).mode & 0o777, read("dotfiles/claude.json")]).toEqual([
    true,
    0o640,
    "{}\n",
  ]);
});

test.each(["intercom", "intercom/SKILL.md"])(
  "an undo spares the package's own skill when %s links to it",
  async (name) => {
    const { home, runtime } = homeWith();
    const link = join(home, ".claude", "skills", name);
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(packagePath("skills", name), link);
    // A dry run, as a failure would otherwise damage this checkout.
    const { changes } = await setUp(runtime, "claude", { undo: true, dryRun: true });
    expect(changes.find(({ what }) => what === "the skill").action).toBe("none");
  },
);

test("each agent's own variable moves its settings", async () => {
  const { runtime, home, all } = homeWith({}, { CLAUDE_CONFIG_DIR: "a", CODEX_HOME: "b", PI_CODING_AGENT_DIR: "~/c" });
  for (const agent of ["pi", "claude", "codex"] as const) await setUp(runtime, agent, {});
  expect(Object.keys(all())).toEqual(expect.arrayContaining(["a/.claude.json", "b/config.toml", "c/settings.json"]));
  expect(existsSync(join(home, ".claude.json"))).toBe(false);
});

test("what `pi install` recorded counts as set up, and pi-intercom is named", async () => {
  const { runtime, home, write } = homeWith();
  for (const entry of ["npm:herdr-intercom@1.0.0", { source: relative(join(home, ".pi/agent"), packagePath()) }]) {
    write(".pi/agent/settings.json", JSON.stringify({ packages: [entry, "npm:@comput/pi-intercom"] }));
    const { written, notes } = await setUp(runtime, "pi", {});
    expect(written).toBe(false);
    expect(notes.join()).toContain("pi remove npm:@comput/pi-intercom");
  }
});
