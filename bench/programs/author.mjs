// A scripted author. Under Intercom it reads its task, reports and hands off. Otherwise it only writes its file.
import { writeFileSync } from "node:fs";
import { basename } from "node:path";
import { createIntercom } from "../../dist/index.js";

const intercom = createIntercom();
const work = () => writeFileSync(`${basename(process.cwd())}.txt`, "Done.\n");
setInterval(() => {}, 60_000);
if (!process.env.INTERCOM_TOKEN) work();
while (process.env.INTERCOM_TOKEN) {
  for (const { kind } of (await intercom.inbox({ wait: true })).messages) {
    if (kind === "handoff_request") await intercom.handoff({ summary: "All done." });
    if (kind !== "task") continue;
    work();
    await intercom.report({ status: "done", summary: "It is written." });
  }
}
