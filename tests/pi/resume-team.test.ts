import { expect, test } from "vitest";
import { call, gate } from "../support/model.ts";
import { actor } from "../support/team.ts";
import { piTeam } from "./team.ts";

test("after a reboot a Pi that was cut off continues, one at rest isn't prompted, and a finished one stays down", async () => {
  const thinking = gate();
  const team = await piTeam(({ news }) => {
    if (news.includes("Think long.")) return news.includes("continue") ? "ok" : thinking.hold();
    return news.includes("Be quick.") ? call("intercom_report_work", { status: "done", summary: "Done" }) : undefined;
  });
  const rests = await team.startWorker("rests", { task: "Say hello.", model: "mock/a" });
  const done = await team.startWorker("done", { task: "Be quick.", model: "mock/b" });
  await team.startWorker("busy", { task: "Say hello." }).then(async (busy) => {
    await team.sees("Say hello.", "m");
    await busy.becomes("idle");
    await busy.send("Think long.");
  });
  await thinking.reached;
  await expect.poll(done.show).toMatchObject({ state: "idle", report: { status: "done" } });
  await rests.becomes("idle");

  await team.sandbox.faults.reboot();
  const before = team.model.seen.length;
  const lead = actor(team.sandbox, (await team.sandbox.openTerminal({ tab: "new" })).address, { env: team.env });
  expect(await lead.ok("resume")).toMatchObject({
    workers: [
      { name: "rests", toldToContinue: false, conversationReopened: true },
      { name: "busy", toldToContinue: true, conversationReopened: true },
    ],
    finished: [{ name: "done" }],
  });
  await team.sees("ended in the middle of your work", "m");
  await rests.becomes("idle");
  expect(team.model.seen.slice(before).filter(({ model }) => model !== "m")).toEqual([]);
});
