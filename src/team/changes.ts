// The one rule for a failure's `changed` and `done`. A change is a difference that a user can see between the start of
// an operation and its end. So these are not changes: a write that was taken back, the log, listeners, claims, leases,
// what Intercom has only observed of an agent, and Intercom's own notices.

import { type Change, type IntercomError, toIntercomError } from "../base/errors.ts";
import { netWrites, recordWrite, type Write, withJournal } from "../base/journal.ts";
import { plural } from "../base/text.ts";
import type { Mutations } from "../core-client/methods.ts";
import { ifLedgerAllows } from "../ledger/faults.ts";
import type { Handoff } from "../ledger/handoffs.ts";
import type { Ledger } from "../ledger/ledger.ts";
import type { Merge } from "../ledger/merges.ts";
import { INTERCOM, type Message, type Party } from "../ledger/messages.ts";
import type { TerminalRun } from "../ledger/records.ts";
import type { Task } from "../ledger/tasks.ts";
import { sameTerminal, type Team } from "../ledger/teams.ts";
import type { Worker } from "../ledger/workers.ts";

/** A mutation that core has confirmed. */
interface CoreWrite {
  readonly method: keyof Mutations;
  /** The terminal's address, or `layout`. */
  readonly subject: string;
}

export interface Circumstances {
  /** For the names of workers. */
  readonly ledger?: Ledger | undefined;
  /** The work itself succeeded, and only its result could not be written out. */
  readonly finished?: boolean | undefined;
}

/** Runs `work`. It throws only `IntercomError`, whose `changed` and `done` cover all that `work` wrote. */
export async function reportingChanges<T>(
  work: () => Promise<T>,
  circumstances: () => Circumstances = () => ({}),
): Promise<T> {
  const journal: Write[] = [];
  try {
    return await withJournal(journal, work);
  } catch (error) {
    throw withChanges(toIntercomError(error), netWrites(journal), circumstances());
  }
}

export function recordMutation(method: keyof Mutations, params: object, result: unknown): void {
  const started = result instanceof Object && "address" in result ? result.address : "layout";
  const subject = String("terminal" in params ? params.terminal : started);
  const after: CoreWrite = { method, subject };
  recordWrite({ place: "core", id: `${method} ${subject}`, before: {}, after });
}

function withChanges(error: IntercomError, writes: readonly Write[], circumstances: Circumstances): IntercomError {
  if (error.changed === "unknown") return error;
  const done = [...writes.flatMap((write) => RULES[write.place]?.(write, circumstances) || []), ...deletedRows(writes)];
  return done.length > 0 ? error.with({ changed: "partly", done }) : error;
}

type Verdict = Change | false;

/** A place that has no rule here holds only bookkeeping. */
const RULES: Readonly<Record<string, (write: Write, circumstances: Circumstances) => Verdict>> = {
  core: coreChange,
  messages: messageChange,
  workers: workerChange,
  records: runChange,
  handoffs: handoffChange,
  teams: teamChange,
  file: ({ id, after }) =>
    change(after ? "file_written" : "file_deleted", id, `${after ? "changed" : "deleted"} ${id}`),
  trust: ({ id, after }) =>
    change(after ? "trust_given" : "trust_revoked", id, `${after ? "trusted" : "revoked the trust in"} ${id}`),
  worktree: gitChange,
  branch: gitChange,
  pin: gitChange,
  registration: ({ id }) => change("worktree_unregistered", id, `removed git's record ${id}`),
  remains: ({ id, after }) =>
    change(after ? "remains_left" : "remains_deleted", id, `${after ? "left" : "deleted"} the files in ${id}`),
  board: taskChange,
  merges: mergeChange,
  target: targetChange,
  commit: commitChange,
  machine: ({ after }: Write<Change>) => !!after?.kind && change(after.kind, after.subject ?? "", after.text ?? ""),
  conflict: ({ id }) => change("conflict_begun", id, `began a merge in the worktree ${id}`),
  leftovers: ({ id }) => change("merge_taken_back", id, `took an unfinished merge's files back out of ${id}`),
};

const MUTATIONS: Readonly<Record<keyof Mutations, readonly [kind: string, verb: string]>> = {
  "terminal.run": ["terminal_started", "started terminal"],
  "terminal.kill": ["terminal_stopped", "stopped terminal"],
  "terminal.rm": ["terminal_removed", "removed the record of terminal"],
  "terminal.label": ["terminal_labelled", "labelled terminal"],
  "terminal.keep": ["keep_set", "set keep on terminal"],
  "terminal.interrupt": ["terminal_interrupted", "interrupted terminal"],
  "doc.set": ["layout_edited", "edited the"],
  "machine.exec": ["program_run", "ran a program on"],
};

function coreChange({ after }: Write<CoreWrite>): Verdict {
  if (!after?.method || !after.subject) return false;
  const [kind, verb] = MUTATIONS[after.method];
  return change(kind, after.subject, `${verb} ${after.subject}`);
}

