import type { Moment } from "../base/clock.ts";
import type { Worktree } from "../git/types.ts";
import type { Head } from "../git/worktree-head.ts";
import type { Daemon } from "../hosts/control.ts";
import type { Profile } from "../hosts/profile.ts";
import type { HostName } from "../hosts/registry.ts";
import type { ProcessIdentity } from "../process/identity.ts";
import type { ProcessClaim } from "./claims.ts";
import type { Database } from "./database.ts";
import { workerSlot } from "./records.ts";
import type { RemoteWorker } from "./remote.ts";
import { type Page, Table } from "./table.ts";

export const REPORT_STATUSES = [
  "working",
  "blocked",
  "needs_decision",
  "ready_for_review",
  "done",
  "approved",
  "changes_requested",
] as const;
export type ReportStatus = (typeof REPORT_STATUSES)[number];

export interface Report {
  readonly status: ReportStatus;
  readonly summary: string;
  readonly atMs: number;
  /** The worker has taken an instruction since. */
  readonly outdated?: true;
}

/** What a command is doing to a worker's worktree, or was doing when it stopped. Until it ends, the folder is not whole. */
export type WorktreeStep =
  /** `head` is what a worktree that is being made again had checked out. `git` is the process that writes the files. */
  | { readonly kind: "checkout"; readonly head?: Head; readonly git?: ProcessIdentity }
  | { readonly kind: "setup" }
  | { readonly kind: "removal" };

/** The branch that stayed when a worktree was removed, with the commit that it was at. */
export interface KeptBranch extends Worktree {
  readonly tip: string;
}

/** A worker outlives its terminals: each start or resume adds a record to it. */
export interface Worker {
  readonly id: string;
  readonly teamId: string;
  readonly name: string;
  readonly nameKey: string;
  /** A newer Intercom may have stored a name that this one doesn't know, and which `hostOf` refuses. */
  readonly agent: HostName;
  readonly role: string | null;
  readonly model: string | null;
  readonly cwd: string;
  /** What chose its agent's home at its start. Null if an earlier version started it, or if it was imported. */
  readonly profile: Profile | null;
  readonly worktree: Worktree | null;
  readonly worktreeStep?: WorktreeStep | null;
  readonly keptBranch?: KeptBranch | null;
  /** It came from pi-intercom and has not run under Intercom yet. */
  readonly imported: boolean;
  /** It is left out of the team, and only its id reaches it. */
  readonly forgotten: boolean;
  /** When it was last forgotten. An earlier version saves no time, so read it with `forgottenWorkers`. */
  readonly forgottenMs?: number | null;
  readonly createdMs: number;
  readonly conversation: string | null;
  readonly transcript: string | null;
  /** The transcript has existed. If it is missing after that, a close is refused. */
  readonly transcriptSeen: boolean;
  /** Conversations that it left for a new one, as `/new` and `/clear` do. */
  readonly earlier: readonly { readonly conversation: string; readonly transcript: string | null }[];
  /** The agent that is bound to the current run. */
  readonly process: ProcessIdentity | null;
  /** Rises with every input and every new run of the agent. A handoff is current only in its own epoch. */
  readonly epoch: number;
  /** As last reported from inside the agent. */
  readonly activity: "idle" | "working" | null;
  readonly activityMs: number | null;
  /** The last instruction that it took, and the newest message at that moment. The end of its turn clears it. */
  readonly owed: { readonly mail: number; readonly after: number } | null;
  /** The close that is under way. */
  readonly closer: ProcessClaim | null;
  /** Until this time a close is committed, and new input to the worker is held back. */
  readonly leaseUntilMs: number | null;
  /** When its last lease began. The lease is measured from this, so that setting the clock doesn't move its end. */
  readonly leaseTaken?: Moment | null;
  /** The start of its first task. The whole of it is in its mail. */
  readonly task: string | null;
  /** A command worker's argv, or the extra arguments that an agent was started with. */
  readonly args: readonly string[];
  readonly report: Report | null;
  /** When it last took mail. */
  readonly tookMailMs?: number | null;
  /** When a person last typed a prompt in its tab. */
  readonly promptedMs?: number | null;
  /** The size of its model's context, from the adapter of an agent whose conversation doesn't show that. */
  readonly contextWindow?: number | null;
  /** The MCP server that steers its agent, if one does. */
  readonly steeredBy?: ProcessIdentity | null;
  /** A process of its agent's that does not end with the terminal. It is null again once that is seen to have ended. */
  readonly daemon?: Daemon | null;
  /** Set if it runs on another machine. Its `cwd` is then a path there. */
  readonly remote?: RemoteWorker | null;
  /** The task that it writes, if that is on the board of another machine. */
  readonly homeTask?: { readonly name: string; readonly target: string | null } | null;
}

/** The mark is inside the report, so the next report clears it, even one that an older build saves. */
const OUTDATED_REPORT = "json_set(report, '$.outdated', json('true'))";

type CloseColumn = "closer" | "leaseUntilMs" | "leaseTaken";

export class Workers extends Table<Worker> {
  constructor(database: Database) {
    super(database, "workers", {
      profile: "json",
      worktree: "json",
      worktreeStep: "json",
      keptBranch: "json",
      imported: "boolean",
      forgotten: "boolean",
      transcriptSeen: "boolean",
      earlier: "json",
      process: "json",
      steeredBy: "json",
      daemon: "json",
      remote: "json",
      homeTask: "json",
      owed: "json",
      closer: "json",
      leaseTaken: "json",
      task: "text",
      args: "json",
      report: "json",
    });
  }

