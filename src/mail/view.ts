import { IntercomError } from "../base/errors.ts";
import { hint, step } from "../base/next-step.ts";
import { shorten } from "../base/text.ts";
import type { GitAccount } from "../git/account.ts";
import type { Message, MessageKind, MessageState, NoticeReason } from "../ledger/messages.ts";
import type { ReportStatus } from "../ledger/workers.ts";
import { nameOfParty } from "../team/names.ts";
import type { TeamScope } from "../team/scope.ts";

/** A message as users see it. */
export interface Mail {
  readonly id: string;
  /** A worker's name, `coordinator`, `user` or `intercom`. */
  readonly from: string;
  readonly to: string;
  readonly kind: MessageKind;
  readonly text: string;
  readonly state: MessageState;
  readonly sentAt: string;
  readonly ageMs: number;
  /** The worker that a notice concerns. */
  readonly about?: string;
  /** Why a notice was sent. Later releases may add reasons, and a notice from an older Intercom has none. */
  readonly reason?: NoticeReason;
  /** The exit code of the worker whose end a notice tells of, if it had one. */
  readonly exitCode?: number;
  /** A report's status. A reviewer's findings have `changes_requested`. */
  readonly status?: ReportStatus;
  /** The message that an answer is for. */
  readonly replyTo?: string;
  /** With a worktree worker's report, or a notice that it has stopped: what git showed when that was first read. */
  readonly git?: GitAccount;
}

export function viewMail({ ledger, runtime }: TeamScope, message: Message): Mail {
  return {
    id: mailId(message.id),
    from: nameOfParty(ledger, message.sender),
    to: nameOfParty(ledger, message.recipient),
    kind: message.kind,
    text: message.text,
    state: message.state,
    sentAt: new Date(message.sentMs).toISOString(),
    ageMs: Math.max(0, runtime.now() - message.sentMs),
    ...(message.about !== null && { about: nameOfParty(ledger, message.about) }),
    ...(message.reason !== null && { reason: message.reason }),
    ...(message.exitCode !== null && { exitCode: message.exitCode }),
    ...(message.status !== null && { status: message.status }),
    ...(message.replyTo !== null && { replyTo: mailId(message.replyTo) }),
    ...(message.git && { git: message.git }),
  };
}

export function mailId(id: number): string {
  return `m${id}`;
}

/** The id that its sender knows it by. Each machine's ledger numbers the messages that it holds. */
export function idForSender({ id, origin }: Pick<Message, "id" | "origin">): string {
  return origin ? `m${origin.split(":")[1]}` : mailId(id);
}

export function requireMessage({ ledger, team }: TeamScope, id: string): Message {
  const number = /^m?(\d{1,15})$/.exec(id)?.[1];
  const message = number === undefined ? undefined : ledger.messages.find(Number(number));
  if (message?.teamId === team.id) return message;
  throw new IntercomError("not_found", `The team at ${team.root} has no message "${shorten(id, 40)}".`, {
    hint: hint`Ids look like m12. ${step("history")} lists recent messages.`,
  });
}
