import type { NextStep } from "../base/next-step.ts";
import type { Agent } from "../hosts/registry.ts";
import type { Database } from "./database.ts";
import { type Page, Table } from "./table.ts";

export type TaskState = "waiting" | "working" | "checking" | "reviewing" | "merging" | "merged" | "done" | "dropped";

/** docs/tasks.md says what each one means, and what ends it. Later releases may add more. */
export type HoldReason =
  | "approval"
  | "untrusted"
  | "setup_failed"
  | "target_broken"
  | "checkout_busy"
  | "no_changes"
  | "rounds"
  | "silent"
  | "crashed"
  | "budget"
  | "dependency_dropped"
  | "layout_conflict"
  | "fenced"
  | "close_refused"
  | "machine";

/** Why a task can't go on by itself. */
export interface Hold {
  readonly reason: HoldReason;
  readonly text: string;
  /** The command that ends it. */
  readonly next: NextStep;
  /** The worker that it concerns. */
  readonly workerId?: string;
  /** What was observed when it began, for a hold that ends once that has changed. */
  readonly cause?: string;
  /** No agent may end it. */
  readonly needsPerson?: true;
  /** What would have gone back to the author. It is sent with the next `task revise`. */
  readonly unsent?: string;
  /** The message that told the coordinator. */
  readonly notice: number | null;
}

export interface Submission {
  /** Null until the driver has committed the work and read the commit. */
  readonly head: string | null;
  /** The target's tip that it was last checked with. */
  readonly tip: string | null;
  /** `task retry` has asked for a failed check to be run again. */
  readonly rerun: boolean;
}

export type VerdictStatus = "approved" | "changes_requested";

/** One review of one commit. */
export interface Round {
  readonly head: string;
  /** The message that asked for it, and the reviewer's run at that time. Null if the reviewer was started for it. */
  readonly asked: { readonly message: number; readonly run: string | null } | null;
  /** `message` is the report that holds the findings. */
  readonly verdict: { readonly status: VerdictStatus; readonly message: number } | null;
}

export type ReturnKind = "check" | "review" | "conflict" | "void";

/** One worker, one branch and one merge. Its texts are in `TaskEntries`. */
export interface Task {
  readonly id: string;
  readonly teamId: string;
  readonly name: string;
  readonly nameKey: string;
  readonly state: TaskState;
  /** It is finished, and its workers are closed. Nothing is left to do for it. */
  readonly settled: boolean;
  /** The coordinator has been told of it, at the end of its plan. */
  readonly told: boolean;
  /** Rises with each submission and decision. A step's outcome counts only in the revision that it began in. */
  readonly revision: number;
  /** The ids of the tasks that it depends on. */
  readonly after: readonly string[];
  /** The branch that it is merged into. Null for a task that changes no code. */
  readonly target: string | null;
  readonly agent: Agent | null;
  readonly role: string | null;
  readonly model: string | null;
  readonly textDigest: string;
  readonly authorId: string | null;
  readonly reviewerId: string | null;
  readonly submission: Submission | null;
  readonly round: Round | null;
  /** The commit that the reviewer has approved. */
  readonly reviewed: string | null;
  /** The commit that `task approve` was given for. */
  readonly approval: { readonly head: string; readonly byPerson: boolean } | null;
  /** The commit that each terminal was last shown. */
  readonly shown: Readonly<Record<string, string>>;
  /** How often its work, or its review, has had to be done again. These only rise. */
  readonly returns: Readonly<Partial<Record<ReturnKind, number>>>;
  /** What the worker that has the turn has been sent since its last instruction. */
  readonly nudges: { readonly reminded: boolean; readonly afterErrors: number };
  /** Runs that the driver closes, and resumes once their worker is needed. */
  readonly parked: readonly string[];
  /** Runs whose close was refused. They are not parked again. */
  readonly keptOpen: readonly string[];
  /** The merge. */
  readonly commitId: string | null;
  readonly createdMs: number;
  readonly hold: Hold | null;
  readonly argv: readonly string[];
  /** The tokens that it had used when it was last granted another budget. */
  readonly budgetFrom?: number | null;
  /** The name of the machine that its author runs on. Null for this one. */
  readonly machine?: string | null;
}

export function isFinished({ state }: Pick<Task, "state">): boolean {
  return state === "merged" || state === "done" || state === "dropped";
}

/** The end of a reviewer's name. */
export const REVIEWER_SUFFIX = "-review";

const UNSETTLED = "teamId = ? AND NOT settled";
const HOLDS_TEXT = "(? = '' OR instr(nameKey, ?) OR instr(state, ?))";

export class Tasks extends Table<Task> {
  constructor(database: Database) {
    // Format 1 has an index named `tasks`.
    super(database, "board", {
      settled: "boolean",
      told: "boolean",
      after: "json",
      submission: "json",
      round: "json",
      approval: "json",
      shown: "json",
      returns: "json",
      nudges: "json",
      parked: "json",
      keptOpen: "json",
      hold: "json",
      argv: "json",
    });
  }

