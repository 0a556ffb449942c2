// The library's types: the input and the result of every operation, by name. The compiler checks each operation's
// schema, handler, flags and tool against them. A result is also what its command prints as `result` with `--json`.

import type { Cleaned } from "./clean/clean.ts";
import type { Imported } from "./compat/import.ts";
import type { Outline } from "./doc-adapter/outline.ts";
import type { Agent } from "./hosts/registry.ts";
import type { Placement } from "./ledger/records.ts";
import type { ReportStatus } from "./ledger/workers.ts";
import type { Answered } from "./mail/ask.ts";
import type { Inbox } from "./mail/inbox.ts";
import type { Receipt } from "./mail/send.ts";
import type { Mail } from "./mail/view.ts";
import type { MergedWorker } from "./merge/merge-workers.ts";
import type { ClosedMonitor, OpenedMonitor } from "./monitor/monitor.ts";
import type { Examination, Recovered } from "./recovery/recoverable.ts";
import type { LogEntry } from "./status/log.ts";
import type { Status, WorkerDetails } from "./status/status.ts";
import type { Summary } from "./status/summary.ts";
import type { News } from "./status/wait.ts";
import type { NewTask } from "./tasks/add.ts";
import type { Ran } from "./tasks/run.ts";
import type { Board, TaskDetails, TaskStatus } from "./tasks/view.ts";
import type { Takeover } from "./team/coordinator.ts";
import type { Rooted } from "./team/root.ts";
import type { Started } from "./worker/arrival.ts";
import type { ClosedWorker } from "./worker/close/close.ts";
import type { WorkerDiff } from "./worker/diff.ts";
import type { Forgotten } from "./worker/forget.ts";
import type { Predecessor } from "./worker/predecessor.ts";
import type { Purge } from "./worker/purge/purge.ts";
import type { Renamed } from "./worker/rename.ts";
import type { Resumed } from "./worker/resume.ts";

/**
 * Every operation by the name of its method, with its command's words, its input and its result.
 * @internal
 */
export interface Operations {
  startWorker: Signature<"worker start", StartWorkerInput, StartWorkerResult>;
  closeWorkers: Signature<"worker close", CloseWorkersInput, CloseWorkersResult>;
  resumeWorkers: Signature<"worker resume", ResumeWorkersInput, ResumeWorkersResult>;
  showWorker: Signature<"worker show", WorkerInput, ShowWorkerResult>;
  diffWorker: Signature<"worker diff", DiffWorkerInput, DiffWorkerResult>;
  readWorker: Signature<"worker read", ReadWorkerInput, ReadWorkerResult>;
  interruptWorker: Signature<"worker interrupt", WorkerInput, InterruptWorkerResult>;
  forgetWorker: Signature<
    "worker forget",
    { name?: string | undefined } & ForgetWorkersInput,
    ForgetWorkerResult | ForgetWorkersResult
  >;
  purgeWorker: Signature<"worker purge", PurgeWorkerInput, PurgeWorkerResult>;
  merge: Signature<"merge", MergeInput, MergeResult>;
  clean: Signature<"clean", CleanInput, CleanResult>;
  run: Signature<"run", RunInput, RunResult>;
  addTask: Signature<"task add", AddTaskInput, AddTasksResult>;
  addTasks: Signature<"task add", AddTasksInput, AddTasksResult>;
  listTasks: Signature<"task list", NoInput, ListTasksResult>;
  showTask: Signature<"task show", TaskInput, ShowTaskResult>;
  approveTask: Signature<"task approve", ApproveTaskInput, DecisionResult>;
  reviseTask: Signature<"task revise", ReviseTaskInput, DecisionResult>;
  retryTask: Signature<"task retry", TaskInput, DecisionResult>;
  dropTask: Signature<"task drop", TaskInput, DecisionResult>;
  renameTab: Signature<"tab rename", RenameTabInput, RenameTabResult>;
  openMonitor: Signature<"monitor open", OpenMonitorInput, OpenMonitorResult>;
  closeMonitor: Signature<"monitor close", CloseMonitorInput, CloseMonitorResult>;
  send: Signature<"send", SendInput, SendResult>;
  ask: Signature<"ask", AskInput, AskResult>;
  reply: Signature<"reply", ReplyInput, ReplyResult>;
  inbox: Signature<"inbox", InboxInput, InboxResult>;
  wait: Signature<"wait", WaitInput, WaitResult>;
  history: Signature<"history", HistoryInput, HistoryResult>;
  withdraw: Signature<"withdraw", WithdrawInput, WithdrawResult>;
  report: Signature<"report", ReportInput, ReportResult>;
  handoff: Signature<"handoff", HandoffInput, HandoffResult>;
  status: Signature<"status", StatusInput, StatusResult>;
  layout: Signature<"layout", NoInput, LayoutResult>;
  log: Signature<"log", LogInput, LogResult>;
  takeover: Signature<"takeover", NoInput, TakeoverResult>;
  fences: Signature<"recover", NoInput, FencesResult>;
  recover: Signature<"recover", RecoverInput, RecoverResult>;
  up: Signature<"up", UpInput, UpResult>;
  resumeTeam: Signature<"resume", NoInput, ResumeTeamResult>;
  summary: Signature<"summary", SummaryInput, SummaryResult>;
  importWorkers: Signature<"import", NoInput, ImportWorkersResult>;
}

