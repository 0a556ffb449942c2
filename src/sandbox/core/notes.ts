import type { TerminalRecord } from "./record.ts";
import type { Terminal } from "./terminal.ts";
import { inTurn, pasteAndSubmit } from "./typing.ts";

/** Types a child's news into its parent, unless the child was started with `no_notify`. */
export class Notes {
  readonly #terminals: ReadonlyMap<string, Terminal>;
  readonly #unsent = new Set<Terminal>();
  readonly #watched = new Set<Terminal>();
  readonly #lastNews = new WeakMap<Terminal, string | undefined>();

  constructor(terminals: ReadonlyMap<string, Terminal>) {
    this.#terminals = terminals;
  }

  consider(terminal: Terminal, eventType: string): void {
    if (eventType !== "status" && eventType !== "finished") return;
    const { notify, parent } = terminal.record;
    const news = newsOf(terminal.record);
    if (news === undefined) this.#unsent.delete(terminal);
    else if (notify && parent && !this.#watched.has(terminal) && news !== this.#lastNews.get(terminal)) {
      this.#unsent.add(terminal);
    }
    this.#lastNews.set(terminal, news);
    for (const child of this.#unsent) this.#deliver(child);
  }

  /** A parent that makes a call about its child learns the news from the reply. */
  async during<T>(child: Terminal, caller: string | null | undefined, call: () => T | Promise<T>): Promise<T> {
    if (!caller || caller !== child.record.parent) return call();
    this.#unsent.delete(child);
    this.#watched.add(child);
    try {
      return await call();
    } finally {
      this.#watched.delete(child);
    }
  }

  #deliver(child: Terminal): void {
    const parent = this.#terminals.get(child.record.parent ?? "");
    if (parent?.live && (!parent.record.reported || parent.statusWord === "blocked")) return;
    this.#unsent.delete(child);
    if (!parent?.live) return;
    const news = newsOf(child.record);
    void inTurn(parent, async () => {
      const lines = child.record.reported ? [] : (await child.screen.read(20)).text.split("\n").slice(-20);
      await pasteAndSubmit(parent, `<hc>${[`${nameOf(child.record)} ${news}`, ...lines].join("\n").trimEnd()}</hc>`);
    });
  }
}

export function nameOf({ address, name }: TerminalRecord): string {
  return name === null ? address : `${address} ${name}`;
}

function newsOf({ address, state, status, signal, exit_code }: TerminalRecord): string | undefined {
  if (state === "finished") {
    return `exited (${signal === null ? `exit ${exit_code}` : `signal ${signal}`}). Read: hc read ${address}`;
  }
  if (status?.state === "blocked")
    return `is blocked${status.kind ? ` (${status.kind})` : ""}. See: hc read ${address}`;
  return status?.state === "error" ? `hit an error: ${status.msg ?? ""}. See: hc read ${address}` : undefined;
}
