import { type IntercomError, toIntercomError } from "../base/errors.ts";
import { WORKER_TOOLS } from "../hosts/common/wiring.ts";
import type { Dialog } from "../hosts/control.ts";
import type { Answer } from "../hosts/permission.ts";
import type { AgentInbox } from "./inbox.ts";
import { awaitAnswer } from "./permission.ts";

interface Open {
  readonly dialog: Dialog;
  readonly closed: AbortController;
  readonly offer: Promise<void> | undefined;
}

/** The dialogs that a steered agent has open. A worker's permission dialogs are offered to `worker answer`. */
export class OpenDialogs {
  readonly #answer: (id: string, answer: Answer) => void;
  readonly #onFault: (error: IntercomError) => void;
  readonly #open = new Map<string, Open>();

  constructor(answer: (id: string, answer: Answer) => void, onFault: (error: IntercomError) => void) {
    this.#answer = answer;
    this.#onFault = onFault;
  }

  /** The one that has waited longest. */
  get first(): Dialog | undefined {
    return this.#open.values().next().value?.dialog;
  }

  /** A call of one of a worker's own tools is approved at once, and that call alone. */
  open(dialog: Dialog, worker: AgentInbox | undefined): void {
    const { id, permission, ownTool = "" } = dialog;
    if (worker && WORKER_TOOLS.includes(ownTool)) {
      this.#answer(id, "allow");
      return;
    }
    this.close(id);
    const closed = new AbortController();
    const offer =
      worker &&
      permission &&
      awaitAnswer(worker, permission, closed.signal)
        .then((answer) => void (answer && this.#answer(id, answer)))
        .catch((error: unknown) => this.#onFault(toIntercomError(error)));
    this.#open.set(id, { dialog, closed, offer });
  }

  close(id: string): void {
    this.#open.get(id)?.closed.abort();
    this.#open.delete(id);
  }

  /** Resolves once the offers have been taken back. */
  async closeAll(): Promise<void> {
    const offers = [...this.#open.values()].map(({ offer }) => offer);
    for (const id of this.#open.keys()) this.close(id);
    await Promise.all(offers);
  }
}
