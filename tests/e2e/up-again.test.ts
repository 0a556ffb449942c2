import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { writeFiles } from "../support/files.ts";
import { makeRepository } from "../support/git.ts";
import { homeWithIdleAgent } from "../support/idle-agent.ts";
import { testSandbox } from "../support/sandbox.ts";
import { actor } from "../support/team.ts";

test("a second up names what a crashed and a closed worker left behind, and the resume that returns to each", async () => {
  const sandbox = await testSandbox();
  const lead = actor(sandbox, (await sandbox.openTerminal({ tab: "lead" })).address, { env: homeWithIdleAgent() });
  const file = "monitor: false\nworkers: [{name: api, worktree: true, task: Build.}, {name: web, worktree: true}]";
  makeRepository(writeFiles(sandbox.root, { "team.yaml": file }));
  const first = await lead.ok("up", "team.yaml");
  const [api, web] = first.workers.map(({ started }) => started);
  expect(first.workers.map(({ previous }) => previous)).toEqual([undefined, undefined]);

  writeFileSync(join(api.worktree.path, "half-done.ts"), "");
  process.kill(sandbox.terminal(api.terminal).pid, "SIGKILL");
  await expect.poll(() => sandbox.terminal(api.terminal).state).toBe("finished");
  await lead.ok("worker", "close", "web", "--no-handoff");

  const { stdout } = await lead.text("up", "team.yaml", "--dry-run");
  for (const text of ["half-done.ts", web.worktree.path, `worker resume ${api.id}`, `worker resume ${web.id}`]) {
    expect(stdout).toContain(text);
  }
  expect((await lead.ok("up", "team.yaml")).workers).toMatchObject([
    {
      action: "start",
      previous: { id: api.id, closed: false, unread: 1, worktree: { git: { uncommitted: 1 } } },
    },
    { action: "start", previous: { id: web.id, closed: true, worktree: { path: web.worktree.path } } },
  ]);

  await lead.ok("worker", "close", "api", "--no-handoff");
  expect((await lead.ok("worker", "resume", api.id)).workers).toMatchObject([{ cwd: api.worktree.path }]);
});
