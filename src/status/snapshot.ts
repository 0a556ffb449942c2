import { attentionOf } from "../attention/attention.ts";
import type { Attention } from "../attention/entry.ts";
import { shorten } from "../base/text.ts";
import type { GitAccount } from "../git/account.ts";
import type { Worktree } from "../git/types.ts";
import type { HostName } from "../hosts/registry.ts";
import type { Usage } from "../hosts/usage.ts";
import { isClaimLive } from "../ledger/claims.ts";
import { COORDINATOR, type Unread } from "../ledger/messages.ts";
import { MONITOR_SLOT, type Placement, type Stage, type TerminalRun } from "../ledger/records.ts";
import type { ReportStatus, Worker } from "../ledger/workers.ts";
import { conditionOf } from "../lifecycle/condition.ts";
import { type Mail, viewMail } from "../mail/view.ts";
import { pendingOf } from "../recovery/recover.ts";
import type { Pending } from "../recovery/recoverable.ts";
import type { TeamScope } from "../team/scope.ts";
import type { Terminals } from "../team/shared-watch.ts";
import { isLiveAs } from "../team/terminals.ts";
import { type Observed, observe } from "../worker/observe.ts";
import { machineField, worktreeOf } from "../worker/remote-state.ts";
import { type HandoffView, viewHandoff } from "../worker/show.ts";
import type { State } from "../worker/state.ts";
import { readUsage } from "../worker/usage.ts";
import type { TeamLayout } from "./layout.ts";

/** A snapshot is for orientation. `worker show` and `history` have the whole texts. */
const PREVIEW_CHARACTERS = 300;

/** What core shows. Without `terminals`, it is out of reach. */
export interface CoreSnapshot extends TeamLayout {
  readonly terminals: Terminals | undefined;
}

export interface UnreadView {
  readonly count: number;
  readonly oldestAgeMs: number | null;
}

export interface WorkerStatus {
  readonly id: string;
  readonly name: string;
  readonly agent: HostName;
  readonly role: string | null;
  /** Set for a worker on another machine. Its terminal and its paths are there. */
  readonly machine?: string;
  readonly terminal: string | null;
  readonly stage: Stage;
  readonly tab: string | null;
  readonly state: State;
  /** The age of the evidence for `state`. */
  readonly stateAgeMs: number | null;
  readonly detail: string | null;
  /** Only the worker's own report shows its state. */
  readonly stateFromReport?: true;
  /** It is idle because its last turn ended on an error. */
  readonly failed?: true;
  readonly exitCode: number | null;
  /** A close is waiting for its handoff, or stopping it. */
  readonly closing: boolean;
  readonly task: string | null;
  readonly report: {
    readonly status: ReportStatus;
    readonly summary: string;
    readonly ageMs: number;
    /** The worker has been given an instruction since, so this says nothing of its present work. */
    readonly outdated: boolean;
  } | null;
  /** Mail to it that is still `queued`. */
  readonly unread: UnreadView;
  readonly handoff: HandoffView | null;
  /** `status` and `worker show` always give `git`, and then `branch` is the one that the worktree is on now. */
  readonly worktree: (Worktree & { readonly git?: GitAccount }) | null;
  readonly usage: Usage;
  /** The id to give to `recover`. */
  readonly fence: string | null;
  /** The end of its screen, if it has exited or waits for a person. */
  readonly screen?: string;
}

export interface TeamStatus {
  readonly root: string;
  /** What won't go on until someone acts. The most urgent come first. */
  readonly attention: readonly Attention[];
  /** `live` is null while core is out of reach. */
  readonly coordinator: { readonly terminal: string; readonly live: boolean | null } | null;
  /** The host name of the team's home, if that is another machine. The coordinator is then there. */
  readonly ledFrom?: string;
  /** The coordinator's mail that is still `queued`. */
  readonly unread: UnreadView;
  /** Questions whose askers are waiting now. */
  readonly questions: readonly Mail[];
  /** Those that need someone come first, and closed ones last. */
  readonly workers: readonly WorkerStatus[];
  readonly monitor: {
    readonly terminal: string | null;
    readonly stage: Stage;
    readonly placement: Placement;
    /** False once it has been quit or closed by hand. Null while core is out of reach, or its start is unconfirmed. */
    readonly live: boolean | null;
  } | null;
  readonly fences: readonly Pending[];
  readonly unfinished: readonly Pending[];
}

export interface SnapshotOptions {
  /** The caller's. The fences that hold back only that conversation are listed too. */
  readonly conversation?: string | null;
  /** The workers to show, which must include every open one. By default, all that are not forgotten. */
  readonly workers?: readonly Worker[];
}

