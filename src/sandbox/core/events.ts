import type { Writable } from "node:stream";
import { encode } from "./json.ts";
import { hasLabels, type Labels } from "./names.ts";
import type { TerminalRecord } from "./record.ts";

const QUEUE_LIMIT = 1024;

export interface Filter {
  readonly terminal: string | undefined;
  readonly childrenOf: string | undefined;
  readonly labels: Labels;
}

export interface CoreEvent {
  readonly type: string;
  /** Absent for a document's event. */
  readonly terminal?: string;
  readonly data: unknown;
}

/** The numbered stream of what happens in core. */
export class Events {
  seq = 0;
  readonly #subscriptions = new Set<Subscription>();
  readonly #observers = new Set<(event: CoreEvent) => void>();
  readonly #records: () => TerminalRecord[];

  constructor(records: () => TerminalRecord[]) {
    this.#records = records;
  }

  subscribe(filter: Filter): Subscription {
    const subscription = new Subscription(
      filter,
      () => ({ seq: this.seq, terminals: this.#records().filter((record) => matches(filter, record)) }),
      () => this.#subscriptions.delete(subscription),
    );
    this.#subscriptions.add(subscription);
    return subscription;
  }

  /** For a core that has added this one as a machine. */
  observe(observer: (event: CoreEvent) => void): void {
    this.#observers.add(observer);
  }

  emitForTerminal(record: TerminalRecord, type: string, data: unknown): void {
    const event = { seq: ++this.seq, type, terminal: record.address, data };
    for (const observer of this.#observers) observer(event);
    for (const each of this.#subscriptions) if (matches(each.filter, record)) each.queue(event);
  }

  /**
   * A subscriber whose filter matched the old labels gets the event, even if it no longer matches. One whose filter
   * matches only the new labels gets the whole record too.
   */
  emitLabels(record: TerminalRecord, before: Labels): void {
    const event = { seq: ++this.seq, type: "labels", terminal: record.address };
    for (const observer of this.#observers) observer({ ...event, data: { labels: record.labels } });
    for (const each of this.#subscriptions) {
      if (matches(each.filter, { ...record, labels: before }))
        each.queue({ ...event, data: { labels: record.labels } });
      else if (matches(each.filter, record)) each.queue({ ...event, data: { labels: record.labels, record } });
    }
  }

  emitForDocument(data: unknown, machine?: string): void {
    const event = { seq: ++this.seq, type: "doc", ...(machine && { machine }), data };
    for (const observer of this.#observers) observer(event);
    for (const each of this.#subscriptions) {
      const { terminal, childrenOf, labels } = each.filter;
      if (terminal === undefined && childrenOf === undefined && Object.keys(labels).length === 0) each.queue(event);
    }
  }

  heartbeat(): void {
    for (const each of this.#subscriptions) each.notify("heartbeat", { seq: this.seq });
  }

  miss(): void {
    for (const each of this.#subscriptions) each.miss();
  }
}

function matches({ terminal, childrenOf, labels }: Filter, record: TerminalRecord): boolean {
  return (
    (terminal === undefined || terminal === record.address) &&
    (childrenOf === undefined || childrenOf === record.parent) &&
    hasLabels(record.labels, labels)
  );
}

/** Queues the events that follow its snapshot, and starts writing them once the reply to `subscribe` has been sent. */
export class Subscription {
  readonly filter: Filter;
  readonly snapshot: () => { seq: number; terminals: TerminalRecord[] };
  readonly end: () => void;
  #lines: string[] = [];
  #missed = false;
  #reader: Writable | undefined;

  constructor(filter: Filter, snapshot: Subscription["snapshot"], end: () => void) {
    this.filter = filter;
    this.snapshot = snapshot;
    this.end = end;
  }

  streamTo(reader: Writable): void {
    this.#reader = reader.on("drain", () => this.#flush());
    this.#flush();
  }

  queue(event: object): void {
    if (this.#lines.push(notification("event", event)) > QUEUE_LIMIT) this.miss();
    else this.#flush();
  }

  miss(): void {
    this.#missed = true;
    this.#lines = [];
    this.#flush();
  }

  notify(method: string, params: object): void {
    if (this.#reader?.writable) this.#reader.write(notification(method, params));
  }

  #flush(): void {
    if (!this.#reader?.writable || this.#reader.writableNeedDrain) return;
    if (this.#missed) this.notify("missed", this.snapshot());
    else if (this.#lines.length > 0) this.#reader.write(this.#lines.join(""));
    this.#missed = false;
    this.#lines = [];
  }
}

function notification(method: string, params: object): string {
  return `${encode({ jsonrpc: "2.0", method, params })}\n`;
}
