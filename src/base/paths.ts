import { existsSync, realpathSync } from "node:fs";
import { isAbsolute, relative, sep } from "node:path";

/** Compares the paths as text, without resolving links. A folder counts as inside itself. */
export function isInside(folder: string, path: string): boolean {
  const fromFolder = relative(folder, path);
  return fromFolder !== ".." && !fromFolder.startsWith(`..${sep}`) && !isAbsolute(fromFolder);
}

/** The real path, or the path unchanged if it doesn't exist. */
export function realPathIfExists(path: string): string {
  return existsSync(path) ? realpathSync.native(path) : path;
}
