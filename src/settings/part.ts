import type { JsonPath } from "./json-edit.ts";
import type { Source } from "./source.ts";

/** Intercom's share of one of an agent's files. Each method throws if the file can't be parsed. */
export interface Part {
  readonly path: string;
  readonly what: string;
  /** Set if the file is a copy of this one. The copy and its folder are then Intercom's alone. */
  readonly original?: string;
  /** The file is a program that Intercom writes whole. */
  readonly isWholeFile?: true;
  /** The absolute paths that the part relies on, or undefined if the file doesn't hold the part. */
  find(source: Source): string[] | undefined;
  /** Whether something that is not Intercom's stands in the part's place. */
  isTaken(source: Source): boolean;
  add(source: Source): string;
  /** Containers that the removal leaves empty go too, except those in `keep`. */
  remove(source: Source, keep: readonly JsonPath[]): string;
}
