import { isAbsolute } from "node:path";
import { field } from "../base/loose.ts";
import type { Source } from "./source.ts";

/** Intercom's share of one of an agent's files. Each method throws if the file can't be parsed. */
export interface Part {
  readonly path: string;
  readonly what: string;
  /** The file and its folder are Intercom's alone. */
  readonly wholeFile?: boolean;
  /** The absolute paths that the part relies on, or undefined if the file doesn't hold the part. */
  find(source: Source): string[] | undefined;
  /** Whether something that is not Intercom's stands in the part's place. */
  isTaken(source: Source): boolean;
  add(source: Source): string;
  remove(source: Source): string;
}

/** The absolute paths among a definition's `command` and `args`. */
export function programsOf(definition: unknown): string[] {
  const words = [field(definition, "command"), field(definition, "args")].flat();
  return words.filter((word) => typeof word === "string").filter(isAbsolute);
}
