import { existsSync, realpathSync } from "node:fs";
import { isAbsolute, relative, sep } from "node:path";

/** By spelling alone. A folder is inside itself. */
export function isInside(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way !== ".." && !way.startsWith(`..${sep}`) && !isAbsolute(way);
}

/** The real path, or the path as it is spelt if nothing is there. */
export function realPathIfExists(path: string): string {
  return existsSync(path) ? realpathSync.native(path) : path;
}
