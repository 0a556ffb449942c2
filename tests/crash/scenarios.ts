import { execFile } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect } from "vitest";
import { call, startModel } from "../support/model.ts";
import { chatCompletions } from "../support/model-chat.ts";
import { piTranscripts, setUpPi } from "../support/pi.ts";
import { eventually } from "./invariants.ts";
import { HANDOFF, tabsOf, type World } from "./world.ts";

export interface Scenario {
  readonly name: string;
  /** False to begin with no team and no ledger. */
  readonly withTeam?: boolean;
  /** Its cases take seconds each, so it is only in the full sweep, and there only in part. */
  readonly isSlow?: boolean;
  readonly prepare?: (world: World) => Promise<unknown>;
  readonly command: (world: World) => string[];
  /** Whether a message is sent to `api` after each crash. */
  readonly withMail?: boolean;
  /** What a person does, or what must hold, between a crash and its recovery. `count` is 1 after the first crash. */
  readonly afterCrash?: (world: World, count: number) => Promise<unknown> | unknown;
  /** What tells one crash's state from another's, besides the records, terminals and tabs. */
  readonly state?: (world: World) => unknown;
  /** A command to give in place of the one that `intercom recover` names. */
  readonly insteadOfRecover?: (world: World) => string[] | undefined;
  /** What a person would look at to see that there is no need to give the command again. By default, they give it. */
  readonly isDone?: (world: World) => Promise<boolean>;
  /** Checks that the job was done, and done once. */
  readonly verify: (world: World) => Promise<unknown> | unknown;
}

const TASK = "Build the API";
const SECRET = "words-that-must-go";

const api = async ({ library }: World) => (await library.status()).workers.find(({ name }) => name === "api");
const isRunning = async (world: World) => (await api(world))?.stage === "submitted";
const statesOf = (world: World) => world.own().map(({ state }) => state);

async function startApi(world: World) {
  await world.library.startWorker({ name: "api", task: TASK, argv: world.worker });
  world.accepted.push(TASK);
  await eventually(() => expect(world.received()).toEqual([TASK]));
}

/** A real Pi, with a scripted model that hands off when asked. What it has received is what its transcript holds. */
async function startPi(world: World) {
  const { folder, env, library } = world;
  const model = await startModel([chatCompletions], ({ news }) =>
    news.includes("kind=handoff_request") ? call("intercom_report_handoff", { summary: HANDOFF }) : undefined,
  );
  Object.assign(env, setUpPi(folder, model));
  await library.startWorker({ name: "api", agent: "pi", task: TASK });
  world.accepted.push(TASK);
  world.received = () =>
    piTranscripts(folder).flatMap(
      (path) => readFileSync(path, "utf8").match(RegExp(world.accepted.join("|"), "g")) ?? [],
    );
  await eventually(async () => expect(await api(world)).toMatchObject({ state: "idle", unread: { count: 0 } }));
}

const CLOSE = {
  command: () => ["worker", "close", "api", "--timeout", "60"],
  withMail: true,
  async verify(world: World) {
    expect(statesOf(world)).toEqual(["finished"]);
    expect(await api(world)).toMatchObject({ stage: "closed", handoff: { summary: HANDOFF, mechanical: false } });
  },
};

function assertInOwnTab(world: World, name = "api") {
  const { address, keep, labels } = world.own().at(-1);
  expect(tabsOf(world).at(-1)).toEqual({ name, terminals: [address] });
  expect({ keep, tab: labels["herdr.tab"] }).toEqual({
    keep: false,
    tab: world.sandbox.document().spaces[0].tabs.at(-1).id,
  });
}

