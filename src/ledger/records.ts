import type { ProcessIdentity } from "../process/identity.ts";
import type { Database } from "./database.ts";
import type { RemoteRun } from "./remote.ts";
import { Table } from "./table.ts";
import type { TerminalRef } from "./teams.ts";

export type Stage = "run_pending" | "attach_pending" | "submitted" | "close_pending" | "closed";

/** The step whose outcome is not yet known. */
export type InFlightStep = "run" | "attach" | "label" | "recheck" | "kill" | "remove_pane";

/** `retired`: found gone, with its pane. `refused`: core never ran it. `abandoned`: given up by `recover`. */
export type Ending = "closed" | "retired" | "refused" | "abandoned";

export type Placement = "panel" | "tab";

export interface CloseOptions {
  readonly noHandoff: boolean;
  readonly ignore: readonly string[];
}

/** How a worker's program ended without being closed. */
export interface ProgramEnd {
  readonly state: "exited" | "lost";
  readonly sinceMs: number | null;
  readonly detail: string | null;
  readonly exitCode?: number;
}

/** One terminal that Intercom started, with its pane: a monitor, or one run of a worker. */
export interface TerminalRun {
  readonly id: string;
  readonly teamId: string;
  /** A team has at most one open record in a slot, and operations on it hold the slot's lock. */
  readonly slot: string;
  /** Null for a monitor. */
  readonly workerId: string | null;
  readonly title: string;
  readonly placement: Placement;
  readonly stage: Stage;
  readonly inFlight: InFlightStep | null;
  /** A kill may have reached core. */
  readonly killSent: boolean;
  readonly ending: Ending | null;
  readonly token: string;
  /** Core's name for the terminal. Read it with `terminalNameOf`. */
  readonly terminalName: string | null;
  readonly session: string | null;
  /** The terminal that opened it. This is only history: checks use the current coordinator. */
  readonly caller: TerminalRef;
  readonly terminal: TerminalRef | null;
  readonly pid: number | null;
  /** Null if the program ended before it could be read, or the platform gives no identity. */
  readonly process: ProcessIdentity | null;
  /** Saved with `close_pending`, so that `recover` continues the close that was asked for. */
  readonly closeOptions: CloseOptions | null;
  readonly startedMs: number;
  readonly closedMs: number | null;
  readonly cwd: string;
  /** What the program needs beyond the caller's environment. Never a secret. */
  readonly env: Readonly<Record<string, string>>;
  readonly argv: readonly string[];
  /** Saved when the coordinator is told of it, as core later forgets the terminal and a reboot blurs the cause. */
  readonly programEnd?: ProgramEnd | null;
  /** Set if it is on another machine, whose ledger has the run under the same id. It then has no `pid` or `process`. */
  readonly remote?: RemoteRun | null;
}

/** The `caller` of a run that no terminal of this core opened. */
export const NO_TERMINAL: TerminalRef = { address: "", createdMs: 0 };

export const MONITOR_SLOT = "monitor";

export function workerSlot(nameKey: string): string {
  return `worker:${nameKey}`;
}

export class Records extends Table<TerminalRun> {
  constructor(database: Database) {
    super(database, "records", {
      killSent: "boolean",
      caller: "json",
      terminal: "json",
      process: "json",
      closeOptions: "json",
      env: "json",
      argv: "json",
      programEnd: "json",
      remote: "json",
    });
  }

  /**
   * Waits for the disk, so that a change is saved before the effect that it announces and before a command reports
   * its end. The exception is a change that only clears `inFlight`: if a power cut loses it, the record is merely
   * left fenced.
   */
  override update(record: TerminalRun, changes: Partial<TerminalRun>): TerminalRun {
    const onlyClears = changes.inFlight === null && (changes.stage ?? "attach_pending") === "attach_pending";
    return onlyClears ? super.update(record, changes) : this.database.durably(() => super.update(record, changes));
  }

  reread(record: TerminalRun): TerminalRun {
    return this.find(record.id) ?? record;
  }

  inSlot(teamId: string, slot: string): TerminalRun | undefined {
    return this.one("teamId = ? AND slot = ? AND stage <> 'closed'", teamId, slot);
  }

  open(teamId: string): TerminalRun[] {
    return this.many("teamId = ? AND stage <> 'closed' ORDER BY rowid", teamId);
  }

  abandoned(teamId: string): TerminalRun[] {
    return this.many("teamId = ? AND ending = 'abandoned'", teamId);
  }

  /** The open records of any team that name this address. */
  openAt(address: string, coreId: string): TerminalRun[] {
    return this.many(
      "teamId IN (SELECT id FROM teams WHERE coreId = ?) AND stage <> 'closed' AND terminal ->> 'address' = ?",
      coreId,
      address,
    );
  }

  /** The worker's current run, or its last. An imported worker has none. */
  latestOf(workerId: string): TerminalRun | undefined {
    return this.one("workerId = ? ORDER BY rowid DESC", workerId);
  }

  withToken(token: string): TerminalRun | undefined {
    return this.one("token = ?", token);
  }
}
