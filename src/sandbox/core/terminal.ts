import { isDeepStrictEqual } from "node:util";
import type { Variables } from "./launch.ts";
import type { Libraries } from "./libraries.ts";
import { foregroundOf, killByEnvironment } from "./processes.ts";
import { type Exit, Program } from "./program.ts";
import type { TerminalRecord } from "./record.ts";
import { Screen } from "./screen.ts";
import type { Report } from "./status.ts";

const SHELL_DELAY_MS = 1500;

/** What a terminal needs from the core that owns it. */
export interface TerminalOwner {
  readonly libraries: Libraries;
  readonly shell: string;
  /** Whether a program's detached processes are killed when it ends, as they are up to core 0.1.18. */
  readonly killsDetachedProcesses: boolean;
  /** The `HC_SCOPE` value of every program that may still have processes running. */
  readonly scopes: Set<string>;
  readonly emit: (terminal: Terminal, type: string, data: unknown) => void;
}

/** One terminal: its record, its screen, and the program that runs in it now. */
export class Terminal {
  readonly record: TerminalRecord;
  readonly screen: Screen;
  readonly finished: Promise<TerminalRecord>;
  lastOutputMs = Date.now();
  lastHumanKeyMs = 0;
  /** Input is typed one call at a time. */
  inputQueue: Promise<unknown> = Promise.resolve();
  readonly #owner: TerminalOwner;
  readonly #env: Variables;
  readonly #watchers = new Set<(output: string) => void>();
  #onFinish: ((record: TerminalRecord) => void) | undefined;
  #program: Program | undefined;
  #ended: Promise<void> = Promise.resolve();
  #stopReason: string | undefined;
  #shellTimer: NodeJS.Timeout | undefined;

  constructor(owner: TerminalOwner, record: TerminalRecord, env: Variables) {
    this.#owner = owner;
    this.#env = env;
    this.record = record;
    this.finished = new Promise((resolve) => {
      this.#onFinish = resolve;
    });
    this.screen = new Screen(owner.libraries, record.cols, record.rows, {
      answer: (text) => this.write(text),
      report: (report) => this.#report(report),
      title: (title) => this.#retitle(title),
    });
    this.#start(record.argv);
  }

  get live(): boolean {
    return this.record.state === "live";
  }

  /** Whether this is a kept terminal whose program has died and whose replacement shell has not started. */
  get lost(): boolean {
    return this.live && this.#program === undefined;
  }

  get statusWord(): string | null {
    return this.record.status?.state ?? null;
  }

  snapshot(): TerminalRecord {
    return { ...this.record };
  }

  emit(type: string, data: unknown): void {
    this.#owner.emit(this, type, data);
  }

  /** Passes on output once it is drawn, until the returned function is called. */
  watch(listener: (output: string) => void, mirror = false): () => void {
    this.#watchers.add(listener);
    if (mirror) this.screen.mirrored = true;
    return () => {
      this.#watchers.delete(listener);
      if (mirror) this.screen.mirrored = false;
    };
  }

  write(input: string): void {
    this.#program?.write(input);
  }

  resize(cols: number, rows: number): void {
    Object.assign(this.record, { cols, rows });
    this.screen.resize(cols, rows);
    this.#program?.resize(cols, rows);
    this.emit("size", { cols, rows });
  }

  setKeep(keep: boolean): void {
    this.record.keep = keep;
    this.emit("keep", { keep });
    if (!keep && this.lost) this.#finish(this.record.reason === "signaled" ? "exited" : this.record.reason);
  }

  /** Returns once the terminal has finished, or with it still live if no signal could end its program. */
  async kill(): Promise<void> {
    if (this.lost) this.#finish("killed");
    if (!this.#program) return;
    this.#stopReason = "killed";
    if (await this.#program.stop()) await this.#ended;
  }

  /** Ends the program at once, as a power cut does. */
  async killAtOnce(reason: "host_shutdown" | "killed"): Promise<void> {
    if (this.lost && reason === "killed") this.#finish(reason);
    this.#stopReason = reason;
    this.#program?.signal("SIGKILL");
    await this.#ended;
  }

  pollForeground(): void {
    const foreground = this.#program && foregroundOf(this.#program.pid);
    if (isDeepStrictEqual(foreground, this.record.foreground)) return;
    this.record.foreground = foreground;
    this.emit("foreground", foreground ?? null);
  }

  #start(argv: readonly string[]): void {
    const { cwd, cols, rows } = this.record;
    const program = new Program(this.#owner.libraries, { argv, cwd, cols, rows, env: this.#env }, (output, drawn) => {
      this.lastOutputMs = Date.now();
      this.screen.write(output, () => {
        drawn();
        for (const listener of this.#watchers) listener(output);
      });
    });
    this.#owner.scopes.add(program.scope);
    this.#program = program;
    this.#stopReason = undefined;
    this.#ended = program.exited.then((exit) => this.#end(program, exit));
    Object.assign(this.record, { pid: program.pid, exit_code: null, signal: null, reason: null });
  }

  async #end({ scope }: Program, exit: Exit): Promise<void> {
    await this.screen.drawn();
    if (this.#owner.killsDetachedProcesses) {
      await killByEnvironment([`HC_SCOPE=${scope}`]);
      this.#owner.scopes.delete(scope);
    }
    this.#program = undefined;
    if (this.record.status || this.record.records) this.#report({ id: undefined, status: null });
    const reason = this.#stopReason;
    Object.assign(this.record, reason === "host_shutdown" ? {} : exit, { foreground: undefined });
    const isLoss = reason === undefined ? exit.signal !== null : reason !== "killed";
    if (isLoss && this.record.keep) this.#lose(reason ?? "signaled");
    else this.#finish(reason ?? "exited");
  }

  #finish(reason: string | null): void {
    clearTimeout(this.#shellTimer);
    Object.assign(this.record, { state: "finished", reason, finished_ms: Date.now() });
    this.#emitEnd("finished");
    this.#onFinish?.(this.snapshot());
  }

  #lose(reason: string): void {
    Object.assign(this.record, { pid: null, reason });
    this.#shellTimer = setTimeout(() => this.#startShell(), SHELL_DELAY_MS);
    this.#emitEnd("lost");
  }

  #startShell(): void {
    try {
      this.#start([this.#owner.shell]);
      this.emit("restarted", this.snapshot());
    } catch {
      // Its folder or the shell has gone, so the terminal stays without a program.
      this.record.reason = "spawn_pending";
    }
  }

  #emitEnd(type: string): void {
    const { reason, exit_code, signal, finished_ms } = this.record;
    this.emit(type, { reason, exit_code, signal, finished_ms });
  }

  #report({ id, status }: Report): void {
    const { record } = this;
    const wasWorking = this.statusWord === "working";
    if (id === undefined) {
      Object.assign(record, { status, status_ms: status && Date.now() }, status ? {} : { records: undefined });
    } else {
      const { [id]: _replaced, ...others } = record.records ?? {};
      const records = status ? { ...others, [id]: status } : others;
      record.records = Object.keys(records).length > 0 ? records : undefined;
    }
    record.reported = true;
    const turnEnded = wasWorking && this.statusWord !== "working";
    if (turnEnded) record.turn++;
    this.emit("status", { status: record.status, records: record.records ?? {}, reported: true });
    if (turnEnded) this.emit("turn", { turn: record.turn, state: this.statusWord });
  }

  #retitle(title: string): void {
    if (title === this.record.title) return;
    this.record.title = title;
    this.emit("title", { title });
  }
}
