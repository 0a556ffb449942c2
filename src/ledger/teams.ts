import { digest, newId } from "../base/ids.ts";
import { type ProcessIdentity, sameProcess } from "../process/identity.ts";
import type { ProcessClaim } from "./claims.ts";
import type { Database } from "./database.ts";
import { Table } from "./table.ts";

/** With a core's id, this identifies a terminal for good. An address alone can be handed out again. */
export interface TerminalRef {
  readonly address: string;
  readonly createdMs: number;
}

/** Names a team, whether or not anything has been stored for it yet. */
export interface TeamKey {
  readonly id: string;
  readonly root: string;
  readonly coreId: string;
  /** Set if another machine leads the team: the document to bump, so that its home pulls what has changed. */
  readonly counter?: string;
}

/** The team on another machine whose workers this one runs. */
export interface Home {
  readonly tag: string;
  /** Its core's name. */
  readonly name: string;
  /** The last message from before it led the team. */
  readonly since: number;
  /** The last message that home is known to have, or `since`. */
  readonly acknowledged: number;
  /** Rises with each reading that is sent there. */
  readonly serial: number;
  /** Counts the readings that told of a change or of mail. Each is on disk first, so only an older copy has fewer. */
  readonly mark: number;
  /** The digest of the list of home's other workers. */
  readonly roster: string | null;
}

export interface Team extends TeamKey {
  /** The coordinator's terminal. */
  readonly seat: TerminalRef | null;
  /** The agent in the coordinator's terminal, if one runs there and is connected to Intercom. */
  readonly agent: ProcessIdentity | null;
  readonly session: string | null;
  /** The `run --auto` that is running. */
  readonly autoMerge?: ProcessClaim | null;
  /** When a driver was last at the board. */
  readonly drivenMs?: number | null;
  /** Tells this team in this ledger from any other, as a wiped ledger gives its ids out again. Made at first need. */
  readonly tag?: string | null;
  readonly home?: Home | null;
}

export function teamKey(root: string, coreId: string): TeamKey {
  return { id: digest(JSON.stringify([root, coreId])), root, coreId };
}

export function keyOfTeam({ id, root, coreId, tag, home }: Team): TeamKey {
  return { id, root, coreId, ...(home && tag && { counter: counterName(tag) }) };
}

export function newTag(): string {
  return newId("") + newId("");
}

export function counterName(tag: string): string {
  return `intercom-${tag}`;
}

export function sameTerminal(a: TerminalRef | null | undefined, b: TerminalRef | null | undefined): boolean {
  return !!a && !!b && a.address === b.address && a.createdMs === b.createdMs;
}

export class Teams extends Table<Team> {
  /** Teams known to exist. Every send asks, and a team is never deleted. */
  readonly #existing = new Set<string>();

  constructor(database: Database) {
    super(database, "teams", { seat: "json", agent: "json", autoMerge: "json", home: "json" });
  }

  ensure({ id, root, coreId }: TeamKey): Team {
    return this.database.transaction(() => {
      const found = this.find(id);
      if (found) return found;
      const team: Team = { id, root, coreId, seat: null, agent: null, session: null };
      this.insert(team);
      return team;
    });
  }

  tagOf(key: TeamKey): string {
    const make = (): string => {
      const team = this.ensure(key);
      const tag = team.tag ?? newTag();
      this.update(team, { tag });
      return tag;
    };
    return this.find(key.id)?.tag ?? this.database.transaction(make);
  }

  /** The team whose mail this agent gets. */
  ledBy(agent: ProcessIdentity): Team | undefined {
    return this.many("agent ->> 'pid' = ?", agent.pid).find((team) => team.agent && sameProcess(team.agent, agent));
  }

  /** Teams whose coordinator has this address, on any core. Addresses are reused, so this proves no identity. */
  coordinatedFrom(address: string): Team[] {
    return this.many("seat ->> 'address' = ?", address);
  }

  rootedAt(root: string, coreId: string): TeamKey | undefined {
    return this.#keyWhere("root = ? AND coreId = ?", root, coreId);
  }

  withWorktreeAt(folder: string, coreId: string): TeamKey | undefined {
    const clause = "coreId = ? AND id IN (SELECT teamId FROM workers WHERE worktree ->> 'path' = ?)";
    return this.#keyWhere(clause, coreId, folder);
  }

  /** The coordinator's terminal. */
  coordinatorOf(id: string): TerminalRef | null {
    return JSON.parse(
      this.database.get<{ seat: string | null }>("SELECT seat FROM teams WHERE id = ?", id)?.seat ?? "null",
    );
  }

  exists(id: string): boolean {
    if (this.#existing.has(id)) return true;
    const found = this.database.get("SELECT 1 FROM teams WHERE id = ?", id) !== undefined;
    if (found) this.database.afterCommit(() => this.#existing.add(id));
    return found;
  }

  withOpenWorkers(coreId: string): TeamKey[] {
    const sql = `SELECT id, root, coreId FROM teams WHERE coreId = ? AND EXISTS
      (SELECT 1 FROM records WHERE teamId = teams.id AND stage <> 'closed' AND workerId IS NOT NULL) ORDER BY root`;
    return this.database.all(sql, coreId);
  }

  coreIds(): string[] {
    return this.database.all<{ coreId: string }>("SELECT DISTINCT coreId FROM teams").map(({ coreId }) => coreId);
  }

  onCore(coreId: string): Team[] {
    return this.many("coreId = ? ORDER BY root", coreId);
  }

  #keyWhere(clause: string, ...values: string[]): TeamKey | undefined {
    const team = this.one(clause, ...values);
    return team && keyOfTeam(team);
  }
}
