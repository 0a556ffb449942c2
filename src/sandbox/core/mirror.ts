import { isDeepStrictEqual } from "node:util";
import type { CoreEvent, Events } from "./events.ts";
import { isObject } from "./json.ts";
import type { TerminalRecord } from "./record.ts";

const ADDRESS_KEYS = new Set(["address", "parent", "terminal", "from", "removed"]);

/** Home's picture of a machine's terminals. It keeps its last state while the line is down. */
export class Mirror {
  readonly #events: Events;
  #name: string;
  /** As the machine itself has them. */
  #records = new Map<string, TerminalRecord>();

  constructor(events: Events, name: string) {
    this.#events = events;
    this.#name = name;
  }

  records(): TerminalRecord[] {
    return [...this.#records.values()].map((record) => asSeenAtHome(this.#name, record));
  }

  /** Passes on one of the machine's events. `record` is its terminal as it then was, unless that was removed. */
  take({ type, terminal, data }: CoreEvent, record: TerminalRecord | undefined): void {
    if (terminal === undefined) {
      this.#events.emitForDocument(data, this.#name);
      return;
    }
    const known = record ?? this.#records.get(terminal);
    if (record) this.#records.set(terminal, record);
    else this.#records.delete(terminal);
    if (known) this.#emit(known, type, data);
  }

  /** At a connection, changed terminals arrive as `created` and vanished ones as `removed`. Then comes `missed`. */
  replace(records: readonly TerminalRecord[]): void {
    const before = this.#records;
    this.#records = new Map(records.map((record) => [record.address, record]));
    for (const record of records)
      if (!isDeepStrictEqual(record, before.get(record.address))) this.#emit(record, "created", record);
    for (const [address, record] of before) if (!this.#records.has(address)) this.#emit(record, "removed", {});
    this.#events.miss();
  }

  /** Its terminals are `removed`, although they run on. Without a new name, the machine itself is removed. */
  rename(name: string | undefined): void {
    for (const record of this.#records.values()) this.#emit(record, "removed", {});
    if (name === undefined) return;
    this.#name = name;
    for (const record of this.#records.values()) this.#emit(record, "created", record);
  }

  #emit(record: TerminalRecord, type: string, data: unknown): void {
    this.#events.emitForTerminal(asSeenAtHome(this.#name, record), type, asSeenAtHome(this.#name, data));
  }
}

/** Puts the machine's name before its addresses. Core goes by the key at any depth, so it alters such labels too. */
export function asSeenAtHome<Value>(machine: string, value: Value): Value {
  if (Array.isArray(value)) return value.map((each) => asSeenAtHome(machine, each)) as Value;
  if (!isObject(value)) return value;
  const entries = Object.entries(value).map(([key, each]) => {
    const isAddress = ADDRESS_KEYS.has(key) && typeof each === "string" && !each.includes("/");
    return [key, isAddress ? `${machine}/${each}` : asSeenAtHome(machine, each)];
  });
  return Object.fromEntries(entries);
}
