import { expect, test } from "vitest";
import { makeRepository } from "../support/git.ts";
import { piTeam } from "./team.ts";

test("Pi is told its worktree and branch apart from its task", async () => {
  const team = await piTeam();
  const root = makeRepository(team.sandbox.root);
  await team.startWorker("api", { task: "first task", worktree: true });
  const { news, system } = await team.sees("first task");
  expect(news).toMatch(/kind=task from="coordinator">\nfirst task\n<\//);
  expect(system).toContain(`"${root}.worktrees/api", on the branch "intercom/api". Edit only there, and commit`);
});
