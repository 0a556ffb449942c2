/** One running process. Zombies have no entry. */
export interface ProcessEntry {
  readonly pid: number;
  readonly parent: number;
  /** When it started, in the source's own notation. */
  readonly start: string;
}

/** Where pids and start times have their meaning. */
export interface ProcessScope {
  readonly boot: string | null;
  readonly namespace: string | null;
  readonly source: "proc" | "ps";
}

/** The system's processes. Every method throws when it can't tell. */
export interface ProcessTable {
  scope(): ProcessScope;
  entry(pid: number): ProcessEntry | undefined;
  children(pid: number): ProcessEntry[];
  command(pid: number): string | undefined;
  startedAtMs(entry: ProcessEntry): number;
}
