import { basename } from "node:path";
import { Client, failedWith, type Notification, type Seen } from "./client.ts";
import { adopt, findPane, panesOf, removePane } from "./layout.ts";
import type { Mirror } from "./mirror.ts";

const ENDED_FOR_GOOD = ["exited", "killed"];
const INVENTORY_EVENTS = ["created", "finished", "removed", "labels"];

/** What the app does unasked: it follows core, removes dead panes, adopts terminals and saves its model. */
export class Window {
  readonly mirror: Mirror;
  paused = false;
  readonly #socket: string;
  #calls: Client | undefined;
  #events: Client | undefined;
  #live = new Map<string, Seen>();
  #news = { document: true, terminals: true };
  #mustRead = false;
  #mustLabel = false;
  #queue: Promise<unknown> = Promise.resolve();

  constructor(socket: string, mirror: Mirror) {
    this.#socket = socket;
    this.mirror = mirror;
  }

  /** The app has one request in flight at a time. It connects anew if core has hung up. */
  inTurn<T>(step: (core: Client) => Promise<T>): Promise<T> {
    const turn = this.#queue.then(async () => step(await this.#connection()));
    this.#queue = Promise.allSettled([turn]);
    return turn;
  }

  /** The checks run against the model as it is, which may be stale. */
  async tick(core: Client): Promise<void> {
    const news = this.#news;
    this.#news = { document: false, terminals: false };
    this.#mustRead ||= news.document;
    if (news.terminals) await this.#readTerminals(core);
    if (this.mirror.available) {
      await this.#removeDeadPanes(core);
      await this.#adoptStrays(core);
    }
    await this.flush(core);
    if (this.#mustLabel) await this.#labelPlaces(core);
  }

  async flush(core: Client): Promise<void> {
    if (this.mirror.hasUnsentEdit) {
      await this.mirror.write(core);
      this.#mustLabel = true;
    } else if (this.#mustRead) {
      this.#mustRead = false;
      await this.mirror.read(core);
      this.#mustLabel = true;
    }
  }

  /** Ticks until the app has seen the stored document and has nothing more to do. */
  async settle(core: Client): Promise<void> {
    for (let changed = true; changed; ) {
      const before = this.mirror.model;
      this.#news = { document: true, terminals: true };
      await this.tick(core);
      await this.mirror.read(core);
      changed = this.mirror.model !== before;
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
    this.#news = { document: true, terminals: true };
    this.#events = await Client.connect(this.#socket, (notification) => this.#notice(notification));
    await this.#events.call("events.subscribe", {});
    this.#calls = await Client.connect(this.#socket);
    return this.#calls;
  }

  #notice({ method, params: { type = "", terminal = "", data } }: Notification): void {
    this.#news.document ||= method === "missed" || type === "doc";
    this.#news.terminals ||= method === "missed" || INVENTORY_EVENTS.includes(type);
    if (type === "finished" && ENDED_FOR_GOOD.includes(data?.reason ?? "") && !this.paused) this.#removePane(terminal);
  }

  async #readTerminals(core: Client): Promise<void> {
    const { terminals } = await core.call<{ terminals: Seen[] }>("terminal.list", {});
    this.#live = new Map(terminals.map((terminal) => [terminal.address, terminal]));
    this.#mustLabel = true;
  }

  #removePane(terminal: string): void {
    const pane = this.mirror.available ? findPane(this.mirror.model, terminal) : undefined;
    if (pane) this.mirror.edit((model) => removePane(model, pane));
  }

  #placed(): string[] {
    return panesOf(this.mirror.model).flatMap(({ block }) => block.content?.terminal ?? []);
  }

  async #removeDeadPanes(core: Client): Promise<void> {
    for (const terminal of this.#placed().filter((address) => !this.#live.has(address))) {
      const isDead = await core.call<Seen>("terminal.get", { terminal }).then(
        ({ reason }) => ENDED_FOR_GOOD.includes(reason ?? ""),
        (error) => failedWith(error, "not_found"),
      );
      if (isDead) this.#removePane(terminal);
    }
  }

  async #adoptStrays(core: Client): Promise<void> {
    const placed = new Set(this.#placed());
    for (const { address: terminal, labels: known } of this.#live.values()) {
      if (placed.has(terminal) || !known["herdr.space"] || terminal.includes("/")) continue;
      const { state, labels, cwd } = await core.call<Seen>("terminal.get", { terminal });
      const space = labels["herdr.space"];
      if (state !== "live" || !space) continue;
      await core.call("terminal.keep", { terminal, keep: true });
      this.mirror.edit((model) => adopt(model, terminal, space, labels["herdr.tab"], cwd));
    }
  }

  /** A child without a pane is labelled with its parent's place. */
  async #labelPlaces(core: Client): Promise<void> {
    this.#mustLabel = false;
    const places = new Map<string | null | undefined, string>();
    for (const { space, tab, block } of panesOf(this.mirror.model).toReversed()) {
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
