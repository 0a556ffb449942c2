import { chmodSync, mkdirSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { currentRuntime } from "../../src/base/runtime.ts";
import { hostOf } from "../../src/hosts/registry.ts";
import { checkSetup } from "../../src/setup/check.ts";
import { setUp } from "../../src/setup/setup.ts";
import { listFiles, writeFiles } from "../support/files.ts";
import { tempFolder } from "../support/folders.ts";
import { startCli } from "../support/team.ts";

function homeWith(files = {}, env = {}) {
  const home = writeFiles(tempFolder(), files);
  const variables = { HOME: home, INTERCOM_STATE_DIR: tempFolder(), TMPDIR: tempFolder(), ...env };
  const read = (name) => readFileSync(join(home, name), "utf8");
  return { home, read, runtime: currentRuntime({ env: variables, cwd: home }) };
}

async function launchLine(agent, runtime, { args = [], cwd = runtime.home } = {}) {
  const request = { name: "api", model: null, conversation: null, resumeFrom: null, profileVariables: [] };
  return (await hostOf(agent).launch({ ...request, runtime, cwd, args })).args.join(" ");
}

const THEIR_JSON = '{"mcpServers":{"intercom":{"url":"https://example.com/mcp"}}}';
const THEIR_TOML = '[mcp_servers.intercom]\nurl = "https://example.com/mcp"\n';

test.each([
  ["claude", ".claude.json", THEIR_JSON],
  ["claude", "shop/.mcp.json", THEIR_JSON],
  ["codex", ".codex/config.toml", THEIR_TOML],
  ["codex", "shop/.codex/config.toml", THEIR_TOML],
])("a %s worker's server takes another name when %s has the user's own `intercom`", async (agent, name, text) => {
  const { runtime, home } = homeWith({ [name]: text });
  const line = await launchLine(agent, runtime, { cwd: join(home, "shop", "web") });
  expect(line).toContain("herdr_intercom");
  expect(line).not.toMatch(/mcp_servers\.intercom|"intercom":|mcp__intercom__intercom/);
});

test.each(["claude", "codex"])("a %s worker's server keeps its name beside the set-up's own", async (agent) => {
  const { runtime } = homeWith();
  await setUp(runtime, agent, {});
  expect(await launchLine(agent, runtime)).not.toContain("herdr_intercom");
});

test("another package's server and hook are not taken for ours, whatever they are called", async () => {
  const other = writeFiles(tempFolder(), { "package.json": '{"name":"support"}', "dist/cli.js": "" });
  const script = join(other, "dist", "cli.js");
  for (const args of [
    [script, "mcp"],
    ["-y", "@support/intercom", "mcp"],
    ["-y", "intercom", "mcp"],
  ]) {
    const { runtime } = homeWith({
      ".claude.json": JSON.stringify({ mcpServers: { intercom: { command: "npx", args } } }),
    });
    await expect(setUp(runtime, "claude", {})).rejects.toMatchObject({ code: "name_taken" });
  }
  const theirs = JSON.stringify({
    hooks: { Stop: [{ hooks: [{ command: `node ${script} hook`, statusMessage: "Intercom" }] }] },
  });
  const { runtime, read } = homeWith({ ".codex/hooks.json": theirs });
  await setUp(runtime, "codex", {});
  await setUp(runtime, "codex", { undo: true });
  expect(read(".codex/hooks.json")).toBe(theirs);
});

test("a settings file in a read-only store stops the whole set-up, which says what to add and then passes over it", async () => {
  const { home, runtime } = homeWith({ "store/settings.json": "{}\n", ".claude/keep": "" });
  const [store, stored] = [join(home, "store"), join(home, "store", "settings.json")];
  symlinkSync(stored, join(home, ".claude", "settings.json"));
  chmodSync(stored, 0o444);
  chmodSync(store, 0o555);
  onTestFinished(() => chmodSync(store, 0o755));
  // Permissions bind root only once it has given up the right to override them.
  const wrapper = process.getuid() === 0 ? ["setpriv", "--bounding-set", "-dac_override"] : [];
  const setUpClaude = () =>
    startCli(["--json", "setup", "claude"], { env: { ...runtime.env, PATH: process.env.PATH }, wrapper }).ended;

  const before = listFiles(home);
  const { error } = await setUpClaude();
  expect(error).toMatchObject({
    code: "access_denied",
    changed: "nothing",
    hint: expect.stringContaining("asyncRewake"),
  });
  expect(listFiles(home)).toEqual(before);

  chmodSync(stored, 0o644);
  writeFileSync(stored, error.hint.slice(error.hint.indexOf("{")));
  chmodSync(stored, 0o444);
  expect((await setUpClaude()).result.changes.map(({ action }) => action)).toEqual(["add", "none", "add"]);
});

test.each([
  ["a byte order mark", "\ufeff{}"],
  ["a comment", "{\n  // mine\n}"],
])("a launch finds the set-up's hooks in settings with %s", async (_, text) => {
  const { runtime } = homeWith({ ".claude/settings.json": text });
  await setUp(runtime, "claude", {});
  expect(await launchLine("claude", runtime, { args: ["--settings", "mine.json"] })).toMatch(/--settings mine\.json$/);
});

test.each(["claude", "codex"])("%s's set-up outlasts an upgrade of Node behind a link", async (agent) => {
  const brew = writeFiles(tempFolder(), { "Cellar/1/node": "" });
  const [link, shellLink] = [join(brew, "bin", "node"), join(brew, "fnm_multishells", "7", "node")];
  const [old, upgraded] = [join(brew, "Cellar", "1", "node"), join(brew, "Cellar", "2", "node")];
  for (const path of [link, shellLink]) {
    mkdirSync(join(path, ".."), { recursive: true });
    symlinkSync(old, path);
  }
  const { runtime } = homeWith({}, { PATH: `${join(shellLink, "..")}:${join(link, "..")}` });
  await setUp({ ...runtime, execPath: old }, agent, {});

  renameSync(join(old, ".."), join(upgraded, ".."));
  rmSync(link);
  symlinkSync(upgraded, link);
  expect((await checkSetup({ ...runtime, execPath: upgraded }, agent)).state).toBe("ready");
});

test("Codex is not asked to review hooks again that were saved under Node's real path", async () => {
  const { runtime, home } = homeWith();
  await setUp(runtime, "codex", {});
  symlinkSync(runtime.execPath, join(home, "node"));
  expect(await launchLine("codex", { ...runtime, execPath: join(home, "node") })).not.toContain("hooks.");
});

test("Codex passes a proxy's variables on to the server that starts its workers", async () => {
  const { runtime, read } = homeWith();
  await setUp(runtime, "codex", {});
  for (const name of ["HTTPS_PROXY", "https_proxy", "NO_PROXY", "NODE_EXTRA_CA_CERTS"]) {
    expect(read(".codex/config.toml")).toContain(`"${name}"`);
  }
});

test.each([
  [
    "claude",
    {
      ".claude.json": '{\n  "mcpServers": {}\n}\n',
      ".claude/settings.json": '{\n  "hooks": {\n    "Stop": []\n  }\n}\n',
    },
  ],
  ["claude", { ".claude.json": "{}\n", ".claude/settings.json": '{"hooks":{}}' }],
  ["codex", { ".codex/config.toml": "", ".codex/hooks.json": "{}" }],
  ["pi", { ".pi/agent/settings.json": '{"packages":[]}' }],
])("an undo of %s leaves what was there and empty before the set-up", async (agent, files) => {
  const { runtime, read } = homeWith(files);
  await setUp(runtime, agent, {});
  await setUp({ ...runtime, execPath: "/new/node" }, agent, {});
  await setUp(runtime, agent, { undo: true });
  expect(Object.keys(files).map(read)).toEqual(Object.values(files));
  expect(listFiles(runtime.env.INTERCOM_STATE_DIR)).toEqual([]);
});
