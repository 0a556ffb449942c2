// A second client of Grok's leader. It speaks the Agent Client Protocol, through Grok's own program.
import { type ChildProcessByStdio, spawn } from "node:child_process";
import { createInterface } from "node:readline";
import type { Readable, Writable } from "node:stream";
import { IntercomError } from "../../base/errors.ts";
import { newId } from "../../base/ids.ts";
import { textAt } from "../../base/loose.ts";
import type { Runtime } from "../../base/runtime.ts";
import { commandOf } from "../../process/tree.ts";
import { type Entry, parseEntry } from "../common/lines.ts";
import type { Daemon } from "../control.ts";
import { SOCKET_FLAG } from "./leader.ts";

const REPLY_MS = 15_000;

export interface LeaderListener {
  /** A notification, or a request that any one client may answer. */
  onMessage(message: Entry): void;
  /** Grok's program has lost its connection and made another. Messages may have been missed, in both directions. */
  onReconnected(): void;
  /** The program has ended without a call of `close`. */
  onLost(): void;
}

export class LeaderClient {
  readonly #cwd: string;
  readonly #program: ChildProcessByStdio<Writable, Readable, null>;
  /** The one request that waits for its reply. */
  #awaited: { readonly id: string; settle(reply: Entry | undefined): void } | undefined;

  constructor(runtime: Runtime, { process: { pid }, socket }: Daemon, listener: LeaderListener) {
    this.#cwd = runtime.cwd;
    // A client of another version would replace the leader, so this runs the leader's own program.
    const path = runtime.platform === "linux" ? `/proc/${pid}/exe` : commandOf(runtime, pid)?.split(" agent ")[0];
    const args = ["agent", "--leader", SOCKET_FLAG, socket, "stdio"];
    this.#program = spawn(path ?? "grok", args, { argv0: "grok", env: runtime.env, stdio: ["pipe", "pipe", "ignore"] });
    const onEnd = (): void => {
      this.#awaited?.settle(undefined);
      if (!this.#program.killed) listener.onLost();
    };
    this.#program.on("error", onEnd).on("close", onEnd);
    // The program's end follows, and is what counts.
    this.#program.stdin.on("error", () => undefined);
    createInterface({ input: this.#program.stdout }).on("line", (line) => {
      const message = parseEntry(line) ?? {};
      if (message.method === "x.ai/leader_reconnected") {
        // The program keeps the reply to a request that was under way.
        this.#awaited?.settle(undefined);
        listener.onReconnected();
      } else if (message.method !== undefined) listener.onMessage(message);
      else if (message.id === this.#awaited?.id) this.#awaited?.settle(message);
    });
  }

  /** From then on the conversation's events come here. */
  async join(sessionId: string): Promise<void> {
    const load = { sessionId, cwd: this.#cwd, mcpServers: [], _meta: { noReplay: true } };
    const refusal =
      (await this.request("initialize", { protocolVersion: 1, clientCapabilities: {} })) ??
      (await this.request("session/load", load));
    if (refusal !== undefined) throw unreachable(refusal);
  }

  /** Returns Grok's reason if it refuses, and throws if no reply comes. */
  async request(method: string, params: object): Promise<string | undefined> {
    const id = newId("c");
    const reply = await new Promise<Entry | undefined>((settle) => {
      setTimeout(settle, REPLY_MS, undefined).unref();
      this.#awaited = { id, settle };
      this.send({ id, method, params });
    });
    if (reply === undefined) throw unreachable(`it has not answered ${method}.`);
    return reply.error === undefined ? undefined : textAt(reply.error, "data") || textAt(reply.error, "message");
  }

  /** Its reply is not read: what a call has done shows in the events. */
  call(method: string, params: object): void {
    this.send({ id: newId("c"), method, params });
  }

  send(message: object): void {
    this.#program.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  }

  /** At once, because a client that outlived its leader would start another. */
  close(): void {
    this.#program.kill("SIGKILL");
  }
}

export function unreachable(why: string): IntercomError {
  return new IntercomError("wrong_state", `Grok's leader can't be reached: ${why}`, { hint: "It is tried again." });
}
