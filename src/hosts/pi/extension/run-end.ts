import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import type { TurnEnd } from "../../conversation.ts";

const NOTHING_SAID: TurnEnd = { outcome: "completed", lastWords: "" };

/** Says how each of Pi's runs ended. The model's last reply decides, so a failure that Pi retried doesn't count. */
export function onRunEnd(pi: ExtensionAPI, listener: (end: TurnEnd) => void): void {
  let last = NOTHING_SAID;
  pi.on("message_end", ({ message }) => {
    if (message.role !== "assistant") return;
    const text = message.content.flatMap((part) => (part.type === "text" ? part.text : [])).join("\n");
    last =
      message.stopReason === "error"
        ? { outcome: "failed", lastWords: message.errorMessage ?? text }
        : { outcome: "completed", lastWords: text };
  });
  pi.on("agent_settled", ({ aborted }) => {
    const end: TurnEnd = aborted ? { ...last, outcome: "interrupted" } : last;
    last = NOTHING_SAID;
    listener(end);
  });
}
