// Core saves a terminal's `env` to disk, so the caller's environment, API keys included, goes another way:
// a private file that the terminal's first program reads and deletes before it becomes the worker.

import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { packagePath } from "../base/package.ts";
import type { Environment, Runtime } from "../base/runtime.ts";
import { shellWord } from "../base/shell-word.ts";
import { CHECKOUT_VARIABLES } from "../git/git.ts";
import { ledgerFault } from "../ledger/faults.ts";
import type { TerminalRun } from "../ledger/records.ts";
import { AGENT_SESSION } from "../project/environment.ts";

/** These describe the caller's terminal or shell, or its place in herdr. The worker's terminal has its own. */
const CALLERS_OWN =
  /^(HC_.*|HERDR_.*|OSC7577_TOKEN|INTERCOM_(ROOT|TOKEN|WORKER|STATE_DIR|SERVER_NAME|MODEL|PLUGIN_SOCKET)|TERM|TERM_.*|TERMINFO|COLORTERM|COLUMNS|LINES|TMUX.*|STY|ZELLIJ.*|WINDOWID|(KITTY|GHOSTTY|ITERM|WEZTERM)_.*|SSH_(CONNECTION|CLIENT|TTY)|GPG_TTY|PWD|OLDPWD|SHLVL|_)$/;

/** A worktree's worker is given its own. */
const PORT = "INTERCOM_PORT";

interface Placement {
  /** The variables that tell git where a checkout is would make such a worker commit in the caller's. */
  readonly inWorktree: boolean;
}

/** The file's path and the worker's argv are passed as arguments, never as script. `exec` keeps the terminal's pid. */
const LAUNCH_SCRIPT = '. "$1" && command -p rm -f -- "$1" && shift && exec "$@"';

/** Writes the one-use file, and returns the argv that runs the record's program with it. */
export function argvWithEnvironment(
  runtime: Runtime,
  stateDir: string,
  record: TerminalRun,
  placement: Placement = { inWorktree: false },
): string[] {
  const file = environmentFile(stateDir, record);
  const variables = { ...inheritable(runtime.env, placement), ...record.env };
  const unset = withheld(placement);
  const windows = runtime.platform === "win32";
  try {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    writeFileSync(file, windows ? changesAsJson(unset, variables) : exportScript(unset, variables), { mode: 0o600 });
  } catch (error) {
    throw ledgerFault(file, error);
  }
  const launcher = windows
    ? [runtime.execPath, packagePath("dist", "launch.js")]
    : ["/bin/sh", "-c", LAUNCH_SCRIPT, "intercom"];
  return [...launcher, file, ...record.argv];
}

/** For a record whose program never ran, or never will. */
export function discardEnvironment(stateDir: string, record: TerminalRun): void {
  rmSync(environmentFile(stateDir, record), { force: true });
}

function environmentFile(stateDir: string, record: TerminalRun): string {
  return join(stateDir, "launch", record.id);
}

/** The terminal could also get these from core's own environment, so they are unset as well as left out. */
function withheld({ inWorktree }: Placement): string[] {
  return [...AGENT_SESSION, PORT, ...(inWorktree ? CHECKOUT_VARIABLES : [])];
}

/** The part of the caller's environment that a worker gets. */
export function inheritable(env: Environment, placement: Placement): Record<string, string> {
  const names = withheld(placement);
  const entries = Object.entries(env).flatMap(([name, value]): [string, string][] =>
    value === undefined || CALLERS_OWN.test(name) || names.includes(name) ? [] : [[name, value]],
  );
  return Object.fromEntries(entries);
}

/** For the Windows launcher, where null unsets a variable. */
function changesAsJson(unset: readonly string[], variables: Readonly<Record<string, string>>): string {
  return JSON.stringify({ ...Object.fromEntries(unset.map((name) => [name, null])), ...variables });
}

/** A shell can't export a name that isn't an identifier, and `command` lets it pass over one that is read-only. */
function exportScript(unset: readonly string[], variables: Readonly<Record<string, string>>): string {
  const exports = Object.entries(variables)
    .filter(([name]) => /^[A-Za-z_]\w*$/.test(name))
    .map(([name, value]) => `command export ${shellWord(`${name}=${value}`)} 2>/dev/null`);
  return [`unset ${unset.join(" ")}`, ...exports, "true", ""].join("\n");
}
