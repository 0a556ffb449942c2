// The pinned agents in the sandbox's terminals, with a home of their own and a scripted model.
import { spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { expect, onTestFailed, onTestFinished } from "vitest";
import { statusOf } from "../../src/core-client/terminal.ts";
import { tempFolder } from "../support/folders.ts";
import { call, type Reply, type Script, type Seen, startModel } from "../support/model.ts";
import { inTerminal } from "../support/monitor.ts";
import { PI, setUpPi } from "../support/pi.ts";
import { testTeam } from "../support/team.ts";
import { type Host, modelOf, PROGRAMS } from "./agents.ts";
import { type HomeOptions, OFFLINE, writeHome } from "./home.ts";
import { endLeaders } from "./leaders.ts";
import { chat } from "./wire-chat.ts";
import { messages } from "./wire-messages.ts";
import { responses } from "./wire-responses.ts";

/** Grok takes a short summary for a failed compaction. */
const SUMMARY = `<summary>${"The work goes on. ".repeat(60)}</summary>`;

export const CAN_SANDBOX = spawnSync("bwrap", ["--unshare-all", "--ro-bind", "/", "/", "true"]).status === 0;

export const SANDBOXED = {
  claudeSettings: {
    sandbox: { enabled: true, failIfUnavailable: true },
    permissions: { defaultMode: "default", allow: ["Bash"] },
  },
  codexConfig:
    'sandbox_mode = "workspace-write"\n[sandbox_workspace_write]\nexclude_slash_tmp = true\nexclude_tmpdir_env_var = true',
};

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

export const notices = async (lead) => (await lead.library.history()).messages.filter(({ kind }) => kind === "notice");

interface RigOptions extends HomeOptions {
  script?: Script;
}

export type Rig = Awaited<ReturnType<typeof startRig>>;

export async function startRig({ script = dutiful, ...options }: RigOptions = {}) {
  const home = tempFolder();
  mkdirSync(join(home, "t"));
  const behaviour = { script };
  // The agents also ask for a title, with no tools.
  const isTurn = (seen: Seen) => seen.tools.length > 0;
  const model = await startModel([messages, responses, chat], (seen) =>
    isTurn(seen) ? behaviour.script(seen) : seen.news.includes("produce your summary") ? SUMMARY : "ok",
  );
  const env = {
    ...setUpPi(home, model),
    PATH: [dirname(PROGRAMS.grok), dirname(PROGRAMS.claude), dirname(PI), "/usr/bin", "/bin"].join(delimiter),
    TMPDIR: join(home, "t"),
    LANG: "C.UTF-8",
    SHELL: "/bin/bash",
    ANTHROPIC_BASE_URL: model.url,
    ...OFFLINE,
    // Whatever else they try to fetch ends at the scripted model, which is no proxy.
    HTTP_PROXY: model.url,
    HTTPS_PROXY: model.url,
    NO_PROXY: "127.0.0.1",
  };
  // An older core ends the processes that a terminal leaves behind, and would hide a leader that Intercom had left.
  const { sandbox, lead } = await testTeam({ env, coreVersion: "0.1.21" });
  writeHome(home, sandbox.root, model.url, options);
  onTestFinished(() => endLeaders(home));
  onTestFailed(() =>
    console.error(
      model.seen
        .filter(isTurn)
        .map((seen) => `${seen.model}: ${seen.news.slice(-400)}`)
        .join("\n---\n"),
    ),
  );

  const stateIn = (terminal: string, machine = sandbox) => statusOf(machine.terminal(terminal))?.state ?? "";
  const shows = (terminal: string, text: string | RegExp) => expect.poll(() => sandbox.screen(terminal)).toMatch(text);
  const reaches = (terminal: string, state: RegExp) => expect.poll(() => stateIn(terminal)).toMatch(state);
  /** The requests of one agent, told by its model's name. */
  const seenBy = (name: string) => model.seen.filter((seen) => isTurn(seen) && seen.model === name);

  /** Answers Codex's review of new hooks as a person does. */
  async function trustHooks(terminal: string, machine = sandbox) {
    await press(terminal, "2", /› 2\. Trust all/, machine);
    machine.type(terminal, "\r");
    await expect.poll(() => stateIn(terminal, machine)).toMatch(/idle|working|done/);
  }

  /** A dialog ignores keys for a moment after it opens. */
  function press(terminal: string, keys: string, until: RegExp, machine = sandbox) {
    const tryOnce = async () => {
      const screen = await machine.screen(terminal);
      if (!until.test(screen) && stateIn(terminal, machine) === "blocked") machine.type(terminal, keys);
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

  const transcriptHolds = (text: string) =>
    expect.poll(async () => readFileSync((await lead.ok("worker", "show", "api")).transcript, "utf8")).toContain(text);

  /** Starts a worker whose model has its name. */
  async function startWorker(agent: Host, name: string, ...args: string[]) {
    const started = await lead.ok("worker", "start", name, "--agent", agent, "--model", modelOf(agent, name), ...args);
    await reaches(started.terminal, /./);
    if (stateIn(started.terminal) === "blocked") await trustHooks(started.terminal);
    return started.terminal as string;
  }

  return {
    ...{
      home,
      env,
      modelUrl: model.url,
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
      transcriptHolds,
    },
    /** Resolves with the first request of that agent's in which the text is new. */
    async hears(name: string, text: string) {
      const first = () => seenBy(name).find(({ news }) => news.includes(text));
      await expect.poll(first, { message: `${name} should hear "${text}"` }).toBeDefined();
      return first() as Seen;
    },
    rests: (terminal: string) => reaches(terminal, /idle|done/),
    turns: () => model.seen.filter(isTurn),
    /** Answers from outside, as a person at a terminal does, the dialog that shows this text. */
    async answer(name: string, word: string, text: string) {
      const offered = { text: expect.stringContaining(text), command: `intercom worker answer ${name} <allow|deny>` };
      await expect.poll(async () => (await lead.library.status()).attention).toMatchObject([offered]);
      const person = await inTerminal(sandbox, ["worker", "answer", name, word]);
      await person.shows(new RegExp(`${text}[\\s\\S]*\\[y/N\\]`));
      await person.press("y\r", /(Allowed|Denied) \w+ this use of/);
    },
    /** Stops the turn as a person does. OpenCode says when it has seen the first Esc. */
    async stop(host: Host, terminal: string) {
      if (host === "opencode") {
        await shows(terminal, "esc interrupt");
        sandbox.type(terminal, "\x1b");
        await shows(terminal, "again to interrupt");
      }
      sandbox.type(terminal, host === "grok" ? "\x03" : "\x1b");
    },
    /** Resolves once a busy agent has been handed this mail. Pi and Codex take theirs only when a tool ends. */
    async isHandedOver(host: Host, terminal: string, text: string) {
      if (host === "claude") await transcriptHolds(text);
      else if (host === "opencode" || host === "grok") await shows(terminal, text);
    },
    stateOf: async (id: string) => (await lead.library.history({ with: id })).messages[0].state,
    send: async (to: string, text: string) => (await lead.library.send({ to, text })).messages[0].id as string,
  };
}

/** The user's own arguments approve the coordinator's tools. */
export const COORDINATOR_ARGS = {
  pi: [],
  opencode: [],
  grok: ["--always-approve"],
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
  const { notes } = await lead.ok("setup", host);
  // Grok is started by the very command that the set-up shows.
  const program = host === "grok" ? ["sh", "-c", `exec ${/`(.*)`/.exec(notes[0])?.[1]} "$@"`, "sh"] : [PROGRAMS[host]];
  const { address } = await sandbox.openTerminal({
    tab: "boss",
    keep: false,
    argv: [...program, "--model", modelOf(host, "boss"), ...args],
  });
  await reaches(address, /./);
  if (stateIn(address) === "blocked") await trustHooks(address);
  return address;
}
