import { plural } from "../base/text.ts";
import { admitPrompt, admitRun, markRunEnded, noteContextWindow } from "../delivery/activity.ts";
import { checkReceipts, type HookedInbox } from "../delivery/hooked.ts";
import { claimBatch, isWorkerInbox } from "../delivery/inbox.ts";
import type { AgentEvent, HookReply } from "../hosts/hooks.ts";
import { aboutBoard, workersOffBoard } from "../tasks/reminder.ts";
import { announce } from "../team/scope.ts";
import { aboutWorker } from "../worker/briefing.ts";

const CLOSING = "Intercom is closing this worker.";

/** Undefined lets the agent carry on. */
export async function respond(inbox: HookedInbox, event: AgentEvent): Promise<HookReply | undefined> {
  if (isWorkerInbox(inbox)) noteContextWindow(inbox, inbox.party, event.contextWindow);
  switch (event.kind) {
    case "session_start":
      return adding(await briefing(inbox));
    case "prompt":
      return onPrompt(inbox, event);
    case "wake":
      return onWake(inbox, event);
    case "tool_end":
      return adding(mailForReply(inbox, event));
    case "turn_end":
      return onTurnEnd(inbox, event);
    case "other":
      return undefined;
  }
}

function onPrompt(inbox: HookedInbox, event: AgentEvent): HookReply | undefined {
  const { typed, turn } = event;
  if (isWorkerInbox(inbox)) {
    const admitted = (typed === "" || admitPrompt(inbox, inbox.party, typed, turn)) && admitRun(inbox, inbox.party);
    if (!admitted) return { action: "refuse", text: typed ? `${CLOSING} Your prompt is saved as its mail.` : CLOSING };
  }
  return adding(mailForReply(inbox, event));
}

/** If the mail has gone since the agent was woken, the wake-up must neither cost a turn nor outdate a handoff. */
function onWake(inbox: HookedInbox, event: AgentEvent): HookReply | undefined {
  const mail = mailForReply(inbox, event);
  // A second copy of this hook may have claimed the mail first, and then the run must go ahead.
  if (!mail && checkReceipts(inbox).length === 0) return { action: "refuse", text: "Intercom has no mail waiting." };
  if (isWorkerInbox(inbox) && !admitRun(inbox, inbox.party)) return { action: "refuse", text: CLOSING };
  return adding(mail);
}

/** Continuing the run with the mail is quicker than letting it end and waking the agent again. */
function onTurnEnd(inbox: HookedInbox, event: AgentEvent): HookReply | undefined {
  const { end } = event;
  const mail = mailForReply(inbox, event);
  if (mail) return { action: "continue", text: mail };
  if (end === undefined || !isWorkerInbox(inbox)) return undefined;
  checkReceipts(inbox);
  markRunEnded(inbox, inbox.party, end.lastWords, end.outcome);

  // That may have queued a reminder to answer a question.
  const reminder = mailForReply(inbox, event);
  if (!reminder || !admitRun(inbox, inbox.party)) return undefined;
  return { action: "continue", text: reminder };
}

function mailForReply(inbox: HookedInbox, { kind }: AgentEvent): string | undefined {
  if (inbox.host.hooks?.mailRoute !== "replies") return undefined;
  checkReceipts(inbox);
  const batch = claimBatch(inbox, inbox.host.hooks.replyBytes?.[kind]);
  if (batch) announce(inbox, inbox.party);
  return batch?.text;
}

/** Given again after `/clear` and after each compaction, when the model has forgotten it. */
async function briefing(inbox: HookedInbox): Promise<string | undefined> {
  const { ledger, party, host } = inbox;
  if (!isWorkerInbox(inbox)) {
    const names = workersOffBoard(inbox).map(({ name }) => JSON.stringify(name));
    const workers = `You coordinate ${plural(names.length, "Intercom worker")}: ${names.join(", ")}.`;
    const parts = [names.length > 0 && `${workers} intercom_worker_status shows where each stands.`, aboutBoard(inbox)];
    return parts.filter(Boolean).join("\n") || undefined;
  }
  const who = aboutWorker(ledger, party);
  if (host.hooks?.showsServerInstructions) return who;
  return `${who} ${(await import("../tools/catalog.ts")).instructionsFor("worker")}`;
}

function adding(text: string | undefined): HookReply | undefined {
  return text === undefined ? undefined : { action: "add", text };
}