type Signature<Command, Input, Result> = { command: Command; input: Input; result: Result };
type NoInput = Record<string, never>;

// Lets the compiler check a hint's steps, in any layer, against these inputs.
type InputsByCommand = {
  [Name in Exclude<keyof Operations, "fences" | "addTasks"> as Operations[Name]["command"]]: Operations[Name]["input"];
};
declare module "./base/next-step.ts" {
  interface StepInputs extends InputsByCommand {}
}

// Workers

export interface StartWorkerInput {
  name: string;
  agent?: Agent | undefined;
  /** A role from the configuration. */
  role?: string | undefined;
  model?: string | undefined;
  task?: string | undefined;
  /** The team's root by default. */
  cwd?: string | undefined;
  /** Gives the worker a git worktree and a branch of its own. */
  worktree?: boolean | undefined;
  /** The commit that the worktree starts from, `HEAD` by default. */
  base?: string | undefined;
  /** Another machine to run on, by core's name for it. `cwd` and the program are then that machine's. */
  on?: string | undefined;
  /** The program to run or, with `agent`, extra arguments for the agent. */
  argv?: readonly string[] | undefined;
}
export type StartWorkerResult = Rooted<Started>;

export interface CloseWorkersInput {
  names?: readonly string[] | undefined;
  /** Every open worker, in place of `names`. */
  all?: boolean | undefined;
  /** Seconds to wait for each handoff. */
  timeout?: number | undefined;
  /** For a hung worker: saves its last screen in place of a handoff. */
  noHandoff?: boolean | undefined;
  /** Machines and terminals to leave out of the check for descendants. */
  ignore?: readonly string[] | undefined;
}
export type CloseWorkersResult = Rooted<{ workers: ClosedWorker[] }>;

export interface ResumeWorkersInput {
  names?: readonly string[] | undefined;
  /** Every worker that a reboot has ended, in place of `names`. */
  all?: boolean | undefined;
  /** Confirms that an imported worker's old session has ended. */
  yes?: boolean | undefined;
}
export type ResumeWorkersResult = Rooted<{ workers: Resumed[] }>;

export interface WorkerInput {
  /** A worker's name or id. */
  name: string;
}
export type ShowWorkerResult = Rooted<WorkerDetails>;
export type InterruptWorkerResult = Rooted<{ terminal: string; key: string; outcome: string }>;
export type ForgetWorkerResult = Rooted<Forgotten>;

export interface DiffWorkerInput extends WorkerInput {
  /** Only the files and their counts, without the patch. */
  stat?: boolean | undefined;
}
export type DiffWorkerResult = Rooted<WorkerDiff>;

export interface ForgetWorkersInput {
  names?: readonly string[] | undefined;
  /** Every closed worker, in place of `names`. */
  all?: boolean | undefined;
}
export type ForgetWorkersResult = Rooted<{ workers: Forgotten[] }>;

export interface CleanInput {
  dryRun?: boolean | undefined;
  /** An age such as `30d`, or a date. Also drops the history of the workers that were forgotten before then. */
  olderThan?: string | undefined;
}
export type CleanResult = Rooted<Cleaned>;

