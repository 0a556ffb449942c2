import { expect, test } from "vitest";
import { OBEDIENT, testTeam } from "../support/team.ts";

test("a worker and the monitor are opened and closed, and the layout is as it was", async () => {
  const { sandbox, lead } = await testTeam();
  const before = await lead.ok("layout");
  const { terminal } = await lead.ok("worker", "start", "api", "--task", "Build it", "--", ...OBEDIENT);
  await lead.ok("tab", "rename", "api", "API work");
  const monitor = await lead.ok("monitor", "open");

  const { spaces } = await lead.ok("layout");
  expect(spaces[0].tabs).toMatchObject([
    { name: "lead", terminals: [monitor.terminal, lead.address] },
    { name: "API work", terminals: [terminal] },
  ]);
  expect(await lead.ok("status")).toMatchObject({
    root: sandbox.root,
    workers: [{ name: "api", terminal, stage: "submitted", task: "Build it", tab: "API work" }],
    monitor: { terminal: monitor.terminal, stage: "submitted" },
  });

  const { workers } = await lead.ok("worker", "close", "api");
  expect(workers).toMatchObject([{ stopped: true, handoff: { summary: "all done", mechanical: false } }]);
  expect(workers[0].proofs).toEqual([
    "process_identity",
    "no_live_descendant",
    "handoff_saved",
    "settled",
    "same_epoch_commit",
    "process_gone",
  ]);
  await lead.ok("monitor", "close");

  expect((await lead.ok("layout")).spaces).toEqual(before.spaces);
  expect((await lead.ok("worker", "show", "api")).handoff.summary).toBe("all done");
  expect(await lead.ok("status")).toMatchObject({ workers: [{ stage: "closed" }], monitor: null });
  expect(sandbox.clientCalls("terminal.kill").map(({ params }) => params.terminal)).toEqual([
    terminal,
    monitor.terminal,
  ]);
});
