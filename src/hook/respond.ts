import { digest } from "../base/ids.ts";
import { plural } from "../base/text.ts";
import { admitInput, admitRun, markSettled } from "../delivery/presence.ts";
import { COORDINATOR } from "../ledger/messages.ts";
import { announce } from "../team/scope.ts";
import { DOORBELL } from "../worker/hosts/codex.ts";
import { reconcile, takeBatch } from "./delivery.ts";
import type { Desk } from "./desk.ts";
import type { HookEvent } from "./event.ts";

/** How Claude Code starts a prompt of its own: our mail, or word from a background task. */
const NOTIFICATION = "<task-notification>";

/** What the hook prints, in the form that both agents read. Undefined lets the agent carry on. */
export type Response = object | undefined;

export async function respond(desk: Desk, event: HookEvent): Promise<Response> {
  switch (event.name) {
    case "SessionStart":
      return withContext(event, await briefing(desk));
    case "UserPromptSubmit":
      return desk.agent === "codex" && event.prompt === DOORBELL ? onDoorbell(desk, event) : onPrompt(desk, event);
    case "PostToolUse":
      return withContext(event, mailForCodex(desk));
    case "Stop":
    case "StopFailure":
      return onStop(desk);
    default:
      return undefined;
  }
}

function onPrompt(desk: Desk, event: HookEvent): Response {
  const { prompt, turn } = event;
  if (desk.party !== COORDINATOR) {
    const typed = prompt !== "" && !prompt.startsWith(NOTIFICATION);
    // The key saves it once, however many copies of this hook run.
    const key = `held ${turn} ${digest(prompt)}`;
    const admitted = (!typed || admitInput(desk, desk.party, prompt, key)) && admitRun(desk, desk.party);
    if (!admitted)
      return refusal(`Intercom is closing this worker.${typed ? " Your prompt is saved as its mail." : ""}`);
  }
  return withContext(event, mailForCodex(desk));
}

/** A doorbell with no mail behind it must neither cost a turn nor void a handoff. */
function onDoorbell(desk: Desk, event: HookEvent): Response {
  const mail = mailForCodex(desk);
  // A second copy of this hook may have been quicker.
  if (mail === "" && reconcile(desk).length === 0) return refusal("Intercom has no mail waiting.");
  if (desk.party !== COORDINATOR && !admitRun(desk, desk.party)) return refusal("Intercom is closing this worker.");
  return withContext(event, mail);
}

/** Refusing Codex's stop gives it the reason as its next input, which is quicker than its queue. */
function onStop(desk: Desk): Response {
  const mail = mailForCodex(desk);
  if (mail !== "") return refusal(mail);
  if (desk.party !== COORDINATOR) markSettled(desk, desk.party);
  return undefined;
}

/** Claude Code gets all of its mail from the waiter: Esc can take back what a hook added to a typed prompt. */
function mailForCodex(desk: Desk): string {
  if (desk.agent !== "codex") return "";
  reconcile(desk);
  const mail = takeBatch(desk);
  if (mail !== "") announce(desk, desk.party);
  return mail;
}

/** Given again after `/clear` and after each compaction, when the model has forgotten. */
async function briefing({ ledger, team, party, agent }: Desk): Promise<string> {
  const names = ledger.workers.open(team.id).map(({ name }) => JSON.stringify(name));
  if (party === COORDINATOR) {
    const roll = `You coordinate ${plural(names.length, "Intercom worker")}: ${names.join(", ")}.`;
    return names.length === 0 ? "" : `${roll} intercom_worker_status shows where each stands.`;
  }
  const name = JSON.stringify(ledger.workers.find(party)?.name);
  const who = `The user runs you as the Intercom worker ${name}, to do the tasks that your coordinator mails you.`;
  // Claude Code has these from the MCP server.
  return agent === "claude" ? who : `${who} ${(await import("../tools/catalog.ts")).instructionsFor("worker")}`;
}

function withContext({ name }: HookEvent, additionalContext: string): Response {
  return additionalContext === "" ? undefined : { hookSpecificOutput: { hookEventName: name, additionalContext } };
}

function refusal(reason: string): Response {
  return { decision: "block", reason };
}
