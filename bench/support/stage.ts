import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { createServer, type Socket } from "node:net";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { pollUntil } from "../../src/base/wait.ts";
import { DEFAULT_AGENT } from "../../src/hosts/registry.ts";
import { UNKNOWN_USAGE } from "../../src/hosts/usage.ts";
import { createIntercom, type Intercom } from "../../src/index.ts";
import { Ledger } from "../../src/ledger/ledger.ts";
import { type JoinedMachine, type Sandbox, startSandbox } from "../../src/sandbox/index.ts";
import type { Actions } from "../programs/actions.ts";

export const CLI = fileURLToPath(new URL("../../dist/cli.js", import.meta.url));
const ACTOR = fileURLToPath(new URL("../programs/actor.ts", import.meta.url));

/** Has another process do one of the actions. Give it one at a time. */
export type Actor = <Name extends keyof Actions>(
  name: Name,
  ...args: Parameters<Actions[Name]>
) => Promise<Awaited<ReturnType<Actions[Name]>>>;

/** A sandbox with a coordinator's terminal, for one line of the table. */
export class Stage {
  readonly sandbox: Sandbox;
  readonly lead: string;
  /** For setting the scene, never for measuring. */
  readonly intercom: Intercom;
  #actors = 0;

  static async open(): Promise<Stage> {
    // Variables such as NODE_OPTIONS and NODE_EXTRA_CA_CERTS slow every Node alike, and would flatter the ratios.
    const env = { PATH: process.env.PATH, TMPDIR: process.env.TMPDIR, LANG: "C.UTF-8", SHELL: "/bin/sh" };
    const sandbox = await startSandbox({ env });
    return new Stage(sandbox, (await sandbox.openTerminal({ tab: "lead" })).address);
  }

  private constructor(sandbox: Sandbox, lead: string) {
    this.sandbox = sandbox;
    this.lead = lead;
    this.intercom = createIntercom({ env: this.env, cwd: sandbox.root });
  }

  get env(): Record<string, string> {
    return { ...this.sandbox.environment(this.lead), HOME: this.path("") };
  }

  path(name: string): string {
    return join(dirname(this.sandbox.root), name);
  }

  /** Writes the user's configuration. */
  configure(config: object): void {
    mkdirSync(this.path(".config/herdr-intercom"), { recursive: true });
    writeFileSync(this.path(".config/herdr-intercom/config.json"), JSON.stringify(config));
  }

  git(folder: string, ...args: string[]): void {
    execFileSync("git", args, { cwd: folder, env: this.env, stdio: "pipe" });
  }

  /** Makes the root a repository with one commit, whose files are `d0/f0` and so on, a hundred to a folder. */
  makeRepository(files: number): void {
    const { root } = this.sandbox;
    for (let index = 0; index < files; index++) {
      const folder = join(root, `d${Math.floor(index / 100)}`);
      mkdirSync(folder, { recursive: true });
      writeFileSync(join(folder, `f${index % 100}`), `${index}\n`);
    }
    this.git(root, "init", "--initial-branch=main");
    for (const setting of ["user.name Bench", "user.email bench@example.invalid", "gc.auto 0"]) {
      this.git(root, "config", ...setting.split(" "));
    }
    this.git(root, "add", "--all");
    this.git(root, "commit", "--quiet", "--message", "Begin");
  }

  /** Starts workers `w1`, `w2` and so on, each with a task, that do nothing. */
  async addWorkers(count: number): Promise<void> {
    for (let index = 1; index <= count; index++) {
      await this.intercom.startWorker({ name: `w${index}`, task: `Do part ${index} of the job.`, argv: ["cat"] });
    }
    await this.sandbox.app.sync();
  }

  /** Adds that many closed agents, each with a run and a usage, as copies of the first worker. */
  addClosedWorkers(count: number): void {
    const ledger = new Ledger(this.sandbox.stateDir);
    const worker = ledger.workers.one("1");
    const run = worker && ledger.records.latestOf(worker.id);
    if (!worker || !run) throw new Error("There is no worker to copy.");
    const usage = { ...UNKNOWN_USAGE, inputTokens: 1000, cachedTokens: 0, outputTokens: 10, teamId: worker.teamId };
    ledger.transaction(() => {
      for (let index = 0; index < count; index++) {
        const id = `old${index}`;
        ledger.workers.insert({ ...worker, id, name: id, nameKey: id, agent: DEFAULT_AGENT, conversation: id });
        ledger.records.insert({ ...run, id, workerId: id, token: id, stage: "closed", ending: "closed", closedMs: 1 });
        ledger.usages.insert({ ...usage, id, final: true, tallies: {} });
      }
    });
    ledger.close();
  }

  /** Joins other machines, and lists them in the user's configuration beside `config`. */
  async addMachines(names: readonly string[], config: object = {}): Promise<JoinedMachine[]> {
    const machines: JoinedMachine[] = [];
    for (const name of names) machines.push(await this.sandbox.addMachine(name, { env: { LANG: "C.UTF-8" } }));
    const listed = machines.map(({ root }, index) => [names[index], { root, program: CLI }]);
    this.configure({ ...config, machines: Object.fromEntries(listed) });
    return machines;
  }

  /** A process with the built library loaded: the coordinator, or a worker of the given name, here or `on` a machine. */
  async actor(worker?: string, on?: string): Promise<Actor> {
    const path = this.path(`actor-${++this.#actors}.sock`);
    const server = createServer().listen(path);
    const connected = once(server, "connection");
    if (worker) await this.intercom.startWorker({ name: worker, on, argv: [process.execPath, ACTOR, path] });
    else spawn(process.execPath, [ACTOR, path], { env: this.env, cwd: this.sandbox.root, stdio: "inherit" });
    const socket: Socket = (await connected)[0];
    server.close();
    const replies = createInterface(socket)[Symbol.asyncIterator]();
    return async (name, ...args) => {
      socket.write(`${JSON.stringify({ name, args })}\n`);
      const { done, value } = await replies.next();
      const { result, error } = done ? { result: undefined, error: "its process ended" } : JSON.parse(value);
      if (error) throw new Error(`${name} failed: ${error}`);
      return result;
    };
  }

  /** Runs the monitor in a terminal of its own, and waits for its first frame. */
  async monitor(): Promise<{ address: string; pid: number }> {
    const argv = [process.execPath, CLI, "monitor", "watch"];
    const { address, pid } = await this.sandbox.openTerminal({ argv, size: { cols: 160, rows: 60 } });
    const drawn = async (): Promise<true | undefined> =>
      (await this.sandbox.screen(address)).includes("STATE") || undefined;
    if (!pid || !(await pollUntil(drawn, 30_000))) throw new Error("The monitor drew nothing.");
    return { address, pid };
  }

  async close(): Promise<void> {
    await this.intercom.close();
    await this.sandbox.close();
  }
}
