import { IntercomError, toIntercomError } from "../base/errors.ts";
import type { Runtime } from "../base/runtime.ts";
import { oldPackageWarnings } from "../compat/package.ts";
import { type Agent, hostOf, PROFILE_VARIABLES } from "../hosts/registry.ts";
import type { Part } from "../settings/part.ts";
import { readSettings, removeSettings, type SettingsFile, writeSettings } from "../settings/settings-file.ts";
import { changedLines } from "./changed-lines.ts";

export interface SetupOptions {
  readonly undo?: boolean;
  readonly dryRun?: boolean;
}

export interface SetupChange {
  readonly path: string;
  readonly what: string;
  readonly action: "add" | "update" | "remove" | "none";
  /** The lines that are removed and added. The rest of the file is never shown, as it can hold keys. */
  readonly removed: readonly string[];
  readonly added: readonly string[];
}

export interface SetupResult {
  readonly agent: Agent;
  readonly written: boolean;
  readonly changes: readonly SetupChange[];
  readonly notes: readonly string[];
}

interface Edit {
  readonly part: Part;
  readonly file: SettingsFile;
  readonly text: string;
  readonly action: SetupChange["action"];
}

/** Adds Intercom to an agent's own settings, or takes it out. Every file is parsed before the first is written. */
export async function setUp(runtime: Runtime, agent: Agent, options: SetupOptions): Promise<SetupResult> {
  const { undo = false, dryRun = false } = options;
  const plan = await hostOf(agent).setup({ runtime, profileVariables: PROFILE_VARIABLES });
  const edits = plan.parts.map((part) => (undo ? planRemoval(part) : planAddition(part)));
  const needed = edits.filter(({ action }) => action !== "none");
  if (!dryRun) needed.forEach(apply);
  const notes = undo ? [] : [...plan.notes, ...oldPackageWarnings(runtime, agent)];
  return { agent, written: !dryRun && needed.length > 0, changes: edits.map(describe), notes };
}

export function renderSetup({ written, changes, notes }: SetupResult): string {
  const needed = changes.filter(({ action }) => action !== "none");
  const shown = needed.flatMap(({ path, what, action, removed, added }) => [
    `${path}: ${action} ${what}`,
    ...removed.map((line) => `- ${line}`),
    ...added.map((line) => `+ ${line}`),
    "",
  ]);
  if (needed.length === 0) return ["Nothing to change.", ...notes].join("\n");
  return [...shown, ...(written ? ["Done.", ...notes] : ["Nothing was written. Leave out --dry-run to do this."])].join(
    "\n",
  );
}

function planAddition(part: Part): Edit {
  const file = readSettings(part.path);
  if (part.isTaken(file)) {
    throw new IntercomError(
      "name_taken",
      `${part.path} has something else under the name of ${part.what}, "intercom".`,
      {
        hint: "Rename that one, then run the set-up again.",
      },
    );
  }
  const action = part.find(file) ? "update" : "add";
  const text = part.add(file);
  return { part, file, text, action: text === file.text ? "none" : action };
}

function planRemoval(part: Part): Edit {
  const file = readSettings(part.path);
  if (!part.find(file)) return { part, file, text: file.text, action: "none" };
  const text = part.remove(file);
  return { part, file, text, action: text === file.text ? "none" : "remove" };
}

function apply({ part, file, text }: Edit, position: number): void {
  try {
    if (/^\s*(\{\})?\s*$/.test(text)) removeSettings(file, text, part.wholeFile ?? false);
    else writeSettings(file, text);
  } catch (error) {
    throw position > 0 ? toIntercomError(error).with({ changed: "partly" }) : error;
  }
}

function describe({ part, file, text, action }: Edit): SetupChange {
  const { path, what, wholeFile } = part;
  if (wholeFile) return { path, what, action, removed: [], added: [] };
  return { path, what, action, ...changedLines(file.text, text) };
}
