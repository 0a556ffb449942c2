import { randomBytes } from "node:crypto";
import { Documents } from "./documents.ts";
import { CoreError } from "./errors.ts";
import { Events } from "./events.ts";
import { Execs } from "./exec.ts";
import { programEnvironment, type Variables } from "./launch.ts";
import type { Libraries } from "./libraries.ts";
import type { Line } from "./line.ts";
import { lastKnownRecords, type Machine, remoteRecords } from "./machines.ts";
import { addressAt, assertName, mergeLabels } from "./names.ts";
import type { Params } from "./params.ts";
import { ParentNotifier } from "./parent-notifier.ts";
import { killByEnvironment } from "./processes.ts";
import { newRecord, type TerminalRecord } from "./record.ts";
import { Terminal, type TerminalOwner } from "./terminal.ts";
import { Changes } from "./timing.ts";

const FINISHED_LIMIT = 500;
const FOREGROUND_POLL_MS = 500;
/** Above any real pid, so that a restarted core's made-up pid names no process. */
const UNUSED_PID = 2 ** 22;

interface CoreOptions {
  readonly libraries: Libraries;
  readonly version: string;
  readonly socket: string;
  readonly cwd: string;
  readonly env: Variables;
  readonly heartbeatMs: number;
}

/** The state of a stand-in for herdr-core: its identity, terminals, documents and events. */
export class Core {
  readonly version: string;
  readonly terminals = new Map<string, Terminal>();
  readonly events: Events = new Events(() => [
    ...this.localRecords(),
    ...this.machines.flatMap(lastKnownRecords),
    ...this.lines.flatMap(({ mirror }) => mirror.records()),
  ]);
  readonly documents = new Documents(this.events);
  readonly changes = new Changes();
  readonly notifier = new ParentNotifier(this.terminals);
  id = randomBytes(16).toString("hex");
  pid = process.pid;
  startedMs = Date.now();
  /** How many addresses have been used up. */
  counter = 0;
  /** Machines that are only listed. */
  machines: readonly Machine[] = [];
  /** Machines that calls can reach. */
  lines: readonly Line[] = [];
  readonly execs: Execs;
  /** How long it takes to scroll a full-screen program for its history, and back. */
  scrollMs = 0;
  readonly #options: CoreOptions;
  readonly #owner: TerminalOwner;
  readonly #timers: NodeJS.Timeout[];
  #closed = false;

