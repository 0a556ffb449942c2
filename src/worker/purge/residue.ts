import { type Dirent, readdirSync } from "node:fs";
import { join } from "node:path";
import { systemCodeOf } from "../../base/errors.ts";
import type { Runtime } from "../../base/runtime.ts";
import { mentions } from "../../hosts/common/contents.ts";
import { shownPaths } from "./files.ts";
import { type Conversation, footprintOf } from "./footprint.ts";

const SEARCH_DEPTH = 5;
/** Installed code, which is large and holds no conversation. */
const SKIPPED = new Set(["node_modules", "plugins", "skills", ".git"]);

export interface Remnant {
  readonly path: string;
  /** `owned`: it has come back. `name` and `content`: it bears the id there. `unreadable`: it may. */
  readonly why: "owned" | "name" | "content" | "unreadable";
}

/** What still bears a conversation's id in its host's folders. It only reads. */
export function residueOf(runtime: Runtime, conversation: Conversation): Remnant[] {
  const { owned, folders, shared } = footprintOf(runtime, conversation);
  const found: Remnant[] = [
    ...shownPaths(owned).map((path): Remnant => ({ path, why: "owned" })),
    ...folders.flatMap((folder) => search(folder, conversation.id, 1)),
    ...shared.flatMap((path) =>
      attempt(path, () => (mentions(path, conversation.id) ? [{ path, why: "content" }] : [])),
    ),
  ];
  return found.filter(({ path }, index) => found.findIndex((other) => other.path === path) === index);
}

function search(folder: string, id: string, depth: number): Remnant[] {
  const inspect = (entry: Dirent): Remnant[] => {
    const path = join(folder, entry.name);
    if (entry.name.includes(id)) return [{ path, why: "name" }];
    // Nothing is deleted behind a link, so what a moved folder holds is just what this report is for.
    const enter = entry.isDirectory() || (entry.isSymbolicLink() && depth <= 2);
    return enter && depth < SEARCH_DEPTH && !SKIPPED.has(entry.name) ? search(path, id, depth + 1) : [];
  };
  return attempt(folder, () => readdirSync(folder, { withFileTypes: true }).flatMap(inspect));
}

function attempt(path: string, look: () => Remnant[]): Remnant[] {
  try {
    return look();
  } catch (error) {
    return ["ENOENT", "ENOTDIR"].includes(systemCodeOf(error) ?? "") ? [] : [{ path, why: "unreadable" }];
  }
}
