import { expect, test } from "vitest";
import { makeRepository } from "../support/git.ts";
import { teamWithStandIn } from "./stand-in.ts";

test.each(["claude", "codex"] as const)("%s is told its worktree whenever its conversation opens", async (agent) => {
  const { sandbox, lead, run, worker } = await teamWithStandIn(agent);
  expect((await worker.hook("SessionStart", { source: "compact" })).stdout).not.toContain("worktree");
  const root = makeRepository(sandbox.root);
  const web = await run(() => lead.library.startWorker({ name: "web", agent, worktree: true }));
  const { stdout } = await web.hook("SessionStart", { source: "compact" });
  expect(JSON.parse(stdout).hookSpecificOutput.additionalContext).toContain(
    `"${root}.worktrees/web", on the branch "intercom/web". Edit only there, and commit`,
  );
});
