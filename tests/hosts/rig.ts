// The pinned Claude Code and Codex in the sandbox's terminals, with a home of their own and a scripted model.
import { spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { expect, onTestFailed } from "vitest";
import { statusOf } from "../../src/core-client/terminal.ts";
import { tempFolder } from "../support/folders.ts";
import { call, type Reply, type Script, type Seen, startModel } from "../support/model.ts";
import { chatCompletions } from "../support/model-chat.ts";
import { PI, setUpPi } from "../support/pi.ts";
import { testTeam } from "../support/team.ts";
import { messages } from "./wire-messages.ts";
import { responses } from "./wire-responses.ts";

const BIN = join(import.meta.dirname, "node_modules", ".bin");

export const HOSTS = ["claude", "codex"] as const;
export type Host = (typeof HOSTS)[number];

export const PROGRAMS = { claude: join(BIN, "claude"), codex: join(BIN, "codex") };

export const CAN_SANDBOX = spawnSync("bwrap", ["--unshare-all", "--ro-bind", "/", "/", "true"]).status === 0;

export const SANDBOXED = {
  claudeSettings: {
    sandbox: { enabled: true, failIfUnavailable: true },
    permissions: { defaultMode: "default", allow: ["Bash"] },
  },
  codexConfig:
    'sandbox_mode = "workspace-write"\n[sandbox_workspace_write]\nexclude_slash_tmp = true\nexclude_tmpdir_env_var = true',
};

/** The model's call that runs a shell command. */
export const shell = (host: Host, command: string) =>
  host === "claude" ? call("Bash", { command }) : call("exec_command", { cmd: command, yield_time_ms: 30_000 });

/** A worker that reports each task done, and hands off when it is asked to. */
export function dutiful({ news, model }: Seen) {
  if (news.includes("kind=handoff_request")) return call("intercom_report_handoff", { summary: `${model} hands off` });
  if (news.includes("kind=task")) return call("intercom_report_work", { status: "done", summary: `${model} is done` });
  return undefined;
}

/** Each reply is given once, in order, when the conversation has come to hold its texts. Until then a turn just ends. */
export function inOrder(...steps: [needs: string[], reply: Reply | ((seen: Seen) => ReturnType<Script>)][]): Script {
  return (seen) => {
    if (!steps[0]?.[0].every((text) => seen.text.includes(text))) return undefined;
    const [, reply] = steps.shift() ?? [];
    return typeof reply === "function" ? reply(seen) : reply;
  };
}

export const filesIn = (folder: string) =>
  readdirSync(folder, { recursive: true, encoding: "utf8" }).map((name) => join(folder, name));

/** The one transcript that an agent has written. */
export const transcriptIn = (home: string) =>
  filesIn(home).find((path) => /(\/projects\/[^/]+\/|\/rollout-)[^/]+\.jsonl$/.test(path)) ?? "";

interface RigOptions {
  script?: Script;
  claudeSettings?: object;
  /** Top-level lines of Codex's config.toml. */
  codexConfig?: string;
  trusted?: boolean;
}

export type Rig = Awaited<ReturnType<typeof startRig>>;

export async function startRig({ script = dutiful, ...options }: RigOptions = {}) {
  const home = tempFolder();
  for (const folder of ["t", ".claude", ".codex"]) mkdirSync(join(home, folder));
  const behaviour = { script };
  // Both agents also ask for a title, with no tools.
  const isTurn = (seen: Seen) => seen.tools.length > 0;
  const model = await startModel([messages, responses, chatCompletions], (seen) =>
    isTurn(seen) ? behaviour.script(seen) : "ok",
  );
  const env = {
    ...setUpPi(home, model),
    PATH: [BIN, dirname(PI), "/usr/bin", "/bin"].join(delimiter),
    TMPDIR: join(home, "t"),
    LANG: "C.UTF-8",
    SHELL: "/bin/bash",
    ANTHROPIC_BASE_URL: model.url,
    ANTHROPIC_AUTH_TOKEN: "none",
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: "1",
    DISABLE_AUTOUPDATER: "1",
    // Whatever else they try to fetch ends at the scripted model, which is no proxy.
    HTTP_PROXY: model.url,
    HTTPS_PROXY: model.url,
    NO_PROXY: "127.0.0.1",
  };
  const { sandbox, lead } = await testTeam({ env });
  writeHome(home, sandbox.root, model.url, options);
  onTestFailed(() =>
    console.error(
      model.seen
        .filter(isTurn)
        .map((seen) => `${seen.model}: ${seen.news.slice(-400)}`)
        .join("\n---\n"),
    ),
  );

  const stateIn = (terminal: string) => statusOf(sandbox.terminal(terminal))?.state ?? "";
  const shows = (terminal: string, text: string | RegExp) => expect.poll(() => sandbox.screen(terminal)).toMatch(text);
  const reaches = (terminal: string, state: RegExp) => expect.poll(() => stateIn(terminal)).toMatch(state);
  /** The requests of one agent, told by its model's name. */
  const seenBy = (name: string) => model.seen.filter((seen) => isTurn(seen) && seen.model === name);

  /** Answers Codex's review of new hooks as a person does. */
  async function trustHooks(terminal: string) {
    await press(terminal, "2", /› 2\. Trust all/);
    sandbox.type(terminal, "\r");
    await reaches(terminal, /idle|working|done/);
  }

  /** A dialog ignores keys for a moment after it opens. */
  function press(terminal: string, keys: string, until: RegExp) {
    const tryOnce = async () => {
      const screen = await sandbox.screen(terminal);
      if (!until.test(screen) && stateIn(terminal) === "blocked") sandbox.type(terminal, keys);
      return screen;
    };
    return expect.poll(tryOnce, { interval: 500 }).toMatch(until);
  }

  /** Pasted, as Codex takes an Enter right after fast typing for a line break. */
  async function draft(terminal: string, text: string) {
    sandbox.type(terminal, `\x1b[200~${text}\x1b[201~`);
    await shows(terminal, text);
  }

  async function prompt(terminal: string, text: string) {
    await draft(terminal, text);
    sandbox.type(terminal, "\r");
  }

  /** Starts a worker whose model has its name. */
  async function startWorker(agent: Host, name: string, ...args: string[]) {
    const started = await lead.ok("worker", "start", name, "--agent", agent, "--model", name, ...args);
    await reaches(started.terminal, /./);
    if (stateIn(started.terminal) === "blocked") await trustHooks(started.terminal);
    return started.terminal as string;
  }

  return {
    ...{
      home,
      sandbox,
      lead,
      behaviour,
      seenBy,
      stateIn,
      shows,
      reaches,
      press,
      trustHooks,
      draft,
      prompt,
      startWorker,
    },
    /** Resolves with the first request of that agent's in which the text is new. */
    async hears(name: string, text: string) {
      const first = () => seenBy(name).find(({ news }) => news.includes(text));
      await expect.poll(first, { message: `${name} should hear "${text}"` }).toBeDefined();
      return first() as Seen;
    },
    rests: (terminal: string) => reaches(terminal, /idle|done/),
    stateOf: async (id: string) => (await lead.library.history({ with: id })).messages[0].state,
    send: async (to: string, text: string) => (await lead.library.send({ to, text })).messages[0].id as string,
  };
}

/** The user's own arguments approve the coordinator's tools. */
export const COORDINATOR_ARGS = {
  claude: ["--allowedTools", "mcp__intercom"],
  codex: [
    "--no-daemon",
    "-c",
    'mcp_servers.intercom.default_tools_approval_mode="approve"',
    "-c",
    "mcp_servers.intercom.required=true",
  ],
};

export async function openCoordinator(
  { sandbox, lead, stateIn, reaches, trustHooks }: Rig,
  host: Host,
  args = COORDINATOR_ARGS[host],
) {
  await lead.ok("setup", host);
  const { address } = await sandbox.openTerminal({
    tab: "boss",
    keep: false,
    argv: [PROGRAMS[host], "--model", "boss", ...args],
  });
  await reaches(address, /./);
  if (stateIn(address) === "blocked") await trustHooks(address);
  return address;
}

function writeHome(
  home: string,
  root: string,
  url: string,
  { claudeSettings, codexConfig = "", trusted = true }: RigOptions,
) {
  const files = {
    ".claude.json": JSON.stringify({
      hasCompletedOnboarding: true,
      hasSeenAutoDefaultNudge: true,
      projects: { [root]: { hasTrustDialogAccepted: trusted } },
    }),
    ".claude/settings.json": JSON.stringify({ permissions: { defaultMode: "default" }, ...claudeSettings }),
    ".codex/config.toml": `model = "m"
model_provider = "mock"
check_for_update_on_startup = false
${codexConfig}
[model_providers.mock]
name = "mock"
base_url = "${url}/v1"
wire_api = "responses"
[analytics]
enabled = false
[features]
apps = false
plugins = false
daemon_auto_start = false
${trusted ? `[projects.${JSON.stringify(root)}]\ntrust_level = "trusted"\n` : ""}`,
  };
  for (const [name, text] of Object.entries(files)) writeFileSync(join(home, name), text);
}
