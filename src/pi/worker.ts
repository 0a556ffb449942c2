// The worker's side of a close: whatever could outdate a handoff raises the epoch, or is held under a commit.
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { isObject } from "../core-client/exact-json.ts";
import { admitChange, admitInput, admitRun, bindAgent, markSettled, showActivity } from "../delivery/presence.ts";
import { isClaimLive } from "../ledger/claims.ts";
import { identifySelf } from "../process/identity.ts";
import type { Client } from "../team/client.ts";
import { findOwnRun } from "../team/own-run.ts";
import type { TeamScope } from "../team/scope.ts";

const CLOSING = "This worker is being closed.";

export interface Worker {
  readonly scope: TeamScope;
  readonly id: string;
  readonly name: string;
}

/** `nested`: this Pi runs inside a worker whose agent is another process. */
export async function bindWorker(client: Client, ctx: ExtensionContext): Promise<Worker | "nested" | undefined> {
  const { runtime, ledger, link } = client;
  const record = await findOwnRun(runtime, ledger);
  const team = record && ledger.teams.find(record.teamId);
  if (!record || !team) return undefined;
  const scope = { runtime, ledger, link, team };
  const bound = bindAgent(scope, record.workerId, {
    agent: "pi",
    process: identifySelf(runtime),
    conversation: ctx.sessionManager.getSessionId(),
    transcript: ctx.sessionManager.getSessionFile() ?? null,
  });
  return bound ? { scope, id: record.workerId, name: record.title } : "nested";
}

export function isBeingClosed({ scope, id }: Worker): boolean {
  return isClaimLive(scope.runtime, scope.ledger.workers.find(id)?.closer ?? null);
}

export function trackWorker(pi: ExtensionAPI, worker: Worker): void {
  holdInput(pi, worker);
  trackRuns(pi, worker);
  showWork(pi, worker);
}

function holdInput(pi: ExtensionAPI, { scope, id }: Worker): void {
  pi.on("input", ({ text }, ctx) => {
    if (admitInput(scope, id, text)) return { action: "continue" };
    ctx.ui.notify(`${CLOSING} Your text is saved as its mail.`, "warning");
    return { action: "handled" };
  });
  pi.on("user_bash", () => {
    if (admitChange(scope, id)) return undefined;
    return {
      result: { output: `${CLOSING} The command was not run.`, exitCode: 1, cancelled: false, truncated: false },
    };
  });
  const holdChange = (_event: unknown, ctx: ExtensionContext): { cancel: true } | undefined => {
    if (admitChange(scope, id)) return undefined;
    ctx.ui.notify(CLOSING, "warning");
    return { cancel: true };
  };
  pi.on("session_before_switch", holdChange);
  pi.on("session_before_fork", holdChange);
  pi.on("session_before_tree", holdChange);
}

function trackRuns(pi: ExtensionAPI, { scope, id }: Worker): void {
  const voidHandoff = (): void => {
    const worker = scope.ledger.workers.find(id);
    if (worker && scope.ledger.handoffs.freshOf(worker)) admitChange(scope, id);
  };
  // Another extension's run can't be refused, but an abort here stops it before its first request.
  pi.on("before_agent_start", (_event, ctx) => {
    if (!admitRun(scope, id)) ctx.abort();
  });
  // Input that was queued before a handoff can reach the model after it.
  pi.on("message_start", ({ message: { role } }) => {
    if (role === "user" || role === "custom") voidHandoff();
  });
  pi.on("tool_execution_start", ({ toolName }) => {
    if (!toolName.startsWith("intercom_")) voidHandoff();
  });
  pi.on("agent_settled", () => markSettled(scope, id));
}

function showWork(pi: ExtensionAPI, { scope, id }: Worker): void {
  pi.on("turn_start", () => showActivity(scope, id, "thinking"));
  pi.on("session_before_compact", () => showActivity(scope, id, "compacting"));
  pi.on("tool_execution_start", ({ toolName, args }) => {
    const subject = isObject(args) ? (args.command ?? args.path ?? args.pattern) : undefined;
    showActivity(scope, id, typeof subject === "string" ? `${toolName} ${subject}` : toolName);
  });
}
