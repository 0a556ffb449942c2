// What a person reads without the monitor. Nothing of another machine may pass for this one's.
import { expect, test } from "vitest";
import { writeFiles } from "../support/files.ts";
import { commit } from "../support/git.ts";
import { teamWithMachines } from "../support/machines.ts";
import { DEAF, OBEDIENT } from "../support/team.ts";

async function readingTeam() {
  const team = await teamWithMachines();
  const read = async (...args) => {
    const { code, stdout, stderr } = await team.lead.text(...args);
    expect({ code, stderr }).toMatchObject({ code: 0 });
    return stdout;
  };
  return { ...team, read, path: `${team.box.root}.worktrees/api` };
}

test("a worker's terminal, process and paths are given with their machine", async () => {
  const { box, read, path } = await readingTeam();
  expect(await read("worker", "start", "api", "--on", "box", "--worktree", "--", ...OBEDIENT)).toBe(
    `Started api (box/t1, command) in a tab of its name on box.\nWorktree: box:${path} (branch intercom/api)\n`,
  );
  expect(await read("status")).toContain(`  worktree: box:${path} (`);
  expect(await read("worker", "show", "api")).toContain(
    `process ${box.terminal("t1").pid} on box\nFolder: box:${path}\nWorktree: box:${path} (`,
  );
  expect(await read("summary")).toContain(`api (on box): open\n    box:${path} (`);
  expect(await read("monitor", "watch")).toMatch(/^NAME +ON .*\napi +box /);

  commit(path, { "api.txt": "x\n" });
  const merged = await read("merge", "api", "--close");
  expect(merged).toContain("Closed api (box/t1).");
  expect(merged).toContain(`Removed its worktree box:${path}, `);
});

test("the command that deletes a kept worktree can be given as it is, on the machine that is named", async () => {
  const { lead, read, path } = await readingTeam();
  await lead.library.startWorker({ name: "api", on: "box", worktree: true, argv: DEAF });
  writeFiles(path, { "draft.txt": "x\n" });
  await lead.ok("worker", "close", "api", "--no-handoff");

  expect(await read("worker", "forget", "api")).toContain(
    `in the clone on box: \`git worktree remove --force ${path}\`.`,
  );
  expect(await read("summary")).toContain(`api (on box): forgotten\n    box:${path}\n`);
});

test("a task says which machine it is for", async () => {
  const { lead, read } = await readingTeam();
  await lead.library.addTask({ name: "here", text: "Write it.", argv: DEAF });
  expect(await read("task", "add", "api", "Write it.", "--on", "box", "--", ...DEAF)).toContain(": api (on box).");

  for (const command of [["task", "list"], ["status"]])
    expect(await read(...command)).toContain("here: waiting\napi (on box): waiting\n");
  expect(await read("task", "show", "api")).toMatch(/^api \(on box\): waiting\n/);
});
