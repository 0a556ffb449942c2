import { dirname } from "node:path";
import type { Runtime } from "../base/runtime.ts";
import { shorten } from "../base/text.ts";
import type { Frame, Signal } from "./frames.ts";
import { type Listener, openListener } from "./listener.ts";
import { Peer } from "./peer.ts";
import { deadAmong, oldSockets, provesDead, removeSocket } from "./sockets.ts";

/** Who listens where, shared between processes. */
export interface ListenerDirectory {
  add(path: string, topic: string): void;
  /** Without a topic, every row of the path. */
  remove(path: string, topic?: string): void;
  /** The distinct paths that listen to any of the topics. */
  find(topics: readonly string[]): string[];
  all(): string[];
}

interface Subscription {
  readonly topics: ReadonlySet<string>;
  readonly onSignal: (signal: Signal) => void;
}

const ACTIVITY_CHARACTERS = 1000;

/**
 * Live signals between Intercom's processes. The facts are in the ledger, and a signal only says to look now.
 * Any signal may be lost, so nothing here throws, and listeners also reread the ledger on a slow timer.
 */
export class Link {
  readonly #runtime: Runtime;
  readonly #stateDir: string;
  readonly #directory: ListenerDirectory;
  readonly #subscriptions = new Set<Subscription>();
  /** Topics stay listed until `close`, so that a loop of waits doesn't write to the directory each time round. */
  readonly #listed = new Set<string>();
  readonly #peers = new Map<string, Peer>();
  #opening: Promise<void> | undefined;
  #listener: Listener | undefined;
  #closing: Promise<void> | undefined;

  constructor(runtime: Runtime, stateDir: string, directory: ListenerDirectory) {
    this.#runtime = runtime;
    this.#stateDir = stateDir;
    this.#directory = directory;
  }

  /** Once this resolves, later signals on any of the topics reach `onSignal`. It doesn't hold the process open. */
  async listen(topics: readonly string[], onSignal: (signal: Signal) => void): Promise<{ close(): void }> {
    const subscription = { topics: new Set(topics), onSignal };
    if (!this.#closing) {
      this.#subscriptions.add(subscription);
      this.#opening ??= this.#open();
      await this.#opening;
      this.#list(topics);
    }
    return { close: () => this.#subscriptions.delete(subscription) };
  }

  /** Tells every listener of any of the topics, once, without waiting for any. */
  signal(topics: readonly string[], signal: Signal): void {
    this.address(topics, signal)();
  }

  /**
   * `signal` in two steps: finds the listeners now, and returns a function that signals them. A writer can then find
   * them inside its transaction. A separate read after the commit makes a send 15% slower.
   */
  address(topics: readonly string[], signal: Signal): () => void {
    const frame = { topics, signal: bounded(signal) };
    const paths = this.#closing ? undefined : bestEffort(() => this.#directory.find(topics));
    return () => {
      if (this.#closing) return;
      for (const path of paths ?? []) {
        if (path !== this.#listener?.path) bestEffort(() => this.#peerAt(path).send(frame));
      }
      if (this.#subscriptions.size > 0) queueMicrotask(() => this.#deliver(frame));
    };
  }

  /** Stops listening, and gives unsent signals a quarter of a second to leave. Call it before the directory closes. */
  close(): Promise<void> {
    this.#closing ??= this.#close();
    return this.#closing;
  }

  async #open(): Promise<void> {
    this.#listener = await openListener(this.#runtime, this.#stateDir, (frame) => this.#deliver(frame));
    // What a failed sweep leaves is cleared by the next process to listen.
    if (this.#listener) await this.#sweep(dirname(this.#listener.path)).catch(() => undefined);
  }

  async #sweep(folder: string): Promise<void> {
    const known = new Set([...this.#directory.all(), ...oldSockets(this.#runtime, folder)]);
    for (const path of await deadAmong(this.#runtime, [...known])) this.#clear(path);
  }

  #list(topics: readonly string[]): void {
    const path = this.#listener?.path;
    if (path === undefined || this.#closing) return;
    bestEffort(() => {
      for (const topic of topics) {
        if (!this.#listed.has(topic)) this.#directory.add(path, topic);
        this.#listed.add(topic);
      }
    });
  }

  #deliver({ topics, signal }: Frame): void {
    for (const subscription of this.#subscriptions) {
      if (topics.some((topic) => subscription.topics.has(topic))) subscription.onSignal(signal);
    }
  }

  #peerAt(path: string): Peer {
    const known = this.#peers.get(path);
    if (known) return known;
    const peer = new Peer(path, (error) => {
      if (this.#peers.get(path) === peer) this.#peers.delete(path);
      if (provesDead(this.#runtime, path, error)) this.#clear(path);
    });
    this.#peers.set(path, peer);
    return peer;
  }

  #clear(path: string): void {
    bestEffort(() => removeSocket(path));
    bestEffort(() => this.#directory.remove(path));
  }

  async #close(): Promise<void> {
    await this.#opening;
    this.#subscriptions.clear();
    const listener = this.#listener;
    if (listener) bestEffort(() => this.#directory.remove(listener.path));
    listener?.close();
    await Promise.all([...this.#peers.values()].map((peer) => peer.close()));
  }
}

function bounded(signal: Signal): Signal {
  return signal.type === "activity" ? { ...signal, text: shorten(signal.text, ACTIVITY_CHARACTERS) } : signal;
}

function bestEffort<T>(act: () => T): T | undefined {
  try {
    return act();
  } catch {
    // A busy, full or read-only directory delays a signal. The operation that caused it has already succeeded.
    return undefined;
  }
}
