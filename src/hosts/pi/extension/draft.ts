import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { isBeingClosed } from "../../../delivery/activity.ts";
import type { AgentInbox } from "../../../delivery/inbox.ts";

const DRAFT = "intercom-draft";

/** Text that a person had not yet sent when the worker was closed returns to the editor on a resume. No model sees it. */
export function keepDraft(pi: ExtensionAPI, ctx: ExtensionContext, worker: AgentInbox): void {
  const last = ctx.sessionManager
    .getEntries()
    .findLast((entry) => entry.type === "message" || (entry.type === "custom" && entry.customType === DRAFT));
  if (last?.type === "custom" && typeof last.data === "string") ctx.ui.setEditorText(last.data);

  pi.on("session_shutdown", ({ reason }) => {
    const text = reason === "quit" ? ctx.ui.getEditorText() : "";
    if (text !== "" && isBeingClosed(worker, worker.party)) pi.appendEntry(DRAFT, text);
  });
}
