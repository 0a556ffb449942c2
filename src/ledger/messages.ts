import type { GitAccount } from "../git/account.ts";
import type { ProcessClaim } from "./claims.ts";
import type { Database } from "./database.ts";
import { encode, Table } from "./table.ts";
import type { ReportStatus } from "./workers.ts";

/** A worker's id, or one of the three below. */
export type Party = string;
export const COORDINATOR = "coordinator";
/** A person in a terminal other than the coordinator's. */
export const USER = "user";
/** The sender of notices and handoff requests. Mail to it is for the board, which takes it at once. */
export const INTERCOM = "intercom";

export type MessageKind =
  "task" | "message" | "question" | "answer" | "report" | "notice" | "handoff_request" | "handoff";
export type MessageState = "queued" | "delivered" | "answered" | "withdrawn";

/** Why a notice was sent. docs/mail.md says what each one means. */
export type NoticeReason =
  | "exited"
  | "lost"
  | "blocked"
  | "error"
  | "silent"
  | "reminder"
  | "no_answer"
  | "asleep"
  | "long_exchange"
  | "no_hooks"
  | "closed"
  | "close_failed"
  | "budget"
  | "held"
  | "plan_finished"
  | "board_fault"
  | "merged"
  | "merge_failed"
  | "called_off"
  | "imported"
  | "machine";

export interface Message {
  readonly id: number;
  readonly teamId: string;
  readonly sender: Party;
  readonly recipient: Party;
  /** The worker that a notice concerns. */
  readonly about: string | null;
  readonly kind: MessageKind;
  readonly status: ReportStatus | null;
  readonly key: string | null;
  readonly replyTo: number | null;
  readonly state: MessageState;
  readonly sentMs: number;
  readonly deliveredMs: number | null;
  /** The process that is delivering it now. No other may deliver it, so it never arrives twice. */
  readonly claim: ProcessClaim | null;
  /** The `ask` that is waiting for this question's answer. */
  readonly awaited: ProcessClaim | null;
  readonly text: string;
  /** Null unless it is a notice, and for a notice that was stored by a build that knows only format 1. */
  readonly reason: NoticeReason | null;
  /** The exit code of the worker whose end a notice tells of. */
  readonly exitCode: number | null;
  /** What an agent said last, in the turn whose end brought this notice. */
  readonly lastWords: string | null;
  /** Git's account of the worktree of the worker that it is from or about. Its reader adds it. */
  readonly git?: GitAccount | null;
  /** For the copy of a message that was sent on another machine: the tag of its team, its id and its time there, joined by colons. */
  readonly origin?: string | null;
}

/** A queued message without its text, which may be large. */
export interface Envelope extends Pick<Message, "id" | "sender" | "about" | "kind" | "claim"> {
  readonly bytes: number;
}

export interface Unread {
  readonly count: number;
  readonly oldestMs: number;
}

interface Involving {
  readonly party?: Party | null;
  readonly other?: Party | null;
  /** Only later messages are searched. Without it, the search goes back until it has found enough. */
  readonly afterId?: number;
  readonly sinceMs?: number;
}

const WITH_START_OF_TEXT = `id, teamId, sender, recipient, about, kind, status, key, replyTo, state, sentMs, deliveredMs,
  claim, awaited, substr(text, 1, 8000) AS text, reason, exitCode, lastWords, cuts, git, origin`;

export class Messages extends Table<Message> {
  constructor(database: Database) {
    super(database, "messages", { claim: "json", awaited: "json", text: "text", lastWords: "text", git: "json" });
  }