/** One view of a team, from the ledger and what core shows. It does not call core, and changes nothing in the team. */
export function snapshotOf(scope: TeamScope, core: CoreSnapshot, options: SnapshotOptions = {}): TeamStatus {
  const { ledger, runtime, team } = scope;
  const { conversation = null, workers: chosen = ledger.workers.ofTeam(team.id) } = options;
  const { fences, unfinished } = pendingOf(scope, conversation);
  const unread = ledger.messages.unreadByRecipient(team.id);
  const { seat: coordinator, home } = ledger.teams.find(team.id) ?? {};
  const monitor = ledger.records.inSlot(team.id, MONITOR_SLOT);
  const observed = chosen.map((worker) => observe(scope, worker, core.terminals));
  const open = observed.filter(({ evidence }) => evidence.state !== "closed");
  const workers = observed.map((each) =>
    workerStatusOf(scope, each, core, { fences, unread: unread.get(each.worker.id) }),
  );
  const questions = ledger.messages.awaitedQuestions(team.id).filter(({ awaited }) => isClaimLive(runtime, awaited));
  return {
    root: team.root,
    attention: attentionOf(scope, { workers: open, pending: { fences, unfinished }, withoutPane: core.withoutPane }),
    coordinator: coordinator
      ? {
          terminal: coordinator.address,
          live: core.terminals ? isLiveAs(coordinator, core.terminals.get(coordinator.address)) : null,
        }
      : null,
    ...(home && { ledFrom: home.name }),
    unread: viewUnread(scope, unread.get(COORDINATOR)),
    questions: questions.map((question) => viewMail(scope, { ...question, text: preview(question.text) })),
    workers: workers.sort((a, b) => urgencyOf(a) - urgencyOf(b)),
    monitor: monitor ? monitorStatus(monitor, core) : null,
    fences,
    unfinished,
  };
}

interface WorkerFacts {
  readonly fences: readonly Pending[];
  readonly unread: Unread | undefined;
}

export function workerStatusOf(
  scope: TeamScope,
  { worker, record, evidence }: Observed,
  { tabNames }: TeamLayout,
  { fences, unread }: WorkerFacts,
): WorkerStatus {
  const { ledger, runtime } = scope;
  const { id, name, agent, role, task, report, remote } = worker;
  const handoff = ledger.handoffs.latestOf(id);
  const terminal = record?.terminal?.address ?? null;
  const fence = fences.find((pending) => pending.id === record?.id)?.id ?? null;
  const state = fence && terminal === null ? "unknown" : evidence.state;
  return {
    id,
    name,
    agent,
    role,
    ...machineField(worker),
    terminal,
    stage: record?.stage ?? "closed",
    tab: (terminal && state !== "closed" ? (remote?.seen?.tab ?? tabNames.get(terminal)) : undefined) ?? null,
    state,
    stateAgeMs: evidence.sinceMs === null ? null : ageOf(scope, evidence.sinceMs),
    detail: evidence.detail,
    ...(evidence.fromReport && { stateFromReport: true }),
    ...(evidence.failed && { failed: true }),
    exitCode: evidence.exitCode ?? null,
    closing: isClaimLive(runtime, worker.closer),
    task: task && preview(task),
    report: report && {
      status: report.status,
      summary: preview(report.summary),
      ageMs: ageOf(scope, report.atMs),
      outdated: report.outdated ?? false,
    },
    unread: viewUnread(scope, unread),
    handoff: handoff ? viewHandoff(scope, { ...handoff, summary: preview(handoff.summary) }) : null,
    worktree: worktreeOf(worker),
    usage: readUsage(scope, worker),
    fence,
  };
}

function urgencyOf({ state, report, fence }: WorkerStatus): number {
  if (state === "blocked") return 0;
  if (state === "closed") return 4;
  if ((report?.status === "blocked" || report?.status === "needs_decision") && !report.outdated) return 1;
  return fence || state === "exited" || state === "lost" ? 2 : 3;
}

function viewUnread(scope: TeamScope, unread: Unread | undefined): UnreadView {
  return { count: unread?.count ?? 0, oldestAgeMs: unread ? ageOf(scope, unread.oldestMs) : null };
}

function ageOf({ runtime }: TeamScope, atMs: number): number {
  return Math.max(0, runtime.now() - atMs);
}

function preview(text: string): string {
  return shorten(text, PREVIEW_CHARACTERS);
}

function monitorStatus(record: TerminalRun, { terminals }: CoreSnapshot): TeamStatus["monitor"] {
  const { terminal, stage, placement } = record;
  const live = terminal && terminals ? conditionOf(record, terminals.get(terminal.address)).kind === "running" : null;
  return { terminal: terminal?.address ?? null, stage, placement, live };
}
