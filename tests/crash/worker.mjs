// A worker that writes each message into a journal, and hands off when asked.
import { appendFileSync } from "node:fs";
import { createIntercom } from "../../dist/index.js";
import { persist } from "./persist.mjs";

const [journal, summary] = process.argv.slice(2);
const intercom = createIntercom();

for (;;) {
  const { messages } = await persist(() => intercom.inbox({ wait: true }));
  appendFileSync(journal, messages.map(({ text }) => `${JSON.stringify(text)}\n`).join(""));
  if (messages.some(({ kind }) => kind === "handoff_request")) await persist(() => intercom.handoff({ summary }));
}
