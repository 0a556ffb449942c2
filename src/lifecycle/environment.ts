// Core saves a terminal's `env` to disk, so the caller's environment, API keys included, goes another way:
// a private file that the terminal's first program reads and deletes before it becomes the worker.

import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { packagePath } from "../base/package.ts";
import type { Environment, Runtime } from "../base/runtime.ts";
import { shellWord } from "../base/shell-word.ts";
import { SESSION_VARIABLES } from "../hosts/registry.ts";
import { ledgerFault } from "../ledger/faults.ts";
import type { TerminalRun } from "../ledger/records.ts";

/** These describe the caller's terminal or shell, or its place in herdr. The worker's terminal has its own. */
const CALLERS_OWN =
  /^(HC_.*|HERDR_.*|OSC7577_TOKEN|INTERCOM_(ROOT|TOKEN|WORKER|STATE_DIR)|TERM|TERM_.*|TERMINFO|COLORTERM|COLUMNS|LINES|TMUX.*|STY|ZELLIJ.*|WINDOWID|(KITTY|GHOSTTY|ITERM|WEZTERM)_.*|SSH_(CONNECTION|CLIENT|TTY)|GPG_TTY|PWD|OLDPWD|SHLVL|_)$/;

/** What an agent sets for the commands that it runs. A worker that had them would take itself for part of that agent. */
const AGENT_SESSION: readonly string[] = ["AI_AGENT", ...SESSION_VARIABLES];

/** The file's path and the worker's argv are passed as arguments, never as script. `exec` keeps the terminal's pid. */
const LAUNCH_SCRIPT = '. "$1" && command -p rm -f -- "$1" && shift && exec "$@"';

/** Writes the one-use file, and returns the argv that runs the record's program with it. */
export function argvWithEnvironment(runtime: Runtime, stateDir: string, record: TerminalRun): string[] {
  const file = environmentFile(stateDir, record);
  const variables = { ...inheritable(runtime.env), ...record.env };
  const windows = runtime.platform === "win32";
  try {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    writeFileSync(file, windows ? changesAsJson(variables) : exportScript(variables), { mode: 0o600 });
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

function inheritable(env: Environment): Record<string, string> {
  const entries = Object.entries(env).flatMap(([name, value]): [string, string][] =>
    value === undefined || CALLERS_OWN.test(name) || AGENT_SESSION.includes(name) ? [] : [[name, value]],
  );
  return Object.fromEntries(entries);
}

/** For the Windows launcher, where null unsets a variable. */
function changesAsJson(variables: Readonly<Record<string, string>>): string {
  return JSON.stringify({ ...Object.fromEntries(AGENT_SESSION.map((name) => [name, null])), ...variables });
}

/** A shell can't export a name that isn't an identifier, and `command` lets it pass over one that is read-only. */
function exportScript(variables: Readonly<Record<string, string>>): string {
  const exports = Object.entries(variables)
    .filter(([name]) => /^[A-Za-z_]\w*$/.test(name))
    .map(([name, value]) => `command export ${shellWord(`${name}=${value}`)} 2>/dev/null`);
  return [`unset ${AGENT_SESSION.join(" ")}`, ...exports, "true", ""].join("\n");
}
