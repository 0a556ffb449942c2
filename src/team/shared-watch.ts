import type { Runtime } from "../base/runtime.ts";
import type { Endpoint } from "../core-client/endpoint.ts";
import { type CoreView, type CoreWatch, watchCore } from "../core-client/events.ts";

export type Terminals = CoreView["terminals"];

/** One subscription to core's events for all the waits of a process. It is open only while one of them listens. */
export class SharedWatch {
  /** Rises whenever the layout may have changed. */
  layoutChanges = 0;
  /** Rises with every event. */
  changes = 0;
  /** Rises whenever events may have been lost. */
  gaps = 0;
  /** The versions that other machines' documents were last seen to get, by name. */
  readonly remoteVersions: Map<string, number> = new Map();
  readonly #runtime: Runtime;
  readonly #endpoint: Endpoint;
  readonly #listeners = new Set<{ readonly onEvent: () => void }>();
  #subscription: CoreWatch | undefined;
  #view: CoreView | undefined;
  #hasHeard = false;

  constructor(runtime: Runtime, endpoint: Endpoint) {
    this.#runtime = runtime;
    this.#endpoint = endpoint;
  }

  /** Calls `onEvent` when a terminal or a document changes, and when core is lost or found. */
  listen(onEvent: () => void): { close(): void } {
    const listener = { onEvent };
    this.#listeners.add(listener);
    this.#subscription ??= watchCore(this.#runtime, this.#endpoint, {
      onChange: (view) => this.#update(view),
      onRemoteDocument: (name, version) => {
        this.remoteVersions.set(name, version);
        this.#update(this.#view);
      },
      onMissed: () => void this.gaps++,
      onDocument: () => {
        this.layoutChanges++;
        this.#update(this.#view);
      },
      onLost: () => this.#update(undefined),
    });
    return {
      close: (): void => {
        this.#listeners.delete(listener);
        if (this.#listeners.size === 0) this.close();
      },
    };
  }

  /**
   * Undefined until the first snapshot, and while that core is out of reach. Events lag behind calls, so a terminal
   * that is missing here may only be new.
   */
  terminalsOf(coreId: string): Terminals | undefined {
    return this.#view?.coreId === coreId ? this.#view.terminals : undefined;
  }

  /** Whether the subscription has had its first snapshot, or has found core out of reach. */
  get hasHeard(): boolean {
    return this.#hasHeard;
  }

  close(): void {
    this.#hasHeard = false;
    this.#subscription?.close();
    this.#subscription = this.#view = undefined;
  }

  #update(view: CoreView | undefined): void {
    if (this.#view === undefined) this.layoutChanges++;
    if (this.#view === undefined) this.gaps++;
    this.changes++;
    this.#view = view;
    this.#hasHeard = true;
    for (const { onEvent } of this.#listeners) onEvent();
  }
}
