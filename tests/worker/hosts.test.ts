import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { currentRuntime } from "../../src/base/runtime.ts";
import { claude } from "../../src/hosts/claude/claude.ts";
import { claudeTranscript } from "../../src/hosts/claude/conversation.ts";
import { claudeHome } from "../../src/hosts/claude/home.ts";
import { ARGS_FORM, mailHooks } from "../../src/hosts/claude/wiring.ts";
import { codex } from "../../src/hosts/codex/codex.ts";
import { codexTranscript } from "../../src/hosts/codex/conversation.ts";
import { codexHome } from "../../src/hosts/codex/home.ts";
import { CODEX_TOOL_LIMITS } from "../../src/hosts/codex/wiring.ts";
import { hookSettings, WORKER_TOOLS } from "../../src/hosts/common/wiring.ts";
import { grok } from "../../src/hosts/grok/grok.ts";
import { withoutMentions } from "../../src/hosts/grok/mentions.ts";
import { piHome } from "../../src/hosts/pi/home.ts";
import { setUp } from "../../src/setup/setup.ts";
import { toolsOf } from "../../src/tools/catalog.ts";
import { writeFiles } from "../support/files.ts";
import { tempFolder } from "../support/folders.ts";

const newRuntime = () => currentRuntime({ env: { HOME: tempFolder() } });
const argsOf = async (host, { runtime = newRuntime(), name = "api", args = [] } = {}) =>
  (
    await host.launch({
      runtime,
      profileVariables: [],
      cwd: runtime.home,
      name,
      model: null,
      conversation: null,
      resumeFrom: null,
      args,
    })
  ).args;

test.each([
  ["Claude Code", claude],
  ["Codex", codex],
])("%s is launched with a worker's tools approved, and with nothing skipped", async (_, host) => {
  const line = (await argsOf(host)).join(" ");
  expect(line.match(/(?<![a-z])intercom_[a-z_]+(?= =|,| --)/g)?.map((name) => name.replace("intercom__", ""))).toEqual(
    toolsOf("worker").map(({ name }) => name),
  );
  expect(line).not.toMatch(/dangerous|bypass|trust_level|permission-mode|default_tools_approval/);
});

test("the hosts' lists of a worker's tools, and of those that page, are the catalog's", () => {
  expect(WORKER_TOOLS).toEqual(toolsOf("worker").map(({ name }) => name));
  const paging = [...toolsOf("worker"), ...toolsOf("coordinator")].filter(({ pages }) => pages);
  expect(new Set(Object.keys(CODEX_TOOL_LIMITS))).toEqual(new Set(paging.map(({ name }) => name)));
});

test("Codex gets the same hooks for every worker, and none that the set-up has given it", async () => {
  const runtime = newRuntime();
  const hooksOf = async (name) => (await argsOf(codex, { runtime, name })).filter((arg) => arg.startsWith("hooks."));
  expect(await hooksOf("a")).toHaveLength(4);
  expect(await hooksOf("a")).toEqual(await hooksOf("b"));
  await setUp(runtime, "codex", {});
  expect(await hooksOf("a")).toEqual([]);
});

test("the user's own --settings don't cost Claude Code its hooks", async () => {
  const theirs = { model: "x", hooks: { Stop: [{ hooks: [{ command: "mine" }] }] } };
  const args = await argsOf(claude, { args: [`--settings=${JSON.stringify(theirs)}`] });
  const { model, hooks } = JSON.parse(args[args.lastIndexOf("--settings") + 1]);
  expect([model, hooks.Stop.map((group) => group.hooks[0].command)]).toEqual([
    "x",
    ["mine", expect.stringMatching(/^exec .* hook claude$/)],
  ]);

  const withFile = { runtime: newRuntime(), args: ["--settings", "mine.json"] };
  await expect(argsOf(claude, withFile)).rejects.toThrow("would replace the hooks");
  await setUp(withFile.runtime, "claude", {});
  expect((await argsOf(claude, withFile)).slice(-2)).toEqual(withFile.args);
});

