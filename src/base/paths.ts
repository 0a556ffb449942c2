import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, isAbsolute, join, relative, sep } from "node:path";

/** Compares the paths as text, without resolving links. A folder counts as inside itself. */
export function isInside(folder: string, path: string): boolean {
  const fromFolder = relative(folder, path);
  return fromFolder !== ".." && !fromFolder.startsWith(`..${sep}`) && !isAbsolute(fromFolder);
}

/** The real path, or the path unchanged if it doesn't exist. */
export function realPathIfExists(path: string): string {
  return existsSync(path) ? realpathSync.native(path) : path;
}

/** The path with links in its folders resolved, as for a home folder that is one. The file need not exist yet. */
export function canonicalPath(path: string): string {
  const folder = dirname(path);
  if (folder === path) return path;
  try {
    return join(realpathSync.native(folder), basename(path));
  } catch {
    return join(canonicalPath(folder), basename(path));
  }
}
