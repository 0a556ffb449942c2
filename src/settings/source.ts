import { closeSync, constants, fstatSync, openSync, readFileSync } from "node:fs";
import { decodeText, withLineFeeds } from "../base/decode.ts";
import { accessDenied, IntercomError, isDenial, messageOf, systemCodeOf } from "../base/errors.ts";
import { overLimit } from "../base/limits.ts";
import type { Hint } from "../base/next-step.ts";
import { printableLine } from "../base/text.ts";

const FILE_BYTES = 16 * 1024 * 1024;

/** A settings file's text. */
export interface Source {
  readonly path: string;
  readonly text: string;
}

export type KeyPath = readonly PropertyKey[];

/** A settings file's value, and the way back from any part of it to its place in the text. */
export interface Parsed {
  readonly source: Source;
  /** Undefined for a file of nothing but blanks and comments. */
  readonly value: unknown;
  /** Undefined when the file has nothing at that path. */
  readonly offsetOf: (path: KeyPath, part: "key" | "value") => number | undefined;
}

/** Undefined when there is no such file. */
export function readSource(path: string): Source | undefined {
  const bytes = readBytes(path);
  // Lone carriage returns end lines too, and places are counted in lines.
  return bytes && { path, text: withLineFeeds(decodeText(bytes, path)) };
}

function readBytes(path: string): Buffer | undefined {
  let file: number | undefined;
  try {
    // A cloned repository can hold a link to a pipe or a device, and reading one would never end.
    file = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    const stats = fstatSync(file);
    if (!stats.isFile()) throw new Error("it is not a regular file");
    if (stats.size > FILE_BYTES) throw overLimit(`file ${path}`, FILE_BYTES).with({ hint: "Check the path." });
    return readFileSync(file);
  } catch (cause) {
    if (systemCodeOf(cause) === "ENOENT" || systemCodeOf(cause) === "ENOTDIR") return undefined;
    if (cause instanceof IntercomError) throw cause;
    if (isDenial(cause)) throw accessDenied(path, cause);
    throw new IntercomError("invalid_config", `Can't read ${path}: ${messageOf(cause)}.`, {
      hint: "Check the path.",
      cause,
    });
  } finally {
    if (file !== undefined) closeSync(file);
  }
}

/** An error that starts with `file:line:column`, which editors and terminals can jump to. */
export function faultAt({ path, text }: Source, offset: number, problem: string, hint: Hint | string): IntercomError {
  const lines = text.slice(0, offset).split("\n");
  const line = lines.length;
  const column = [...(lines.at(-1) ?? "")].length + 1;
  return new IntercomError("invalid_config", `${path}:${line}:${column}: ${printableLine(problem)}`, {
    hint,
    details: { file: path, line, column },
  });
}
