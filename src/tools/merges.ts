import type { MergeInput } from "../api.ts";
import { failureText, toIntercomError } from "../base/errors.ts";
import type { Reader } from "../base/next-step.ts";
import { Wakeup } from "../base/wait.ts";
import { ifLedgerAllows } from "../ledger/faults.ts";
import { INTERCOM } from "../ledger/messages.ts";
import { type Notice, post } from "../mail/post.ts";
import { merge } from "../operations/merge.ts";
import { runOperation } from "../operations/run.ts";
import { TOOL_WAIT_SECONDS } from "../operations/tool.ts";
import type { Client } from "../team/client.ts";
import type { Context } from "../team/context.ts";
import { findWorker } from "../team/names.ts";

/**
 * The merges that one agent has asked for. A check can take longer than a tool call may, so a merge goes on after its
 * call has timed out or been cancelled, and its outcome then reaches the agent as mail.
 */
export class Merges {
  readonly #client: Client;
  readonly #reader: Reader;
  readonly #waitMs: number;
  readonly #stop = new AbortController();
  readonly #running = new Set<Promise<void>>();

  constructor(client: Client, reader: Reader, waitMs: number = TOOL_WAIT_SECONDS * 1000) {
    this.#client = client;
    this.#reader = reader;
    this.#waitMs = waitMs;
  }

  get anyUnderWay(): boolean {
    return this.#running.size > 0;
  }

  /** `signal` ends the wait for the outcome, and not the merge. */
  async run(input: MergeInput, signal: AbortSignal): Promise<string> {
    let scope: Context | undefined;
    const noting: typeof merge = {
      ...merge,
      run: (context, request) => {
        scope = context;
        return merge.run(context, request);
      },
    };
    const outcome = runOperation(this.#client, noting, input, { signal: this.#stop.signal }).then((result) =>
      merge.render(result, this.#reader),
    );
    const ended = new Wakeup();
    let state: "awaited" | "ended" | "left" = "awaited";
    const deliver = (notice: Notice): void => {
      if (state === "left" && scope) mailOutcome(scope, input, notice);
      state = "ended";
      this.#running.delete(done);
      ended.notify();
    };
    const done: Promise<void> = outcome.then(
      (text) => deliver({ reason: "merged", text }),
      (error: unknown) => deliver({ reason: "merge_failed", text: failureText(toIntercomError(error), this.#reader) }),
    );
    this.#running.add(done);
    await ended.wait(this.#waitMs, signal).catch(() => undefined);
    if (!this.#running.has(done)) return outcome;
    state = "left";
    return "Not merged yet: the merge goes on, and its outcome arrives as mail.";
  }

  async finished(): Promise<void> {
    await Promise.all(this.#running);
  }

  /** Cancels the merges that are under way. Each still posts its outcome. */
  cancel(): void {
    this.#stop.abort();
  }
}

/** A notice about a worker ends a wait that names that worker, and is deleted when that worker is purged. */
function mailOutcome(context: Context, { names }: MergeInput, notice: Notice): void {
  ifLedgerAllows(() => {
    const about = findWorker(context, names[0] ?? "")?.id ?? null;
    post(context, { ...notice, sender: INTERCOM, recipient: context.party, about, kind: "notice" });
  });
}
