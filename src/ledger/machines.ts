import type { Moment } from "../base/clock.ts";
import type { Database } from "./database.ts";
import { Table } from "./table.ts";

/** Why a machine can't be used now. */
export interface Trouble {
  /** One or more sentences that name the machine. */
  readonly text: string;
  readonly sinceMs: number;
}

/** Another machine on which a team has had workers: one clone of the project, and one ledger, there. */
export interface Machine {
  readonly id: string;
  readonly teamId: string;
  /** The id of its core. Calls go by this, as its name can change. */
  readonly coreId: string;
  /** Core's name for it, as last seen. */
  readonly name: string;
  /** Its name when its last worker was started, under which the configuration may still list it. */
  readonly listedAs: string;
  readonly program: string;
  readonly socket: string | null;
  readonly root: string;
  /** The tag of the team in its ledger. Null until it has first answered. */
  readonly tag: string | null;
  /** The id, there, of the last message that has been pulled. */
  readonly cursor: number;
  /** The version that its counter had before the last pull. */
  readonly counter: number;
  /** The highest mark that its ledger has shown. */
  readonly mark: number;
  /** The digest of the list of the team's other workers that it has. */
  readonly roster: string | null;
  /** Added to a time of its clock, this gives the time here. */
  readonly skewMs: number;
  /** Its last answer. `askedMs` is when that call began, on the steady clock. */
  readonly heard: (Moment & { readonly askedMs: number }) | null;
  /** When a call last went unanswered. Null once it has answered again. */
  readonly missed: Moment | null;
  readonly trouble: Trouble | null;
}

export class Machines extends Table<Machine> {
  constructor(database: Database) {
    super(database, "machines", { heard: "json", missed: "json", trouble: "json" });
  }

  any(teamId: string): boolean {
    return this.database.get("SELECT 1 FROM machines WHERE teamId = ?", teamId) !== undefined;
  }

  ofTeam(teamId: string): Machine[] {
    return this.many("teamId = ? ORDER BY rowid", teamId);
  }

  withOpenWorkers(teamId: string): Machine[] {
    const used = "SELECT remote ->> 'machine' FROM records WHERE teamId = ? AND stage <> 'closed'";
    return this.many(`teamId = ? AND id IN (${used}) ORDER BY rowid`, teamId, teamId);
  }

  /** An older row is of a ledger that the machine no longer has. */
  latest(teamId: string, coreId: string, root: string): Machine | undefined {
    return this.one("teamId = ? AND coreId = ? AND root = ? ORDER BY rowid DESC", teamId, coreId, root);
  }
}
