import { once } from "node:events";
import { createServer, type Server as Listener } from "node:net";
import { type CallHandler, Connection } from "./connection.ts";
import type { Core } from "./core.ts";
import { CoreError, toCoreError } from "./errors.ts";
import { type Call, FaultPlan, type TriggeredFault } from "./faults.ts";
import { decodeExactly, encode } from "./json.ts";
import type { Line } from "./line.ts";
import { type Caller, dispatch } from "./methods.ts";
import { errorLine, type Request, readRequest, resultLine } from "./request.ts";

/** Core's sockets, with the log of calls and the faults that apply to them. */
export class Server implements CallHandler {
  readonly calls: Call[] = [];
  readonly faults = new FaultPlan();
  /** While this is pending, clients' calls are accepted and not run. */
  stall: Promise<void> | undefined;
  readonly #core: Core;
  readonly #onReply: ((call: Call, line: string) => void) | undefined;
  readonly #listeners = new Map<string, Listener>();
  readonly #connections = new Set<Connection>();
  readonly #lines: Line[] = [];
  /** Those that core's going down has cut. */
  readonly #droppedLines: Line[] = [];
  #accepted = 0;
  #down = false;
  #closed = false;

  constructor(core: Core, onReply?: (call: Call, line: string) => void) {
    this.#core = core;
    this.#onReply = onReply;
  }

  /** Listens on `path`. Every call that arrives there is logged as coming from `from`. */
  async listen(path: string, from: Call["from"]): Promise<void> {
    const listener = createServer({ allowHalfOpen: true }, (socket) => {
      const connection = new Connection(this, socket, { from, connection: ++this.#accepted });
      this.#connections.add(connection);
      socket.on("close", () => this.#connections.delete(connection));
      if (this.#down) connection.drop();
    });
    this.#listeners.set(path, listener);
    await once(listener.listen(path), "listening");
  }

  async admit(call: Call): Promise<TriggeredFault | undefined> {
    this.calls.push(call);
    if (call.from !== "client") return undefined;
    await this.stall;
    return this.faults.take(call);
  }

  async execute(request: Request, call: Call, caller: Caller): Promise<string> {
    const { id = null, method, exactParams } = request;
    let line: string;
    try {
      line = resultLine(id, await dispatch(this.#core, method, exactParams, caller));
      call.outcome = "ok";
    } catch (thrown) {
      const error = toCoreError(thrown);
      line = errorLine(id, error);
      call.outcome = error.kind;
    }
    this.#onReply?.(call, line);
    return line;
  }

  /** Runs a call that comes on no socket. A refusal throws. A document's numbers stay exact for a peer. */
  async call(
    from: Call["from"],
    method: string,
    params: object,
    gone = new AbortController().signal,
  ): Promise<unknown> {
    const request = readRequest(encode({ id: 0, method, params }));
    const call: Call = { from, connection: 0, method, params: request.params };
    await this.admit(call);
    const line = await this.execute(request, call, { onSubscribe: (subscription) => subscription.end(), gone });
    const { result, error } = JSON.parse(line);
    if (error) throw new CoreError(error.data.kind, error.message, error.data.hint);
    return from === "peer" && method === "doc.get" ? Object(decodeExactly(line)).result : result;
  }

  /** A line to or from this core drops while the core is down. */
  attach(line: Line): void {
    this.#lines.push(line);
  }

  /** Drops every connection, and accepts none until `whileDown` has run. */
  async restart(whileDown?: () => Promise<void>): Promise<void> {
    this.#goDown();
    await whileDown?.();
    this.#comeUp();
  }

  /** Drops every connection and deletes the sockets. The returned function brings core back, unless it has closed. */
  async beginUpdate(): Promise<() => Promise<void>> {
    await this.#stopListening();
    return async () => {
      if (this.#closed || !this.#down) return;
      this.#comeUp();
      await Promise.all([...this.#listeners].map(([path, listener]) => once(listener.listen(path), "listening")));
    };
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.#stopListening();
  }

  async #stopListening(): Promise<void> {
    this.#goDown();
    await Promise.all(
      [...this.#listeners.values()].map((listener) => new Promise((resolve) => listener.close(resolve))),
    );
  }

  #goDown(): void {
    this.#down = true;
    for (const connection of this.#connections) connection.drop();
    this.#droppedLines.push(...this.#lines.filter(({ isConnected }) => isConnected));
    for (const line of this.#lines) line.cut();
  }

  #comeUp(): void {
    this.#core.restart();
    this.#down = false;
    for (const line of this.#droppedLines.splice(0)) line.restore();
  }
}
