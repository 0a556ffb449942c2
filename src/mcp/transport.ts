import type { JSONRPCMessage, RequestId } from "@modelcontextprotocol/server";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";

/** Standard input and output, telling whether each response was written: mail in one is delivered only then. */
export class ReceiptTransport extends StdioServerTransport {
  readonly #awaited = new Map<RequestId, (written: boolean) => void>();
  #closed = false;
  #onEnd: (() => void) | undefined;

  /** A request that is cancelled gets no response, so `signal` settles it as not written. */
  afterResponse(id: RequestId, signal: AbortSignal, settle: (written: boolean) => void): void {
    this.#awaited.set(id, settle);
    if (signal.aborted) this.#take(id)?.(false);
    else signal.addEventListener("abort", () => this.#take(id)?.(false));
  }

  /** Resolves when the connection has closed or the signal aborts. */
  ended(signal: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      this.#onEnd = resolve;
      signal.addEventListener("abort", () => resolve());
      if (this.#closed || signal.aborted) resolve();
    });
  }

  override async send(message: JSONRPCMessage): Promise<void> {
    const settle = "method" in message || message.id === undefined ? undefined : this.#take(message.id);
    let written = false;
    try {
      await super.send(message);
      written = "result" in message;
    } finally {
      settle?.(written);
    }
  }

  override async close(): Promise<void> {
    await super.close();
    this.#closed = true;
    this.#onEnd?.();
  }

  #take(id: RequestId): ((written: boolean) => void) | undefined {
    const settle = this.#awaited.get(id);
    this.#awaited.delete(id);
    return settle;
  }
}
