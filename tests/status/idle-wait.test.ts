import { expect, test } from "vitest";
import { startPuppet } from "../support/puppet.ts";
import { CLI, testTeam } from "../support/team.ts";

const IDLE = "api is idle with no mail queued";

async function idleWorker(lead, name = "api") {
  const worker = await startPuppet(lead, name);
  await worker.signal("idle");
  await expect.poll(async () => (await lead.library.showWorker({ name })).state).toBe("idle");
  return worker;
}

const timeOut = (lead, names) => lead.library.wait({ names, timeout: 0 }).catch((error) => error);

test("a time-out says so if every worker of the wait is idle", async () => {
  const { lead } = await testTeam();
  await Promise.all([idleWorker(lead), startPuppet(lead, "web")]);
  expect(await timeOut(lead)).toMatchObject({ code: "timeout", details: { idle: false } });
  expect(await lead.text("wait", "api", "--timeout", "0")).toMatchObject({
    code: 7,
    stderr: expect.stringMatching(new RegExp(`^No news within 0 s: ${IDLE}.*intercom send`, "s")),
  });
});

test("a worker isn't idle from a send until it has had time to wake", async () => {
  const { lead } = await testTeam();
  const api = await idleWorker(lead);
  await lead.library.send({ to: "api", text: "Go on" });
  expect((await timeOut(lead)).details.idle).toBe(false);
  await api.ok("inbox");
  expect((await timeOut(lead)).details.idle).toBe(false);
  await api.signal("working");
  await api.signal("idle");
  await expect.poll(async () => (await timeOut(lead)).details.idle).toBe(true);
});

test("on a terminal the wait says so once, and goes on", async () => {
  const { sandbox, lead } = await testTeam();
  const api = await idleWorker(lead);
  const { address } = await sandbox.openTerminal({ argv: [process.execPath, CLI, "wait"] });
  await expect.poll(() => sandbox.screen(address)).toContain(IDLE);
  await api.ok("report", "working", "awake after all");
  await api.ok("report", "done", "finished");
  await expect.poll(() => sandbox.screen(address)).toContain("finished");
  expect((await sandbox.screen(address)).split(IDLE)).toHaveLength(2);
});
