import { basename, dirname, join, resolve } from "node:path";
import type { Runtime } from "../../base/runtime.ts";
import { distinctFolders, present, subfolders } from "../common/folders.ts";

/** The file in a conversation's folder that has all of its events. */
export const TRANSCRIPT = "updates.jsonl";

export function grokHome({ env, home, cwd }: Runtime): string {
  return resolve(cwd, env.GROK_HOME || join(home, ".grok"));
}

/** The folders of a conversation. They lie in one that is named after the working folder, by a rule of Grok's own. */
export function sessionFolders(home: string, id: string): string[] {
  if (!/^[\w-]+$/.test(id)) return [];
  return distinctFolders([join(home, "sessions")])
    .flatMap(subfolders)
    .flatMap((project) => present(project, id));
}

/** The folders of a conversation in the same home as this conversation's folder. */
export function foldersBeside(folder: string, id: string): string[] {
  return sessionFolders(dirname(dirname(dirname(folder))), id);
}

/** Each subagent has a conversation of its own, and its parent's folder has an entry with that conversation's id. */
export function subagentFolders(folder: string): string[] {
  return subfolders(join(folder, "subagents")).flatMap((entry) => foldersBeside(folder, basename(entry)));
}
