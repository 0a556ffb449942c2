import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { CLI } from "../support/team.ts";
import { CONVERSATION, teamWithStandIn } from "./stand-in.ts";

/** Runs its arguments as an orphan, with $EVENT as their input, after printing who adopted it. */
const ORPHANED = `sh -c '
  while kill -0 $0 2>/dev/null; do sleep 0.05; done
  ps -o ppid= -p $$
  exec "$@" <<END
$EVENT
END
' $$ "$@" &`;

test("a hook that outlives its agent doesn't keep the conversation from being resumed", async ({ skip }) => {
  const { lead, worker, run } = await teamWithStandIn("claude");
  await worker.exit(1);
  await lead.ok("worker", "close", "api");

  const EVENT = JSON.stringify({ hook_event_name: "SessionStart", session_id: CONVERSATION });
  const args = ["-c", ORPHANED, "sh", process.execPath, CLI, "hook", "claude"];
  const { stdout, stderr } = await promisify(execFile)("sh", args, { env: { ...lead.env, EVENT } });
  skip(stdout.trim() !== "1", "orphans don't go to process 1 here");
  expect(stderr).toBe("");
  await run(() => lead.ok("worker", "resume", "api"));
});
