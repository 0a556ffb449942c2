import type { TerminalRecord } from "./record.ts";
import type { Terminal } from "./terminal.ts";
import { pasteAndSubmit, queueInput } from "./typing.ts";

/**
 * Types a notice into the parent terminal when a child exits, is blocked or reports an error, unless the child was
 * started with `no_notify`.
 */
export class ParentNotifier {
  readonly #terminals: ReadonlyMap<string, Terminal>;
  readonly #unsent = new Set<Terminal>();
  readonly #watched = new Set<Terminal>();
  readonly #lastNotice = new WeakMap<Terminal, string | undefined>();

  constructor(terminals: ReadonlyMap<string, Terminal>) {
    this.#terminals = terminals;
  }

  onEvent(terminal: Terminal, eventType: string): void {
    if (eventType !== "status" && eventType !== "finished") return;
    const { notify, parent } = terminal.record;
    const notice = noticeOf(terminal.record);
    if (notice === undefined) this.#unsent.delete(terminal);
    else if (notify && parent && !this.#watched.has(terminal) && notice !== this.#lastNotice.get(terminal)) {
      this.#unsent.add(terminal);
    }
    this.#lastNotice.set(terminal, notice);
    for (const child of this.#unsent) this.#deliver(child);
  }

  /**
   * Runs a call about `child`. If the caller is its parent, no notice is typed, because the reply tells it the same.
   */
  async withoutNotice<T>(child: Terminal, caller: string | null | undefined, call: () => T | Promise<T>): Promise<T> {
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
    const notice = noticeOf(child.record);
    void queueInput(parent, async () => {
      const lines = child.record.reported ? [] : (await child.screen.read(20)).text.split("\n").slice(-20);
      await pasteAndSubmit(parent, `<hc>${[`${nameOf(child.record)} ${notice}`, ...lines].join("\n").trimEnd()}</hc>`);
    });
  }
}

export function nameOf({ address, name }: TerminalRecord): string {
  return name === null ? address : `${address} ${name}`;
}

function noticeOf({ address, state, status, signal, exit_code }: TerminalRecord): string | undefined {
  if (state === "finished") {
    return `exited (${signal === null ? `exit ${exit_code}` : `signal ${signal}`}). Read: hc read ${address}`;
  }
  if (status?.state === "blocked")
    return `is blocked${status.kind ? ` (${status.kind})` : ""}. See: hc read ${address}`;
  return status?.state === "error" ? `hit an error: ${status.msg ?? ""}. See: hc read ${address}` : undefined;
}
