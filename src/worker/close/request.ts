import { IntercomError } from "../../base/errors.ts";
import { statusOf, type Terminal } from "../../core-client/terminal.ts";
import { INTERCOM } from "../../ledger/messages.ts";
import type { TerminalRun } from "../../ledger/records.ts";
import type { Worker } from "../../ledger/workers.ts";
import { conditionOf, describe } from "../../lifecycle/condition.ts";
import { closeCommand } from "../../lifecycle/fence.ts";
import { CALLED_OFF, withdrawCloseMail } from "../../mail/closing.ts";
import { post } from "../../mail/post.ts";
import { waitFor } from "../../mail/waiting.ts";
import { mayLive } from "../../process/identity.ts";
import type { Context } from "../../team/context.ts";
import { workerOf } from "../../team/names.ts";
import { hostOf } from "../hosts/hosts.ts";
import { screenTail } from "../screen.ts";
import { runStateOf } from "../transcript.ts";
import { settlementOf } from "./settlement.ts";

/** A host writes its transcript without telling anyone. */
const TRANSCRIPT_REREAD_MS = 200;

const WHAT_TO_WRITE = "what is done, what is left, the files that you changed, and what the next person must know";

/** One close's dealings with its worker: asking for the handoff, waiting for it, and calling it off. */
export class HandoffRequest {
  /** The terminal as last seen, for when core's events are out of reach. */
  terminal: Terminal;
  readonly #context: Context;
  readonly #worker: Worker;
  readonly #record: TerminalRun;
  /** The request that stands, and the handoff that was the latest when it was made. */
  #asked: { readonly messageId: number; readonly after: string | undefined } | undefined;
  #awaiting = "";

  constructor(context: Context, worker: Worker, record: TerminalRun, terminal: Terminal) {
    this.#context = context;
    this.#worker = worker;
    this.#record = record;
    this.terminal = terminal;
  }

  /** Returns when the worker has settled on a handoff, or has ended. */
  async wait(timeoutMs: number): Promise<void> {
    const waiting = { parties: [this.#worker.id], watchCore: true, timeoutMs, rereadMs: TRANSCRIPT_REREAD_MS };
    if (!(await waitFor(this.#context, waiting, () => this.#look()))) throw this.timedOut();
  }

  /** Tells the worker that the close is off, if it was ever told of it. */
  callOff(): void {
    if (this.#asked === undefined) return;
    this.#tell("notice", CALLED_OFF);
  }

  timedOut(): IntercomError {
    const record = this.#record;
    return new IntercomError(
      "timeout",
      `Not closed in time: ${describe(record)} ${this.#awaiting || "keeps getting new input"}.`,
      {
        hint: `It is still running. Close again with a longer --timeout or, if it is hung, with \`${closeCommand(record)} --no-handoff\`.`,
      },
    );
  }

  async #look(): Promise<true | undefined> {
    const context = this.#context;
    const record = this.#record;
    this.terminal = context.client.watch.terminalsOf(context.team.coreId)?.get(this.terminal.address) ?? this.terminal;
    if (
      conditionOf(record, this.terminal).kind !== "running" ||
      (record.process && !mayLive(context.runtime, record.process))
    )
      return true;
    if (statusOf(this.terminal)?.state === "blocked") throw blocked(record, await screenTail(context, record));

    const settlement = settlementOf(context, record, this.terminal);
    if (settlement.kind === "needed") assertNotPaused(workerOf(context, record), record);
    this.#awaiting =
      settlement.kind === "settled" ? "" : settlement.kind === "pending" ? settlement.awaiting : this.#ask();
    return settlement.kind === "settled" || undefined;
  }

  /** Asks once, and again after each handoff that has gone stale. Returns what the worker has yet to do. */
  #ask(): string {
    const { ledger } = this.#context;
    const after = ledger.handoffs.latestWrittenBy(this.#worker.id)?.id;
    if (this.#asked === undefined || this.#asked.after !== after) {
      const how =
        this.#worker.agent === "command" ? "run `intercom handoff <summary>`" : "call intercom_report_handoff";
      const text = `You are about to be closed. Bring your work to a safe point, then ${how} with ${WHAT_TO_WRITE}. Do nothing after that.`;
      this.#asked = { messageId: this.#tell("handoff_request", text), after };
      this.#context.noteChange();
    }
    const unread = !ledger.messages.find(this.#asked.messageId)?.deliveredMs;
    return unread ? "has not read the request for its handoff" : "has read the request, but has saved no handoff";
  }

  /** Whatever is said replaces what this close, or an earlier one, has left unread. */
  #tell(kind: "handoff_request" | "notice", text: string): number {
    const context = this.#context;
    const recipient = this.#worker.id;
    const { message } = context.ledger.transaction(() => {
      withdrawCloseMail(context, recipient);
      return post(context, { sender: INTERCOM, recipient, kind, text });
    });
    return message.id;
  }
}

function assertNotPaused({ agent, transcript }: Worker, record: TerminalRun): void {
  if (agent === "command" || runStateOf(hostOf(agent), transcript) !== "paused") return;
  const message = `Not closed: ${describe(record)} was interrupted, and takes no mail until a person prompts it.`;
  throw new IntercomError("worker_blocked", message, {
    hint: `Type anything in its tab and close again, or close without a handoff: \`${closeCommand(record)} --no-handoff\`.`,
  });
}

function blocked(record: TerminalRun, screen: string): IntercomError {
  return new IntercomError(
    "worker_blocked",
    `Not closed: ${describe(record)} is waiting for a person. Its screen ends:\n${screen}`,
    {
      hint: `Answer it in its tab and close again, or close without a handoff: \`${closeCommand(record)} --no-handoff\`.`,
      details: { screen },
    },
  );
}
