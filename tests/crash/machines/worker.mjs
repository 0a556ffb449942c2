// A worker that writes each message into a journal, answers the coordinator's, and hands off when asked.
import { appendFileSync } from "node:fs";
import { createIntercom } from "../../../dist/index.js";
import { persist } from "../persist.mjs";

const [journal, summary] = process.argv.slice(2);
const intercom = createIntercom();

for (;;) {
  const { messages } = await persist(() => intercom.inbox({ wait: true }));
  for (const { from, kind, text } of messages) {
    if (kind === "task") await persist(() => intercom.report({ status: "done", summary: `re: ${text}` }));
    else if (from === "coordinator" && kind === "message")
      await persist(() => intercom.send({ to: from, text: `re: ${text}` }));
    appendFileSync(journal, `${JSON.stringify({ from, kind, text })}\n`);
  }
  if (messages.some(({ kind }) => kind === "handoff_request")) await persist(() => intercom.handoff({ summary }));
}