function messageChange({ id, before, after }: Write<Message>, { ledger }: Circumstances): Verdict {
  if (after === null) return false;
  const subject = `m${id}`;
  // A request counts even after it was withdrawn, as the worker may have acted on it.
  if (before === null && after.kind === "handoff_request") {
    return change("handoff_requested", subject, `asked ${nameOf(ledger, after.recipient)} for its handoff`);
  }
  if (before === null) {
    const text = `queued the ${after.kind} ${subject} for ${nameOf(ledger, after.recipient)}`;
    return after.sender !== INTERCOM && change("message_queued", subject, text);
  }
  if (after.state === before.state || after.sender === INTERCOM) return false;
  return change(`message_${after.state}`, subject, `marked ${subject} as ${after.state}`);
}

function workerChange({ id, before, after }: Write<Worker>): Verdict {
  if (after === null) return change("worker_deleted", id, `deleted the worker ${id}`);
  const { name = id } = after;
  if (before === null) return change("worker_added", name, `added the worker ${name}`);
  if (after.forgotten !== before.forgotten) {
    return after.forgotten
      ? change("worker_forgotten", name, `took ${name} off the team`)
      : change("worker_added", name, `put ${name} back on the team`);
  }
  if (after.report && after.report !== before.report)
    return change("report_saved", name, `saved the report of ${name}`);
  const erased = after.task !== before.task || after.report !== before.report;
  return erased && change("worker_erased", name, `erased the task and report of ${name}`);
}

function runChange({ id, before, after }: Write<TerminalRun>): Verdict {
  if (after === null) return false;
  const { title = id, stage, ending, inFlight } = after;
  // An intent that core refused is archived, and nothing ever ran.
  if (before === null) return ending !== "refused" && change("run_recorded", title, `recorded a run of ${title}`);
  if (stage !== before.stage) {
    if (stage === "closed") return change("run_closed", title, `recorded the run of ${title} as ${ending}`);
    if (stage === "close_pending") return change("close_begun", title, `began the close of ${title}`);
    if (before.stage === "close_pending") return change("close_called_off", title, `called off the close of ${title}`);
    return change("start_continued", title, `continued the start of ${title}`);
  }
  if (after.placement !== before.placement) return change("placement_set", title, `set the placement of ${title}`);
  if (!inFlight === !before.inFlight) return false;
  return inFlight
    ? change("fence_left", title, `left a fence on ${title}`)
    : change("fence_lifted", title, `lifted the fence on ${title}`);
}

function handoffChange({ after }: Write<Handoff>, { ledger }: Circumstances): Verdict {
  if (after === null) return false;
  const name = nameOf(ledger, after.workerId);
  return change("handoff_saved", name, `saved the ${after.mechanical ? "last screen" : "handoff"} of ${name}`);
}

/** Any command makes its caller the coordinator of a team that never had one. That alone doesn't make it partly done. */
function teamChange({ before, after }: Write<Team>, { finished }: Circumstances): Verdict {
  if (!after?.seat || sameTerminal(after.seat, before?.seat) || !(before?.seat || finished)) return false;
  return change("coordinator_set", after.seat.address, `made ${after.seat.address} the coordinator`);
}

function gitChange({ place, id, after }: Write): Verdict {
  const verb = after ? "made" : "removed";
  return change(`${place}_${verb}`, id, `${verb} the ${place} ${id}`);
}

function taskChange({ id, before, after }: Write<Task>): Verdict {
  if (after === null) return change("task_deleted", id, `deleted the task ${id}`);
  const { name = id, state } = after;
  if (before === null) return change("task_added", name, `added the task ${name}`);
  const isChanged = state !== before.state || after.revision !== before.revision;
  return isChanged && change("task_changed", name, `worked on the task ${name} (${state})`);
}

/** A move that ended is a change only through what it did in git. */
function mergeChange({ id, before, after }: Write<Merge>): Verdict {
  if (before !== null || after?.state !== "moving") return false;
  return change("merge_begun", id, `left the merge ${id} into ${after.target} unfinished`);
}

function targetChange({ id, after }: Write<Pick<Merge, "commit">>): Verdict {
  return change("target_moved", id, `moved ${id} to ${after?.commit?.slice(0, 10)}`);
}

function commitChange({ id, after }: Write<{ name: string; files: readonly string[] }>): Verdict {
  return change("work_committed", id, `committed ${plural(after?.files?.length ?? 0, "file")} for ${after?.name}`);
}

/** A purge deletes rows by the thousand, so they are counted and not listed. */
function deletedRows(writes: readonly Write[]): Change[] {
  const nouns = { messages: "message", handoffs: "handoff", records: "run", events: "log line" };
  return Object.entries(nouns).flatMap(([table, noun]) => {
    const count = writes.filter(({ place, after }) => place === table && after === null).length;
    return count > 0 ? change("rows_deleted", table, `deleted ${plural(count, noun)}`) : [];
  });
}

function change(kind: string, subject: string | number, text: string): Change {
  return { kind, subject: String(subject), text };
}

/** The failure may be the ledger's own, and then the id has to do. */
function nameOf(ledger: Ledger | undefined, party: Party = ""): string {
  let name = party;
  ifLedgerAllows(() => {
    name = ledger?.workers.nameOf(party) ?? party;
  });
  return name;
}
