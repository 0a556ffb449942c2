import { accessDenied, IntercomError, isDenial } from "../base/errors.ts";
import { findProgram } from "../base/programs.ts";
import type { Runtime } from "../base/runtime.ts";
import { printableLine, shorten } from "../base/text.ts";
import type { ProcessEntry, ProcessTable } from "./table.ts";

interface Row extends ProcessEntry {
  readonly command: string;
  readonly state: string;
}

/** Each column needs its own `-o`, because BSD's ps reads everything after an `=` as the column's heading. */
const COLUMNS = ["pid=", "ppid=", "stat=", "lstart=", "args="].flatMap((column) => ["-o", column]);
const ROW = /^\s*(\d+)\s+(\d+)\s+(\S+)\s+\w{3}\s+(\w{3})\s+(\d{1,2})\s+(\d\d:\d\d:\d\d)\s+(\d{4})(?:\s+(.*))?$/s;
const MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

/** The process table from `ps`. Its start times are whole seconds, so it proves identity less well than /proc. */
export function psTable(runtime: Runtime): ProcessTable {
  let allProcesses: Row[] | undefined;
  const row = (pid: number): Row | undefined =>
    (allProcesses ?? runPs(runtime, ["-p", String(pid)])).find((found) => found.pid === pid);
  return {
    scope: () => ({ boot: null, namespace: null, source: "ps" }),
    entry: row,
    command: (pid) => row(pid)?.command,
    arguments: (pid) => row(pid)?.command.split(" ").slice(1) ?? [],
    isSuspended: (pid) => /^[Tt]/.test(row(pid)?.state ?? ""),
    terminal(pid) {
      const name = psOutput(runtime, ["-o", "tty="], ["-p", String(pid)]).trim();
      return /^(pts\/|ttys)\d+$/.test(name) ? `/dev/${name}` : undefined;
    },
    startedAtMs: ({ start }) => Date.parse(start),
    children(pid) {
      allProcesses ??= runPs(runtime, ["-A"]);
      return allProcesses.filter(({ parent }) => parent === pid);
    },
  };
}

function runPs(runtime: Runtime, selection: readonly string[]): Row[] {
  return psOutput(runtime, COLUMNS, selection).split("\n").flatMap(parseRow);
}

function psOutput(runtime: Runtime, columns: readonly string[], selection: readonly string[]): string {
  const ps = findProgram(runtime, "ps");
  if (ps === undefined) throw psFailed("it is not on PATH");
  // Loaded here because Linux never needs it, and every command would pay for it at start-up.
  const { spawnSync } = process.getBuiltinModule("node:child_process");
  const { error, status, stdout, stderr } = spawnSync(ps, ["-ww", ...columns, ...selection], {
    env: { PATH: runtime.env.PATH, LC_ALL: "C", TZ: "UTC0" },
    encoding: "utf8",
    maxBuffer: 64 * 1024 * 1024,
    timeout: 10_000,
  });
  if (error) throw isDenial(error) ? accessDenied(ps, error) : psFailed(error.message);
  const noMatch = status === 1 && selection[0] === "-p" && stdout.trim() === "" && stderr.trim() === "";
  if (status !== 0 && !noMatch) throw psFailed(stderr.trim() || "it failed without a word");
  return stdout;
}

function parseRow(line: string): Row[] {
  if (line.trim() === "" || /^\s*\d+\s+\d+\s+Z/.test(line)) return [];
  const [, pid, parent, state = "", monthName = "", day = "", time, year, command = ""] = ROW.exec(line) ?? [];
  const month = String(MONTHS.indexOf(monthName) + 1);
  const start = `${year}-${month.padStart(2, "0")}-${day.padStart(2, "0")}T${time}Z`;
  if (Number.isNaN(Date.parse(start))) throw psFailed(`it printed "${line}"`);
  return [{ pid: Number(pid), parent: Number(parent), start, state, command: command.trim() }];
}

function psFailed(reason: string): IntercomError {
  const message = `Can't read the process table with ps: ${shorten(printableLine(reason), 200)}.`;
  return new IntercomError("unsupported_platform", message, { hint: "Put the system's own ps on PATH." });
}
