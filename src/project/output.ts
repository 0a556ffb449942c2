// Carries a command's output to its log, and keeps only the end of it in memory.
import { execFileSync } from "node:child_process";
import { appendFileSync, closeSync, constants, mkdirSync, openSync, rmSync } from "node:fs";
import { Socket } from "node:net";
import { dirname } from "node:path";
import { setImmediate } from "node:timers/promises";
import { Wakeup } from "../base/wait.ts";
import { tailOf } from "./logs.ts";

export const OUTPUT_BYTES: number = 64 * 1024 * 1024;
const KEPT_BYTES = 32 * 1024;
/** A process that could not be found or ended may keep the pipe open for ever. */
const DRAIN_MS = 1000;

export class Output {
  /** The end of the pipe that the command writes to. */
  readonly descriptor: number;
  /** Resolves when no more output can be kept: there is too much, or the log can't be written. */
  readonly full: Promise<void>;
  flooded = false;
  /** Some process still had the pipe open after the command was ended. */
  heldOpen = false;
  /** Why the log could not be written. */
  fault: unknown;
  readonly #log: number;
  readonly #reader: Socket;
  readonly #closed = new Wakeup();
  #onFull = (): void => undefined;
  #bytes = 0;
  #last: Buffer = Buffer.alloc(0);

  constructor(logPath: string) {
    mkdirSync(dirname(logPath), { recursive: true, mode: 0o700 });
    const { reading, writing } = openPipe(`${logPath}.pipe`);
    this.descriptor = writing;
    this.#log = openSync(logPath, "ax", 0o600);
    this.full = new Promise((resolve) => {
      this.#onFull = resolve;
    });
    this.#reader = new Socket({ fd: reading, writable: false })
      .on("data", (chunk: Buffer) => this.#take(chunk))
      .on("error", (error) => this.#fail(error))
      .on("close", this.#closed.notify);
  }

  get tail(): string {
    return tailOf(this.#last);
  }

  /** Reads what is left in the pipe, once the command has ended. */
  async drain(): Promise<void> {
    closeSync(this.descriptor);
    await this.#closed.wait(DRAIN_MS);
    // On a busy machine the time can run out before the pipe has been looked at.
    if (!this.#reader.destroyed) await setImmediate();
    this.heldOpen = !this.#reader.destroyed;
    this.#reader.destroy();
  }

  /** Adds a line of Intercom's own to the log. It is no part of the tail. */
  note(text: string): void {
    const isMidLine = this.#last.length > 0 && this.#last.at(-1) !== 0x0a;
    this.#append(`${isMidLine ? "\n" : ""}[intercom] ${text}\n`);
  }

  close(): void {
    closeSync(this.#log);
  }

  #take(chunk: Buffer): void {
    const kept = chunk.subarray(0, OUTPUT_BYTES - this.#bytes);
    this.#bytes += kept.length;
    this.#append(kept);
    this.#last = Buffer.concat([this.#last, kept]).subarray(-KEPT_BYTES);
    if (kept.length === chunk.length) return;
    this.flooded = true;
    this.#stopReading();
  }

  #append(data: Buffer | string): void {
    try {
      appendFileSync(this.#log, data);
    } catch (error) {
      this.#fail(error);
    }
  }

  #fail(error: unknown): void {
    this.fault ??= error;
    this.#stopReading();
  }

  #stopReading(): void {
    this.#reader.destroy();
    this.#onFull();
  }
}

/** Node's own pipes are sockets, on which a script's `> /dev/stderr` fails. Given the log itself, that would empty it. */
function openPipe(path: string): { reading: number; writing: number } {
  execFileSync("/bin/sh", ["-c", 'command -p mkfifo -m 600 "$0"', path], { stdio: "pipe", cwd: "/" });
  try {
    const reading = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    return { reading, writing: openSync(path, constants.O_WRONLY) };
  } finally {
    rmSync(path, { force: true });
  }
}
