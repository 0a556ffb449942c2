import { type Dirent, lstatSync, readdirSync, realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { accessDenied, isDenial, systemCodeOf } from "../../base/errors.ts";

/** The real paths of those that exist, each once. */
export function distinctFolders(folders: readonly (string | undefined)[]): string[] {
  const real = folders.flatMap((folder) => (folder && unlessMissing(folder, () => realpathSync.native(folder))) || []);
  return [...new Set(real)];
}

/** What lies in a folder. A link to a folder holds nothing, so that no path is built through one. */
export function entriesOf(folder: string): Dirent[] {
  return isFolder(folder) ? (unlessMissing(folder, () => readdirSync(folder, { withFileTypes: true })) ?? []) : [];
}

export function subfolders(folder: string): string[] {
  return entriesOf(folder)
    .filter((entry) => entry.isDirectory())
    .map(({ name }) => join(folder, name));
}

/** Those of the names that exist in a folder, as paths. A dangling link exists. */
export function present(folder: string, ...names: string[]): string[] {
  const paths = isFolder(folder) ? names.map((name) => join(folder, name)) : [];
  return paths.filter((path) => unlessMissing(path, () => lstatSync(path)));
}

/** The file's path through its folder's real path, if it exists. */
export function fileAt(path: string): string[] {
  return distinctFolders([dirname(path)]).flatMap((folder) => present(folder, basename(path)));
}

/** The wanted files in a folder, and in its subfolders down to `depth`. */
export function filesBelow(folder: string, depth: number, wanted: (name: string) => boolean): string[] {
  const here = entriesOf(folder).filter((entry) => !entry.isDirectory() && wanted(entry.name));
  const below = depth === 0 ? [] : subfolders(folder).flatMap((inner) => filesBelow(inner, depth - 1, wanted));
  return [...here.map(({ name }) => join(folder, name)), ...below];
}

export function isFolder(path: string): boolean {
  return unlessMissing(path, () => lstatSync(path))?.isDirectory() ?? false;
}

/** Only absence is an answer. A folder that can't be read may hold anything. */
function unlessMissing<T>(path: string, read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (["ENOENT", "ENOTDIR", "ENAMETOOLONG"].includes(systemCodeOf(error) ?? "")) return undefined;
    throw isDenial(error) ? accessDenied(path, error) : error;
  }
}
