import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { constants } from "node:os";
import { resolve } from "node:path";
import type { Readable } from "node:stream";
import { CoreError } from "./errors.ts";
import { assertRunnable, programEnvironment, type Variables } from "./launch.ts";
import type { Params } from "./params.ts";
import { killByEnvironment, signal } from "./processes.ts";

const MIB = 1024 * 1024;
const LIMITS = { input: 8 * MIB, stdout: 8 * MIB, stderr: MIB, seconds: 600, atOnce: 16 };
export const DEFAULT_EXEC_SECONDS = 60;

/** `machine.exec`: programs that run without a terminal, and answer once, at their end. */
export class Execs {
  readonly #env: Variables;
  readonly #running = new Set<AbortController>();

  constructor(env: Variables) {
    this.#env = env;
  }

  /** Everything that the program has started is killed when it exits, when it times out, and when `lost` aborts. */
  async run(params: Params<"exec">, lost: AbortSignal): Promise<object> {
    const { argv, input, seconds } = checked(params);
    if (this.#running.size >= LIMITS.atOnce) throw new CoreError("unavailable", `${LIMITS.atOnce} execs are running`);
    if (lost.aborted) throw new CoreError("unavailable", "the caller has gone");
    const scope = `exec-${randomUUID()}`;
    const env = { ...programEnvironment(this.#env, params.env), HC_SCOPE: scope };
    const cwd = resolve(this.#env.HOME ?? "/", params.cwd ?? "");
    assertRunnable(argv, cwd, env);

    const startedMs = Date.now();
    const [program = "", ...args] = argv;
    const child = spawn(program, args, { cwd, env, detached: true });
    const outputs = Promise.all([keepStart(child.stdout, LIMITS.stdout), keepStart(child.stderr, LIMITS.stderr)]);
    // A program need not read its input.
    child.stdin.on("error", () => undefined).end(input);
    const ended = new AbortController();
    const timeout = AbortSignal.timeout(Math.ceil(seconds * 1000));
    const killGroup = (): void => void (child.pid && signal(-child.pid, "SIGKILL"));
    const reasons = [ended.signal, timeout, lost];
    for (const reason of reasons) reason.addEventListener("abort", killGroup);
    this.#running.add(ended);
    try {
      const [code, killedBy] = (await once(child, "exit")) as [number | null, NodeJS.Signals | null];
      const timedOut = timeout.aborted;
      killGroup();
      await killByEnvironment([`HC_SCOPE=${scope}`]);
      const [stdout, stderr] = await outputs;
      return {
        code,
        signal: killedBy && constants.signals[killedBy],
        stdout: stdout.kept.toString("base64"),
        stderr: stderr.kept.toString("base64"),
        truncated: stdout.isCut || stderr.isCut,
        timed_out: timedOut,
        ms: Date.now() - startedMs,
      };
    } finally {
      this.#running.delete(ended);
      for (const reason of reasons) reason.removeEventListener("abort", killGroup);
    }
  }

  killAll(): void {
    for (const each of this.#running) each.abort();
  }
}

function checked({ argv, line, input, timeout }: Params<"exec">): { argv: string[]; input: Buffer; seconds: number } {
  const refuse = (why: string): CoreError => new CoreError("invalid_params", why);
  const [seconds, bytes] = [timeout ?? DEFAULT_EXEC_SECONDS, Buffer.from(input ?? "", "base64")];
  if (argv.length > 0 === (typeof line === "string")) throw refuse("give argv or line");
  if (seconds <= 0 || seconds > LIMITS.seconds) throw refuse(`timeout must be over 0 and at most ${LIMITS.seconds}`);
  if (bytes.toString("base64") !== (input ?? "")) throw refuse("input is not base64");
  if (bytes.length > LIMITS.input) throw refuse(`input is over ${LIMITS.input} bytes`);
  return { argv: typeof line === "string" ? ["/bin/sh", "-c", line] : argv, input: bytes, seconds };
}

async function keepStart(stream: Readable, limit: number): Promise<{ kept: Buffer; isCut: boolean }> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of stream) {
    if (bytes < limit) chunks.push(chunk);
    bytes += chunk.length;
  }
  return { kept: Buffer.concat(chunks).subarray(0, limit), isCut: bytes > limit };
}
