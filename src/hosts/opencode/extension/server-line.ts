import { once } from "node:events";
import { createServer, type Socket } from "node:net";
import { createInterface } from "node:readline";
import { parseEntry } from "../../common/lines.ts";
import type { Command, Report } from "../protocol.ts";

/** A server that has stopped answering must not keep a person from prompting. */
const VERDICT_WAIT_MS = 30_000;
/** OpenCode takes a moment to notice that a server has ended. */
const NOTICE_MS = 1000;

export interface LineEvents {
  onCommand(command: Exclude<Command, { type: "verdict" }>): Promise<void>;
  onLost(): Promise<void>;
}

/** The plugin's end of its connection with `intercom mcp`. */
export class ServerLine {
  readonly #events: LineEvents;
  readonly #listener = createServer((socket) => this.#accept(socket));
  readonly #verdicts = new Map<string, (admitted: boolean) => void>();
  #socket: Socket | undefined;
  /** Commands run in order, so that two messages can't each start a conversation. */
  #lastCommand: Promise<unknown> = Promise.resolve();

  constructor(events: LineEvents) {
    this.#events = events;
  }

  async listen(path: string): Promise<void> {
    await once(this.#listener.listen(path).unref(), "listening");
  }

  tell(report: Report): void {
    this.#socket?.write(`${JSON.stringify(report)}\n`);
  }

  /** Whether a person's prompt may start a run. */
  async admits(typed: string, key: string): Promise<boolean> {
    if (this.#socket === undefined) return true;
    this.tell({ kind: "prompt", typed, key });
    return new Promise<boolean>((resolve) => {
      this.#verdicts.set(key, resolve);
      setTimeout(resolve, VERDICT_WAIT_MS, true).unref();
    }).finally(() => this.#verdicts.delete(key));
  }

  close(): void {
    this.#listener.close();
    this.#socket?.destroy();
    this.#socket = undefined;
  }

  #accept(socket: Socket): void {
    this.#socket?.destroy();
    this.#socket = socket;
    createInterface({ input: socket })
      .on("error", () => socket.destroy())
      .on("line", (line) => this.#take(parseEntry(line) as Command | undefined));
    socket.on("close", () => {
      if (this.#socket !== socket) return;
      this.#socket = undefined;
      for (const resolve of this.#verdicts.values()) resolve(true);
      setTimeout(() => this.#inTurn(this.#events.onLost), NOTICE_MS).unref();
    });
  }

  #take(command: Command | undefined): void {
    if (command?.type === "verdict") this.#verdicts.get(command.key)?.(command.admitted);
    else if (command) this.#inTurn(() => this.#events.onCommand(command));
  }

  /** A failure needs no report: mail that doesn't show in the conversation is sent again. */
  #inTurn(work: () => Promise<void>): void {
    this.#lastCommand = this.#lastCommand.then(work).catch(() => undefined);
  }
}
