// Everything that is timed, and its bare equivalent. It runs in an actor, on the built library.
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { pollUntil } from "../../src/base/wait.ts";
import { now, timed } from "../support/results.ts";
import { bareCore } from "./bare-core.ts";
import { type BarePlan, barePlan } from "./bare-plan.ts";

export type Actions = typeof actions;

const built: typeof import("../../src/index.ts") = await import(new URL("../../dist/index.js", import.meta.url).href);
const intercom = built.createIntercom();
const WORKER = fileURLToPath(new URL("worker.mjs", import.meta.url));
const TEXT = "x".repeat(256);
const stamped = (): string => String(now()).padEnd(TEXT.length);

export const actions = {
  /** Runs Node with the arguments, to its exit. */
  run: (args: string[], input = "", env: Record<string, string> = {}): Promise<number> =>
    timed(() => {
      const { status, stderr } = spawnSync(process.execPath, args, { input, env: { ...process.env, ...env } });
      if (status !== 0) throw new Error(`exit ${status}: ${stderr}`);
    }),

  shell: (script: string, args: string[]): Promise<number> =>
    timed(() => {
      const { status, stderr } = spawnSync("sh", ["-c", script, "sh", ...args]);
      if (status !== 0) throw new Error(`exit ${status}: ${stderr}`);
    }),

  status: (): Promise<number> => timed(() => intercom.status()),
  /** Also counts the machines whose workers it shows as unknown for want of an answer. */
  async statusOfMachines(): Promise<{ ms: number; late: number }> {
    const start = now();
    const { workers } = await intercom.status();
    const late = new Set(
      workers.filter(({ detail }) => detail?.includes("did not answer")).map(({ machine }) => machine),
    );
    return { ms: now() - start, late: late.size };
  },
  inbox: (): Promise<number> => timed(() => intercom.inbox()),
  rename: (target: string, title: string): Promise<number> => timed(() => intercom.renameTab({ target, title })),

  /** Renames the last tab, with no ledger and no check of any answer. */
  bareRename: (title: string): Promise<number> =>
    timed(async () => {
      type Stored = { value: { spaces: [{ tabs: object[] }] }; version: number };
      const core = await bareCore();
      const { value, version } = await core.call<Stored>("doc.get", { name: "herdr-app" });
      Object.assign(value.spaces[0].tabs.at(-1) ?? {}, { name: title });
      await core.call("doc.set", { name: "herdr-app", value, version });
      core.close();
    }),

  send: (to: string, count: number): Promise<number> =>
    timed(async () => {
      for (let sent = 0; sent < count; sent++) await intercom.send({ to, text: TEXT });
    }),

  bareInsert: (path: string, count: number): Promise<number> =>
    timed(() => {
      const insert = bareTable(path).prepare("INSERT INTO messages (text) VALUES (?)");
      for (let sent = 0; sent < count; sent++) insert.run(TEXT);
    }),

  /** Sends the time alternately over a bare socket and as mail, with a pause before each. */
  async sendTimes(to: string, path: string, count: number, pauseMs: number): Promise<void> {
    const socket = connect(path);
    await once(socket, "connect");
    for (let sent = 0; sent < count; sent++) {
      await sleep(pauseMs);
      socket.write(stamped());
      await sleep(pauseMs);
      await intercom.send({ to, text: stamped() });
    }
    socket.end();
  },

  /** How long each of those took to arrive. */
  async receiveTimes(path: string, count: number): Promise<Record<"mail" | "bare", number[]>> {
    const delays = { mail: [] as number[], bare: [] as number[] };
    const sinceStamp = (text: string): number => now() - Number.parseFloat(text);
    const server = createServer((socket) =>
      socket.on("data", (bytes) => delays.bare.push(sinceStamp(String(bytes)))),
    ).listen(path);
    while (delays.mail.length < count) {
      const { messages } = await intercom.inbox({ wait: true });
      for (const { text } of messages) delays.mail.push(sinceStamp(text));
    }
    server.close();
    return delays;
  },

  /** Alternately sends the time and asks a question, with a pause before each. Gives how long each question took. */
  async askTimes(to: string, count: number, pauseMs: number): Promise<number[]> {
    const times: number[] = [];
    while (times.length < count) {
      await sleep(pauseMs);
      await intercom.send({ to, text: stamped() });
      await sleep(pauseMs);
      times.push(await timed(() => intercom.ask({ to, text: TEXT })));
    }
    return times;
  },

  /** Answers those questions, and gives how long each of the other messages took to arrive. */
  async answerAll(count: number): Promise<number[]> {
    const delays: number[] = [];
    for (let answered = 0; answered < count; ) {
      for (const { id, kind, text } of (await intercom.inbox({ wait: true })).messages) {
        if (kind === "question") {
          await intercom.reply({ id, text: TEXT });
          answered++;
        } else delays.push(now() - Number.parseFloat(text));
      }
    }
    return delays;
  },

  ask: (to: string): Promise<number> => timed(() => intercom.ask({ to, text: TEXT })),

  sendAndWait: (to: string): Promise<number> =>
    timed(async () => {
      await intercom.send({ to, text: TEXT });
      await intercom.wait({ names: [to] });
    }),

  /** Less the time that its recipient takes, which the question tells it. */
  askSlowly: async (to: string, thinkMs: number): Promise<number> =>
    (await timed(() => intercom.ask({ to, text: String(thinkMs).padEnd(TEXT.length) }))) - thinkMs,

  /** Replies to that many messages: at once, or after the milliseconds that one names. */
  async replyToAll(count: number): Promise<void> {
    for (let left = count; left > 0; ) {
      for (const { id, text } of (await intercom.inbox({ wait: true })).messages) {
        if (text !== TEXT) await sleep(Number(text));
        await intercom.reply({ id, text: TEXT });
        left--;
      }
    }
  },

  /** Runs the program on that machine twice, one after the other, with a request for which it does nothing. */
  bareExecs: (on: string, argv: readonly string[]): Promise<number> =>
    timed(async () => {
      const core = await bareCore();
      for (let calls = 0; calls < 2; calls++) {
        const { code } = await core.call<{ code: number }>("machine.exec", { on, argv, input: btoa('{"protocol":0}') });
        if (code !== 0) throw new Error(`exit ${code}`);
      }
      core.close();
    }),

  team: (count: number): Promise<number> =>
    timed(async () => {
      await startAll(count, (argv, name) => intercom.startWorker({ name, argv }));
      await intercom.closeWorkers({ all: true });
    }),

  bareTeam: (count: number): Promise<number> =>
    timed(async () => {
      const core = await bareCore();
      const started = await startAll(count, (argv) => core.call<{ address: string }>("terminal.run", { argv }));
      await Promise.all(started.map(({ address }) => core.call("terminal.kill", { terminal: address })));
      core.close();
    }),

  barePlan: (plan: BarePlan): Promise<number> => timed(() => barePlan(plan)),

  /** Brings a team up. It gives the time until the last of its agents has left a file in `marks`. */
  async up(file: string, marks: string, count: number): Promise<number> {
    const [ms] = await Promise.all([timed(() => allReady(marks, count)), intercom.up({ file })]);
    await intercom.closeWorkers({ all: true, noHandoff: true });
    return ms;
  },

  async bareUp(program: string, marks: string, count: number): Promise<number> {
    const start = now();
    const core = await bareCore();
    const run = (): Promise<{ address: string }> => core.call("terminal.run", { argv: [program] });
    const started = await Promise.all(Array.from({ length: count }, run));
    await allReady(marks, count);
    const ms = now() - start;
    await Promise.all(started.map(({ address }) => core.call("terminal.kill", { terminal: address })));
    core.close();
    return ms;
  },
};

/** Starts scripted workers together, and waits until every one is ready. */
async function startAll<T>(count: number, start: (argv: string[], name: string) => Promise<T>): Promise<T[]> {
  const folder = mkdtempSync(join(process.cwd(), "ready-"));
  const names = Array.from({ length: count }, (_, index) => `w${index}`);
  const started = await Promise.all(names.map((name) => start([process.execPath, WORKER, join(folder, name)], name)));
  await allReady(folder, count);
  return started;
}

async function allReady(folder: string, count: number): Promise<void> {
  if (await pollUntil(() => readdirSync(folder).length === count || undefined, 60_000)) return;
  throw new Error("Not every worker came up.");
}

let bare: DatabaseSync | undefined;

/** A table with no index, under the ledger's settings for mail. */
function bareTable(path: string): DatabaseSync {
  if (bare === undefined) {
    bare = new DatabaseSync(path);
    bare.exec(`PRAGMA busy_timeout = 10000; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
      CREATE TABLE IF NOT EXISTS messages (id INTEGER PRIMARY KEY, text TEXT)`);
  }
  return bare;
}
