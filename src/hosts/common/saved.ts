// What a launch must know of an agent's saved settings. It reads them as `intercom setup` does.

import { dirname } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { IntercomError } from "../../base/errors.ts";
import { field, listOf } from "../../base/loose.ts";
import { realPathIfExists } from "../../base/paths.ts";
import type { Runtime } from "../../base/runtime.ts";
import { isStrictJson } from "../../base/text.ts";
import { parseJson } from "../../settings/json.ts";
import { readSettings, type SettingsFile } from "../../settings/settings-file.ts";
import type { Source } from "../../settings/source.ts";
import { runsIntercom } from "./ownership.ts";
import { type Hooks, SERVER_NAME } from "./wiring.ts";

/** Used for a worker's server when the user has another under `SERVER_NAME`. */
const OTHER_SERVER_NAME = "herdr_intercom";

/** Whether a settings file holds the hooks that `intercom setup` writes for this Node, by its link or its real path. */
export function hasSavedHooks(path: string, runtime: Runtime, hooksFor: (runtime: Runtime) => Hooks): boolean {
  const saved = field(readSaved(path), "hooks");
  return [runtime.execPath, realPathIfExists(runtime.execPath)].some((execPath) =>
    Object.entries(hooksFor({ ...runtime, execPath })).every(([event, group]) =>
      listOf(field(saved, event)).some((other) => isDeepStrictEqual(other, group)),
    ),
  );
}

/**
 * Intercom reads a settings file with comments, trailing commas or a byte order mark, but its agent may skip the whole
 * of it. This says so, with the fix, for an agent that takes only strict JSON. `takesMark` says if it allows the mark.
 */
export function skippedFileWarning(agent: string, path: string, takesMark: boolean): string | undefined {
  const fault = readSaved(path, ({ mark, text }) => {
    if (mark && !takesMark) return "a byte order mark";
    return text.trim() === "" || isStrictJson(text) ? undefined : "a comment or a trailing comma";
  });
  return fault ? `${agent} skips ${path}, and the hooks in it, as it has ${fault}. Remove that.` : undefined;
}

/** The name for a worker's server. Under the usual one it would replace, or be merged into, a server of the user's. */
export function freeServerName(savedServers: readonly unknown[]): string {
  const namesakes = savedServers.map((servers) => field(servers, SERVER_NAME));
  return namesakes.some((server) => server !== undefined && !runsIntercom(server, "mcp"))
    ? OTHER_SERVER_NAME
    : SERVER_NAME;
}

/** Undefined for a file that is missing or can't be read, which is for its agent to complain about. */
export function readSaved(path: string, parse: (file: SettingsFile) => unknown = jsonValue): unknown {
  try {
    const file = readSettings(path);
    return file.exists ? parse(file) : undefined;
  } catch (error) {
    if (error instanceof IntercomError) return undefined;
    throw error;
  }
}

/** A folder and each one above it, as an agent looks for a project's settings in all of them. */
export function withParents(folder: string): string[] {
  return dirname(folder) === folder ? [folder] : [folder, ...withParents(dirname(folder))];
}

/** The parser's objects have no prototype, and would never equal ours. */
function jsonValue(source: Source): unknown {
  return structuredClone(parseJson(source).value);
}
