import { basename } from "node:path";
import { Client, failedWith, type Notification, type TerminalInfo } from "./client.ts";
import { adopt, findPane, panesOf, removePane } from "./layout.ts";
import type { LayoutCopy } from "./layout-copy.ts";

const ENDED_FOR_GOOD = ["exited", "killed"];
const NEEDS_A_PERSON = ["blocked", "error"];
const INVENTORY_EVENTS = ["created", "finished", "removed", "labels"];

/**
 * The app's background work: it follows core's events, removes dead panes, gives panes to terminals whose labels ask
 * for one, and saves its model.
 */
export class BackgroundWork {
  readonly layout: LayoutCopy;
  paused = false;
  readonly #socket: string;
  readonly #showToast: (text: string) => void;
  #calls: Client | undefined;
  #events: Client | undefined;
  #live = new Map<string, TerminalInfo>();
  #stale = { document: true, terminals: true };
  #mustRead = false;
  #mustLabel = false;
  #queue: Promise<unknown> = Promise.resolve();

  constructor(socket: string, layout: LayoutCopy, showToast: (text: string) => void) {
    this.#showToast = showToast;
    this.#socket = socket;
    this.layout = layout;
  }

  /** Runs `step` after all earlier ones, as the app sends one request at a time. It reconnects if core has hung up. */
  enqueue<T>(step: (core: Client) => Promise<T>): Promise<T> {
    const turn = this.#queue.then(async () => step(await this.#connection()));
    this.#queue = Promise.allSettled([turn]);
    return turn;
  }

  /** One round of background work. It checks the model without rereading it first, so the model may be stale. */
  async tick(core: Client): Promise<void> {
    const stale = this.#stale;
    this.#stale = { document: false, terminals: false };
    this.#mustRead ||= stale.document;
    if (stale.terminals) await this.#readTerminals(core);
    if (this.layout.available) {
      await this.#removeDeadPanes(core);
      await this.#adoptUnplaced(core);
    }
    await this.flush(core);
    if (this.#mustLabel) await this.#labelPlaces(core);
  }

  async flush(core: Client): Promise<void> {
    if (this.layout.hasUnsentEdit) {
      await this.layout.write(core);
      this.#mustLabel = true;
    } else if (this.#mustRead) {
      this.#mustRead = false;
      await this.layout.read(core);
      this.#mustLabel = true;
    }
  }

  /** Ticks until the app has seen the stored document and has nothing more to do. */
  async settle(core: Client): Promise<void> {
    for (let changed = true; changed; ) {
      const before = this.layout.model;
      this.#stale = { document: true, terminals: true };
      await this.tick(core);
      await this.layout.read(core);
      changed = this.layout.model !== before;
    }
  }

  async close(): Promise<void> {
    await this.#queue;
    this.#calls?.close();
    this.#events?.close();
  }

  async #connection(): Promise<Client> {
    if (this.#calls?.connected && this.#events?.connected) return this.#calls;
    this.#calls?.close();
    this.#events?.close();
    this.#stale = { document: true, terminals: true };
    this.#events = await Client.connect(this.#socket, (notification) => this.#onNotification(notification));
    await this.#events.call("events.subscribe", {});
    this.#calls = await Client.connect(this.#socket);
    return this.#calls;
  }

  #onNotification({ method, params: { type = "", terminal = "", data } }: Notification): void {
    this.#stale.document ||= method === "missed" || type === "doc";
    this.#stale.terminals ||= method === "missed" || INVENTORY_EVENTS.includes(type);
    if (type === "finished" && ENDED_FOR_GOOD.includes(data?.reason ?? "") && !this.paused) this.#removePane(terminal);
    if (type === "status" && NEEDS_A_PERSON.includes(data?.status?.state ?? "")) this.#callPerson(terminal);
  }

  #callPerson(terminal: string): void {
    const known = this.#live.get(terminal);
    if (known?.parent === null && findPane(this.layout.model, terminal)) this.#showToast(known.name ?? terminal);
  }

  async #readTerminals(core: Client): Promise<void> {
    const { terminals } = await core.call<{ terminals: TerminalInfo[] }>("terminal.list", {});
    this.#live = new Map(terminals.map((terminal) => [terminal.address, terminal]));
    this.#mustLabel = true;
  }

  #removePane(terminal: string): void {
    const pane = this.layout.available ? findPane(this.layout.model, terminal) : undefined;
    if (pane) this.layout.edit((model) => removePane(model, pane));
  }

  #placed(): string[] {
    return panesOf(this.layout.model).flatMap(({ block }) => block.content?.terminal ?? []);
  }

  async #removeDeadPanes(core: Client): Promise<void> {
    for (const terminal of this.#placed().filter((address) => !this.#live.has(address))) {
      const isDead = await core.call<TerminalInfo>("terminal.get", { terminal }).then(
        ({ reason }) => ENDED_FOR_GOOD.includes(reason ?? ""),
        (error) => failedWith(error, "not_found"),
      );
      if (isDead) this.#removePane(terminal);
    }
  }

  async #adoptUnplaced(core: Client): Promise<void> {
    const placed = new Set(this.#placed());
    for (const { address: terminal, labels: known } of this.#live.values()) {
      if (placed.has(terminal) || !known["herdr.space"] || terminal.includes("/")) continue;
      const { state, labels, cwd } = await core.call<TerminalInfo>("terminal.get", { terminal });
      const space = labels["herdr.space"];
      if (state !== "live" || !space) continue;
      await core.call("terminal.keep", { terminal, keep: true });
      this.layout.edit((model) => adopt(model, terminal, space, labels["herdr.tab"], cwd));
    }
  }

  /** A child without a pane is labelled with its parent's place. */
  async #labelPlaces(core: Client): Promise<void> {
    this.#mustLabel = false;
    const places = new Map<string | null | undefined, string>();
    for (const { space, tab, block } of panesOf(this.layout.model).toReversed()) {
      const place = `${space.name || basename(space.folder)} / ${tab.name || space.tabs.indexOf(tab) + 1}`;
      places.set(block.content?.terminal, place);
    }
    for (const { address, parent, labels } of [...this.#live.values()]) {
      const where = places.get(address) ?? places.get(parent);
      if (where === undefined || where === labels.where || address.includes("/")) continue;
      this.#live.set(address, await core.call("terminal.label", { terminal: address, labels: { where } }));
    }
  }
}
