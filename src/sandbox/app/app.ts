import { BackgroundWork } from "./background.ts";
import { CallFailure, type Client, failedWith, type TerminalInfo } from "./client.ts";
import {
  dragDivider,
  findPane,
  newBlock,
  newId,
  newTab,
  type Pane,
  panesIn,
  removePane,
  removeTab,
  type Side,
  split,
} from "./layout.ts";
import { LayoutCopy } from "./layout-copy.ts";
import { isAtLeast, type Model, modelReader } from "./model.ts";

export interface AppOptions {
  /** The app's version, which decides the keys that it keeps and what closing a pane kills. Default `0.1.18`. */
  readonly version?: string;
  /** How often it removes dead panes and gives panes to terminals whose labels ask for one. Default 500. */
  readonly tickMs?: number;
  /** How often it saves its model. Default 400. */
  readonly flushMs?: number;
}

/**
 * Controls the stand-in app. A pane is identified by the address of its terminal. Each action resolves once its change
 * is in the stored document.
 */
export interface App {
  /** Stops the app's background work. The actions below, which imitate a person, still work. */
  pause(): void;
  resume(): void;
  /** Does all pending background work now, even while paused. */
  sync(): Promise<void>;
  /** Whether the app could read this document. */
  parses(value: unknown): boolean;
  /** How many of the app's own edits were lost to another writer. */
  readonly lostEdits: number;
  /**
   * The toasts shown so far, oldest first. A lost edit shows "Layout changed elsewhere". A terminal that has a pane and
   * no parent shows its name when it reports `blocked` or `error`.
   */
  readonly toasts: readonly string[];
  /** Gives the pane's side of the nearest divider this share, between 0 and 1. */
  dragDivider(terminal: string, share: number): Promise<void>;
  retitlePane(terminal: string, title: string): Promise<void>;
  renameTab(terminal: string, name: string): Promise<void>;
  /** Opens an idle terminal beside the pane, and returns its address. */
  split(terminal: string, side?: Side): Promise<string>;
  /** Drags a pane to a side of another one. */
  movePane(terminal: string, target: string, side: Side): Promise<void>;
  /** Removes the pane and kills its terminal. */
  closePane(terminal: string): Promise<void>;
  /** Removes the tab that holds this pane and kills its terminals. */
  closeTab(terminal: string): Promise<void>;
}

/** A program that does nothing, uses almost no resources, and ends when its terminal closes. */
export const IDLE_PROGRAM = ["cat"];

/** A stand-in for herdr-app. It writes the layout as the app does, and imitates the actions of a person using it. */
export class StandInApp implements App {
  readonly toasts: string[] = [];
  readonly #background: BackgroundWork;
  readonly #version: string;
  readonly #readModel: (value: unknown) => Model | undefined;
  readonly #timers: NodeJS.Timeout[];