  nameOf(id: string): string | undefined {
    return this.database.get<{ name: string }>("SELECT name FROM workers WHERE id = ?", id)?.name;
  }

  ofTeam(teamId: string): Worker[] {
    return this.many("teamId = ? AND NOT forgotten ORDER BY rowid", teamId);
  }

  open(teamId: string): Worker[] {
    return this.many(
      "id IN (SELECT workerId FROM records WHERE teamId = ? AND stage <> 'closed') ORDER BY rowid",
      teamId,
    );
  }

  /** The newest closed workers whose name keys hold that text. */
  lastClosed(teamId: string, text: string, limit: number): Page<Worker> {
    const open =
      "SELECT w.rowid FROM records JOIN workers AS w ON w.id = workerId WHERE records.teamId = ? AND stage <> 'closed'";
    const clause = `teamId = ? AND NOT forgotten AND rowid NOT IN (${open}) AND (? = '' OR instr(nameKey, ?))`;
    return this.page(clause, "rowid DESC", limit, teamId, teamId, text, text);
  }

  /** Those with a conversation that may have gained something since it was read. Forgotten workers are included. */
  withUsageToRead(teamId: string): Worker[] {
    const clause = `teamId = ? AND conversation IS NOT NULL AND (id NOT IN (SELECT id FROM usages WHERE final)
      OR id IN (SELECT workerId FROM records WHERE teamId = ? AND stage <> 'closed'))`;
    return this.many(clause, teamId, teamId);
  }

  /** Forgotten workers are included. */
  withWorktreeStep(teamId: string): Worker[] {
    return this.many("teamId = ? AND worktreeStep IS NOT NULL", teamId);
  }

  /** Forgotten workers are included. */
  withDaemon(teamId: string): Worker[] {
    return this.many("teamId = ? AND daemon IS NOT NULL", teamId);
  }

  /** The forgotten workers whose worktree or branch was kept. */
  withLeftovers(teamId: string): Worker[] {
    const kept = "worktree, keptBranch, remote ->> '$.seen.worktree', remote ->> '$.seen.keptBranch'";
    return this.many(`teamId = ? AND forgotten AND coalesce(${kept}) IS NOT NULL ORDER BY rowid`, teamId);
  }

  /** The team's workers on one machine, without the forgotten ones. */
  onMachine(teamId: string, machineId: string): Worker[] {
    return this.many("teamId = ? AND NOT forgotten AND remote ->> 'machine' = ? ORDER BY rowid", teamId, machineId);
  }

  openOn(teamId: string, machineId: string): Worker[] {
    const open =
      "SELECT workerId FROM records WHERE teamId = ? AND stage <> 'closed' AND records.remote ->> 'machine' = ?";
    return this.many(`id IN (${open}) ORDER BY rowid`, teamId, machineId);
  }

  /** The open worker of that name, else the newest. */
  named(teamId: string, nameKey: string): Worker | undefined {
    return this.one(
      `teamId = ? AND nameKey = ? AND NOT forgotten
       ORDER BY EXISTS (SELECT 1 FROM records WHERE workerId = workers.id AND stage <> 'closed') DESC, rowid DESC`,
      teamId,
      nameKey,
    );
  }

  /** The id of the open worker of that name. */
  idOfOpen(teamId: string, nameKey: string): string | undefined {
    const sql = "SELECT workerId FROM records WHERE teamId = ? AND slot = ? AND stage <> 'closed'";
    return this.database.get<{ workerId: string }>(sql, teamId, workerSlot(nameKey))?.workerId;
  }

  /** The worker, if a close is under way or has left a lease. Otherwise nothing holds its mail back. */
  ifClosing(id: string): Worker | undefined {
    return this.one("id = ? AND (closer IS NOT NULL OR leaseUntilMs IS NOT NULL)", id);
  }

  /** A worker's epoch, closer and lease are written only by `handoff/`, through the two methods below. */
  override update(worker: Worker, changes: Partial<Worker> & { [Column in CloseColumn | "epoch"]?: never }): Worker {
    return super.update(worker, changes);
  }

  updateClose(worker: Worker, changes: Partial<Pick<Worker, CloseColumn>>): void {
    super.update(worker, changes);
  }

  /** With `owed`, the worker owes a word about that message from now on. `instructed` outdates its report. */
  noteMailTaken(id: string, atMs: number, { instructed, owed }: { instructed: boolean; owed: number | null }): void {
    const sql = `UPDATE workers SET tookMailMs = ?,
      owed = iif(? IS NULL, owed, json_object('mail', CAST(? AS INTEGER), 'after', (SELECT max(id) FROM messages))),
      report = iif(?, ${OUTDATED_REPORT}, report) WHERE id = ?`;
    this.database.run(sql, atMs, owed, owed, Number(instructed), id);
  }

  notePrompt(id: string, atMs: number): void {
    this.database.run("UPDATE workers SET promptedMs = ? WHERE id = ?", atMs, id);
    this.outdateReport(id);
  }

  outdateReport(id: string): void {
    const sql = `UPDATE workers SET report = ${OUTDATED_REPORT}
      WHERE id = ? AND report IS NOT NULL AND report ->> 'outdated' IS NULL`;
    this.database.run(sql, id);
  }

  raiseEpoch(id: string): void {
    this.database.run("UPDATE workers SET epoch = epoch + 1 WHERE id = ?", id);
  }
}
