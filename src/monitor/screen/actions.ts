// What each key does to a row. A key only makes a proposal, which names the row and the commit by their ids. So the
// operation acts on what the person was shown, however the table has moved since.
import { plural, shortId } from "../../base/text.ts";
import { describeAccount, type KnownAccount } from "../../git/account.ts";
import { isFinished } from "../../ledger/tasks.ts";
import { requireMessage } from "../../mail/view.ts";
import { workerAnswer } from "../../operations/answer.ts";
import { reply, send } from "../../operations/mail.ts";
import { merge } from "../../operations/merge.ts";
import type { Action } from "../../operations/run.ts";
import { taskApprove, taskDrop, taskRetry, taskRevise } from "../../operations/tasks.ts";
import { workerClose, workerInterrupt } from "../../operations/worker.ts";
import type { WorkerStatus } from "../../status/snapshot.ts";
import type { TaskStatus } from "../../tasks/view.ts";
import type { TeamScope } from "../../team/scope.ts";
import { describeRequest, openRequestOf } from "../../worker/answer.ts";
import type { Row } from "./rows.ts";

/** Runs an operation as the user, and gives its result as text. */
export type Run = <Input, Result>(operation: Action<Input, Result>, input: NoInfer<Input>) => Promise<string>;

export interface Choice {
  readonly key: string;
  readonly label: string;
  /** It is refused until the whole text has been on the screen. */
  readonly needsReading?: true;
  run(run: Run): Promise<string>;
}

export type Proposal = { readonly title: string; readonly text: string; readonly isExact?: true } & (
  | { readonly choices: readonly Choice[] }
  /** It asks for a line of text. */
  | { submit(run: Run, text: string): Promise<string> }
);

export interface KeyAction {
  readonly key: string;
  readonly label: string;
  readonly help: string;
  /** Undefined if the key doesn't apply to the row. The proposal is made only once the key is pressed. */
  offer(row: Row): ((scope: TeamScope) => Proposal) | undefined;
}

/** The hints at the foot of the screen follow this order. */
export const ACTIONS: readonly KeyAction[] = [
  {
    key: "p",
    label: "permission",
    help: "show the permission that a worker asks for, to allow or deny it",
    offer: ({ worker, attention }) =>
      worker && attention.some(({ next }) => next?.operation === "worker answer")
        ? (scope) => answering(scope, worker)
        : undefined,
  },
  {
    key: "r",
    label: "reply",
    help: "reply to a worker's question",
    offer({ name, attention }) {
      const id = attention.find(({ message }) => message)?.message;
      if (!id) return undefined;
      return (scope) => ({
        title: `Reply to ${name}`,
        text: requireMessage(scope, id).text,
        submit: (run, text) => run(reply, { id, text }),
      });
    },
  },
  {
    key: "a",
    label: "approve",
    help: "approve a task's commit, so that it is merged",
    offer: ({ task }) => (task?.held?.reason === "approval" ? () => approving(task) : undefined),
  },
  {
    key: "t",
    label: "retry",
    help: "end a task's hold, and take its step again",
    offer: ({ task }) => (task?.held && task.held.reason !== "approval" ? (scope) => retrying(scope, task) : undefined),
  },
  {
    key: "m",
    label: "merge",
    help: "check and merge the commits of a worker that has no task",
    offer({ task, worker }) {
      const git = worker?.worktree?.git;
      const hasWork = git?.known && git.branch !== null && git.committed && !git.merged;
      return worker && hasWork && (!task || isFinished(task)) ? () => merging(worker, git) : undefined;
    },
  },
  {
    key: "v",
    label: "revise",
    help: "send a task back to its author, with more to do",
    offer: ({ task }) =>
      task && !isFinished(task)
        ? () => ({
            title: `Revise ${task.name}`,
            text: task.held?.text ?? "Say what its author should do.",
            submit: (run, text) => run(taskRevise, { name: task.id, text }),
          })
        : undefined,
  },
  {
    key: "s",
    label: "send",
    help: "send a worker a message",
    offer: ({ worker }) =>
      worker && worker.state !== "closed"
        ? () => ({
            title: `Send to ${worker.name}`,
            text: worker.report ? `Its last report (${worker.report.status}): ${worker.report.summary}` : "",
            submit: (run, text) => run(send, { to: worker.id, text }),
          })
        : undefined,
  },
  {
    key: "i",
    label: "interrupt",
    help: "stop a worker's turn",
    offer: ({ worker }) =>
      worker && (worker.state === "working" || worker.state === "unknown")
        ? () =>
            asking(`Interrupt ${worker.name}?`, "It stops what it is doing now.", (run) =>
              run(workerInterrupt, { name: worker.id }),
            )
        : undefined,
  },
  {
    key: "x",
    label: "close",
    help: "close a worker, once its handoff is saved",
    offer: ({ task, worker }) => (worker && worker.state !== "closed" ? () => closing(worker, task) : undefined),
  },
  {
    key: "d",
    label: "drop",
    help: "end a task without merging it",
    offer: ({ task }) =>
      task && !isFinished(task)
        ? () =>
            asking(`Drop ${task.name}?`, "It is not merged. Its workers are closed, and its work is kept.", (run) =>
              run(taskDrop, { name: task.id }),
            )
        : undefined,
  },
];

function asking(title: string, text: string, run: Choice["run"]): Proposal {
  return { title, text, choices: [{ key: "y", label: "yes", run }] };
}

function retrying({ ledger }: TeamScope, { id, name, held }: TaskStatus): Proposal {
  const holdNow = (): string | undefined => ledger.tasks.find(id)?.hold?.text;
  const shown = holdNow();
  return asking(`Retry ${name}?`, shown ?? held?.text ?? "", async (run) =>
    holdNow() === shown
      ? run(taskRetry, { name: id })
      : `Not retried: the hold of ${name} has changed since it was shown.`,
  );
}

function approving({ id, name, head, target, held }: TaskStatus): Proposal {
  return asking(`Approve ${name} at ${shortId(head ?? "")}, for ${target}?`, held?.text ?? "", (run) =>
    run(taskApprove, { name: id, head: head ?? "" }),
  );
}

function merging({ id, name }: WorkerStatus, git: KnownAccount): Proposal {
  const { head, target, ahead } = git;
  const title = `Merge ${name} at ${shortId(head)} into ${target ?? "the target"}?`;
  const text = `${describeAccount(git)}.\nIts ${plural(ahead, "commit")} would be checked first.`;
  return asking(title, text, (run) => run(merge, { names: [id], head, into: target ?? undefined }));
}

function closing({ id, name, terminal }: WorkerStatus, task: TaskStatus | undefined): Proposal {
  const ofTask = task && !isFinished(task) ? " Its task is held if it needs the worker again." : "";
  const text = `Its handoff is saved, and then its program is ended and its tab removed.${ofTask}`;
  return asking(`Close ${name} (${terminal})?`, text, (run) => run(workerClose, { names: [id] }));
}

function answering(scope: TeamScope, { id, name }: WorkerStatus): Proposal {
  const request = openRequestOf(scope, id);
  const title = `Permission for ${name}`;
  if (request === undefined) return { title, text: "Its request is no longer open.", choices: [] };
  const give = (answer: "allow" | "deny"): Choice["run"] => {
    return (run) => run(workerAnswer, { name: id, answer, request: request.id });
  };
  return {
    title,
    text: describeRequest(name, request),
    isExact: true,
    choices: [
      { key: "y", label: "allow once", needsReading: true, run: give("allow") },
      { key: "d", label: "deny", run: give("deny") },
    ],
  };
}
