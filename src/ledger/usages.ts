import { type Tally, UNKNOWN_USAGE, type Usage } from "../hosts/usage.ts";
import type { Database } from "./database.ts";
import { Table } from "./table.ts";

/** What a worker's conversations showed when they were last read. It outlasts them. */
export interface SavedUsage extends Usage {
  /** The worker's id. */
  readonly id: string;
  readonly teamId: string;
  /** It was read after the worker's close, so there is nothing more to read. */
  readonly final: boolean;
  /** By the id of each conversation. */
  readonly tallies: Readonly<Record<string, SavedTally>>;
}

export interface SavedTally extends Tally {
  /** Where the conversation was when it was read. */
  readonly transcript: string;
}

const FIGURES = "inputTokens, cachedTokens, outputTokens, contextTokens, contextWindow, costUsd, atLeast";

export class Usages extends Table<SavedUsage> {
  constructor(database: Database) {
    super(database, "usages", { final: "boolean", atLeast: "json", tallies: "json" });
  }

  of(workerId: string): Usage {
    return this.select(FIGURES, "id = ?", workerId)[0] ?? UNKNOWN_USAGE;
  }

  /** Does nothing if the worker has been purged meanwhile. */
  keep(usage: SavedUsage): void {
    this.database.transaction(() => {
      this.remove("id = ?", usage.id);
      if (this.database.get("SELECT 1 FROM workers WHERE id = ?", usage.id)) this.insert(usage);
    });
  }

  /** For a worker that runs again. */
  reopen(workerId: string): void {
    this.database.run("UPDATE usages SET final = 0 WHERE id = ?", workerId);
  }

  /** A few partial sums, which add up to the usage of the team's workers that were open at or after that time. */
  sumsOfTeam(teamId: string, sinceMs?: number): Usage[] {
    const sums = `sum(inputTokens) AS inputTokens, sum(cachedTokens) AS cachedTokens, sum(outputTokens) AS outputTokens,
      sum(costUsd) AS costUsd, atLeast`;
    const wasOpen = "EXISTS (SELECT 1 FROM records WHERE workerId = usages.id AND ifnull(closedMs >= ?, 1))";
    const clause = `teamId = ? AND (? IS NULL OR ${wasOpen}) GROUP BY atLeast, costUsd IS NULL`;
    return this.select(sums, clause, teamId, sinceMs ?? null, sinceMs ?? null);
  }
}
