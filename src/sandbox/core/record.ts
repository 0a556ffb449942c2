/** What a program last reported with OSC 7501. */
export interface ProgramStatus {
  state: string;
  kind?: string;
  progress?: number;
  app?: string;
  title?: string;
  msg?: string;
}

export interface Foreground {
  pid: number;
  name: string;
  argv: string[];
  cwd: string;
}

/** A terminal as core describes it. */
export interface TerminalRecord {
  address: string;
  name: string | null;
  parent: string | null;
  labels: Record<string, string>;
  argv: string[];
  cwd: string;
  state: "live" | "finished";
  pid: number | null;
  exit_code: number | null;
  signal: number | null;
  reason: string | null;
  created_ms: number;
  finished_ms: number | null;
  cols: number;
  rows: number;
  screen: string;
  identity: string;
  title: string;
  status: ProgramStatus | null;
  status_ms: number | null;
  records?: Record<string, ProgramStatus> | undefined;
  foreground?: Foreground | undefined;
  turn: number;
  reported: boolean;
  keep: boolean;
  notify: boolean;
  die_with_parent: boolean;
  rm: boolean;
  template: null;
}

export function newRecord(fields: Pick<TerminalRecord, "address"> & Partial<TerminalRecord>): TerminalRecord {
  return {
    name: null,
    parent: null,
    labels: {},
    argv: [],
    cwd: "/",
    state: "live",
    pid: null,
    exit_code: null,
    signal: null,
    reason: null,
    created_ms: Date.now(),
    finished_ms: null,
    cols: 200,
    rows: 120,
    screen: "exact",
    identity: "ghostty",
    title: "",
    status: null,
    status_ms: null,
    turn: 0,
    reported: false,
    keep: false,
    notify: true,
    die_with_parent: false,
    rm: false,
    template: null,
    ...fields,
  };
}
