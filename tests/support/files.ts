import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

/** Writes files by their paths inside `folder`, objects as JSON, and returns the folder. */
export function writeFiles(folder: string, files: Record<string, string | Uint8Array | object>) {
  for (const [name, content] of Object.entries(files)) {
    const path = join(folder, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(
      path,
      typeof content === "string" || content instanceof Uint8Array ? content : JSON.stringify(content),
    );
  }
  return folder;
}

/** The sorted paths of everything but folders inside `folder`. */
export const listFiles = (folder: string, inner = ""): string[] =>
  readdirSync(join(folder, inner), { withFileTypes: true })
    .flatMap((entry) => (entry.isDirectory() ? listFiles(folder, join(inner, entry.name)) : join(inner, entry.name)))
    .sort();

/** The same text as different editors and systems save it. */
export const SAVED_FORMS: Record<string, (text: string) => string | Uint8Array> = {
  "a byte order mark": (text) => `\ufeff${text}`,
  "CRLF line ends": (text) => text.replaceAll("\n", "\r\n"),
  "CR line ends": (text) => text.replaceAll("\n", "\r"),
  "UTF-16 LE": (text) => Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`, "utf16le"),
  "UTF-16 BE": (text) => Buffer.from(`\ufeff${text}`, "utf16le").swap16(),
  "mixed line ends": (text) => text.replace("\n", "\r\n"),
};
