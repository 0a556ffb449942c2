import { expect, test } from "vitest";
import { mutationsOf } from "../support/layout.ts";
import { startPuppet } from "../support/puppet.ts";
import { DEAF, testTeam } from "../support/team.ts";

test("each state comes from evidence, and whoever needs a person comes first, with their tab", async () => {
  const { sandbox, lead } = await testTeam({ app: false });
  const workers = {};
  for (const name of ["closed", "silent", "busy", "resting", "crashed", "stuck"])
    workers[name] = await startPuppet(lead, name, { task: `Be ${name}` });
  await lead.ok("worker", "close", "closed", "--no-handoff");
  await lead.ok("tab", "rename", "stuck", "Review");
  await workers.busy.signal("working");
  await workers.resting.signal("done");
  await workers.resting.ok("report", "ready_for_review", "see the diff");
  await workers.crashed.print("Segmentation fault");
  await workers.crashed.exit(139);
  await workers.stuck.print("Trust this folder?");
  await workers.stuck.signal("blocked:kind=permission");

  const sent = mutationsOf(sandbox);
  await expect
    .poll(async () => (await lead.library.status()).workers)
    .toMatchObject([
      {
        name: "stuck",
        state: "blocked",
        tab: "Review",
        detail: "permission",
        screen: "Trust this folder?",
        stateAgeMs: expect.any(Number),
      },
      { name: "crashed", state: "exited", exitCode: 139, screen: "Segmentation fault" },
      { name: "silent", state: "unknown", task: "Be silent", unread: { count: 1 } },
      { name: "busy", state: "working" },
      { name: "resting", state: "idle", report: { status: "ready_for_review", summary: "see the diff" } },
      { name: "closed", state: "closed", handoff: { mechanical: true } },
    ]);
  expect((await lead.text("status")).stdout).toMatch(
    /^Needs attention:\n {2}stuck \(dialog.*\n.*\n {2}crashed \(crash.*\n.*\nTeam .*\(you\).*\nCoordinator's mail: 1 message.*\nstuck \(t7, command, tab "Review"\): blocked on a person/,
  );
  expect(mutationsOf(sandbox)).toEqual(sent);
});

test("status stays short however long the texts are, and show has them whole", async () => {
  const { lead } = await testTeam();
  const long = "word ".repeat(10_000);
  const api = await startPuppet(lead, "api", { task: long });
  await api.ok("report", "done", long);
  await api.ok("handoff", long);
  expect((await lead.text("status")).stdout.length).toBeLessThan(1000);
  expect(await lead.ok("worker", "show", "api")).toMatchObject({
    task: long,
    report: { summary: long },
    handoff: { summary: long },
  });
});

test("read gives the screen, and interrupt gives core's outcome", async () => {
  const { sandbox, lead } = await testTeam();
  const { terminal } = await lead.ok("worker", "start", "api", "--", "sh", "-c", "echo compiling; exec cat");
  await expect.poll(async () => (await lead.library.readWorker({ name: "api" })).text).toBe("compiling");
  const { key, outcome } = await lead.ok("worker", "interrupt", "api");
  expect([key, outcome, sandbox.terminal(terminal).state]).toEqual(["ctrl+c", "exited", "finished"]);
  expect((await lead.cli("worker", "interrupt", "api")).error).toMatchObject({ code: "wrong_state" });
});

test("the log has who did what, with each refusal and override, and follows", async () => {
  const { lead } = await testTeam();
  await lead.ok("worker", "start", "api", "--", ...DEAF);
  const following = lead.start(["log", "--follow"]);
  await expect.poll(() => following.output.stdout).toContain("worker start");
  await lead.cli("send", "apo", "hello");
  await lead.ok("send", "api", "hello");
  await lead.ok("worker", "close", "api", "--no-handoff");

  const { entries } = await lead.ok("log");
  expect(entries).toMatchObject([
    { action: "claim seat" },
    { actor: "coordinator", action: "worker start", subject: "api", outcome: "ok" },
    { action: "send", subject: "apo", outcome: "not_found" },
    { action: "send", subject: "api", outcome: "ok" },
    { action: "worker close", subject: "api", overrides: ["--no-handoff"] },
  ]);
  const followed = () =>
    following.output.stdout
      .trimEnd()
      .split("\n")
      .flatMap((line) => JSON.parse(line).result.entries);
  await expect.poll(followed).toEqual(entries);
  following.child.kill("SIGINT");
  expect((await following.ended).code).toBe(0);
});

test("a worker whose terminal is still being opened is starting", async () => {
  const { sandbox, lead } = await testTeam();
  const held = sandbox.faults.hold("terminal.run", "before");
  const started = lead.ok("worker", "start", "api", "--", ...DEAF);
  await held.reached;
  expect((await lead.library.status()).workers).toMatchObject([{ name: "api", state: "starting", fence: null }]);
  held.release();
  await started;
});
