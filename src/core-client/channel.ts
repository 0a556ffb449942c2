import type * as z from "zod/mini";
import { cancelled, type IntercomError, toIntercomError } from "../base/errors.ts";
import { outcomeUnknown, protocolFault, quoted, type Refusal, refused, timedOut, unreachable } from "./failures.ts";
import { LineSplitter } from "./lines.ts";
import type { Transport } from "./transport.ts";
import { decodeAs, decodeMessage, encodeRequest, type Notification, type Reply } from "./wire.ts";

export interface Call<Result> {
  readonly method: string;
  readonly params: object;
  readonly result: z.ZodMiniType<Result>;
  readonly deadlineMs: number;
  readonly mutates?: boolean;
}

interface Pending {
  readonly method: string;
  readonly mutates: boolean;
  readonly timer: NodeJS.Timeout;
  /** Throws if the result has the wrong shape. */
  readonly accept: (result: unknown) => void;
  readonly reject: (error: IntercomError) => void;
}

/** Core can answer with these kinds of error even when the action did happen. */
const INCONCLUSIVE: ReadonlySet<string | undefined> = new Set(["unavailable", "internal", undefined]);

/**
 * Matches replies to calls on one transport. Anything untrustworthy breaks the channel for good: calls in flight
 * fail, a mutation among them as unknown, and later calls are not sent.
 */
export class Channel {
  onNotification: (notification: Notification) => void = () => {};
  /** Resolves with the reason once the channel has broken or been closed. */
  readonly ended: Promise<IntercomError>;

  readonly #transport: Transport;
  readonly #signal: AbortSignal | undefined;
  readonly #lines = new LineSplitter();
  readonly #pending = new Map<unknown, Pending>();
  #lastId = 0;
  #broken: IntercomError | undefined;
  #announceEnd: (reason: IntercomError) => void = () => {};

  constructor(transport: Transport, signal?: AbortSignal) {
    this.#transport = transport;
    this.#signal = signal;
    this.ended = new Promise((resolve) => {
      this.#announceEnd = resolve;
    });
    const lost = (cause?: unknown): void => {
      if (!this.#broken) this.close(unreachable("The connection to herdr-core was lost.", cause));
    };
    transport.input.on("error", lost);
    transport.output.on("error", lost).on("end", lost).on("close", lost);
    transport.output.on("data", (chunk: Buffer) => this.#receive(chunk));
    signal?.addEventListener("abort", this.#abandonQueries);
  }

  async call<Result>({ method, params, result, deadlineMs, mutates = false }: Call<Result>): Promise<Result> {
    if (this.#signal?.aborted) throw cancelled();
    if (this.#broken) throw this.#broken.with({ message: `${method} was not sent. ${this.#broken.message}` });
    const id = ++this.#lastId;
    const { input } = this.#transport;
    input.write(encodeRequest(id, method, params));
    // A write that fails at once has delivered no byte.
    if (input.errored) throw unreachable(`${method} was not sent. The connection to herdr-core was lost.`);
    return new Promise((resolve, reject) => {
      const accept = (value: unknown): void => resolve(decodeAs(result, value, `a reply to ${method}`));
      // If this process was stalled, the reply may be waiting unread. `setImmediate` lets it be read first.
      const expire = (): unknown => this.#pending.has(id) && this.close(timedOut(method, deadlineMs));
      const timer = setTimeout(() => setImmediate(expire), deadlineMs);
      this.#pending.set(id, { method, mutates, timer, accept, reject });
    });
  }

  close(reason: IntercomError = unreachable("The connection to herdr-core was closed.")): void {
    if (this.#broken) return;
    this.#broken = reason;
    this.#signal?.removeEventListener("abort", this.#abandonQueries);
    this.#transport.close();
    for (const { method, mutates, timer, reject } of this.#pending.values()) {
      clearTimeout(timer);
      reject(mutates ? outcomeUnknown(method, reason) : reason);
    }
    this.#pending.clear();
    this.#announceEnd(reason);
  }

  /** Cancelled queries stay pending, as their replies will still come. A mutation is never cancelled once sent. */
  readonly #abandonQueries = (): void => {
    for (const { mutates, reject } of this.#pending.values()) if (!mutates) reject(cancelled());
  };

  #receive(chunk: Buffer): void {
    try {
      for (const line of this.#lines.push(chunk)) {
        if (this.#broken) return;
        const awaitsDocument = [...this.#pending.values()].some(({ method }) => method === "doc.get");
        const message = decodeMessage(line, awaitsDocument);
        if (message.type === "notification") this.onNotification(message);
        else this.#settle(message);
      }
    } catch (error) {
      this.close(toIntercomError(error));
    }
  }

  #settle(reply: Reply): void {
    // Core answers in order, and without an id when it couldn't read the request.
    const id = reply.type === "error" && reply.id === null ? this.#pending.keys().next().value : reply.id;
    const pending = this.#pending.get(id);
    if (pending === undefined) throw protocolFault("a reply to a request that was never made");
    if (reply.type === "result") pending.accept(reply.result);
    else pending.reject(failureOf(pending, reply.refusal));
    clearTimeout(pending.timer);
    this.#pending.delete(id);
  }
}

function failureOf({ method, mutates }: Pending, refusal: Refusal): IntercomError {
  const error = refused(method, refusal);
  if (!mutates || !INCONCLUSIVE.has(refusal.kind)) return error;
  return outcomeUnknown(method, error.with({ message: `herdr-core answered: ${quoted(refusal.message)}.` }));
}
