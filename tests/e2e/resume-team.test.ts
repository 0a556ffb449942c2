import { expect, test } from "vitest";
import { teamWithStandIn } from "../hook/stand-in.ts";
import { watchTerminal } from "../support/monitor.ts";
import { startPuppet } from "../support/puppet.ts";
import { actor, DEAF, testTeam } from "../support/team.ts";
import { testBoard } from "../tasks/board.ts";

const COORDINATORS = [
  { terminal: "is gone", keep: false },
  { terminal: "comes back as a shell", keep: true },
];

test.each(COORDINATORS)(
  "resume brings a team back, once, when its coordinator's terminal $terminal",
  async ({ keep }) => {
    const { sandbox } = await testTeam({ app: false });
    const lead = actor(sandbox, (await sandbox.openTerminal({ tab: "boss", keep })).address);
    await lead.library.startWorker({ name: "busy", task: "Write it.", argv: DEAF });
    await (await startPuppet(lead, "done")).ok("report", "done", "Written.");
    await lead.library.openMonitor({ placement: "tab" });
    expect((await lead.text("resume")).stdout).toBe("Nothing was lost, so there is nothing to resume.\n");

    await sandbox.faults.reboot();
    const next = actor(sandbox, (await sandbox.openTerminal({ tab: "new" })).address);
    expect((await next.ok("status")).attention).toMatchObject([
      { reason: "lost", subject: "busy", command: "intercom resume" },
    ]);
    const results = await Promise.all([next.ok("resume"), next.ok("resume")]);
    const [first, second] = results.toSorted((a, b) => b.workers.length - a.workers.length);
    expect(first).toMatchObject({
      coordinator: { terminal: (keep ? lead : next).address, taken: !keep },
      workers: [{ name: "busy", toldToContinue: true }],
      finished: [{ name: "done" }],
      monitor: "opened",
    });
    expect(second).toMatchObject({ coordinator: { taken: false }, workers: [], monitor: "kept" });

    const status = await next.ok("status");
    expect(status).toMatchObject({ attention: [], monitor: { live: true, placement: "tab" } });
    await watchTerminal(sandbox, status.monitor.terminal).shows("busy");
    const queued = async (name) => (await next.library.showWorker({ name })).mail.filter(({ to }) => to === name);
    expect((await queued("busy")).map(({ kind }) => kind)).toEqual(["task", "handoff", "message"]);
    expect(await queued("done")).toEqual([]);
  },
);

test("after a resume a plan goes on: the reviewer continues, and the author is woken only for its findings", async () => {
  const board = await testBoard({ review: "scripted" });
  await board.add("api");
  const driver = board.drive();
  await (await board.worker("api")).submit({ "api.txt": "1\n" });
  await board.worker("api-review");
  await driver.stop();

  const lead = await board.reboot();
  expect(await lead.ok("resume")).toMatchObject({
    workers: [{ name: "api-review", toldToContinue: true }],
    finished: [{ name: "api" }],
    openTasks: 1,
  });
  const ran = lead.library.run({ auto: true });
  const reviewer = await board.resumed("api-review");
  while (!(await reviewer.mail()).text.includes("continue"));
  await reviewer.report("changes_requested", "Two.");
  await (await board.resumed("api")).submit({ "api.txt": "2\n" });
  await reviewer.mail();
  await reviewer.report("approved");
  expect((await ran).tasks).toMatchObject([{ state: "merged" }]);
  expect(await board.kindsIn("api")).not.toContain("held");
});

test("a question that an agent rests on still needs someone after a resume", async () => {
  const { sandbox, worker, run } = await teamWithStandIn("claude");
  await worker.cli("ask", "coordinator", "Cents?", "--timeout", "0");
  await worker.hook("Stop");

  await sandbox.faults.reboot();
  const next = actor(sandbox, (await sandbox.openTerminal({ tab: "new" })).address);
  await run(async () => {
    expect(await next.ok("resume")).toMatchObject({ workers: [{ name: "api", toldToContinue: false }] });
  });
  expect((await next.ok("status")).attention).toMatchObject([{ reason: "question", text: "Cents?" }]);
});

test("a command worker that was stuck is run again with its task", async () => {
  const { sandbox, lead } = await testTeam({ app: false });
  const api = await startPuppet(lead, "api", { task: "Write it." });
  await api.ok("inbox");
  await api.ok("report", "blocked", "No access.");

  await sandbox.faults.reboot();
  const next = actor(sandbox, (await sandbox.openTerminal({ tab: "new" })).address);
  await next.ok("resume");
  const { mail } = await next.library.showWorker({ name: "api" });
  expect(mail.filter(({ kind, state }) => kind === "task" && state === "queued")).toHaveLength(1);
});