/** An agent that leaves a transcript where Pi does, and exits. */
async function leaveConversation({ folder, library, sandbox }: World) {
  const sessions = join(folder, ".pi", "agent", "sessions", "project");
  mkdirSync(sessions, { recursive: true });
  writeFileSync(join(sessions, "0_other.jsonl"), '{"type":"session","id":"other"}\n');
  const script = `#!/bin/sh
while [ $# -gt 0 ] && [ "$1" != --session-id ]; do shift; done
printf '{"type":"session","id":"%s"}\\n"${SECRET}"\\n' "$2" >"$HOME/.pi/agent/sessions/project/0_$2.jsonl"`;
  writeFileSync(join(folder, "pi"), script, { mode: 0o700 });
  const { terminal } = await library.startWorker({ name: "api", agent: "pi", task: SECRET });
  await sandbox.finished(terminal);
  await library.closeWorkers({ names: ["api"] });
  expect(readdirSync(sessions)).toHaveLength(2);
}

/** In another process: closing a file of the ledger here would drop this process's locks on it. */
async function filesHolding(text: string, ...folders: string[]) {
  const found = await promisify(execFile)("grep", ["-rlF", "-D", "skip", text, ...folders]).catch((error) => {
    if (error.code !== 1) throw error;
    return error;
  });
  return found.stdout;
}

export const SCENARIOS: readonly Scenario[] = [
  {
    name: "worker start",
    withTeam: false,
    command: ({ worker }) => ["worker", "start", "api", "--task", TASK, "--", ...worker],
    isDone: isRunning,
    verify(world) {
      world.accepted.push(TASK);
      expect(statesOf(world)).toEqual(["live"]);
      assertInOwnTab(world);
    },
  },
  {
    name: "tab rename",
    prepare: ({ library }) => library.startWorker({ name: "api", argv: ["cat"] }),
    command: () => ["tab", "rename", "api", "in review"],
    verify: (world) => assertInOwnTab(world, "in review"),
  },
  {
    name: "monitor open",
    command: () => ["monitor", "open"],
    verify(world) {
      expect(statesOf(world)).toEqual(["live"]);
      expect(tabsOf(world)[0].terminals.slice(0, 2)).toEqual([world.own()[0].address, world.lead]);
    },
  },
  {
    name: "monitor close",
    prepare: ({ library }) => library.openMonitor(),
    command: () => ["monitor", "close"],
    verify: (world) => expect(statesOf(world)).toEqual(["finished"]),
  },
  { name: "worker close", prepare: startApi, ...CLOSE },
  { name: "worker close of Pi", isSlow: true, prepare: startPi, ...CLOSE },
  {
    name: "worker resume",
    async prepare(world) {
      const { terminal } = await world.library.startWorker({ name: "api", task: TASK, argv: ["sh", "api.sh"] });
      world.accepted.push(TASK);
      await world.sandbox.finished(terminal);
      writeFileSync(join(world.sandbox.root, "api.sh"), `exec ${world.worker.map((word) => `'${word}'`).join(" ")}`);
    },
    command: () => ["worker", "resume", "api"],
    isDone: async (world) => (await isRunning(world)) && (await api(world)).state !== "exited",
    async verify(world) {
      expect(statesOf(world)).toEqual(["finished", "live"]);
      assertInOwnTab(world);
      await eventually(() => expect(world.received().filter((text) => /resumed/.test(text))).toHaveLength(1));
    },
  },
  {
    name: "send",
    prepare: startApi,
    command: () => ["send", "api", "Use paging", "--key", "paging"],
    verify: (world) => world.accepted.push("Use paging"),
  },
  {
    name: "worker purge",
    prepare: leaveConversation,
    command: () => ["worker", "purge", "api", "--yes"],
    isDone: async (world) => (await api(world)) === undefined,
    async verify(world) {
      const agent = join(world.folder, ".pi");
      expect(await api(world)).toBeUndefined();
      expect(await filesHolding(SECRET, agent, world.sandbox.stateDir), "files with the purged text").toBe("");
      expect(readdirSync(join(agent, "agent", "sessions", "project"))).toEqual(["0_other.jsonl"]);
    },
  },
];
