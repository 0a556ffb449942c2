import { withLookout } from "../attention/lookout.ts";
import { monotonicMs } from "../base/clock.ts";
import { IntercomError } from "../base/errors.ts";
import { hint, person, type Reader, step } from "../base/next-step.ts";
import { isClaimLive } from "../ledger/claims.ts";
import { COORDINATOR, type Envelope, type Message } from "../ledger/messages.ts";
import type { Worker } from "../ledger/workers.ts";
import { questionsHoldingUp } from "../mail/ask.ts";
import { viewTaken } from "../mail/inbox.ts";
import { arriving, deliverable, takeMail } from "../mail/mailbox.ts";
import { requireTeam } from "../mail/recipients.ts";
import { type Mail, mailId, viewMail } from "../mail/view.ts";
import { toMs, waitFor, whileWatchingCore } from "../mail/waiting.ts";
import { checkingEachOnce } from "../process/checks.ts";
import { machineWarnings } from "../remote/trouble.ts";
import { whileDriving } from "../tasks/driver.ts";
import type { Stall } from "../tasks/stall.ts";
import type { Context } from "../team/context.ts";
import { nameOfParty, openRecordOf } from "../team/names.ts";
import { allIdleForMs, describeIdle } from "../worker/idle.ts";
import { hasToldOfEnd, noticeNews } from "../worker/news.ts";
import { addAccounts, awaitsAccounts } from "../worker/report-accounts.ts";
import { stateOf } from "../worker/state.ts";
import { Subjects } from "./wait-subjects.ts";

/**
 * Workers must be idle for this long, during the wait, before it says so or ends early. An agent rests for a moment
 * between runs, and a model may make a send or a close together with its wait.
 */
const SETTLED_MS = 1500;

export interface WaitRequest {
  /** None means every open worker. */
  readonly names?: readonly string[] | undefined;
  /** Wait for news of each of them, not of any. */
  readonly all?: boolean | undefined;
  readonly timeout?: number | undefined;
  readonly maxBytes?: number | undefined;
  /** Time out as soon as every worker is idle. It is for a model, which can't be told so while it waits. */
  readonly untilIdle?: boolean;
  /** Who is told what the tasks need. A person by default. */
  readonly reader?: Reader;
}

export interface News {
  /**
   * `ended`: none of the workers runs any more, so there is nothing to wait for.
   * `arriving`: the caller's agent has already taken the news, and gives it to its model next.
   */
  readonly reason: "news" | "ended" | "arriving";
  readonly messages: readonly Mail[];
  /** How many more are waiting, as one call returns a bounded batch. */
  readonly remaining: number;
  /** The workers of this wait that no longer run. */
  readonly ended: readonly EndedWorker[];
}

export interface EndedWorker {
  readonly name: string;
  readonly state: "exited" | "lost" | "closed";
  /** Such as `exit code 134`. */
  readonly detail: string | null;
  readonly exitCode: number | null;
}

type Heading = Pick<Envelope, "id" | "sender" | "about" | "kind">;

/**
 * Waits for news of workers, and delivers it. Reports and notices are the coordinator's mail, so anyone else is
 * shown them without taking them.
 */
