import { IntercomError } from "../base/errors.ts";
import type { Runtime } from "../base/runtime.ts";
import { oldPackageWarnings } from "../compat/package.ts";
import type { Agent } from "../hosts/registry.ts";
import type { Part } from "../settings/part.ts";
import {
  readSettings,
  removeSettings,
  type SettingsFile,
  whyUnwritable,
  writeSettings,
} from "../settings/settings-file.ts";
import { changedLines } from "./changed-lines.ts";
import { changedSettings } from "./changed-settings.ts";
import { forgetEmptyContainers, isBlank, notedEmptyContainers, noteEmptyContainers } from "./kept.ts";
import { setupPlanOf } from "./plan.ts";

export interface SetupOptions {
  readonly undo?: boolean;
  readonly dryRun?: boolean;
}

export interface SetupChange {
  readonly path: string;
  readonly what: string;
  readonly action: "add" | "update" | "remove" | "none";
  /** The lines, or an update's settings, that go and come. The rest is never shown, as it can hold keys. */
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

/** Adds Intercom to an agent's own settings, or takes it out. Every file is checked before the first is written. */
export async function setUp(runtime: Runtime, agent: Agent, options: SetupOptions): Promise<SetupResult> {
  const { undo = false, dryRun = false } = options;
  const plan = await setupPlanOf(runtime, agent);
  const edits = plan.parts.map((part) => (undo ? planRemoval(runtime, part) : planAddition(part)));
  const needed = edits.filter(({ action }) => action !== "none");
  if (!dryRun) {
    assertWritable(needed);
    for (const edit of needed) apply(runtime, edit);
  }
  const notes = undo
    ? []
    : [...plan.notes(), ...(plan.warning ? [plan.warning] : []), ...oldPackageWarnings(runtime, agent)];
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

function planRemoval(runtime: Runtime, part: Part): Edit {
  const file = readSettings(part.path);
  if (!part.find(file)) return { part, file, text: file.text, action: "none" };
  const text = part.remove(file, notedEmptyContainers(runtime, file));
  return { part, file, text, action: text === file.text ? "none" : "remove" };
}

/** A file that only its owner can change, as under Nix, is left to them. Once it is right, the set-up passes over it. */
function assertWritable(edits: readonly Edit[]): void {
  const refused = edits.flatMap((edit) => {
    const why = whyUnwritable(edit.file);
    return why === undefined ? [] : [{ edit, why }];
  });
  if (refused.length === 0) return;
  const message = refused.map(({ edit, why }) => `Can't write ${edit.file.path}: ${why}.`).join("\n");
  const steps = refused.map(({ edit }) => byHand(edit));
  throw new IntercomError("access_denied", message, {
    hint: ["Change it yourself, wherever the file comes from, and then run the set-up again.", ...steps].join("\n"),
  });
}

function byHand({ part, action }: Edit): string {
  if (action === "remove") return `From ${part.path}, remove ${part.what} of Intercom's.`;
  if (part.original) return `Make ${part.path} a copy of ${part.original}.`;
  return `${part.path} must hold this, beside your own settings:\n${part.add({ path: part.path, text: "" }).trimEnd()}`;
}

function apply(runtime: Runtime, { part, file, text, action }: Edit): void {
  if (action === "add") noteEmptyContainers(runtime, file);
  const fileWasThere = notedEmptyContainers(runtime, file).some((path) => path.length === 0);
  if (isBlank(text) && !fileWasThere) removeSettings(file, text, part.original !== undefined);
  else writeSettings(file, text);
  if (action === "remove") forgetEmptyContainers(runtime, file);
}

function describe({ part, file, text, action }: Edit): SetupChange {
  const { path, what, original } = part;
  if (original) return { path, what, action, removed: [], added: [] };
  // An update changes values inside Intercom's entries, which mean little without their keys.
  const listed =
    action === "update" && !part.isWholeFile ? changedSettings(file, { path, text }) : changedLines(file.text, text);
  return { path, what, action, ...listed };
}