  /** Like `insert`, which builds its statement from the row's keys. That would take a tenth of each send. */
  add(row: Omit<Message, "id">): number {
    const id = this.database.run(
      `INSERT INTO messages (teamId, sender, recipient, about, kind, status, key, replyTo, state, sentMs, deliveredMs,
        claim, awaited, text, reason, exitCode, lastWords) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
      row.teamId,
      row.sender,
      row.recipient,
      row.about,
      row.kind,
      row.status,
      row.key,
      row.replyTo,
      row.state,
      row.sentMs,
      row.deliveredMs,
      encode("json", row.claim),
      encode("json", row.awaited),
      encode("text", row.text),
      row.reason,
      row.exitCode,
      encode("text", row.lastWords),
    );
    this.wrote(id, null, row);
    return id;
  }

  /** Oldest first. */
  queuedFor(teamId: string, recipient: Party, fromId = 0, limit = -1): Envelope[] {
    // With a bare `LIMIT ?`, SQLite plans the query again at every call.
    return this.#envelopes("id >= ? ORDER BY id LIMIT +?", teamId, recipient, fromId, limit);
  }

  /** The queued messages that bear a claim, live or not. Oldest first. */
  claimedFor(teamId: string, recipient: Party): Envelope[] {
    return this.#envelopes("claim IS NOT NULL ORDER BY id", teamId, recipient);
  }

  #envelopes(clause: string, teamId: string, recipient: Party, ...values: number[]): Envelope[] {
    const rows = this.database.all<Omit<Envelope, "claim"> & { claim: string | null }>(
      `SELECT id, sender, about, kind, claim, octet_length(text) AS bytes FROM messages
       WHERE teamId = ? AND recipient = ? AND state = 'queued' AND ${clause}`,
      teamId,
      recipient,
      ...values,
    );
    return rows.map((row) => ({ ...row, claim: row.claim === null ? null : JSON.parse(row.claim) }));
  }

  /** The later messages to the same recipient that are no longer queued. */
  takenAfter({ id, recipient }: Message): Pick<Message, "id" | "state" | "origin" | "sentMs">[] {
    const sql = "SELECT id, state, origin, sentMs FROM messages WHERE id > ? AND recipient = ? AND state <> 'queued'";
    return this.database.all(sql, id, recipient);
  }

  anyQueuedFor(teamId: string, recipient: Party): boolean {
    const sql = "SELECT 1 FROM messages WHERE teamId = ? AND recipient = ? AND state = 'queued'";
    return this.database.get(sql, teamId, recipient) !== undefined;
  }

  /** The senders and kinds of the queued mail that was sent at that time or later. */
  queuedSince(teamId: string, recipient: Party, sinceMs: number): Pick<Message, "sender" | "kind" | "about">[] {
    const sql =
      "SELECT DISTINCT sender, kind, about FROM messages WHERE teamId = ? AND recipient = ? AND state = 'queued' AND sentMs >= ?";
    return this.database.all(sql, teamId, recipient, sinceMs);
  }

  /** The sender of each message between two workers since `afterId`. Oldest first. */
  sendersBetween(one: Party, other: Party, afterId: number): Party[] {
    const sql = "SELECT sender FROM messages WHERE id > ? AND sender IN (?, ?) AND +recipient IN (?, ?) ORDER BY id";
    return this.database.all<Pick<Message, "sender">>(sql, afterId, one, other, one, other).map(({ sender }) => sender);
  }

  unreadByRecipient(teamId: string): Map<Party, Unread> {
    const rows = this.database.all<Unread & { recipient: Party }>(
      `SELECT recipient, count(*) AS count, min(sentMs) AS oldestMs FROM messages INDEXED BY queuedMessages
       WHERE teamId = ? AND state = 'queued' GROUP BY recipient`,
      teamId,
    );
    return new Map(rows.map(({ recipient, ...unread }) => [recipient, unread]));
  }

  /** The coordinator's queued reports, and notices that a worker has stopped, that lack the account of a worktree. */
  awaitingAccount(teamId: string): { id: number; workerId: string }[] {
    return this.database.all(
      `SELECT id, coalesce(about, sender) AS workerId FROM messages INDEXED BY unaccountedNews
       WHERE teamId = ? AND recipient = 'coordinator' AND state = 'queued' AND git IS NULL
         AND (kind = 'report' OR reason IN ('exited', 'lost', 'error', 'silent'))
         AND coalesce(about, sender) IN (SELECT id FROM workers WHERE teamId = ? AND coalesce(worktree, remote ->> '$.seen.worktree') IS NOT NULL)`,
      teamId,
      teamId,
    );
  }

  /** The first account stands, so that every reader of a message is shown the same one. */
  setAccount(id: number, git: GitAccount): void {
    this.database.run("UPDATE messages SET git = ? WHERE id = ? AND git IS NULL", JSON.stringify(git), id);
  }

  withKey(teamId: string, sender: Party, recipient: Party, key: string): Message | undefined {
    return this.one("teamId = ? AND sender = ? AND recipient = ? AND key = ?", teamId, sender, recipient, key);
  }

  withOrigin(teamId: string, origin: string): Message | undefined {
    return this.one("teamId = ? AND origin = ?", teamId, origin);
  }

  taskOf(workerId: string): Message | undefined {
    return this.one("recipient = ? AND kind = 'task'", workerId);
  }

  awaitedQuestions(teamId: string): Message[] {
    return this.many("teamId = ? AND awaited IS NOT NULL AND state <> 'answered'", teamId);
  }

  /** The questions that the recipient has read and not answered. */
  readQuestions(teamId: string, recipient: Party): Message[] {
    return this.many("teamId = ? AND recipient = ? AND kind = 'question' AND state = 'delivered'", teamId, recipient);
  }

  /** The questions to this party that have no answer, read or not. */
  unansweredQuestions(teamId: string, recipient: Party): Message[] {
    const unread = this.many(
      "teamId = ? AND recipient = ? AND state = 'queued' AND +kind = 'question'",
      teamId,
      recipient,
    );
    return [...this.readQuestions(teamId, recipient), ...unread];
  }

  answerTo(id: number): Message | undefined {
    return this.one("replyTo = ? AND state <> 'withdrawn' ORDER BY id", id);
  }

  /** The team's last messages that are to, from or about each party given. Oldest first. */
  recent(teamId: string, involving: Involving, limit: number): Message[] {
    return this.#recent("*", teamId, involving, limit);
  }

  /** Like `recent`, but each text is cut to 8,000 characters, which is more than the monitor or the log shows. */
  recentStarts(teamId: string, involving: Involving, limit: number): Message[] {
    return this.#recent(WITH_START_OF_TEXT, teamId, involving, limit);
  }

  #recent(columns: string, teamId: string, involving: Involving, limit: number): Message[] {
    const { party = null, other = null, afterId = 0, sinceMs = 0 } = involving;
    const involves = "(? IS NULL OR ? IN (sender, recipient, about))";
    const clause = `id > ? AND +teamId = ? AND sentMs >= ? AND ${involves} AND ${involves} ORDER BY id DESC LIMIT ?`;
    return this.select(columns, clause, afterId, teamId, sinceMs, party, party, other, other, limit).reverse();
  }

  lastId(): number {
    return this.database.get<{ id: number | null }>("SELECT max(id) AS id FROM messages")?.id ?? 0;
  }

  after(teamId: string, id: number): Message[] {
    return this.many("id > ? AND +teamId = ? ORDER BY id", id, teamId);
  }

  /** Only a queued message changes, so a late receipt never undoes an answer. */
  markDelivered(id: number, atMs: number): void {
    const sql = `UPDATE messages SET state = 'delivered', deliveredMs = ?, claim = NULL
      WHERE id = ? AND state = 'queued' RETURNING sender`;
    this.database.transaction(() => {
      const marked = this.database.get<Pick<Message, "sender">>(sql, atMs, id);
      if (marked) this.wrote(id, { ...marked, state: "queued" }, { state: "delivered" });
    });
  }

  setClaim(id: number, claim: ProcessClaim | null): void {
    this.database.run("UPDATE messages SET claim = ? WHERE id = ?", claim && JSON.stringify(claim), id);
  }

  /** Withdraws what is still queued of one kind, such as a handoff request that no longer applies. */
  withdrawKind(recipient: Party, teamId: string, kind: MessageKind): void {
    const sql =
      "UPDATE messages SET state = 'withdrawn' WHERE teamId = ? AND recipient = ? AND state = 'queued' AND kind = ?";
    this.database.run(sql, teamId, recipient, kind);
  }
}
