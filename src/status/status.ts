import type { Attention } from "../attention/entry.ts";
import { Lookout } from "../attention/lookout.ts";
import { readTerminals } from "../core-client/inventory.ts";
import type { Usage } from "../hosts/usage.ts";
import type { Worker } from "../ledger/workers.ts";
import { type Mail, viewMail } from "../mail/view.ts";
import { pendingOf } from "../recovery/recover.ts";
import { askMachines, SLOW_MACHINE_MS } from "../remote/around.ts";
import { type Board, showTasks } from "../tasks/view.ts";
import type { Context } from "../team/context.ts";
import { nameOfParty, requireWorker } from "../team/names.ts";
import { type NearbyTeam, nearbyTeams } from "../team/nearby.ts";
import type { TeamScope } from "../team/scope.ts";
import type { AccountScope } from "../worker/account.ts";
import { type Leftover, leftoversOf } from "../worker/leftovers.ts";
import { observe } from "../worker/observe.ts";
import { screenTail } from "../worker/screen.ts";
import { type HandoffView, viewHandoff, wholeTask } from "../worker/show.ts";
import { readTeamUsage } from "../worker/usage.ts";
import { viewWorktree, viewWorktrees } from "../worker/worktree-view.ts";
import { NO_LAYOUT, readTeamLayout } from "./layout.ts";
import { type CoreSnapshot, snapshotOf, type TeamStatus, type WorkerStatus, workerStatusOf } from "./snapshot.ts";

const RECENT_MAIL = 5;
/** Another machine gets half of the second that `status` waits for it to read its worktrees. */
const ACCOUNTS_MS = 500;

export interface TeamInGit extends TeamStatus {
  /** The worktrees and branches of forgotten workers. */
  readonly leftovers: readonly Leftover[];
  /** Of all the workers that it has had, except purged ones. The coordinator's own is not counted. */
  readonly usage: Usage;
}

export interface Status extends TeamInGit {
  /** Who the caller is to this team: `coordinator`, `user`, or a worker's name. */
  readonly you: string;
  /** The tasks that are not finished, or whose workers are still open. */
  readonly board: Board;
  /** Other teams with open workers that lie in this folder, or whose folder has moved. */
  readonly nearbyTeams: readonly NearbyTeam[];
  /** With `all`: every team in the ledger, this one included. */
  readonly teams?: readonly TeamInGit[];
}

export interface WorkerDetails extends WorkerStatus {
  readonly model: string | null;
  /** Empty for a worker of which this machine knows only the name, from the team's home. */
  readonly cwd: string;
  readonly pid: number | null;
  readonly conversation: string | null;
  readonly transcript: string | null;
  /** Every handoff before the latest, newest first. */
  readonly earlierHandoffs: readonly HandoffView[];
  readonly mail: readonly Mail[];
}

export async function readStatus(context: Context, all: boolean): Promise<Status> {
  const { ledger, runtime, link, team, signal } = context;
  const [core, current] = await Promise.all([lookAtCore(context), askMachines(context, { accountsMs: ACCOUNTS_MS })]);
  const workers = ledger.workers.ofTeam(team.id).map(current);
  const snapshot = snapshotOf(context, core, { conversation: context.client.conversation, workers });
  const lookout = new Lookout(context);
  // Nothing is awaited before this, or an entry that came meanwhile would be saved as gone.
  lookout.saw(seenByAll(context, snapshot.attention), core.withoutPane ? [] : ["no_tab"]);
  const [own] = await Promise.all([
    withAccounts(context, await withScreens(context, snapshot), current),
    lookout.settle(),
  ]);
  const board = showTasks(context, ledger.tasks.unsettled(team.id));
  const status = { ...own, board, you: nameOfParty(ledger, context.party), nearbyTeams: nearbyTeams(context) };
  if (!all) return status;
  const teams = ledger.teams.many("1 ORDER BY root").map(async (other) => {
    if (other.id === team.id) return own;
    const scope = { ledger, runtime, link, signal, team: other };
    const theirs =
      other.coreId === team.coreId
        ? await withScreens(context, snapshotOf(scope, core))
        : snapshotOf(scope, { ...NO_LAYOUT, terminals: undefined });
    return withAccounts(scope, theirs);
  });
  return { ...status, teams: await Promise.all(teams) };
}

/** One worker, with its task, report and handoff whole. */
export async function showWorker(context: Context, named: Worker): Promise<WorkerDetails> {
  const { ledger, team } = context;
  const current =
    named.remote &&
    (await askMachines(context, { about: named, limitMs: SLOW_MACHINE_MS, accountsMs: SLOW_MACHINE_MS / 2 }));
  const worker = current ? current(requireWorker(context, named.id)) : named;
  const unread = ledger.messages.unreadByRecipient(team.id).get(worker.id);
  const core = await lookAtCore(context);
  const brief = workerStatusOf(context, observe(context, worker, core.terminals), core, {
    fences: pendingOf(context, null).fences,
    unread,
  });
  const [handoff = null, ...earlierHandoffs] = ledger.handoffs
    .allOf(worker.id)
    .map((saved) => viewHandoff(context, saved));
  const { model, cwd } = worker;
  const { conversation, transcript } = worker.remote?.seen ?? worker;
  return {
    ...(await withScreen(context, brief)),
    task: wholeTask(context, worker),
    report: brief.report && { ...brief.report, summary: worker.report?.summary ?? "" },
    handoff,
    worktree: await viewWorktree(context, worker),
    model,
    cwd,
    pid: (worker.remote?.seen ?? ledger.records.latestOf(worker.id))?.pid ?? null,
    conversation,
    transcript,
    earlierHandoffs,
    mail: ledger.messages
      .recent(team.id, { party: worker.id }, RECENT_MAIL)
      .map((message) => viewMail(context, message)),
  };
}

/** Leaves out a fence that holds back only the caller's conversation, which every other process would save as gone. */
function seenByAll(context: Context, entries: readonly Attention[]): Attention[] {
  const shared = entries.some(({ reason }) => reason === "fence") ? pendingOf(context, null).fences : [];
  return entries.filter(
    ({ reason, id }) => reason !== "fence" || shared.some((fence) => id.startsWith(`${fence.id} `)),
  );
}

async function lookAtCore(context: Context): Promise<CoreSnapshot> {
  const core = await context.core();
  const [terminals, layout] = await Promise.all([readTerminals(core), readTeamLayout(context)]);
  return { ...layout, terminals };
}

async function withAccounts(
  scope: AccountScope & TeamScope,
  status: TeamStatus,
  current = (worker: Worker): Worker => worker,
): Promise<TeamInGit> {
  const owners = status.workers.flatMap(({ id, worktree }) => (worktree && scope.ledger.workers.find(id)) ?? []);
  const [views, leftovers] = await Promise.all([viewWorktrees(scope, owners.map(current)), leftoversOf(scope)]);
  return {
    ...status,
    workers: status.workers.map((worker) => ({ ...worker, worktree: views.get(worker.id) ?? null })),
    leftovers,
    usage: readTeamUsage(scope),
  };
}

async function withScreens(context: Context, status: TeamStatus): Promise<TeamStatus> {
  return { ...status, workers: await Promise.all(status.workers.map((worker) => withScreen(context, worker))) };
}

async function withScreen(context: Context, worker: WorkerStatus): Promise<WorkerStatus> {
  const record =
    (worker.state === "blocked" || worker.state === "exited") && context.ledger.records.latestOf(worker.id);
  return record ? { ...worker, screen: await screenTail(context, record) } : worker;
}