  constructor(options: CoreOptions) {
    this.#options = options;
    this.version = options.version;
    this.execs = new Execs(options.env);
    this.#owner = {
      libraries: options.libraries,
      shell: options.env.SHELL || "/bin/sh",
      killsDetachedProcesses: options.version.localeCompare("0.1.19", "en", { numeric: true }) < 0,
      scopes: new Set(),
      emit: (terminal, type, data) => this.#publish(terminal, type, data),
    };
    this.#timers = [
      setInterval(() => this.events.heartbeat(), options.heartbeatMs),
      setInterval(() => {
        for (const terminal of this.terminals.values()) terminal.pollForeground();
      }, FOREGROUND_POLL_MS),
    ];
  }

  /** Local terminals in creation order, then remote ones. */
  records(): TerminalRecord[] {
    return [...this.localRecords(), ...this.machines.flatMap(remoteRecords)];
  }

  localRecords(): TerminalRecord[] {
    return [...this.terminals.values()].map((each) => each.snapshot());
  }

  /** By address, `<core id>/address` or name. A name means the live terminal, else the newest finished one. */
  find(target: string): Terminal {
    const local = target.startsWith(`${this.id}/`) ? target.slice(this.id.length + 1) : target;
    if (local.includes("/")) this.assertLocal(local.split("/")[0]);
    const named = (): Terminal[] => [...this.terminals.values()].filter(({ record }) => record.name === local);
    const found = this.terminals.get(local) ?? named().find(({ live }) => live) ?? named().at(-1);
    if (!found) throw new CoreError("not_found", `no terminal ${target}`, "list them with hc ls --all");
    return found;
  }

  assertLocal(machine: string | null | undefined): void {
    if (machine === null || machine === undefined) return;
    const known = this.machines.some(({ name }) => name === machine);
    throw new CoreError(known ? "unavailable" : "machine_unknown", `cannot reach machine ${machine}`);
  }

  /** `peerParent` is for a run that came from a terminal of another core. This core has no record of that one. */
  run(params: Params<"run">, peerParent?: string): Terminal {
    if (this.#closed) throw new CoreError("unavailable", "core is stopping");
    const fields = this.#describe(params, peerParent);
    const address = addressAt(++this.counter);
    const record = newRecord({ ...fields, address });
    const env = {
      ...programEnvironment(this.#options.env, params.env),
      HC_TERMINAL_ID: address,
      HC_TERMINAL_SOCKET: this.#options.socket,
    };
    try {
      const terminal = new Terminal(this.#owner, record, env);
      this.terminals.set(address, terminal);
      terminal.emit("created", terminal.snapshot());
      return terminal;
    } catch (error) {
      this.events.emitForTerminal(record, "removed", {});
      throw error instanceof CoreError ? error : new CoreError("spawn_failed", String(error));
    }
  }

  remove(terminal: Terminal): void {
    const { address } = terminal.record;
    if (terminal.live) throw new CoreError("live", `${address} is still running`, `end it with hc kill ${address}`);
    if (this.terminals.delete(address)) terminal.emit("removed", {});
  }

  childrenOf({ record }: Terminal): Terminal[] {
    return [...this.terminals.values()].filter((each) => each.record.parent === record.address);
  }

  /** What a restart resets. Programs and everything saved survive it. */
  restart(): void {
    this.pid = Math.max(this.pid, UNUSED_PID) + 1;
    this.startedMs = Date.now();
    this.events.seq = 0;
  }

  /** Kills every program at once, and any processes that they left running. */
  async killAllPrograms(reason: "host_shutdown" | "killed"): Promise<void> {
    this.execs.killAll();
    await Promise.all([...this.terminals.values()].map((terminal) => terminal.killAtOnce(reason)));
    await killByEnvironment([...this.#owner.scopes].map((scope) => `HC_SCOPE=${scope}`));
    this.#owner.scopes.clear();
  }

  /** Forgets all terminals. With `keepId`, core's id and documents stay, as if only the terminal list was lost. */
  async wipe(keepId: boolean): Promise<void> {
    await this.killAllPrograms("killed");
    this.terminals.clear();
    this.counter = 0;
    if (keepId) return;
    this.id = randomBytes(16).toString("hex");
    this.documents.clear();
  }

  async close(): Promise<void> {
    this.#closed = true;
    for (const timer of this.#timers) clearInterval(timer);
    await this.killAllPrograms("killed");
  }

  #describe(params: Params<"run">, peerParent: string | undefined): Partial<TerminalRecord> {
    const { argv, line, name = null, keep, rm } = params;
    this.assertLocal(params.on);
    if (typeof line === "string" && argv.length > 0) throw new CoreError("invalid_params", "give argv or line");
    if (name !== null) this.#assertNameFree(name);
    const parent = peerParent ?? this.#parentOf(params);
    const command = typeof line === "string" ? ["/bin/sh", "-c", line] : [this.#owner.shell];
    return {
      ...params.size,
      argv: argv.length > 0 ? argv : command,
      cwd: params.cwd ?? this.#options.cwd,
      labels: mergeLabels({}, params.labels),
      die_with_parent: parent !== null && !params.outlive_parent,
      notify: !params.no_notify,
      name,
      parent,
      keep,
      rm,
    };
  }

  #assertNameFree(name: string): void {
    assertName(name);
    const existing = [...this.terminals.values()].find(({ live, record }) => live && record.name === name);
    if (existing) throw new CoreError("name_taken", `${existing.record.address} is already named ${name}`);
  }

  #parentOf({ parent, caller, no_parent }: Params<"run">): string | null {
    if (typeof parent === "string") return this.find(parent).record.address;
    return caller && !no_parent && this.terminals.has(caller) ? caller : null;
  }

  #publish(terminal: Terminal, type: string, data: unknown): void {
    this.events.emitForTerminal(terminal.record, type, data);
    this.notifier.onEvent(terminal, type);
    this.changes.announce();
    if (type !== "finished") return;
    // In a reboot the children are ended anyway, and must keep `host_shutdown` as their reason.
    if (terminal.record.reason !== "host_shutdown") {
      for (const child of this.childrenOf(terminal)) if (child.record.die_with_parent) void child.kill();
    }
    if (terminal.record.rm) this.remove(terminal);
    const finished = [...this.terminals.values()].filter(({ live }) => !live);
    for (const oldest of finished.slice(0, -FINISHED_LIMIT)) this.remove(oldest);
  }
}
