import type { CloseWorkersInput } from "../api.ts";
import { failureText, toIntercomError } from "../base/errors.ts";
import type { Reader } from "../base/next-step.ts";
import { ifLedgerAllows } from "../ledger/faults.ts";
import { INTERCOM, type Party } from "../ledger/messages.ts";
import type { Worker } from "../ledger/workers.ts";
import { type Notice, post } from "../mail/post.ts";
import { lines } from "../operations/render/text.ts";
import { type Action, runOperation } from "../operations/run.ts";
import { workerClose } from "../operations/worker.ts";
import type { Client } from "../team/client.ts";
import type { Context } from "../team/context.ts";
import { claimCoordinator } from "../team/coordinator.ts";
import { openRecordOf, requireWorker } from "../team/names.ts";
import type { TeamScope } from "../team/scope.ts";

interface Begun {
  readonly begun: readonly string[];
  /** Already being closed by an earlier call, whose options still apply. */
  readonly underWay: readonly string[];
}

/** The closes that one agent has under way. They go on while the agent works, and each outcome reaches it as mail. */
export class Closings {
  readonly #client: Client;
  readonly #reader: Reader;
  readonly #stop = new AbortController();
  readonly #running = new Map<string, { readonly scope: TeamScope; readonly done: Promise<void> }>();

  constructor(client: Client, reader: Reader) {
    this.#client = client;
    this.#reader = reader;
  }

  /** Refuses the whole request if any name is wrong. A worker that is already being closed is left to that close. */
  async begin(request: CloseWorkersInput): Promise<string> {
    const beginning: Action<CloseWorkersInput, Begun> = {
      ...workerClose,
      run: (context, input) => this.#begin(context, input),
      render: renderBegun,
      renderBlocks: undefined,
    };
    return renderBegun(await runOperation(this.#client, beginning, request));
  }

  async #begin(context: Context, { names = [], ...options }: CloseWorkersInput): Promise<Begun> {
    const workers = names.map((name) => requireWorker(context, name));
    await claimCoordinator(context);
    const underWay = new Set(workers.filter(({ id }) => this.#running.has(id)).map(({ name }) => name));
    const begun: string[] = [];
    for (const worker of workers) {
      if (this.#running.has(worker.id)) continue;
      const done = this.#close(context, context.party, worker, options).finally(() => this.#running.delete(worker.id));
      this.#running.set(worker.id, { scope: context, done });
      begun.push(worker.name);
    }
    return { begun, underWay: [...underWay] };
  }

  /** Resolves when every worker that is already closed has had its outcome posted. */
  async posted(): Promise<void> {
    await Promise.all([...this.#running].map(([id, { scope, done }]) => (openRecordOf(scope, id) ? undefined : done)));
  }

  async finished(): Promise<void> {
    await Promise.all([...this.#running.values()].map(({ done }) => done));
  }

  /** Cancels the closes that are under way. Each still posts its outcome. */
  cancel(): void {
    this.#stop.abort();
  }

  async #close(scope: TeamScope, caller: Party, worker: Worker, options: CloseWorkersInput): Promise<void> {
    const input = { names: [worker.id], ...options };
    const outcome = await runOperation(this.#client, workerClose, input, { signal: this.#stop.signal }).then(
      (closed): Notice => ({ reason: "closed", text: workerClose.render(closed, this.#reader) }),
      (error: unknown): Notice => ({
        reason: "close_failed",
        text: `The close of ${worker.name} failed. ${failureText(toIntercomError(error), this.#reader)}`,
      }),
    );
    ifLedgerAllows(() =>
      post(scope, { ...outcome, sender: INTERCOM, recipient: caller, about: worker.id, kind: "notice" }),
    );
  }
}

function renderBegun({ begun, underWay }: Begun): string {
  return lines(
    begun.length && `Closing ${begun.join(", ")}.`,
    underWay.length && `Already being closed, with the earlier call's options: ${underWay.join(", ")}.`,
    "Not closed yet: each outcome arrives as mail.",
  );
}
