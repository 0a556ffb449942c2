import { readFileSync } from "node:fs";
import { messageOf } from "../base/errors.ts";
import type { Runtime } from "../base/runtime.ts";
import { type HookEvent, parseEvent } from "./event.ts";
import { isOneShotClaude, mayMatter } from "./triage.ts";

/** To an agent, 1 is a hook that failed. 2 wakes Claude Code from the background, and otherwise refuses a prompt. */
export interface HookOutcome {
  readonly exitCode: 0 | 1 | 2;
  readonly stdout?: string;
  readonly stderr?: string;
}

/** `intercom hook [claude|codex] [--wait]`. A fault never exits with 2, so it can't stop the agent. */
export async function runHook(runtime: Runtime, args: readonly string[]): Promise<HookOutcome> {
  const waiting = args.includes("--wait");
  try {
    const event = readEvent(args.find((arg) => arg !== "--wait"));
    // `claude -p` would wait for its background hook to end.
    if (waiting && isOneShotClaude(runtime)) return { exitCode: 0 };
    if (runtime.platform === "win32" || !mayMatter(runtime, event, waiting)) return { exitCode: 0 };
    const output = await (await import("./handle.ts")).handleEvent(runtime, event, waiting);
    return waiting && output !== "" ? { exitCode: 2, stderr: output } : { exitCode: 0, stdout: output };
  } catch (error) {
    return { exitCode: 1, stderr: `intercom hook: ${messageOf(error)} \`intercom doctor\` checks the set-up.\n` };
  }
}

function readEvent(agent: string | undefined): HookEvent {
  try {
    return parseEvent(readFileSync(0, "utf8"), agent);
  } catch (cause) {
    throw new Error(`Standard input is not an agent's hook event: ${messageOf(cause)}.`, { cause });
  }
}
