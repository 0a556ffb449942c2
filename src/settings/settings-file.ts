import { isUtf8 } from "node:buffer";
import {
  accessSync,
  chmodSync,
  constants,
  existsSync,
  lstatSync,
  mkdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  renameSync,
  rmdirSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname, resolve } from "node:path";
import { accessDenied, IntercomError, isDenial, messageOf } from "../base/errors.ts";
import { recordPresence, recordWrite } from "../base/journal.ts";

const BOM = "\ufeff";

/** Another program's settings, as they are on disk: line ends are not normalised, as the text is written back. */
export interface SettingsFile {
  readonly path: string;
  readonly exists: boolean;
  readonly mark: "" | typeof BOM;
  readonly text: string;
}

export function readSettings(path: string): SettingsFile {
  const bytes = onFile(path, "read", () => {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (stats && !stats.isFile()) throw new Error("it is not a regular file");
    return stats && readFileSync(path);
  });
  if (bytes && (!isUtf8(bytes) || bytes.includes(0))) {
    throw new IntercomError("invalid_config", `${path} is not UTF-8 text, which is all that its agent reads.`, {
      hint: "Save it as UTF-8, then run the set-up again.",
    });
  }
  const whole = bytes?.toString() ?? "";
  const mark = whole.startsWith(BOM) ? BOM : "";
  return { path, exists: bytes !== undefined, mark, text: whole.slice(mark.length) };
}

/** Why the file could not be replaced or made, if there is a reason, such as a link into a read-only store. */
export function whyUnwritable({ path, exists }: SettingsFile): string | undefined {
  try {
    const target = linkTarget(path);
    if (exists) accessSync(target, constants.W_OK);
    accessSync(nearestExisting(dirname(target)), constants.W_OK);
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}

/** Replaces the file in one step, keeping its mode and any link to it. */
export function writeSettings(file: SettingsFile, text: string): void {
  onFile(file.path, "write", () => {
    const target = linkTarget(file.path);
    const draft = `${target}.intercom-draft`;
    mkdirSync(dirname(target), { recursive: true });
    try {
      writeFileSync(draft, file.mark + text, { mode: 0o600, flush: true });
      if (file.exists) chmodSync(draft, statSync(target).mode);
      assertUnchanged(file);
      renameSync(draft, target);
      recordWrite({ place: "file", id: file.path, before: file.exists ? {} : null, after: {} });
    } finally {
      rmSync(draft, { force: true });
    }
  });
}

/** Removes a file that has nothing left in it. A link is the user's own arrangement, so its file is emptied instead. */
export function removeSettings(file: SettingsFile, emptyText: string, withFolder: boolean): void {
  if (lstatSync(file.path).isSymbolicLink()) {
    writeSettings(file, emptyText);
    return;
  }
  onFile(file.path, "remove", () => {
    assertUnchanged(file);
    rmSync(file.path);
    recordPresence("file", file.path, true, false);
  });
  try {
    if (withFolder) rmdirSync(dirname(file.path));
  } catch {
    // The user keeps something else in it.
  }
}

/** A running agent rewrites its own settings. */
function assertUnchanged({ path, text }: SettingsFile): void {
  if (readSettings(path).text === text) return;
  throw new IntercomError("busy", `${path} changed while it was being edited.`, { hint: "Run the set-up again." });
}

function nearestExisting(folder: string): string {
  return existsSync(folder) ? folder : nearestExisting(dirname(folder));
}

function linkTarget(path: string): string {
  if (!lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink()) return path;
  return linkTarget(resolve(realpathSync(dirname(path)), readlinkSync(path)));
}

function onFile<T>(path: string, verb: string, act: () => T): T {
  try {
    return act();
  } catch (cause) {
    if (cause instanceof IntercomError) throw cause;
    if (isDenial(cause)) throw accessDenied(path, cause);
    throw new IntercomError("invalid_config", `Can't ${verb} ${path}: ${messageOf(cause)}.`, {
      hint: "Correct that, then run the set-up again.",
      cause,
    });
  }
}

export function lineEndOf(text: string): string {
  return text.match(/\r*\n|\r/)?.[0] ?? "\n";
}
