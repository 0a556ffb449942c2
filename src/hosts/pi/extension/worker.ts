// Reports each of Pi's events that could outdate a worker's handoff, and stops it if a close is already committed.
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { isObject } from "../../../core-client/exact-json.ts";
import {
  admitChange,
  admitInput,
  admitRun,
  noteContextWindow,
  outdateHandoff,
  showActivity,
} from "../../../delivery/activity.ts";
import type { AgentInbox } from "../../../delivery/inbox.ts";

const CLOSING = "This worker is being closed.";

export function trackWorker(pi: ExtensionAPI, worker: AgentInbox): void {
  holdInput(pi, worker);
  trackRuns(pi, worker);
  showWork(pi, worker);
}

function holdInput(pi: ExtensionAPI, worker: AgentInbox): void {
  pi.on("input", ({ text }, ctx) => {
    if (admitInput(worker, worker.party, text)) return { action: "continue" };
    ctx.ui.notify(`${CLOSING} Your text is saved as its mail.`, "warning");
    return { action: "handled" };
  });
  pi.on("user_bash", () => {
    if (admitChange(worker, worker.party)) return undefined;
    return {
      result: { output: `${CLOSING} The command was not run.`, exitCode: 1, cancelled: false, truncated: false },
    };
  });
  const holdChange = (_event: unknown, ctx: ExtensionContext): { cancel: true } | undefined => {
    if (admitChange(worker, worker.party)) return undefined;
    ctx.ui.notify(CLOSING, "warning");
    return { cancel: true };
  };
  pi.on("session_before_switch", holdChange);
  pi.on("session_before_fork", holdChange);
  pi.on("session_before_tree", holdChange);
}

function trackRuns(pi: ExtensionAPI, worker: AgentInbox): void {
  // Another extension's run can't be refused, but an abort here stops it before its first request.
  pi.on("before_agent_start", (_event, ctx) => {
    if (!admitRun(worker, worker.party)) ctx.abort();
  });
  // Input that was queued before a handoff can reach the model after it.
  pi.on("message_start", ({ message: { role } }) => {
    if (role === "user" || role === "custom") outdateHandoff(worker, worker.party);
  });
  pi.on("tool_execution_start", ({ toolName }) => {
    if (!toolName.startsWith("intercom_")) outdateHandoff(worker, worker.party);
  });
}

function showWork(pi: ExtensionAPI, worker: AgentInbox): void {
  pi.on("turn_start", (_event, ctx) => {
    noteContextWindow(worker, worker.party, ctx.model?.contextWindow);
    showActivity(worker, worker.party, "thinking");
  });
  pi.on("session_before_compact", () => showActivity(worker, worker.party, "compacting"));
  pi.on("tool_execution_start", ({ toolName, args }) => {
    const subject = isObject(args) ? (args.command ?? args.path ?? args.pattern) : undefined;
    showActivity(worker, worker.party, typeof subject === "string" ? `${toolName} ${subject}` : toolName);
  });
}