export async function waitForNews(
  context: Context,
  { names = [], all, timeout, maxBytes, untilIdle, reader = person() }: WaitRequest,
): Promise<News> {
  requireTeam(context);
  const { ledger, team, caller } = context;
  const named = new Subjects(context, names);
  const others = (): Worker[] => ledger.workers.open(team.id).filter(({ id }) => id !== caller.workerId);
  const atFirst = named.isEveryone && all ? others() : undefined;
  const coordinatorNews = trackCoordinatorNews(context, (message) => newsFilter(context, named)(message));
  const ownNews = all ? trackOwnNews(context) : undefined;

  let silent: Worker[] = [];
  let idle: IntercomError | undefined;
  let saidIdle = false;
  let stalledMs: number | undefined;
  const began = monotonicMs();
  /** `stall` is null if the board has nothing to do with this wait. */
  const noteIdleness = (stall: Stall | undefined | null): undefined => {
    const plain = silent.filter(({ id }) => stall === null || !ledger.tasks.unsettledOf(id));
    stalledMs = stall ? (stalledMs ?? monotonicMs()) : undefined;
    const idleMs = stall === undefined ? undefined : plain.length > 0 ? allIdleForMs(context, plain) : Infinity;
    idle = idleMs === undefined ? undefined : idleTimeout(plain, stall, reader);
    const settled = Math.min(idleMs ?? 0, monotonicMs() - (stalledMs ?? began)) >= SETTLED_MS;
    if (settled && untilIdle) throw idle;
    if (settled && !saidIdle) context.client.options.onProgress?.(`${idle?.message} Still waiting.`);
    saidIdle = settled;
  };
  const look = async (offerToDrive: () => void): Promise<News | undefined> => {
    idle = undefined;
    await noticeNews(context);
    // The caller may become, or stop being, the coordinator during the wait.
    const { party } = context;
    const wanted = newsFilter(context, named);
    // Read before the mail, so that the notice of a plan's end is not missed.
    const isOnBoard = caller.workerId === null && named.areOnBoard();
    const fixed = named.isEveryone ? atFirst : named.workers();
    const workers = fixed ?? others();
    const running = workers.filter((worker) => !isOver(context, worker));
    const onItsWay = arriving(context, party).filter(wanted);
    const forCoordinator = party === COORDINATOR ? [] : coordinatorNews();
    const waiting: Heading[] = [...deliverable(context, party).filter(wanted), ...onItsWay, ...forCoordinator];
    // Asked after the mail was listed, so that none of it still lacks git's account.
    if (caller.workerId === null && awaitsAccounts(context)) return addAccounts(context).then(() => look(offerToDrive));
    const newsSoFar = ownNews?.(waiting, wanted);
    silent = running.filter((worker) => !(newsSoFar ?? waiting).some((message) => concerns(message, worker)));
    // A question or a handoff request ends even a wait for all: its sender is waiting too, so nothing more would come.
    const enough = all
      ? waiting.some(({ kind }) => kind === "question" || kind === "handoff_request")
      : waiting.length > 0;
    if (!enough) offerToDrive();
    if (!enough && isOnBoard) {
      const stall = (await import("../tasks/stall.ts")).stallOf(context.afresh(context.signal));
      if (!stall || waiting.length === 0) return noteIdleness(stall);
    } else if (!enough && silent.length > 0) return noteIdleness(null);
    const taken = viewTaken(context, takeMail(context, party, { only: wanted, maxBytes }));
    const messages = [...taken, ...forCoordinator.map((message) => viewMail(context, message))];
    // Another reader of the same mail, such as the agent's own adapter, may have been quicker.
    if (messages.length + onItsWay.length === 0 && (running.length > 0 || isOnBoard)) {
      const last = silent.length === 0 ? newsSoFar?.at(-1) : undefined;
      if (last === undefined) return undefined;
      messages.push(viewMail(context, last));
    }
    const reason = messages.length > 0 ? "news" : onItsWay.length > 0 ? "arriving" : "ended";
    // A wait for any worker is no wait for one that has ended, unless there is no other.
    const over = fixed || reason === "ended" ? workers.filter((worker) => !running.includes(worker)) : [];
    const ended = over.map((worker) => endOf(context, worker));
    return { reason, messages, remaining: deliverable(context, party).filter(wanted).length, ended };
  };
  const waiting = { parties: "everyone", watchCore: true, timeoutMs: toMs(timeout) } as const;
  const news = await whileWatchingCore(context, () =>
    withLookout(context, (lookOut) =>
      whileDriving(context, (offer) =>
        waitFor(context, waiting, () => {
          lookOut();
          return look(offer);
        }),
      ),
    ),
  );
  if (news) return news;
  throw idle?.with({ message: `No news within ${timeout} s: ${idle.message}` }) ?? timedOut(context, silent, timeout);
}

/** Accepts mail from or about the named workers, a question that holds one of them up, and a handoff request. */
function newsFilter(context: Context, named: Subjects): (message: Heading) => boolean {
  if (named.isEveryone) return () => true;
  const parties = named.ids();
  const holdingUp = new Set(questionsHoldingUp(context, parties).map(({ id }) => id));
  return (message) =>
    message.kind === "handoff_request" || holdingUp.has(message.id) || parties.some((id) => concerns(message, { id }));
}

/**
 * Returns a function that lists the coordinator's reports and notices that are unread now or come later. They stay
 * in the list after the coordinator has read them.
 */
