import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { fstatSync } from "node:fs";
import type { Runtime } from "../base/runtime.ts";
import { shellWord } from "../base/shell-word.ts";
import { privatePath } from "./paths.ts";
import type { Sandbox } from "./types.ts";

export interface Stdio {
  readonly stdin: NodeJS.ReadStream;
  readonly stdout: NodeJS.WriteStream;
  readonly stderr: NodeJS.WriteStream;
}

/**
 * Connects the program to those standard streams that are pipes or files, through FIFOs. They bypass the PTY, which
 * would echo input, merge stdout with stderr and change line endings.
 */
export class Pipes {
  /** A FIFO's path, quoted for the shell. Opening it for reading blocks until `releaseProgram` is called. */
  readonly startFifo: string;
  readonly #sandbox: Sandbox;
  readonly #runtime: Runtime;
  readonly #copiers: ChildProcess[] = [];
  readonly #outputs: Promise<unknown>[] = [];

  constructor(sandbox: Sandbox, runtime: Runtime) {
    this.#sandbox = sandbox;
    this.#runtime = runtime;
    this.startFifo = shellWord(privatePath(sandbox, "gate"));
  }

  /** Starts the copying, and returns the shell's redirections for the program. */
  redirect({ stdin, stdout, stderr }: Stdio): string {
    const names = ["stdin", "stdout", "stderr"].map((name) => shellWord(privatePath(this.#sandbox, name)));
    const [input = "", output = "", errors = ""] = names;
    execFileSync("/bin/sh", ["-c", `command -p mkfifo ${this.startFifo} ${names.join(" ")}`]);
    const redirections = [
      !stdin.isTTY && this.#copyInput(input),
      !stdout.isTTY && this.#copyOutput(1, output),
      !stderr.isTTY && (isSameFile(1, 2) ? "2>&1" : this.#copyOutput(2, errors)),
    ];
    return redirections.filter(Boolean).join(" ");
  }

  releaseProgram(): void {
    this.#spawn(`: >${this.startFifo}`, "ignore", "ignore");
  }

  async drained(): Promise<void> {
    await Promise.all(this.#outputs);
  }

  close(): void {
    for (const copier of this.#copiers) copier.kill("SIGKILL");
  }

  #copyInput(fifo: string): string {
    this.#spawn(`exec cat >${fifo}`, 0, "ignore");
    return `<${fifo}`;
  }

  #copyOutput(descriptor: 1 | 2, fifo: string): string {
    this.#outputs.push(once(this.#spawn(`exec cat <${fifo}`, "ignore", descriptor), "exit"));
    return `${descriptor}>${fifo}`;
  }

  #spawn(script: string, input: number | "ignore", output: number | "ignore"): ChildProcess {
    const env = { PATH: `${this.#runtime.env.PATH ?? ""}:/usr/bin:/bin` };
    const copier = spawn("/bin/sh", ["-c", script], { env, stdio: [input, output, "ignore"] });
    this.#copiers.push(copier);
    return copier;
  }
}

function isSameFile(first: number, second: number): boolean {
  const [a, b] = [fstatSync(first), fstatSync(second)];
  return a.dev === b.dev && a.ino === b.ino;
}
