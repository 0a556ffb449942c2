import { once } from "node:events";
import { createConnection, type Socket } from "node:net";
import { createInterface } from "node:readline";

/** The part of core's terminal record that the app looks at. */
export interface TerminalInfo {
  readonly address: string;
  readonly name: string | null;
  readonly state: string;
  readonly reason: string | null;
  readonly parent: string | null;
  readonly cwd: string;
  readonly labels: Readonly<Record<string, string>>;
}

export interface Notification {
  readonly method: string;
  readonly params: {
    readonly type?: string;
    readonly terminal?: string;
    readonly data?: { readonly reason?: string; readonly status?: { readonly state: string } | null };
  };
}

/** A call that core refused, or whose connection closed. In the second case, `kind` is `disconnected`. */
export class CallFailure extends Error {
  readonly kind: string;

  constructor(kind: string, message: string) {
    super(message);
    this.kind = kind;
  }
}

export function failedWith(error: unknown, ...kinds: string[]): boolean {
  return error instanceof CallFailure && kinds.includes(error.kind);
}

/** The app's connection to core. */
export class Client {
  readonly #socket: Socket;
  readonly #pending: ((line: string | undefined) => void)[] = [];
  #sent = 0;

  static async connect(path: string, notified?: (notification: Notification) => void): Promise<Client> {
    const client = new Client(createConnection(path), notified);
    await once(client.#socket, "connect");
    return client;
  }

  private constructor(socket: Socket, notified: ((notification: Notification) => void) | undefined) {
    this.#socket = socket;
    const lines = createInterface({ input: socket });
    lines.on("line", (line) => {
      const answer = this.#pending.shift();
      if (answer) answer(line);
      else notified?.(JSON.parse(line));
    });
    lines.on("error", () => socket.destroy());
    socket.on("close", () => {
      for (const answer of this.#pending.splice(0)) answer(undefined);
    });
  }

  get connected(): boolean {
    return this.#socket.writable;
  }

  async call<T>(method: string, params: object): Promise<T> {
    return JSON.parse(await this.exchange(method, JSON.stringify(params))).result;
  }

  /** Like `call`, but with raw JSON text both ways, so that a document's numbers are not rounded to doubles. */
  async exchange(method: string, params: string): Promise<string> {
    const line = await new Promise<string | undefined>((resolve) => {
      if (!this.connected) return resolve(undefined);
      this.#pending.push(resolve);
      this.#socket.write(`{"jsonrpc":"2.0","id":${++this.#sent},"method":"${method}","params":${params}}\n`);
    });
    if (line === undefined) throw new CallFailure("disconnected", `Core hung up during ${method}.`);
    if (!line.startsWith('{"error"')) return line;
    const { error } = JSON.parse(line);
    throw new CallFailure(error.data.kind, error.message);
  }

  close(): void {
    this.#socket.destroy();
  }
}
