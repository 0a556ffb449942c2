import { isUtf8 } from "node:buffer";
import type { Socket } from "node:net";
import { CoreError, toCoreError } from "./errors.ts";
import type { Subscription } from "./events.ts";
import type { Call, Fault, TriggeredFault } from "./faults.ts";
import type { Caller } from "./methods.ts";
import { errorLine, type Request, readRequest, resultLine } from "./request.ts";
import { delay } from "./timing.ts";

const NEWLINE = 0x0a;

/** What a connection passes each of its calls to. */
export interface CallHandler {
  /** Logs the call, waits while core is not answering, and returns the fault to apply to it, if any. */
  admit(call: Call): Promise<TriggeredFault | undefined>;
  /** Runs the call and returns core's reply as a line of JSON, before any fault alters it. */
  execute(request: Request, call: Call, caller: Caller): Promise<string>;
}

/** One connection in core's plain mode: each line is a message, and messages are answered in order. */
export class Connection {
  readonly #handler: CallHandler;
  readonly #socket: Socket;
  readonly #origin: Pick<Call, "from" | "connection">;
  readonly #gone = new AbortController();
  #partial: Buffer[] = [];
  #queue: Promise<unknown> = Promise.resolve();
  #subscription: Subscription | undefined;
  /** Whether core closed the connection. If only the client closed it, calls that it had already sent still run. */
  #dropped = false;

  constructor(handler: CallHandler, socket: Socket, origin: Pick<Call, "from" | "connection">) {
    this.#handler = handler;
    this.#socket = socket;
    this.#origin = origin;
    socket.on("data", (chunk: Buffer) => this.#receive(chunk));
    socket.on("end", () => this.#enqueue(() => socket.end()));
    for (const event of ["end", "close"]) socket.on(event, () => this.#gone.abort());
    socket.on("error", () => socket.destroy());
    socket.on("close", () => this.#enqueue(() => this.#subscription?.end()));
  }

  drop(): void {
    this.#dropped = true;
    this.#socket.destroy();
  }

  #enqueue(step: () => unknown): void {
    this.#queue = this.#queue.then(step);
  }

  #receive(chunk: Buffer): void {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      const line = Buffer.concat([...this.#partial, chunk.subarray(start, end)]);
      this.#partial = [];
      start = end + 1;
      this.#enqueue(() => this.#handle(line));
    }
    if (start < chunk.length) this.#partial.push(chunk.subarray(start));
  }

  async #handle(bytes: Buffer): Promise<void> {
    if (this.#dropped || this.#subscription) return;
    if (!isUtf8(bytes)) return this.drop();
    const line = bytes.toString();
    if (line.trim() === "") return;
    let request: Request;
    try {
      request = readRequest(line);
    } catch (error) {
      return this.#write(errorLine(null, toCoreError(error)));
    }
    const call: Call = { ...this.#origin, method: request.method, params: request.params };
    const triggered = await this.#handler.admit(call);
    try {
      await this.#serve(request, call, triggered?.fault ?? {});
      triggered?.resolve(call);
    } catch (error) {
      this.drop();
      if (!triggered) throw error;
      triggered.reject(error);
    }
  }

  async #serve(request: Request, call: Call, fault: Fault): Promise<void> {
    await fault.before?.(call);
    if (fault.drop || this.#dropped) return this.drop();
    if (fault.refuse) return this.#write(errorLine(request.id, injected(fault.refuse)));
    const reply = await this.#handler.execute(request, call, {
      onSubscribe: (subscription) => {
        this.#subscription = subscription;
      },
      gone: this.#gone.signal,
    });
    await fault.after?.(call);
    if (request.id !== undefined) await this.#deliver(request.id, reply, fault.reply);
    if (fault.reply !== "silent") this.#subscription?.streamTo(this.#socket);
  }

  async #deliver(id: unknown, reply: string, replyFault: Fault["reply"]): Promise<void> {
    if (typeof replyFault === "object") return this.#write(errorLine(id, injected(replyFault.error)));
    switch (replyFault) {
      case undefined:
        return this.#write(reply);
      case "silent":
        return;
      case "hang_up":
        return this.drop();
      case "garbled":
        return this.#write(`${reply.slice(0, reply.length / 2)}\n`);
      case "miscorrelated":
        return this.#write(resultLine("another call", JSON.parse(reply).result ?? {}));
      case "split":
        return this.#writeInPieces(Buffer.from(reply));
    }
  }

  /** Splits at byte offsets, so a piece may end in the middle of a character. */
  async #writeInPieces(bytes: Buffer): Promise<void> {
    const size = Math.ceil(bytes.length / 64);
    for (let start = 0; start < bytes.length; start += size) {
      this.#write(bytes.subarray(start, start + size));
      await delay(1);
    }
  }

  #write(data: string | Buffer): void {
    if (this.#socket.writable) this.#socket.write(data);
  }
}

function injected(kind: string): CoreError {
  return new CoreError(kind, `the sandbox was told to answer ${kind}`);
}
