// An undo removes each container that it leaves empty, and then the file. Those that were there, empty, before the
// set-up are the user's. Nothing in the file tells them apart afterwards, so the set-up notes them in the state folder.
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { digest } from "../base/ids.ts";
import { field } from "../base/loose.ts";
import type { Runtime } from "../base/runtime.ts";
import { stateDirOf } from "../ledger/place.ts";
import { parseJson } from "../settings/json.ts";
import type { JsonPath } from "../settings/json-edit.ts";
import type { SettingsFile } from "../settings/settings-file.ts";

/** How deep the containers lie that a set-up adds to, such as `hooks.Stop`. */
const DEPTH = 2;

/** Whether a text holds no setting at all. */
export function isBlank(text: string): boolean {
  return /^\s*(\{\})?\s*$/.test(text);
}

/** Notes what is empty in a file that is about to get Intercom's part. An empty path stands for the file itself. */
export function noteEmptyContainers(runtime: Runtime, file: SettingsFile): void {
  const inside = file.path.endsWith(".json") ? emptyContainers(parseJson(file).value, []) : [];
  const paths = [...(file.exists && isBlank(file.text) ? [[]] : []), ...inside];
  const note = notePath(runtime, file);
  forgetEmptyContainers(runtime, file);
  if (paths.length === 0) return;
  mkdirSync(dirname(note), { recursive: true, mode: 0o700 });
  writeFileSync(note, JSON.stringify(paths), { mode: 0o600 });
}

export function notedEmptyContainers(runtime: Runtime, file: SettingsFile): JsonPath[] {
  const note = notePath(runtime, file);
  return existsSync(note) ? JSON.parse(readFileSync(note, "utf8") || "[]") : [];
}

export function forgetEmptyContainers(runtime: Runtime, file: SettingsFile): void {
  rmSync(notePath(runtime, file), { force: true });
}

function emptyContainers(value: unknown, path: JsonPath): JsonPath[] {
  if (typeof value !== "object" || value === null || path.length > DEPTH) return [];
  const keys = Object.keys(value);
  if (keys.length === 0) return path.length > 0 ? [path] : [];
  return keys.flatMap((key) => emptyContainers(field(value, key), [...path, key]));
}

function notePath(runtime: Runtime, { path }: SettingsFile): string {
  return join(stateDirOf(runtime), "setup", digest(path));
}
