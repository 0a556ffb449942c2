import { readFileSync } from "node:fs";
import { messageOf } from "../base/errors.ts";
import { step } from "../base/next-step.ts";
import type { Runtime } from "../base/runtime.ts";
import { AGENT_HOSTS } from "../hosts/registry.ts";
import { type HookCall, parseCall } from "./event.ts";
import { mayMatter } from "./triage.ts";

/** To an agent, 1 means that the hook failed. 2 from a background hook wakes it, and from any other refuses a prompt. */
export interface HookOutcome {
  readonly exitCode: 0 | 1 | 2;
  readonly stdout?: string;
  readonly stderr?: string;
}

/** `intercom hook [agent] [--wait]`. A fault never exits with 2, so it can't stop the agent. */
export async function runHook(runtime: Runtime, args: readonly string[]): Promise<HookOutcome> {
  const waiting = args.includes("--wait");
  try {
    const call = readCall(
      runtime,
      args.find((arg) => arg !== "--wait"),
    );
    if (call === undefined) return { exitCode: 0 };
    // A one-shot agent would wait for its background hook to end.
    if (waiting && call.host.isOneShot?.(runtime)) return { exitCode: 0 };
    if (runtime.platform === "win32" || !mayMatter(runtime, call, waiting)) return { exitCode: 0 };
    const output = await (await import("./handle.ts")).handleCall(runtime, call, waiting);
    return waiting && output !== "" ? { exitCode: 2, stderr: output } : { exitCode: 0, stdout: output };
  } catch (error) {
    return { exitCode: 1, stderr: `intercom hook: ${messageOf(error)} ${step("doctor")} checks the set-up.\n` };
  }
}

/** Undefined if another agent than the named one has started the hook. */
function readCall(runtime: Runtime, agent: string | undefined): HookCall | undefined {
  try {
    const json = readFileSync(0, "utf8");
    const isBorrowed = AGENT_HOSTS.some(({ name, startedHook }) => name !== agent && startedHook?.(runtime));
    return isBorrowed ? undefined : parseCall(json, agent);
  } catch (cause) {
    throw new Error(`Standard input is not an agent's hook event: ${messageOf(cause)}.`, { cause });
  }
}
