import { randomBytes } from "node:crypto";
import type { IPty } from "@lydell/node-pty";
import { assertRunnable, type Variables } from "./launch.ts";
import type { Libraries } from "./libraries.ts";
import { foregroundGroup, signal } from "./processes.ts";
import { within } from "./timing.ts";

const ESCALATION = [
  ["SIGHUP", 500],
  ["SIGTERM", 500],
  ["SIGKILL", 2000],
] as const;

/** When more output than this is waiting to be drawn, reading from the program pauses. */
const BACKLOG_LIMIT = 1 << 20;

interface Launch {
  readonly argv: readonly string[];
  readonly cwd: string;
  readonly env: Variables;
  readonly cols: number;
  readonly rows: number;
}

export interface Exit {
  readonly exit_code: number | null;
  readonly signal: number | null;
}

/** A real process, leading its own session in a real PTY. */
export class Program {
  readonly scope = randomBytes(16).toString("hex");
  readonly exited: Promise<Exit>;
  readonly #pty: IPty;
  #running = true;

  constructor({ spawn }: Libraries, launch: Launch, draw: (output: string, drawn: () => void) => void) {
    const { argv, cwd, env, cols, rows } = launch;
    assertRunnable(argv, cwd, env);
    this.#pty = spawn(argv[0] ?? "", argv.slice(1), { cwd, cols, rows, env: { ...env, HC_SCOPE: this.scope } });
    let backlog = 0;
    this.#pty.onData((output) => {
      backlog += output.length;
      if (backlog > BACKLOG_LIMIT) this.#pty.pause();
      draw(output, () => {
        backlog -= output.length;
        if (backlog === 0) this.#pty.resume();
      });
    });
    this.exited = new Promise((resolve) => {
      this.#pty.onExit((exit) => {
        this.#running = false;
        resolve(exit.signal ? { exit_code: null, signal: exit.signal } : { exit_code: exit.exitCode, signal: null });
      });
    });
  }

  get pid(): number {
    return this.#pty.pid;
  }

  write(input: string): void {
    if (this.#running) this.#pty.write(input);
  }

  resize(cols: number, rows: number): void {
    if (this.#running) this.#pty.resize(cols, rows);
  }

  /** Sends SIGHUP, SIGTERM and SIGKILL in turn until the program ends. Returns whether it did. */
  async stop(): Promise<boolean> {
    for (const [name, waitMs] of ESCALATION) {
      this.signal(name);
      if (await within(waitMs, this.exited)) return true;
    }
    return false;
  }

  signal(name: NodeJS.Signals): void {
    if (!this.#running) return;
    const foreground = foregroundGroup(this.pid);
    if (foreground !== undefined && foreground !== this.pid) signal(-foreground, name);
    // A child that was only just forked has no group yet.
    if (!signal(-this.pid, name)) signal(this.pid, name);
  }
}