function trackCoordinatorNews(context: Context, wanted: (message: Heading) => boolean): () => Message[] {
  const { ledger, team, caller } = context;
  const isNews = (message: Heading): boolean =>
    (message.kind === "report" || message.kind === "notice") && message.sender !== caller.workerId && wanted(message);
  const newMail = trackNewMail(context);
  const unread = ledger.messages.queuedFor(team.id, COORDINATOR).filter(isNews);
  const ids = new Set(unread.map(({ id }) => id));
  return () => {
    for (const message of newMail()) if (message.recipient === COORDINATOR && isNews(message)) ids.add(message.id);
    return notWithdrawn(context, ids);
  };
}

/**
 * Returns a function that lists all of the caller's news since the wait began, including any that another reader has
 * taken. It leaves out mail that a close is holding back.
 */
function trackOwnNews(
  context: Context,
): (waiting: readonly Heading[], wanted: (message: Heading) => boolean) => Message[] {
  const newMail = trackNewMail(context);
  const ids = new Set<number>();
  return (waiting, wanted) => {
    for (const { id } of waiting) ids.add(id);
    for (const message of newMail()) if (message.recipient === context.party && wanted(message)) ids.add(message.id);
    const offered = new Set(waiting.map(({ id }) => id));
    const isNews = ({ id, state, claim }: Message): boolean =>
      state !== "queued" || offered.has(id) || isClaimLive(context.runtime, claim);
    return checkingEachOnce(() => notWithdrawn(context, ids).filter(isNews));
  };
}

/** Returns a function that lists the team's messages since it was last called. */
function trackNewMail({ ledger, team }: Context): () => Message[] {
  let lastId = ledger.messages.lastId();
  return () => {
    const messages = ledger.messages.after(team.id, lastId);
    lastId = messages.at(-1)?.id ?? lastId;
    return messages;
  };
}

function notWithdrawn({ ledger }: Context, ids: ReadonlySet<number>): Message[] {
  return [...ids].flatMap((id) => ledger.messages.find(id) ?? []).filter(({ state }) => state !== "withdrawn");
}

function concerns({ sender, about }: Heading, worker: Pick<Worker, "id">): boolean {
  return sender === worker.id || about === worker.id;
}

function isOver(context: Context, worker: Worker): boolean {
  const record = openRecordOf(context, worker.id);
  // The notice of an end on another machine is for the coordinator, so only home has it.
  return record === undefined || Boolean(record.remote && record.programEnd) || hasToldOfEnd(context, record);
}

function endOf({ ledger, runtime, client, team }: Context, worker: Worker): EndedWorker {
  const record = ledger.records.latestOf(worker.id);
  const { state, detail, exitCode = null } = stateOf(runtime, worker, record, client.watch.terminalsOf(team.coreId));
  return { name: worker.name, state: state === "closed" || state === "lost" ? state : "exited", detail, exitCode };
}

function idleTimeout(idle: readonly Worker[], stall: Stall | undefined | null, reader: Reader): IntercomError {
  const details = { silent: idle.map(({ name }) => name), idle: true };
  if (stall) {
    const reasons = stall.reasons.map((reason) => reason.wordFor(reader));
    const message = ["All that is left of the tasks needs someone.", ...reasons].join("\n");
    return new IntercomError("timeout", message, { hint: "Deal with these, and wait again.", details });
  }
  return new IntercomError("timeout", describeIdle(idle), {
    hint: hint`Give an instruction with ${step("send")}, or see ${step("status")} for the last reports.`,
    details,
  });
}

function timedOut(context: Context, silent: readonly Worker[], timeout: number | undefined): IntercomError {
  const names = silent.map(({ name }) => name);
  const ids = silent.map(({ id }) => id);
  const question = questionsHoldingUp(context, ids).find(({ recipient }) => recipient === context.party);

  return new IntercomError(
    "timeout",
    [`No news from ${names.join(", ") || "any worker"} within ${timeout} s.`, ...machineWarnings(context)].join(" "),
    {
      hint: question
        ? hint`${nameOfParty(context.ledger, question.sender)} is waiting for your answer to ${mailId(question.id)}. Give it with ${step("reply", { id: mailId(question.id) }, "text")}.`
        : hint`Silence is no sign of trouble. Wait again, or see ${step("status")}.`,
      details: { silent: names, idle: false, ...(question && { question: mailId(question.id) }) },
    },
  );
}
