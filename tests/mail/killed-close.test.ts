import { expect, test } from "vitest";
import { startPuppet } from "../support/puppet.ts";
import { testTeam } from "../support/team.ts";

test("the unread request of a close that was killed is withdrawn, not delivered", async () => {
  const { lead } = await testTeam();
  const api = await startPuppet(lead, "api");
  const closing = lead.start(["worker", "close", "api"]);
  const history = async () => (await lead.library.history()).messages;
  await expect.poll(history).toMatchObject([{ kind: "handoff_request", state: "queued" }]);
  closing.child.kill("SIGKILL");
  await closing.ended;
  await lead.library.send({ to: "api", text: "carry on" });

  expect(await api.ok("inbox")).toMatchObject({ messages: [{ text: "carry on" }], remaining: 0 });
  expect(await history()).toMatchObject([{ state: "withdrawn" }, { state: "delivered" }]);
});
