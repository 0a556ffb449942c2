import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { printableLine, shorten } from "../../../base/text.ts";
import type { MailWatcher } from "../../../delivery/watcher.ts";
import { aboutBoard, workersOffBoard } from "../../../tasks/reminder.ts";
import type { TeamScope } from "../../../team/scope.ts";
import { bounded } from "../../../tools/output.ts";

const TASK_CHARACTERS = 120;

/** Names the open workers and tasks, once, to a coordinator that has been restarted or compacted and may not know them. */
export function remindOfTeam(pi: ExtensionAPI, watcher: MailWatcher, dueAtStart: boolean): void {
  let due = dueAtStart;
  const reminder = (): { customType: string; content: string; display: boolean } | undefined => {
    const inbox = due ? watcher.inbox : undefined;
    due = false;
    const content = inbox && bounded([aboutWorkers(inbox), aboutBoard(inbox)].filter(Boolean).join("\n"));
    return content ? { customType: "intercom-team", content, display: false } : undefined;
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

function aboutWorkers(scope: TeamScope): string | undefined {
  const lines = workersOffBoard(scope).map(
    ({ name, task }) => `- ${name}: ${shorten(printableLine(task ?? "no task"), TASK_CHARACTERS)}`,
  );
  if (lines.length === 0) return undefined;
  return ["You coordinate these open workers. intercom_worker_status has more.", ...lines].join("\n");
}
