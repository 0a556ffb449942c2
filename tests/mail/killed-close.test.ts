import { expect, test } from "vitest";
import { startPuppet } from "../support/puppet.ts";
import { testTeam } from "../support/team.ts";

const CALLED_OFF = { kind: "notice", text: expect.stringContaining("called off") };

async function afterKilledClose() {
  const { sandbox, lead } = await testTeam();
  const api = await startPuppet(lead, "api");
  const closing = lead.start(["worker", "close", "api"]);
  await expect.poll(async () => (await lead.library.history()).messages).toMatchObject([{ kind: "handoff_request" }]);
  closing.child.kill("SIGKILL");
  await closing.ended;
  return { sandbox, lead, api };
}

test("the unread request of a close that was killed gives way to one notice that it is off", async () => {
  const { lead, api } = await afterKilledClose();
  await lead.library.send({ to: "api", text: "carry on" });
  expect(await api.ok("inbox")).toMatchObject({ messages: [{ text: "carry on" }, CALLED_OFF], remaining: 0 });
  expect((await lead.library.status()).workers).toMatchObject([{ unread: { count: 0 } }]);
});

test("a later close that is refused doesn't bring that request back", async () => {
  const { sandbox, lead, api } = await afterKilledClose();
  await api.signal("blocked");
  await expect
    .poll(() => sandbox.call("terminal.get", { terminal: api.terminal }))
    .toMatchObject({ status: { state: "blocked" } });
  expect((await lead.cli("worker", "close", "api")).error.code).toBe("worker_blocked");
  expect((await api.ok("inbox")).messages).toMatchObject([CALLED_OFF]);
});
