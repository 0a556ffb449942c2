import { formatAge } from "../../base/text.ts";

/** Someone else's text, set off so that none of its lines can pass for Intercom's. */
export function quote(text: string, indent = "  "): string {
  return text
    .trimEnd()
    .split("\n")
    .map((line) => `${indent}| ${line}`.trimEnd())
    .join("\n");
}

export function ago(ms: number): string {
  return `${formatAge(ms)} ago`;
}

/** The parts that are there, joined. */
export function joined(separator: string, ...parts: (string | false | null | undefined | 0)[]): string {
  return parts.filter(Boolean).join(separator);
}

export function lines(...parts: (string | false | null | undefined | 0)[]): string {
  return joined("\n", ...parts);
}
