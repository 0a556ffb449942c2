import { readFileSync } from "node:fs";
import type { Runtime } from "../../base/runtime.ts";
import { commandOf } from "../../process/tree.ts";

/**
 * A process's arguments, so that a word in a prompt or a rule is not taken for a flag. Only Linux keeps their bounds.
 * Elsewhere each word counts as one.
 */
export function argumentsOf(runtime: Runtime, pid: number): string[] {
  try {
    if (runtime.platform === "linux") return readFileSync(`/proc/${pid}/cmdline`, "utf8").split("\0").slice(1, -1);
  } catch {
    // The process table tells a process that has ended from one that can't be read.
  }
  return commandOf(runtime, pid)?.split(" ").slice(1) ?? [];
}
