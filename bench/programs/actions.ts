// Everything that is timed, and its bare equivalent. It runs in an actor, on the built library.
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { lookUntil } from "../../src/base/wait.ts";
import { now, timed } from "../support/results.ts";
import { type BareCore, bareCore } from "./bare-core.ts";

export type Actions = typeof actions;

const built: typeof import("../../src/index.ts") = await import(new URL("../../dist/index.js", import.meta.url).href);
const intercom = built.createIntercom();
const WORKER = fileURLToPath(new URL("worker.mjs", import.meta.url));
const TEXT = "x".repeat(256);
const WAKE = "!";
const stamped = (): string => String(now()).padEnd(TEXT.length);

export const actions = {
  /** Runs Node with the arguments, to its exit. */
  run: (args: string[], input = "", env: Record<string, string> = {}): Promise<number> =>
    timed(() => {
      const { status, stderr } = spawnSync(process.execPath, args, { input, env: { ...process.env, ...env } });
      if (status !== 0) throw new Error(`exit ${status}: ${stderr}`);
    }),

  status: (): Promise<number> => timed(() => intercom.status()),
  inbox: (): Promise<number> => timed(() => intercom.inbox()),
  rename: (target: string, title: string): Promise<number> => timed(() => intercom.renameTab({ target, title })),

  bareRename: (tab: number, title: string): Promise<number> =>
    timed(async () => {
      await renameUnchecked(await bareCore(), tab, title);
    }),

  /** The calls of the library's rename, in as many round trips, with no ledger and no look at an answer. */
  bareVerifiedRename: (terminal: string, title: string): Promise<number> =>
    timed(async () => {
      const core = await bareCore(["server.status", {}], ["terminal.get", { terminal: process.env.HC_TERMINAL_ID }]);
      await Promise.all([renameUnchecked(core, -1, title), core.call("terminal.get", { terminal })]);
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

  /** Sends the time in turn down a bare socket, through a bare table and as mail, with a pause before each. */
  async sendTimes(to: string, path: string, count: number, pauseMs: number): Promise<void> {
    const insert = bareTable(`${path}.db`).prepare("INSERT INTO messages (text) VALUES (?)");
    const socket = connect(path);
    await once(socket, "connect");
    for (let sent = 0; sent < count; sent++) {
      await sleep(pauseMs);
      socket.write(stamped());
      await sleep(pauseMs);
      insert.run(stamped());
      socket.write(WAKE);
      await sleep(pauseMs);
      await intercom.send({ to, text: stamped() });
    }
    socket.end();
  },

  /** How long each of those took to arrive. */
  async receiveTimes(path: string, count: number): Promise<Record<"mail" | "bare" | "stored", number[]>> {
    const delays = { mail: [] as number[], bare: [] as number[], stored: [] as number[] };
    const take = bareTable(`${path}.db`).prepare("DELETE FROM messages RETURNING text");
    const sinceStamp = (text: unknown): number => now() - Number.parseFloat(String(text));
    const server = createServer((socket) =>
      socket.on("data", (bytes) => {
        // After a stall, several writes come as one.
        const [first, ...afterWakes] = String(bytes).split(WAKE);
        if (first) delays.bare.push(sinceStamp(first));
        if (afterWakes.length > 0) delays.stored.push(...take.all().map(({ text }) => sinceStamp(text)));
      }),
    ).listen(path);
    while (delays.mail.length < count) {
      const { messages } = await intercom.inbox({ wait: true });
      for (const { text } of messages) delays.mail.push(sinceStamp(text));
    }
    server.close();
    return delays;
  },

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
};

async function renameUnchecked(core: BareCore, tab: number, title: string): Promise<void> {
  type Stored = { value: { spaces: [{ tabs: object[] }] }; version: number };
  const { value, version } = await core.call<Stored>("doc.get", { name: "herdr-app" });
  Object.assign(value.spaces[0].tabs.at(tab) ?? {}, { name: title });
  await core.call("doc.set", { name: "herdr-app", value, version });
  core.close();
}

/** Starts scripted workers together, and waits until every one is ready. */
async function startAll<T>(count: number, start: (argv: string[], name: string) => Promise<T>): Promise<T[]> {
  const folder = mkdtempSync(join(process.cwd(), "ready-"));
  const names = Array.from({ length: count }, (_, index) => `w${index}`);
  const started = await Promise.all(names.map((name) => start([process.execPath, WORKER, join(folder, name)], name)));
  if (await lookUntil(() => readdirSync(folder).length === count || undefined, 60_000)) return started;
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
