import { decodeText } from "../base/decode.ts";
import { failureText, type IntercomError } from "../base/errors.ts";
import { LIMITS, overLimit } from "../base/limits.ts";
import { person } from "../base/next-step.ts";
import type { Runtime } from "../base/runtime.ts";
import { printablePieces } from "../base/text.ts";
import { type Action, runOperation } from "../operations/run.ts";
import { Client, type ClientOptions } from "../team/client.ts";
import type { Rooted } from "../team/root.ts";
import { writeLine } from "./output.ts";

export interface Streams {
  readonly stdin: NodeJS.ReadStream;
  readonly stdout: NodeJS.WriteStream;
  readonly stderr: NodeJS.WriteStream;
}

/** One run of the command line: its streams, its global options and its client. */
export class Cli {
  readonly runtime: Runtime;
  readonly streams: Streams;
  readonly args: readonly string[];
  /** Aborts at the first interrupt. */
  readonly signal: AbortSignal;
  /** Read before the arguments are parsed, so that a usage error is JSON too. */
  readonly json: boolean;
  /** `--root`, `--socket` and `--session`, once they have been parsed. */
  options: ClientOptions = {};
  /** Set by a command that passes on another program's exit code. */
  exitCode = 0;
  /** Progress is written to standard error even if that is no terminal. */
  logsProgress = false;
  #client: Client | undefined;

  constructor(runtime: Runtime, streams: Streams, args: readonly string[], signal: AbortSignal) {
    this.runtime = runtime;
    this.streams = streams;
    this.args = args;
    this.signal = signal;
    this.json = args.slice(0, args.length - this.literalArgs.length).includes("--json");
  }

  /** What follows `--`. */
  get literalArgs(): readonly string[] {
    return this.args.includes("--") ? this.args.slice(this.args.indexOf("--") + 1) : [];
  }

  get client(): Client {
    this.#client ??= new Client(this.runtime, { ...this.options, onProgress: (text) => this.#showProgress(text) });
    return this.#client;
  }

  /** Runs an operation and prints its result. */
  async run<Input, Result>(operation: Action<Input, Result>, input: NoInfer<Input>): Promise<void> {
    const output = (result: Rooted<Result>): Promise<void> => this.printResult(operation, result);
    await runOperation(this.client, operation, input, { signal: this.signal, output });
  }

  printResult<Input, Result>(operation: Action<Input, Result>, result: Rooted<Result>): Promise<void> {
    const blocks = this.json ? undefined : operation.renderBlocks?.(result);
    if (blocks) return writeLine(this, this.streams.stdout, piecesOf(blocks));
    return this.print(result, () => operation.render(result, person()));
  }

  print(result: unknown, render: () => string): Promise<void> {
    if (this.json) return this.write(JSON.stringify({ ok: true, result }));
    return writeLine(this, this.streams.stdout, printablePieces(render()));
  }

  /** Resolves once the system has taken the whole line. */
  write(line: string): Promise<void> {
    return writeLine(this, this.streams.stdout, [line]);
  }

  async printError(failure: IntercomError): Promise<void> {
    const reader = person(this.options);
    const error = { ...failure.toJSON(), hint: failure.advice.wordFor(reader) };
    const written = this.json
      ? this.write(JSON.stringify({ ok: false, error }))
      : writeLine(this, this.streams.stderr, printablePieces(failureText(failure, reader)));
    // If the stream is closed, only the exit code can report the failure.
    await written.catch(() => undefined);
  }

  /** The argument itself or, for `-`, standard input. */
  async text(what: string, argument: string, limit: number = LIMITS.messageBytes): Promise<string> {
    if (argument !== "-") return argument;
    const chunks: Buffer[] = [];
    let bytes = 0;
    const { addAbortSignal } = await import("node:stream");
    for await (const chunk of addAbortSignal(this.signal, this.streams.stdin)) {
      chunks.push(chunk);
      bytes += chunk.length;
      // In UTF-16 with CRLF, text that is within the limit can take four times the room.
      if (bytes > 4 * limit + 2) throw overLimit(what, limit);
    }
    return decodeText(Buffer.concat(chunks), "Standard input");
  }

  async close(): Promise<void> {
    await this.#client?.close();
  }

  #showProgress(text: string): void {
    // The operation's result doesn't depend on this line being written.
    if (this.logsProgress || this.streams.stderr.isTTY)
      writeLine(this, this.streams.stderr, printablePieces(text)).catch(() => undefined);
  }
}

function* piecesOf(blocks: Iterable<string>): Generator<string> {
  let lineBreak = "";
  for (const block of blocks) {
    if (block === "") continue;
    yield* printablePieces(lineBreak + block);
    lineBreak = "\n";
  }
}