  ofTeam(teamId: string): Task[] {
    return this.many("teamId = ? ORDER BY rowid", teamId);
  }

  /** The newest task of that name. */
  named(teamId: string, nameKey: string): Task | undefined {
    return this.one("teamId = ? AND nameKey = ? ORDER BY rowid DESC", teamId, nameKey);
  }

  nameOf(id: string): string | undefined {
    return this.database.get<{ name: string }>("SELECT name FROM board WHERE id = ?", id)?.name;
  }

  /** The unsettled task that keeps this name for its author or its reviewer. */
  reserving(teamId: string, nameKey: string): Task | undefined {
    const ofAuthor = nameKey.endsWith(REVIEWER_SUFFIX) ? nameKey.slice(0, -REVIEWER_SUFFIX.length) : nameKey;
    return [nameKey, ofAuthor].map((key) => this.named(teamId, key)).find((task) => task && !task.settled);
  }

  /** The task that this worker writes or reviews, or once did. */
  ofWorker(workerId: string): Task | undefined {
    return this.one("authorId = ? OR reviewerId = ?", workerId, workerId);
  }

  unsettledOf(workerId: string): Task | undefined {
    const task = this.ofWorker(workerId);
    return task?.settled ? undefined : task;
  }

  unsettled(teamId: string): Task[] {
    return this.many(`${UNSETTLED} ORDER BY rowid`, teamId);
  }

  anyUnsettled(teamId: string): boolean {
    return this.database.get(`SELECT 1 FROM board WHERE ${UNSETTLED}`, teamId) !== undefined;
  }

  /** The unsettled tasks that have begun or are held. */
  begun(teamId: string): Task[] {
    return this.many(`${UNSETTLED} AND (state <> 'waiting' OR hold IS NOT NULL) ORDER BY rowid`, teamId);
  }

  /** The next of the tasks that have not begun, and whose name keys or states hold that text. */
  firstWaiting(teamId: string, text: string, limit: number): Page<Task> {
    const clause = `${UNSETTLED} AND state = 'waiting' AND hold IS NULL AND ${HOLDS_TEXT}`;
    return this.page(clause, "rowid", limit, teamId, text, text, text);
  }

  /** The newest of the settled tasks whose name keys or states hold that text. */
  lastSettled(teamId: string, text: string, limit: number): Page<Task> {
    return this.page(`teamId = ? AND settled AND ${HOLDS_TEXT}`, "rowid DESC", limit, teamId, text, text, text);
  }

  /** The machines that waiting tasks are for. Null stands for this one. */
  awaitedMachines(teamId: string): (string | null)[] {
    const sql = `SELECT DISTINCT machine FROM board WHERE ${UNSETTLED} AND state = 'waiting'`;
    return this.database.all<{ machine: string | null }>(sql, teamId).map(({ machine }) => machine);
  }

  /**
   * The first tasks that could start: nothing holds them, and all that they depend on is merged or done. With
   * `machine`, only that machine's.
   */
  ready(teamId: string, limit: number, machine?: string | null): Task[] {
    const clause = `${UNSETTLED} AND state = 'waiting' AND hold IS NULL AND (? OR machine IS ?) AND NOT EXISTS (
      SELECT 1 FROM json_each(board."after") AS needed JOIN board AS earlier ON earlier.id = needed.value
      WHERE earlier.state NOT IN ('merged', 'done')) ORDER BY rowid LIMIT +?`;
    return this.many(clause, teamId, Number(machine === undefined), machine ?? null, limit);
  }

  /** A reminder would start an agent that someone has just stopped. Its task is held instead. */
  spareReminder(workerId: string): void {
    const task = this.unsettledOf(workerId);
    if (task) this.update(task, { nudges: { ...task.nudges, reminded: true } });
  }

  /** The tasks whose workers were closed by that time. */
  settledBy(teamId: string, ms: number): Task[] {
    const clause = `teamId = ? AND settled
      AND ifnull((SELECT max(atMs) FROM taskEntries WHERE taskId = board.id), createdMs) <= ? ORDER BY rowid`;
    return this.many(clause, teamId, ms);
  }

  /** The tasks that depend on this one, finished or not. */
  everAfter({ teamId, id }: Task): Task[] {
    return this.many(`teamId = ? AND EXISTS (SELECT 1 FROM json_each(board."after") WHERE value = ?)`, teamId, id);
  }

  dependentsOf({ teamId, id }: Task): Task[] {
    const clause = `${UNSETTLED} AND EXISTS (SELECT 1 FROM json_each(board."after") WHERE value = ?) ORDER BY rowid`;
    return this.many(clause, teamId, id);
  }
}
