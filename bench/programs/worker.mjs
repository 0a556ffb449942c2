// A scripted worker. It marks itself ready with a file, and answers a request for its handoff.
import { writeFileSync } from "node:fs";
import { createIntercom } from "../../dist/index.js";

const intercom = createIntercom();
writeFileSync(process.argv[2], "");
setInterval(() => {}, 60_000);
while (process.env.INTERCOM_TOKEN) {
  const { messages } = await intercom.inbox({ wait: true });
  if (messages.some(({ kind }) => kind === "handoff_request")) await intercom.handoff({ summary: "All done." });
}
