import { expect, test, vi } from "vitest";
import { startPuppet } from "../support/puppet.ts";
import { actor, DEAF, testTeam } from "../support/team.ts";

/** Stops the clock that the wait for core runs on, so a call that waits for core at all never returns. */
async function withoutWaiting(call) {
  const clock = vi.spyOn(process, "uptime").mockReturnValue(process.uptime());
  return call().finally(() => clock.mockRestore());
}

test("a command in a terminal waits for a core that is being updated, and then acts once", async () => {
  const { sandbox, lead } = await testTeam();
  const finishUpdate = await sandbox.faults.updateCore();
  const starting = lead.library.startWorker({ name: "api", argv: DEAF });
  // By the time that a caller outside herdr has failed, the start has found the socket missing too.
  expect((await actor(sandbox).cli("status")).error).toMatchObject({ code: "core_unreachable" });
  await finishUpdate();
  expect(await starting).toMatchObject({ name: "api" });
  expect(sandbox.clientCalls("terminal.run")).toHaveLength(1);
});

test("the wait for core has an end, can be cancelled, and is not for callers outside herdr", async () => {
  const { sandbox, lead } = await testTeam();
  await sandbox.faults.updateCore();
  const unreachable = { code: "core_unreachable", changed: "nothing" };
  await expect(withoutWaiting(() => actor(sandbox).library.status())).rejects.toMatchObject(unreachable);
  const cancelled = withoutWaiting(() => lead.library.status({}, { signal: AbortSignal.timeout(100) }));
  await expect(cancelled).rejects.toMatchObject({ code: "cancelled" });
  await expect(lead.library.status()).rejects.toMatchObject(unreachable);
});

test("mail goes both ways during an update", async () => {
  const { sandbox, lead } = await testTeam();
  const api = await startPuppet(lead, "api");
  await lead.library.status();
  await sandbox.faults.updateCore();
  await withoutWaiting(() => lead.library.send({ to: "api", text: "ping" }));
  expect((await api.ok("inbox")).messages).toMatchObject([{ text: "ping" }]);
  await api.ok("send", "coordinator", "pong");
  expect((await withoutWaiting(() => lead.library.inbox())).messages).toMatchObject([{ text: "pong" }]);
});
