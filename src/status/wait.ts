import { IntercomError } from "../base/errors.ts";
import { COORDINATOR, type Envelope, type Message } from "../ledger/messages.ts";
import type { Worker } from "../ledger/workers.ts";
import { viewTaken } from "../mail/inbox.ts";
import { arriving, deliverable, takeMail } from "../mail/mailbox.ts";
import { requireTeam } from "../mail/recipients.ts";
import { type Mail, viewMail } from "../mail/view.ts";
import { toMs, waitFor } from "../mail/waiting.ts";
import type { Context } from "../team/context.ts";
import { openRecordOf, requireWorker } from "../team/names.ts";
import { hasToldOfEnd, noticeNews } from "./news.ts";

export interface WaitRequest {
  /** None means every open worker. */
  readonly names?: readonly string[] | undefined;
  /** Wait for news of each of them, not of any. */
  readonly all?: boolean | undefined;
  readonly timeout?: number | undefined;
  readonly maxBytes?: number | undefined;
}

export interface News {
  /**
   * `ended`: none of the workers runs any more, so there is nothing to wait for.
   * `arriving`: the caller's agent has already taken the news, and gives it to its model next.
   */
  readonly reason: "news" | "ended" | "arriving";
  readonly messages: readonly Mail[];
}

type Heading = Pick<Envelope, "sender" | "about" | "kind">;

/**
 * Waits for news of workers, and delivers it. Reports and notices are the coordinator's mail, so anyone else is
 * shown them without taking them.
 */
export async function waitForNews(
  context: Context,
  { names = [], all, timeout, maxBytes }: WaitRequest,
): Promise<News> {
  requireTeam(context);
  const { ledger, team, party } = context;
  const named = names.map((name) => requireWorker(context, name));
  const watched = named.length > 0 ? named : ledger.workers.open(team.id).filter(({ id }) => id !== party);
  const wanted = (message: Heading): boolean => named.length === 0 || named.some((worker) => concerns(message, worker));
  const firstUnread = ledger.messages.queuedFor(team.id, COORDINATOR)[0]?.id;
  const since = firstUnread === undefined ? ledger.messages.lastId() : firstUnread - 1;
  const overheard = (): Message[] =>
    party === COORDINATOR
      ? []
      : ledger.messages
          .after(team.id, since)
          .filter((message) => isTeamNews(message) && message.sender !== party && wanted(message));

  let silent = watched;
  let onItsWay: Heading[] = [];
  const news = await waitFor(context, { parties: "everyone", watchCore: true, timeoutMs: toMs(timeout) }, async () => {
    await noticeNews(context);
    onItsWay = arriving(context, party).filter(wanted);
    const waiting: Heading[] = [...deliverable(context, party).filter(wanted), ...onItsWay, ...overheard()];
    silent = watched.filter(
      (worker) => !waiting.some((message) => concerns(message, worker)) && !isOver(context, worker),
    );
    // Whoever asks is waiting too, and would never give the news that is missing.
    const enough = all
      ? waiting.some(({ kind }) => kind === "question" || kind === "handoff_request")
      : waiting.length > 0;
    if (!enough && silent.length > 0) return undefined;
    const taken = viewTaken(context, takeMail(context, party, { only: wanted, maxBytes }));
    const messages = [...taken, ...overheard().map((message) => viewMail(context, message))];
    // Another reader of the same mail, such as the agent's own adapter, may have been quicker.
    return messages.length + onItsWay.length > 0 || watched.every((worker) => isOver(context, worker))
      ? messages
      : undefined;
  });
  if (news === undefined) throw timedOut(silent, timeout);
  return { reason: news.length > 0 ? "news" : onItsWay.length > 0 ? "arriving" : "ended", messages: news };
}

function concerns({ sender, about }: Heading, worker: Worker): boolean {
  return sender === worker.id || about === worker.id;
}

function isTeamNews({ recipient, kind }: Message): boolean {
  return recipient === COORDINATOR && (kind === "report" || kind === "notice");
}

function isOver(context: Context, worker: Worker): boolean {
  const record = openRecordOf(context, worker.id);
  return record === undefined || hasToldOfEnd(context, record);
}

function timedOut(silent: readonly Worker[], timeout: number | undefined): IntercomError {
  const names = silent.map(({ name }) => name);
  return new IntercomError("timeout", `No news from ${names.join(", ")} within ${timeout} s.`, {
    hint: "Silence is no sign of trouble. Wait again, or see `intercom status`.",
    details: { silent: names },
  });
}