export interface ReadWorkerInput extends WorkerInput {
  /** Lines of history to add above the screen. */
  lines?: number | undefined;
}
export type ReadWorkerResult = Rooted<{ terminal: string; text: string }>;

export interface PurgeWorkerInput extends WorkerInput {
  dryRun?: boolean | undefined;
  /** Without it, the call fails with `confirmation_required` and lists what it would delete. */
  yes?: boolean | undefined;
  /** Rewrites even a large ledger, so that no earlier copy of the text stays in it. Other commands wait meanwhile. */
  compact?: boolean | undefined;
}
export type PurgeWorkerResult = Rooted<Purge>;

// Merging

export interface MergeInput {
  /** They are merged in this order. */
  names: readonly string[];
  /** The target branch. By default it is `merge.into`, or the branch that the work began on. */
  into?: string | undefined;
  /** Makes one ordinary commit in place of a merge commit. */
  squash?: boolean | undefined;
  /** A shell line to run in place of the configured check. */
  check?: string | undefined;
  /** First commits whatever the worker has left uncommitted. */
  commitAll?: boolean | undefined;
  /** The commit that the one worker must be at. Any other is refused. */
  head?: string | undefined;
  /** Then closes and forgets each merged worker. */
  close?: boolean | undefined;
}
export type MergeResult = Rooted<{ workers: MergedWorker[] }>;

// Tasks

export interface RunInput {
  /** The path of a team file, whose tasks are added first. */
  file?: string | undefined;
  /** Merges what has passed without waiting for approval, for as long as this call runs. */
  auto?: boolean | undefined;
  /** Stays when all that is left needs someone, and doesn't fail with `tasks_held`. */
  wait?: boolean | undefined;
  /** Seconds. Without it there is no limit. */
  timeout?: number | undefined;
}
export type RunResult = Rooted<Ran>;

export interface AddTaskInput extends Omit<NewTask, "task" | "code"> {
  text: string;
  /** It changes no code: it gets no branch, and is done once its author reports. */
  noCode?: boolean | undefined;
}

export interface AddTasksInput {
  /** All are added, or none. One that the board already has, with the same text, is passed over. */
  tasks: readonly NewTask[];
}
/** `tasks` are those that were given, and `added` names the new ones. */
export type AddTasksResult = Rooted<Board & { added: readonly string[]; warnings: readonly string[] }>;

export type ListTasksResult = Rooted<Board>;

export interface TaskInput {
  /** A task's name or id. */
  name: string;
}
export type ShowTaskResult = Rooted<TaskDetails>;
export type DecisionResult = Rooted<TaskStatus & Pick<Board, "driven">>;

export interface ApproveTaskInput extends TaskInput {
  /** The commit to approve, in place of the one that the caller was last shown. Any other is refused. */
  head?: string | undefined;
}

export interface ReviseTaskInput extends TaskInput {
  text: string;
}

// Tabs and the monitor

export interface RenameTabInput {
  /** A worker's name, or its terminal's address. */
  target: string;
  title: string;
  /** Allows the address of a terminal that Intercom didn't start. */
  unmanaged?: boolean | undefined;
}
export type RenameTabResult = Rooted<Renamed>;

export interface OpenMonitorInput {
  placement?: Placement | undefined;
}
export type OpenMonitorResult = Rooted<OpenedMonitor>;

export interface CloseMonitorInput {
  /** Machines and terminals to leave out of the check for descendants. */
  ignore?: readonly string[] | undefined;
}
export type CloseMonitorResult = Rooted<ClosedMonitor>;

// Mail

export interface SendInput {
  /** One or more workers, `coordinator` or `all`. */
  to: string | readonly string[];
  text: string;
  /** Makes the call safe to repeat: a message is stored only once under one key. */
  key?: string | undefined;
}
export type SendResult = Rooted<{ messages: Receipt[] }>;

export interface AskInput {
  to: string;
  text: string;
  /** Seconds to wait for the answer. */
  timeout?: number | undefined;
}
export type AskResult = Rooted<Answered>;

export interface ReplyInput {
  id: string;
  text: string;
}
export type ReplyResult = Rooted<Receipt>;

export interface InboxInput {
  /** Waits until there is mail. */
  wait?: boolean | undefined;
  /** Waits, for at most this many seconds. */
  timeout?: number | undefined;
  /** Takes only about this much mail, and leaves the rest queued. */
  maxBytes?: number | undefined;
}
export type InboxResult = Rooted<Inbox>;

