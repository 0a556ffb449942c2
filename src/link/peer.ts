import { connect, type Socket } from "node:net";
import type { WebSocket } from "ws";
import { type Frame, MAX_FRAME_BYTES } from "./frames.ts";

type Wire = typeof import("./wire.ts");

/** How long unsent signals may keep this process from ending. */
const FLUSH_MS = 250;
/** The most bytes kept for a stalled listener. Activity stops at half, so that it can't crowd out a wake-up. */
const BACKLOG_BYTES = 2 * MAX_FRAME_BYTES;
const EARLY_FRAMES = 1024;

/** One connection to another process's listener. It drops what it can't send, and never holds the process open. */
export class Peer {
  readonly #socket: Socket;
  /** Frames given before the protocol was loaded. */
  #early: Frame[] = [];
  /** Frames given during the handshake. */
  #queue: Buffer[] = [];
  #unsentBytes = 0;
  #wire: Wire | undefined;
  #connection: WebSocket | undefined;
  #started: Promise<void>;
  #onDrained: (() => void) | undefined;

  /** `onEnd` gets the error if the connection could not be made. */
  constructor(path: string, onEnd: (error?: unknown) => void) {
    this.#socket = connect(path).unref();
    this.#started = new Promise<void>((resolve, reject) => {
      this.#socket.once("connect", resolve).on("error", reject);
    })
      .then(async () => {
        this.#socket.once("close", () => onEnd());
        this.#startHandshake(await import("./wire.ts"));
      })
      .catch((error: unknown) => {
        this.#socket.destroy();
        onEnd(error);
      });
    this.#socket.once("close", () => this.#onDrained?.());
  }

  send(frame: Frame): void {
    const share = frame.signal.type === "wake" ? 1 : 0.5;
    if (this.#wire === undefined) {
      if (this.#early.length < EARLY_FRAMES * share) this.#early.push(frame);
      return;
    }
    const bytes = this.#wire.encode(frame);
    if (bytes.length > MAX_FRAME_BYTES || this.#unsentBytes + bytes.length > BACKLOG_BYTES * share) return;
    this.#unsentBytes += bytes.length;
    if (this.#connection === undefined || this.#connection.readyState === this.#connection.CONNECTING) {
      this.#queue.push(bytes);
    } else {
      this.#write(bytes);
    }
  }

  /** Gives unsent frames a short while to leave, then hangs up. */
  async close(): Promise<void> {
    await this.#started;
    if (this.#unsentBytes > 0 && !this.#socket.destroyed) {
      await new Promise<void>((resolve) => {
        const timer = setTimeout(resolve, FLUSH_MS);
        this.#onDrained = () => {
          clearTimeout(timer);
          resolve();
        };
      });
    }
    this.#socket.destroy();
  }

  #startHandshake(wire: Wire): void {
    if (this.#socket.destroyed) return;
    this.#wire = wire;
    for (const frame of this.#early.splice(0)) this.send(frame);
    const firstBytes = this.#unsentBytes;
    this.#connection = wire
      .startHandshake(this.#socket, this.#queue.splice(0), () => this.#sent(firstBytes))
      .on("error", () => this.#socket.destroy())
      .on("open", () => {
        for (const bytes of this.#queue.splice(0)) this.#write(bytes);
      });
  }

  #write(bytes: Buffer): void {
    this.#connection?.send(bytes, () => this.#sent(bytes.length));
  }

  #sent(bytes: number): void {
    this.#unsentBytes -= bytes;
    if (this.#unsentBytes === 0) this.#onDrained?.();
  }
}
