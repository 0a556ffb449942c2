// A worker that writes each message into a journal, and hands off when asked.
import { appendFileSync } from "node:fs";
import { createIntercom } from "../../dist/index.js";

const [journal, summary] = process.argv.slice(2);
const intercom = createIntercom();

/** Core restarts, and the worker's own start may be fenced. Neither is a reason for it to give up. */
async function persist(call) {
  for (;;) {
    try {
      return await call();
    } catch (error) {
      if (error.exitCode !== 3 && error.code !== "fenced") throw error;
      // The pause only spaces the tries.
      await new Promise((resolve) => setTimeout(resolve, 50));
    }
  }
}

for (;;) {
  const { messages } = await persist(() => intercom.inbox({ wait: true }));
  appendFileSync(journal, messages.map(({ text }) => `${JSON.stringify(text)}\n`).join(""));
  if (messages.some(({ kind }) => kind === "handoff_request")) await persist(() => intercom.handoff({ summary }));
}