export interface WaitInput {
  /** Every open worker by default. */
  names?: readonly string[] | undefined;
  /** Waits until every one of them has news. */
  all?: boolean | undefined;
  /** Seconds. Without it there is no limit. */
  timeout?: number | undefined;
  /** Takes only about this much mail, and leaves the rest queued. */
  maxBytes?: number | undefined;
}
export type WaitResult = Rooted<News>;

export interface HistoryInput {
  /** A worker's name or a message's id. */
  with?: string | undefined;
  limit?: number | undefined;
}
export type HistoryResult = Rooted<{ messages: Mail[] }>;

export interface WithdrawInput {
  id: string;
}
export type WithdrawResult = Rooted<Receipt>;

export interface ReportInput {
  status: ReportStatus;
  summary?: string | undefined;
}
/** `message` is the id of the message that tells the coordinator, if one was queued. Or `task` took the report. */
export type ReportResult = Rooted<{ status: ReportStatus; message: string | null; task?: string }>;

export interface HandoffInput {
  summary: string;
}
export type HandoffResult = Rooted<{ id: string }>;

// The team

export interface StatusInput {
  /** Adds every other team. */
  all?: boolean | undefined;
}
export type StatusResult = Rooted<Status>;

/** `members` says what each of the team's terminals is, by its address. */
export type LayoutResult = Rooted<Outline & { version: number; members: Record<string, string> }>;

export interface LogInput {
  /** Only what concerns this worker. */
  name?: string | undefined;
  /** An age such as `10m`, or a time such as `14:30` or `2026-03-01T14:30Z`. Without a zone it is local. */
  since?: string | undefined;
  limit?: number | undefined;
}
export type LogResult = Rooted<{ entries: LogEntry[] }>;

export type TakeoverResult = Rooted<Takeover>;

export type FencesResult = Rooted<Examination>;

export interface RecoverInput extends Pick<CloseWorkersInput, "noHandoff" | "ignore"> {
  id: string;
  /** Archives the record, and changes nothing else. */
  abandon?: boolean | undefined;
}
export type RecoverResult = Rooted<Recovered>;

export interface UpInput {
  /** The path of a team file. */
  file: string;
  dryRun?: boolean | undefined;
}
export type UpResult = Rooted<{
  readonly dryRun: boolean;
  readonly workers: readonly {
    readonly name: string;
    readonly action: "start" | "finish_start" | "resume" | "keep" | "refuse";
    /** Why it is refused. */
    readonly reason?: string;
    /** For a start: the ended worker of the same name, and what it left. */
    readonly previous?: Predecessor;
    readonly started?: Started;
  }[];
  /** `not_coordinator`: the file asks for the monitor, but only the coordinator can open it. */
  readonly monitor: "open" | "keep" | "none" | "not_coordinator";
}>;

export type ResumeTeamResult = Rooted<{
  /** `taken`: the caller's terminal has replaced one that was gone. */
  readonly coordinator: { readonly terminal: string; readonly taken: boolean } | null;
  readonly workers: readonly (Resumed & { readonly toldToContinue: boolean })[];
  /** The lost workers that were left as they are, because nothing is asked of them now. */
  readonly finished: readonly { readonly id: string; readonly name: string }[];
  /** `none`: no monitor was open. */
  readonly monitor: "opened" | "kept" | "none";
  readonly openTasks: number;
}>;

export interface SummaryInput {
  /** An age or a time, as for `log`. Without it, the summary covers the team's whole history. */
  since?: string | undefined;
  /** Adds the summary as a Markdown text. */
  markdown?: boolean | undefined;
}
export type SummaryResult = Rooted<Summary & { readonly markdown?: string }>;

export type ImportWorkersResult = Rooted<Imported>;

export type DoctorResult = Rooted<{
  readonly checks: readonly {
    readonly name: string;
    /** `fail`: Intercom can't work here. `warn`: some commands will be refused. */
    readonly status: "ok" | "warn" | "fail";
    /** It is optional and is not there, such as an agent that isn't installed. That is no fault, so its status is `ok`. */
    readonly absent?: true;
    readonly detail: string;
    readonly hint?: string;
  }[];
}>;
