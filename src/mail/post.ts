import type { Party } from "../ledger/messages.ts";
import { COORDINATOR, INTERCOM, type Message, type NoticeReason } from "../ledger/messages.ts";
import { announce, type TeamScope } from "../team/scope.ts";
import { longExchange } from "./exchange.ts";

export type Draft = Pick<Message, "sender" | "recipient" | "kind" | "text"> &
  Partial<
    Pick<Message, "about" | "status" | "key" | "replyTo" | "claim" | "awaited" | "reason" | "exitCode" | "lastWords">
  >;

export interface Notice extends Pick<Draft, "about" | "text" | "key" | "exitCode" | "lastWords"> {
  readonly reason: NoticeReason;
}

export interface Posted {
  readonly message: Message;
  /** Its key had been used before, and `message` is that earlier one. */
  readonly duplicate: boolean;
}

/** Stores a message and signals its recipient. */
export function post(scope: TeamScope, draft: Draft): Posted {
  const posted = store(scope, draft);
  if (!posted.duplicate) announce(scope, draft.recipient);
  return posted;
}

/** Stores a message, as part of the open transaction if there is one. The caller announces it afterwards. */
export function store(scope: TeamScope, draft: Draft): Posted {
  const { ledger, team, runtime } = scope;
  const { sender, recipient, key = null } = draft;
  return ledger.transaction(() => {
    const earlier = key === null ? undefined : ledger.messages.withKey(team.id, sender, recipient, key);
    if (earlier) return { message: earlier, duplicate: true };
    const sentMs = runtime.now();
    const isForBoard = recipient === INTERCOM;
    const row: Omit<Message, "id"> = {
      teamId: team.id,
      sender,
      recipient,
      about: draft.about ?? null,
      kind: draft.kind,
      status: draft.status ?? null,
      key,
      replyTo: draft.replyTo ?? null,
      state: isForBoard ? "delivered" : "queued",
      sentMs,
      deliveredMs: isForBoard ? sentMs : null,
      claim: draft.claim ?? null,
      awaited: draft.awaited ?? null,
      text: draft.text,
      reason: draft.reason ?? null,
      exitCode: draft.exitCode ?? null,
      lastWords: draft.lastWords ?? null,
    };
    const message = { id: ledger.messages.add(row), ...row };
    const exchange = longExchange(scope, message);
    if (exchange) notifyCoordinator(scope, { ...exchange, reason: "long_exchange" });
    return { message, duplicate: false };
  });
}

/** The board deals with these for a task's workers, and tells the coordinator only if it has to hold the task. */
const BOARD_REASONS: readonly NoticeReason[] = ["silent", "error", "exited", "lost", "closed", "machine"];

/** Tells the coordinator about a worker. A notice with a key is stored once, however many processes post it. */
export function notifyCoordinator(scope: TeamScope, notice: Notice): void {
  post(scope, { ...notice, sender: INTERCOM, recipient: readerOfNotice(scope, notice), kind: "notice" });
}

/** The board or the coordinator. */
export function readerOfNotice({ ledger }: TeamScope, { about, reason }: Pick<Draft, "about" | "reason">): Party {
  return about && reason && BOARD_REASONS.includes(reason) && ledger.tasks.unsettledOf(about) ? INTERCOM : COORDINATOR;
}

/** The notice with that key, whether it went to the coordinator or to the board. */
export function noticeWithKey({ ledger, team }: TeamScope, key: string): Message | undefined {
  const sentTo = (recipient: string): Message | undefined => ledger.messages.withKey(team.id, INTERCOM, recipient, key);
  return sentTo(COORDINATOR) ?? sentTo(INTERCOM);
}
