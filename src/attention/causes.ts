// Finds what needs someone, from the ledger and what core shows. It calls nothing, and writes nothing.
import { step } from "../base/next-step.ts";
import { COORDINATOR, USER } from "../ledger/messages.ts";
import type { Hold, Task } from "../ledger/tasks.ts";
import { listPaths } from "../merge/paths.ts";
import { progressOf } from "../recovery/progress.ts";
import type { Pending, PendingWork } from "../recovery/recoverable.ts";
import { isDriven } from "../tasks/lock.ts";
import type { TeamScope } from "../team/scope.ts";
import type { Observed } from "../worker/observe.ts";
import type { Cause } from "./entry.ts";
import { causesOfWorker } from "./worker-causes.ts";

export interface Evidence {
  /** The team's open workers. */
  readonly workers: readonly Observed[];
  readonly pending: PendingWork;
  /** The ids of the runs that the layout was seen to lack. */
  readonly withoutPane: ReadonlySet<string> | undefined;
}

export function causesOf(scope: TeamScope, { workers, pending, withoutPane }: Evidence): Cause[] {
  const { ledger, team } = scope;
  const begun = ledger.tasks.begun(team.id);
  const driven = ledger.tasks.anyUnsettled(team.id) && isDriven(scope);
  const taskOf = (id: string | null | undefined): Task | undefined =>
    begun.find(({ authorId, reviewerId }) => id && (id === authorId || id === reviewerId));
  const isOnBoard = (id: string | null | undefined): boolean => {
    const task = taskOf(id);
    return task !== undefined && (driven || task.hold?.workerId === id);
  };
  const questions = [COORDINATOR, USER].flatMap((party) => ledger.messages.unansweredQuestions(team.id, party));
  const lost = workers.filter(
    ({ worker, evidence }) => evidence.state === "lost" && progressOf(scope, worker) !== "finished",
  );
  const ownerOf = ({ id }: Pending): Observed | undefined => workers.find(({ record }) => record?.id === id);
  // A fence and a reboot each have an entry of their own, with the command that ends the hold too.
  const isToldOtherwise = ({ reason, workerId }: Hold): boolean =>
    reason === "fenced" ? workerId !== undefined : lost.some(({ worker }) => worker.id === workerId);

  const ofWorkers = workers.flatMap((observed) => {
    const { worker, record } = observed;
    return causesOfWorker(scope, observed, {
      questions: questions.filter(({ sender }) => sender === worker.id),
      isOnBoard: isOnBoard(worker.id),
      hasNoTab: worker.remote?.seen?.lacksTab ?? withoutPane?.has(record?.id ?? "") ?? false,
    });
  });
  return [
    ...ofWorkers.map((cause) => ({ ...cause, task: taskOf(cause.worker)?.id })),
    ...holdCauses(
      scope,
      begun.filter(({ hold }) => hold && !isToldOtherwise(hold)),
    ),
    ...(lost.length > 0 ? [lostCause(scope, lost)] : []),
    ...machineCauses(workers),
    ...pending.fences.map((each) => pendingCause("fence", each, ownerOf(each))),
    ...pending.unfinished
      .filter((each) => !isOnBoard(ownerOf(each)?.worker.id))
      .map((each) => pendingCause("unfinished", each, ownerOf(each))),
    ...(driven || lost.length > 0 ? [] : undrivenCause(scope, begun)),
  ];
}

function holdCauses({ ledger }: TeamScope, tasks: readonly Task[]): Cause[] {
  // One `trust` ends that hold on every task.
  const firstUntrusted = tasks.find(({ hold }) => hold?.reason === "untrusted");
  return tasks.flatMap((task): Cause | [] => {
    const { id, name, hold } = task;
    if (hold === null || (hold.reason === "untrusted" && task !== firstUntrusted)) return [];
    const entry = ledger.taskEntries.latest(id, "held");
    return {
      id: `${id} hold ${entry?.id}`,
      reason: "hold",
      subject: name,
      task: id,
      worker: hold.workerId,
      text: `It is held (${hold.reason}). ${hold.text}`,
      sinceMs: entry?.atMs ?? null,
      next: hold.next,
      waitsFor: hold.needsPerson || hold.reason === "untrusted" ? "person" : "coordinator",
    };
  });
}

/**
 * A reboot ends every worker at once, and one command brings them all back. The entry keeps its id while they come back
 * one by one. If they have all been started since it was first seen, it is of another reboot.
 */
function lostCause({ ledger, team }: TeamScope, lost: readonly Observed[]): Cause {
  const names = lost.map(({ worker }) => worker.name);
  const firstStartMs = Math.min(...lost.map(({ record }) => record?.startedMs ?? 0));
  const seen = ledger.sightings
    .standing(team.id)
    .find(({ reason, sinceMs }) => reason === "lost" && sinceMs >= firstStartMs);
  return {
    id: seen?.key ?? `${lost[0]?.record?.id} lost`,
    reason: "lost",
    subject: listPaths(names),
    text: `${names.length === 1 ? "It was" : "They were"} lost (${lost[0]?.evidence.detail}).`,
    sinceMs: null,
    next: step("resume"),
    waitsFor: "coordinator",
  };
}

/** One entry for each machine that has open workers and can't be used. */
function machineCauses(workers: readonly Observed[]): Cause[] {
  const troubled = new Map(
    workers.flatMap(({ worker: { remote } }) => (remote?.trouble ? [[remote.machine, remote] as const] : [])),
  );
  return [...troubled].map(([id, { name, trouble }]) => ({
    id: `${id} machine ${trouble?.sinceMs}`,
    reason: "machine",
    subject: name,
    text: `${trouble?.text} The state of its workers is unknown, and their mail waits.`,
    sinceMs: trouble?.sinceMs ?? null,
    next: step("recover"),
    waitsFor: "nobody_yet",
  }));
}

function pendingCause(kind: "fence" | "unfinished", pending: Pending, owner: Observed | undefined): Cause {
  const { id, subject, why, command, stage } = pending;
  const hasNoTab = kind === "unfinished" && stage === "attach_pending" && owner?.turn !== undefined;
  return {
    id: `${id} ${kind}`,
    reason: hasNoTab ? "no_tab" : kind,
    subject: owner?.worker.name ?? subject,
    worker: owner?.worker.id,
    text: hasNoTab
      ? `It is running, but may have no tab. ${why}`
      : kind === "fence"
        ? `${why} ${step("recover")} shows the evidence.`
        : why,
    sinceMs: null,
    next: command,
    waitsFor: "person",
  };
}

/** A board on which all is held needs no driver yet. */
function undrivenCause({ ledger, team }: TeamScope, begun: readonly Task[]): Cause[] {
  const movable = [...begun.filter(({ hold }) => hold === null), ...ledger.tasks.ready(team.id, 1)];
  if (movable.length === 0) return [];
  const lastMoves = movable.map(({ id }) => ledger.taskEntries.one("taskId = ? ORDER BY id DESC", id)?.atMs ?? 0);
  const drivenMs = ledger.teams.find(team.id)?.drivenMs ?? 0;
  const text = "Nothing is driving the tasks, so no work is started, checked or merged.";
  const heading = { id: "no driver", reason: "no_driver", subject: "The board" } as const;
  return [{ ...heading, text, sinceMs: Math.max(drivenMs, ...lastMoves), next: step("run"), waitsFor: "nobody_yet" }];
}