test("Claude Code's hooks keep the form that an earlier set-up saved, until the set-up replaces it", async () => {
  const runtime = newRuntime();
  const settings = join(claudeHome(runtime), "settings.json");
  writeFiles(claudeHome(runtime), { "settings.json": { hooks: hookSettings(mailHooks(runtime, ARGS_FORM)) } });
  const savedHooks = () => JSON.parse(readFileSync(settings, "utf8")).hooks;
  const launchedHooks = async () => JSON.parse((await argsOf(claude, { runtime })).at(-1)).hooks;
  expect(await launchedHooks()).toMatchObject(savedHooks());
  await setUp(runtime, "claude", {});
  expect(JSON.stringify(savedHooks())).not.toContain('"args"');
  expect(await launchedHooks()).toEqual(savedHooks());
});

test.each(["--agent", "--agent=mine", "--no-leader", "--leader-socket"])("a Grok worker refuses %s", async (arg) => {
  await expect(argsOf(grok, { args: [arg] })).rejects.toMatchObject({ code: "invalid_input" });
});

test("in mail to Grok, only an @ that could name a file is changed", () => {
  const folder = tempFolder();
  writeFiles(folder, { "src/a.ts": "", "My Notes.md": "" });
  const kept = "me@src.example @types/node @property @";
  expect(withoutMentions(kept, folder)).toBe(kept);
  for (const path of ["src/a.ts:1-5", "SRC", "/etc/passwd", "~/.ssh/id", "../up", "!.env", '"My Notes.md"']) {
    expect(withoutMentions(`see (@${path})`, folder)).toBe(`see (@\\${path})`);
  }
});

test("only Pi's variable has its ~ expanded", () => {
  const env = { HOME: "/h", CLAUDE_CONFIG_DIR: "~/a", CODEX_HOME: "~/b", PI_CODING_AGENT_DIR: "~/c" };
  const runtime = currentRuntime({ env, cwd: "/w" });
  expect([claudeHome, codexHome, piHome].map((homeOf) => homeOf(runtime))).toEqual(["/w/~/a", "/w/~/b", "/h/c"]);
});

describe("a handoff's progress", () => {
  const user = (content, rest = {}) => ({ type: "user", message: { content }, ...rest });
  const result = (rest = {}) => [{ type: "tool_result", content: [{ type: "text", text: "Saved h1." }], ...rest }];
  const end = { type: "system", subtype: "turn_duration" };
  const reply = { type: "assistant" };

  test.each([
    ["the end of the turn", [user(result()), reply, end], true, true],
    ["a Stop hook alone", [user(result()), reply, { type: "system", subtype: "stop_hook_summary" }], true, false],
    ["Esc", [user(result()), user([{ type: "text", text: "[Request interrupted by user]" }])], true, true],
    [
      "a turn that leaves a subagent at work",
      [user(result()), { ...end, pendingBackgroundAgentCount: 1 }],
      true,
      false,
    ],
    ["a model's failure", [user(result()), { ...reply, isApiErrorMessage: true }], true, true],
    ["a slash command", [user(result()), end, user("<command-name>/model</command-name>")], true, true],
    ["a shell command", [user(result()), end, user("<bash-input>ls</bash-input>"), reply, end], false, true],
    ["an error", [user(result({ is_error: true })), end], false, true],
    ["a subagent's call", [user(result(), { isSidechain: true }), end], false, true],
    ["a mere mention", [user("Saved h1."), end], false, true],
  ])("in Claude Code, after %s", (_, entries, resultSaved, runEnded) => {
    expect(claudeTranscript.progressOf(entries, "h1")).toEqual({ resultSaved, runEnded });
  });

  const event = (type, item?) => ({ type: "event_msg", payload: { type, item } });
  const called = (status) =>
    event("item_completed", { type: "McpToolCall", status, result: { content: [{ text: "Saved h1." }] } });

  test.each([
    ["the end of the turn", [called("completed"), event("task_complete")], true, true],
    ["the call alone", [called("completed")], true, false],
    ["Esc", [called("completed"), event("turn_aborted")], true, true],
    ["another turn's start", [called("completed"), event("task_complete"), event("task_started")], true, false],
    ["an error", [called("failed"), event("task_complete")], false, true],
  ])("in Codex, after %s", (_, entries, resultSaved, runEnded) => {
    expect(codexTranscript.progressOf(entries, "h1")).toEqual({ resultSaved, runEnded });
  });
});
