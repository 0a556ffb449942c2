/** One running process. Zombies have no entry. */
export interface ProcessEntry {
  readonly pid: number;
  readonly parent: number;
  /** When it started, in the format of the source (/proc or `ps`). */
  readonly start: string;
}

/** The boot, pid namespace and source of a reading. Pids and start times are comparable only within one scope. */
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
  /** What follows the program. Only /proc keeps the bounds between arguments. From `ps`, each word counts as one. */
  arguments(pid: number): string[];
  /** Stopped by a signal, as after Ctrl+Z, or by a debugger. */
  isSuspended(pid: number): boolean;
  /** The device of its controlling terminal, if that is a pseudo-terminal. */
  terminal(pid: number): string | undefined;
  startedAtMs(entry: ProcessEntry): number;
}
