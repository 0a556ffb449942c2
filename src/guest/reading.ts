// What home is shown of this machine's ledger with each reply.

import { digest } from "../base/ids.ts";
import { shorten } from "../base/text.ts";
import type { Message, Party } from "../ledger/messages.ts";
import type { TerminalRun } from "../ledger/records.ts";
import type { Home } from "../ledger/teams.ts";
import { counterName } from "../ledger/teams.ts";
import type { Worker } from "../ledger/workers.ts";
import { readIfUnlocked } from "../lifecycle/fence.ts";
import { whileWatchingCore } from "../mail/waiting.ts";
import * as field from "../remote/fields.ts";
import { askedNow, messageAt, receiptsOf, refOfMessage, toLetter } from "../remote/letters.ts";
import { BATCH_ITEMS, Payload } from "../remote/payload.ts";
import type { Exchange, Letter, LetterReceipt, Outcome, Reading, Shown } from "../remote/protocol.ts";
import type { TeamLayout } from "../status/layout.ts";
import { NO_LAYOUT, readTeamLayout } from "../status/layout.ts";
import type { Context } from "../team/context.ts";
import { isForPersonHere } from "../team/home.ts";
import { requireWorker } from "../team/names.ts";
import type { TeamScope } from "../team/scope.ts";
import { offersOf } from "../worker/answer.ts";
import { isPausedWithMail } from "../worker/conversation.ts";
import { restOf } from "../worker/idle.ts";
import { noticeNews } from "../worker/news.ts";
import { observe } from "../worker/observe.ts";
import { screenTail } from "../worker/screen.ts";
import { readUsage } from "../worker/usage.ts";
import { isHere } from "./take-in.ts";

/** Git holds a report up for no longer than this. */
const NEWS_ACCOUNTS_MS = 10_000;

/**
 * Receipts are read first, then the workers, and the mail last. A worker that home sees as idle or ended has therefore
 * taken the mail that home sees as delivered, and home has all that it wrote before.
 */
export function readForHome(context: Context, exchange: Exchange, outcome: Outcome): Promise<Reading> {
  const { ledger, runtime, team } = context;
  return whileWatchingCore(context, async () => {
    const tag = ledger.teams.tagOf(team);
    const { version: counter } = await (await context.core()).query("doc.get", { name: counterName(tag) });
    await noticeNews(context);
    // The clock keeps it rising after a power cut, which can take the last counts back.
    const home = ledger.transaction(() =>
      changeHome(context, ({ serial }) => ({ serial: Math.max(serial + 1, runtime.now()) })),
    );
    const { serial, roster } = home;

    const receipts = receiptsFor(context, exchange);
    const asked = exchange.workers.filter(({ id }) => isHere(context, id));
    const layout = asked.length > 0 ? await readTeamLayout(context) : NO_LAYOUT;
    const shown = await Promise.all(asked.map(({ id }) => show(context, requireWorker(context, id), layout)));
    // Without the tag, home's row for this machine is new, and has no cursor yet.
    const from = Math.max(exchange.cursor, exchange.tag === null ? home.acknowledged : home.since);
    const lastId = ledger.messages.lastId();
    const outbox = "id > ? AND id <= ? AND +teamId = ? AND origin IS NULL ORDER BY id LIMIT +?";
    const sql = `SELECT id, kind, coalesce(about, sender) AS subject FROM messages WHERE ${outbox}`;
    const due = ledger.database.all<Due>(sql, from, lastId, team.id, BATCH_ITEMS + 1);
    const asking = askedNow(context)
      .filter(({ origin }) => !origin)
      .map((question) => refOfMessage(context, question));
    const workers = await withAccounts(context, shown, exchange, due);

    const payload = new Payload(outcome, workers, receipts);
    const handoffs = asked.flatMap((each) => newHandoffs(context, each)).filter((each) => payload.admit(each));
    const reports = asked.flatMap((each) => newReport(context, each)).filter((each) => payload.admit(each));
    const { letters, lastSent } = lettersOf(context, due, payload);
    const more = payload.isFull;
    const cursor = Math.max(from, more ? lastSent : lastId);
    // A power cut must not take back an id that home's cursor has passed, or it would go to a message that home skips.
    const isMarked = cursor > exchange.cursor || exchange.call !== null;
    const { mark } = isMarked ? ledger.durably(() => changeHome(context, (now) => ({ mark: now.mark + 1 }))) : home;
    return {
      tag,
      serial,
      mark,
      nowMs: runtime.now(),
      counter,
      roster,
      receipts,
      workers,
      handoffs,
      reports,
      letters,
      cursor,
      asking,
      more,
    };
  });
}

interface Due extends Pick<Message, "id" | "kind"> {
  readonly subject: Party;
}

function changeHome({ ledger, team: key }: TeamScope, change: (home: Home) => Partial<Home>): Home {
  const team = ledger.teams.ensure(key);
  if (!team.home) throw new Error("Someone on this machine has taken the team over.");
  const home = { ...team.home, ...change(team.home) };
  ledger.teams.update(team, { home });
  return home;
}

