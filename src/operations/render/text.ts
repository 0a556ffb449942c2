import { formatAge, printable } from "../../base/text.ts";
import { OUTPUT_CHARACTERS, pageOf } from "../../delivery/show.ts";
import type { Usage } from "../../hosts/usage.ts";
import { describeUsage } from "../../worker/usage-words.ts";

/** Someone else's text, with each line marked so that it can't be mistaken for Intercom's. */
export function quote(text: string, indent = "  "): string {
  const mark = (line: string): string => (line === "" ? `\n${indent}|` : `\n${indent}| ${line}`);
  // Mail can have millions of lines, so only a few hundred are split off at a time.
  const markAll = (group: string): string => group.slice(1).split("\n").map(mark).join("");
  return `\n${text.trimEnd()}`.replace(/(?:\n[^\n]*){1,200}/g, markAll).slice(1);
}

/** Undefined if nothing is known of the usage. */
export function usageLine(label: string, usage: Usage): string | undefined {
  const described = describeUsage(usage);
  return described && `${label}: ${described}`;
}

export function ago(ms: number): string {
  return `${formatAge(ms)} ago`;
}

/** Joins the parts that aren't empty or false. */
export function joined(separator: string, ...parts: (string | false | null | undefined | 0)[]): string {
  return parts.filter(Boolean).join(separator);
}

export function lines(...parts: (string | false | null | undefined | 0)[]): string {
  return joined("\n", ...parts);
}

/** One page of a tool's text. The same call with an offset gives the next. */
export function paged(whole: string, offset = 0): string {
  const safe = printable(whole);
  const { text, next } = pageOf(safe, offset, OUTPUT_CHARACTERS);
  return next === undefined
    ? text
    : `${text}\n[${safe.length - next} more characters: call again with offset ${next}.]`;
}

/** A path with the machine that it lies on, as `scp` writes it. One of this machine stays as it is. */
export function located(machine: string | undefined, path: string): string {
  return machine === undefined ? path : `${machine}:${path}`;
}

/** Follows what belongs to another machine, such as a process or a branch. */
export function on(machine: string | undefined): string {
  return machine === undefined ? "" : ` on ${machine}`;
}

/** The name of a task or a worker, such as `api (on box)`. */
export function withMachine(name: string, machine: string | undefined): string {
  return machine === undefined ? name : `${name} (on ${machine})`;
}
