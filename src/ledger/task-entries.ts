import type { Database } from "./database.ts";
import { Table } from "./table.ts";
import type { HoldReason, VerdictStatus } from "./tasks.ts";

/** One thing that Intercom has observed of a task, or has done to it. */
export type TaskFacts =
  /** Its text is the task. */
  | { readonly kind: "added"; readonly by: string }
  | { readonly kind: "started"; readonly worker: string; readonly base: string | null; readonly machine?: string }
  /** Its text is the author's summary. */
  | { readonly kind: "submitted" }
  /** `committed` are the files that Intercom committed for the author. */
  | { readonly kind: "commit"; readonly head: string; readonly committed: readonly string[] }
  | {
      readonly kind: "check";
      readonly head: string;
      readonly tip: string;
      /** The merged tree, which is what the check ran on. */
      readonly tree: string;
      readonly passed: boolean;
      /** Null if no check is configured. */
      readonly run: { readonly line: string; readonly exitCode: number | null; readonly log: string } | null;
      /** Set if it passed. */
      readonly files?: readonly string[];
      readonly targetBroken?: true;
    }
  | { readonly kind: "conflict"; readonly paths: readonly string[] }
  | { readonly kind: "review"; readonly head: string; readonly reviewer: string }
  /** Its text is the findings. It is void unless `clean`, and `changed` are then the files that the reviewer changed. */
  | {
      readonly kind: "verdict";
      readonly head: string;
      readonly status: VerdictStatus;
      readonly clean: boolean;
      readonly changed: readonly string[];
    }
  | { readonly kind: "nudge"; readonly worker: string; readonly why: "silent" | "error" }
  /** It is closed to free its place, until its turn comes. */
  | { readonly kind: "parked"; readonly worker: string }
  | { readonly kind: "resumed"; readonly worker: string }
  /** Its text says why. */
  | { readonly kind: "held"; readonly reason: HoldReason }
  /** The text of `revise` is what the author was sent. */
  | {
      readonly kind: "decision";
      readonly decision: "approve" | "revise" | "retry" | "drop";
      readonly by: string;
      readonly head: string | null;
    }
  /** Its text holds any warnings. */
  | { readonly kind: "merged"; readonly head: string; readonly commit: string; readonly target: string }
  /** Its text names whatever had to be kept. */
  | { readonly kind: "closed" };

export interface TaskEntry<Facts extends TaskFacts = TaskFacts> {
  readonly id: number;
  readonly teamId: string;
  readonly taskId: string;
  readonly atMs: number;
  readonly facts: Facts;
  readonly text: string;
}

/** Each task's record. It only grows, until a purge or a `clean`. */
export class TaskEntries extends Table<TaskEntry> {
  constructor(database: Database) {
    super(database, "taskEntries", { facts: "json", text: "text" });
  }

  of(taskId: string): TaskEntry[] {
    return this.many("taskId = ? ORDER BY id", taskId);
  }

  latest<Kind extends TaskFacts["kind"]>(
    taskId: string,
    kind: Kind,
  ): TaskEntry<Extract<TaskFacts, { kind: Kind }>> | undefined {
    const entry = this.one("taskId = ? AND facts ->> 'kind' = ? ORDER BY id DESC", taskId, kind);
    return entry as TaskEntry<Extract<TaskFacts, { kind: Kind }>> | undefined;
  }

  verdictsOf(taskId: string): number {
    return this.count("taskId = ? AND facts ->> 'kind' = 'verdict'", taskId);
  }

  verdictsSince(teamId: string, sinceMs: number): number {
    return this.count("teamId = ? AND atMs >= ? AND facts ->> 'kind' = 'verdict'", teamId, sinceMs);
  }

  lastId(): number {
    return this.database.get<{ id: number | null }>("SELECT max(id) AS id FROM taskEntries")?.id ?? 0;
  }

  after(teamId: string, id: number): TaskEntry[] {
    return this.many("id > ? AND teamId = ? ORDER BY id", id, teamId);
  }
}
