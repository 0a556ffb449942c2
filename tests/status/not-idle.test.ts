import { expect, test } from "vitest";
import { teamWithStandIn } from "../hook/stand-in.ts";
import { startPuppet } from "../support/puppet.ts";
import { testTeam } from "../support/team.ts";

/** Longer than a worker is given to show that it has woken. */
const timeOut = (lead, names = []) => lead.library.wait({ names, timeout: 6 }).catch((error) => error);

test("a worker that was idle only by its report is not called idle after it has taken another worker's mail", async () => {
  const { lead } = await testTeam();
  const [api, web] = await Promise.all([startPuppet(lead, "api"), startPuppet(lead, "web")]);
  await api.ok("report", "done");
  await lead.library.inbox();
  await web.ok("send", "api", "Build this too");
  await api.ok("inbox");
  expect(await timeOut(lead, ["api"])).toMatchObject({ code: "timeout", details: { idle: false } });
});

test("an agent that waits for its own subagent, and still owes its report, is not called idle", async () => {
  const { lead, worker } = await teamWithStandIn("claude", "Count");
  await worker.ok("inbox");
  await worker.hook("UserPromptSubmit", { prompt: "Go on" });
  await worker.hook("Stop", { background_tasks: [{ type: "subagent" }] });
  await worker.signal("idle");
  expect(await timeOut(lead)).toMatchObject({ code: "timeout", details: { idle: false } });
});
