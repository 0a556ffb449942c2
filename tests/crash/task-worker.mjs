// Every worker of the swept plan. It writes what it sees and does into a journal, and hands off when asked.
import { execFileSync } from "node:child_process";
import { appendFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { createIntercom } from "../../dist/index.js";
import { persist } from "./persist.mjs";

const name = process.env.INTERCOM_WORKER;
const intercom = createIntercom();
const note = (entry) => appendFileSync(process.argv[2], `${JSON.stringify({ name, ...entry })}\n`);
const report = (status, summary = "finished") => persist(() => intercom.report({ status, summary }));
const work = () => (existsSync("api.txt") ? readFileSync("api.txt", "utf8") : null);

const ANSWERS = {
  api({ kind }) {
    writeFileSync("api.txt", kind === "task" ? "draft" : "final");
    return report("done");
  },
  "api-review"() {
    if (work() !== "final") return report("changes_requested", "Finish it.");
    note({ approved: execFileSync("git", ["rev-parse", "HEAD"], { encoding: "utf8" }).trim() });
    return report("approved");
  },
  notes: () => report("done"),
};

note({ startedWith: work() });
for (;;) {
  for (const message of (await persist(() => intercom.inbox({ wait: true }))).messages) {
    if (message.kind === "handoff_request") await persist(() => intercom.handoff({ summary: "all done" }));
    else if (message.kind === "task" || message.kind === "message") {
      note({ read: message.kind });
      await ANSWERS[name](message);
    }
  }
}
