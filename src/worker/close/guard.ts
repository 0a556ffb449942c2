import { IntercomError } from "../../base/errors.ts";
import { shorten } from "../../base/text.ts";
import { lookUntil } from "../../base/wait.ts";
import type { Terminal } from "../../core-client/terminal.ts";
import type { TerminalRun } from "../../ledger/records.ts";
import type { StopGuard } from "../../lifecycle/close.ts";
import { describe, type TerminalCondition } from "../../lifecycle/condition.ts";
import { closeCommand } from "../../lifecycle/fence.ts";
import { livenessOf, mayLive, type ProcessIdentity } from "../../process/identity.ts";
import { descendants } from "../../process/tree.ts";
import type { Context } from "../../team/context.ts";
import { workerOf } from "../../team/names.ts";
import { saveLastScreenIfNeeded } from "../handoff.ts";
import { assertIdentity } from "./identity.ts";
import { settlementOf } from "./settlement.ts";

const LEASE_MS = 15_000;
const LEASE_LEFT_FOR_KILL_MS = 5000;
const EXIT_WAIT_MS = 3000;
/** Subprocesses get the same signal as the worker, and a moment to act on it. */
const SUBPROCESS_WAIT_MS = 250;

export type Proof =
  | "process_identity"
  | "process_identity_by_ps"
  | "transcript_identity"
  | "no_live_descendant"
  | "handoff_saved"
  | "result_in_transcript"
  | "settled"
  | "same_epoch_commit"
  | "process_gone";

export interface Survivor {
  readonly pid: number;
  readonly command: string;
}

/** The worker moved on between its handoff and the commit. The close goes back to waiting. */
export class StaleHandoff extends IntercomError {
  readonly terminal: Terminal;

  constructor(record: TerminalRun, terminal: Terminal) {
    super("wrong_state", `Not closed: ${describe(record)} went back to work after its handoff.`, {
      hint: "Close it again.",
    });
    this.terminal = terminal;
  }
}

/** The worker's side of the stop: identity, the same-epoch commit, and the process's exit. */
export class WorkerGuard implements StopGuard {
  proofs: Proof[] = [];
  survivors: Survivor[] = [];
  readonly closed: () => void;
  readonly #context: Context;
  readonly #record: TerminalRun;
  readonly #noHandoff: boolean;
  #lease: { readonly untilMs: number; readonly terminal: Terminal } | undefined;
  #subprocesses: (ProcessIdentity & Survivor)[] = [];

  constructor(context: Context, record: TerminalRun, noHandoff: boolean, closed: () => void = () => undefined) {
    this.closed = closed;
    this.#context = context;
    this.#record = record;
    this.#noHandoff = noHandoff;
  }

  commit(terminal: Terminal): void {
    const context = this.#context;
    const { ledger, runtime } = context;
    const record = this.#record;
    const worker = workerOf(context, record);
    const hasTranscript = assertIdentity(context, worker, record);
    const settlement = this.#noHandoff ? undefined : settlementOf(context, record, terminal);
    if (settlement && settlement.kind !== "settled") throw new StaleHandoff(record, terminal);
    this.#subprocesses = record.pid === null ? [] : descendants(runtime, record.pid);

    const untilMs = runtime.now() + LEASE_MS;
    ledger.durably(() => {
      const current = workerOf(context, record);
      if (settlement && current.epoch !== settlement.handoff.epoch) throw new StaleHandoff(record, terminal);
      ledger.workers.update(current, { leaseUntilMs: untilMs });
    });
    this.#lease = { untilMs, terminal };
    this.proofs = [
      record.process?.source === "ps" ? "process_identity_by_ps" : "process_identity",
      "no_live_descendant",
    ];
    if (hasTranscript) this.proofs.push("transcript_identity");
    if (settlement)
      this.proofs.push(
        "handoff_saved",
        ...(hasTranscript ? (["result_in_transcript"] as const) : []),
        "settled",
        "same_epoch_commit",
      );
  }

  confirm(): void {
    const { runtime } = this.#context;
    const runsLow = (): boolean => (this.#lease?.untilMs ?? 0) - runtime.now() < LEASE_LEFT_FOR_KILL_MS;
    if (this.#lease && runsLow()) this.commit(this.#lease.terminal);
    if (!runsLow()) return;
    throw new IntercomError(
      "busy",
      `Not closed: the ledger is too slow to commit the close of ${describe(this.#record)}.`,
      {
        hint: "Close it again when the disk is less busy.",
      },
    );
  }

  async ended(condition: TerminalCondition): Promise<void> {
    const context = this.#context;
    const { runtime, signal } = context;
    const record = this.#record;
    await saveLastScreenIfNeeded(context, record);
    if (condition.kind === "replaced") return;

    const own = [record.process, workerOf(context, record).process].filter((process) => process !== null);
    const alive = <T extends ProcessIdentity>(all: T[]): T[] =>
      all.filter((process) => livenessOf(runtime, process) === "alive");
    await lookUntil(() => alive(own).length === 0 || undefined, EXIT_WAIT_MS, signal);
    const [stubborn] = alive(own);
    if (stubborn) {
      throw new IntercomError(
        "wrong_state",
        `The terminal of ${describe(record)} has ended, but its process ${stubborn.pid} still runs.`,
        {
          hint: `When that process has ended, \`${closeCommand(record)}\` finishes the close.`,
        },
      );
    }
    if (own.length > 0 && !own.some((process) => mayLive(runtime, process))) this.proofs.push("process_gone");
    await lookUntil(() => alive(this.#subprocesses).length === 0 || undefined, SUBPROCESS_WAIT_MS, signal);
    this.survivors = alive(this.#subprocesses).map(({ pid, command }) => ({ pid, command: shorten(command, 200) }));
  }
}