  constructor(socket: string, { version = "0.1.18", tickMs = 500, flushMs = 400 }: AppOptions) {
    this.#version = version;
    this.#readModel = modelReader(version);
    const showToast = (text: string): void => void this.toasts.push(text);
    this.#background = new BackgroundWork(socket, new LayoutCopy(this.#readModel, showToast), showToast);
    this.#timers = [
      this.#every(tickMs, (core) => this.#background.tick(core)),
      this.#every(flushMs, (core) => this.#background.flush(core)),
    ];
  }

  get lostEdits(): number {
    return this.#background.layout.lostEdits;
  }

  pause(): void {
    this.#background.paused = true;
  }

  resume(): void {
    this.#background.paused = false;
  }

  sync(): Promise<void> {
    return this.#act((core) => this.#background.settle(core));
  }

  parses(value: unknown): boolean {
    return this.#readModel(value) !== undefined;
  }

  /** Starts a terminal in a new tab of the first space. */
  openTab(run: object, name: string, folder: string): Promise<string> {
    return this.#act(async (core) => {
      const spaceId = (await this.#freshModel(core)).spaces[0]?.id ?? newId("sp");
      const tabId = newId("tb");
      const terminal = await this.#run(core, run, spaceId, tabId);
      await this.#save(core, ({ spaces }) => {
        const tabs = [newTab(tabId, name, terminal)];
        const space = spaces.find(({ id }) => id === spaceId);
        if (space) space.tabs.push(...tabs);
        else spaces.push({ id: spaceId, name: "", folder, tabs });
      });
      return terminal;
    });
  }

  dragDivider(terminal: string, share: number): Promise<void> {
    return this.#editPane(terminal, (pane) => {
      if (!dragDivider(pane, share)) throw new Error(`The pane of ${terminal} has no divider.`);
    });
  }

  retitlePane(terminal: string, title: string): Promise<void> {
    return this.#editPane(terminal, ({ block }) => {
      block.title = title || undefined;
    });
  }

  renameTab(terminal: string, name: string): Promise<void> {
    return this.#editPane(terminal, ({ tab }) => {
      tab.name = name.trim();
    });
  }

  split(terminal: string, side: Side = "right"): Promise<string> {
    return this.#act(async (core) => {
      const { space, tab } = paneOf(await this.#freshModel(core), terminal);
      const added = await this.#run(core, { argv: IDLE_PROGRAM }, space.id, tab.id);
      await this.#save(core, (model) => split(paneOf(model, terminal), newBlock(added), side));
      return added;
    });
  }

  movePane(terminal: string, target: string, side: Side): Promise<void> {
    return this.#editPane(terminal, (pane, model) => {
      if (paneOf(model, target).block === pane.block) return;
      removePane(model, pane);
      split(paneOf(model, target), pane.block, side);
    });
  }

  closePane(terminal: string): Promise<void> {
    return this.#act(async (core) => {
      await this.#save(core, (model) => removePane(model, paneOf(model, terminal)));
      await this.#kill(core, terminal);
    });
  }

  closeTab(terminal: string): Promise<void> {
    return this.#act(async (core) => {
      let closed: string[] = [];
      await this.#save(core, (model) => {
        const { space, tab } = paneOf(model, terminal);
        closed = panesIn(space, tab).flatMap(({ block }) => block.content?.terminal ?? []);
        removeTab(model, space, tab);
      });
      for (const each of closed) await this.#kill(core, each);
    });
  }

  async close(): Promise<void> {
    this.pause();
    for (const timer of this.#timers) clearInterval(timer);
    await this.#background.close();
  }

  #every(ms: number, step: (core: Client) => Promise<void>): NodeJS.Timeout {
    let busy = false;
    return setInterval(async () => {
      if (busy || this.#background.paused) return;
      busy = true;
      try {
        await this.#background.enqueue(async (core) => (this.#background.paused ? undefined : step(core)));
      } catch (error) {
        // Core restarted, or a terminal ended between two calls: the next round starts afresh.
        if (!(error instanceof CallFailure) && !isSocketError(error)) throw error;
      }
      busy = false;
    }, ms);
  }

  /**
   * Runs a person's action. It calls core once beforehand, so that a connection that core has just dropped is noticed
   * and replaced.
   */
  async #act<T>(action: (core: Client) => Promise<T>): Promise<T> {
    await Promise.allSettled([this.#background.enqueue((core) => core.call("hello", {}))]);
    return this.#background.enqueue(action);
  }

  #editPane(terminal: string, change: (pane: Pane, model: Model) => void): Promise<void> {
    return this.#act((core) => this.#save(core, (model) => change(paneOf(model, terminal), model)));
  }

  /** Saves an edit. If another writer got there first, it repeats the edit, as a person would. */
  async #save(core: Client, change: (model: Model) => void): Promise<void> {
    const { layout } = this.#background;
    do {
      await this.#freshModel(core);
      layout.edit(change);
    } while (layout.hasUnsentEdit && !(await layout.write(core)));
  }

  async #freshModel(core: Client): Promise<Model> {
    const { layout } = this.#background;
    await layout.read(core);
    if (!layout.available) throw new Error("Layout unavailable: the app can't parse the document.");
    return layout.model;
  }

  async #run(core: Client, run: object, space: string, tab: string): Promise<string> {
    const labels = { "herdr.space": space, "herdr.tab": tab, "herdr.seen": "0" };
    return (await core.call<TerminalInfo>("terminal.run", { keep: true, ...run, labels })).address;
  }

  /** Before 0.1.18 the app also kills the terminal's descendants. Later versions leave that to core. */
  async #kill(core: Client, terminal: string): Promise<void> {
    if (!isAtLeast(this.#version, "0.1.18")) {
      const { terminals } = await core.call<{ terminals: TerminalInfo[] }>("terminal.list", {});
      const children = terminals.filter(({ parent, labels }) => parent === terminal && !labels["herdr.space"]);
      for (const { address } of children) await this.#kill(core, address);
    }
    await core.call("terminal.kill", { terminal }).catch((error) => {
      if (!failedWith(error, "not_found")) throw error;
    });
  }
}

function paneOf(model: Model, terminal: string): Pane {
  const pane = findPane(model, terminal);
  if (!pane) throw new Error(`${terminal} has no pane.`);
  return pane;
}

function isSocketError(error: unknown): boolean {
  return error instanceof Error && "syscall" in error;
}