function receiptsFor(scope: TeamScope, { ask, unread, unreadFrom }: Exchange): LetterReceipt[] {
  const receiptAt = (ref: string): LetterReceipt => ({ ref, state: messageAt(scope, ref)?.state ?? "absent" });
  const later = unreadFrom.flatMap((ref) => {
    const first = messageAt(scope, ref);
    return first ? scope.ledger.messages.takenAfter(first) : [];
  });
  return [
    ...ask.map(receiptAt),
    ...[...unread, ...unreadFrom].map(receiptAt).filter(({ state }) => state !== "queued"),
    ...receiptsOf(scope, later),
  ];
}

function lettersOf(scope: TeamScope, due: readonly Due[], payload: Payload): { letters: Letter[]; lastSent: number } {
  const letters: Letter[] = [];
  let lastSent = 0;
  for (const { id } of due) {
    const message = scope.ledger.messages.find(id);
    const letter = message && !isForPersonHere(scope, message) ? toLetter(scope, message) : undefined;
    if (!payload.admit(letter ?? null)) break;
    if (letter) letters.push(letter);
    lastSent = id;
  }
  return { letters, lastSent };
}

async function show(context: Context, saved: Worker, layout: TeamLayout): Promise<Shown> {
  const { client, team } = context;
  const { worker, record, turn, evidence } = observe(context, saved, client.watch.terminalsOf(team.coreId));
  const { id, cwd, model, activity, conversation, transcript, worktree, keptBranch } = worker;
  const hasStopped = evidence.state === "blocked" || evidence.state === "exited" || evidence.failed;
  const seen = {
    ...evidence,
    turn: turn ? digest(turn) : null,
    rest: restOf(context, id) ?? null,
    isPaused: evidence.state === "idle" && isPausedWithMail(context, worker),
    owesReport: Boolean(worker.owed),
    tab: bounded(evidence.state !== "closed" && layout.tabNames.get(record?.terminal?.address ?? "")),
    lacksTab: layout.withoutPane?.has(record?.id ?? "") ?? false,
    offer: (evidence.state === "blocked" && field.offer.safeParse(offersOf(context, id)[0]).data) || null,
    pid: record?.pid ?? null,
    conversation: bounded(conversation),
    transcript: bounded(transcript),
    ...{ worktree, keptBranch: keptBranch?.branch ?? null, git: null },
  };
  const run = record ? showRun(context, record) : null;
  const screen = record && hasStopped ? await screenTail(context, record).catch(() => null) : null;
  const isReportOutdated = worker.report?.outdated ?? false;
  return {
    id,
    cwd,
    model,
    activity,
    isReportOutdated,
    usage: readUsage(context, worker),
    run,
    seen: { ...seen, screen },
  };
}

/** A person or an agent chooses these. One that was too long would make home refuse every reply of this machine. */
function bounded(text: string | null | undefined | false): string | null {
  return text ? shorten(text, 4096) : null;
}

function showRun(scope: TeamScope, record: TerminalRun): Shown["run"] {
  const { id, stage, inFlight, ending, terminal, programEnd } = record;
  const isAtRest = (stage === "submitted" || stage === "closed") && inFlight === null;
  const resting = isAtRest ? record : readIfUnlocked(scope, record);
  const isBusy = resting?.stage !== stage || resting.inFlight !== inFlight;
  return { id, stage, inFlight, isBusy, ending, terminal, hasEnded: Boolean(programEnd) };
}

/** Home gives git's account with each report and each notice of an end, and with the result of a close. */
async function withAccounts(
  context: Context,
  shown: Shown[],
  { accountsMs, action }: Exchange,
  due: readonly Due[],
): Promise<Shown[]> {
  const hasNews = (id: string): boolean =>
    due.some(({ kind, subject }) => subject === id && (kind === "report" || kind === "notice"));
  const isSubject = (index: number): boolean =>
    index === 0 && ["commit", "work", "conflict", "forget"].includes(action);
  const owners = shown
    .filter(({ id, seen }, index) => seen.worktree && (accountsMs !== null || hasNews(id) || isSubject(index)))
    .map(({ id }) => requireWorker(context, id));
  if (owners.length === 0) return shown;
  const accounts = await (await import("../worker/account.ts")).readAccounts(
    context,
    owners,
    accountsMs ?? NEWS_ACCOUNTS_MS,
  );
  return shown.map((each) => ({ ...each, seen: { ...each.seen, git: accounts.get(each.id) ?? null } }));
}

type Asked = Exchange["workers"][number];

function newHandoffs({ ledger }: TeamScope, { id, handoff }: Asked): Reading["handoffs"] {
  const later = "workerId = ? AND rowid > ifnull((SELECT rowid FROM handoffs WHERE id = ?), 0) ORDER BY rowid";
  return ledger.handoffs.many(later, id, handoff).map(({ epoch: _epoch, transcriptOffset: _offset, ...rest }) => rest);
}

function newReport({ ledger }: TeamScope, { id, reportMs }: Asked): Reading["reports"] {
  const report = ledger.workers.find(id)?.report;
  if (!report || report.atMs === reportMs) return [];
  return [{ workerId: id, status: report.status, summary: report.summary, atMs: report.atMs }];
}
