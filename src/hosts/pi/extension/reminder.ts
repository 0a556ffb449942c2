import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { printableLine, shorten } from "../../../base/text.ts";
import type { MailWatcher } from "../../../delivery/watcher.ts";
import { bounded } from "../../../tools/output.ts";

const TASK_CHARACTERS = 120;

/** Names the open workers, once, to a coordinator that has been restarted or compacted and may not know them. */
export function remindOfTeam(pi: ExtensionAPI, watcher: MailWatcher, dueAtStart: boolean): void {
  let due = dueAtStart;
  const reminder = (): { customType: string; content: string; display: boolean } | undefined => {
    const inbox = due ? watcher.inbox : undefined;
    due = false;
    const workers = inbox?.ledger.workers.open(inbox.team.id) ?? [];
    if (workers.length === 0) return undefined;
    const lines = workers.map(
      ({ name, task }) => `- ${name}: ${shorten(printableLine(task ?? "no task"), TASK_CHARACTERS)}`,
    );
    const content = bounded(
      ["You coordinate these open workers. intercom_worker_status has more.", ...lines].join("\n"),
    );
    return { customType: "intercom-team", content, display: false };
  };

  pi.on("session_compact", () => {
    due = true;
  });
  pi.on("before_agent_start", () => {
    const message = reminder();
    return message && { message };
  });
  pi.on("turn_end", ({ entries }) => {
    const entry = reminder();
    return entry && { entries: [...entries, { type: "custom_message", ...entry }] };
  });
}
