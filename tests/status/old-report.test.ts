import { expect, test } from "vitest";
import { startPuppet } from "../support/puppet.ts";
import { testTeam } from "../support/team.ts";

async function finishedWorker() {
  const { lead } = await testTeam();
  const api = await startPuppet(lead, "api");
  await api.ok("report", "done", "Paging works");
  return { lead, api, look: () => lead.library.showWorker({ name: "api" }) };
}

const CURRENT = { state: "idle", report: { status: "done", outdated: false } };
const OUTDATED = { state: "unknown", report: { status: "done", outdated: true } };

test("a report is outdated from a later instruction, read or not, until the next report", async () => {
  const { lead, api, look } = await finishedWorker();
  expect(await look()).toMatchObject(CURRENT);
  await lead.library.send({ to: "api", text: "Now sorting" });
  expect(await look()).toMatchObject(OUTDATED);
  await api.ok("inbox");
  expect((await lead.library.status()).workers).toMatchObject([OUTDATED]);
  expect((await look()).report.summary).toBe("Paging works");
  for (const command of [["status"], ["worker", "show", "api"]]) {
    expect((await lead.text(...command)).stdout).toContain("before its last instruction");
  }
  await api.ok("report", "done", "Sorting works");
  expect(await look()).toMatchObject(CURRENT);
});

test("an instruction that crossed with the report outdates it once it is read", async () => {
  const { lead, api, look } = await finishedWorker();
  await lead.library.send({ to: "api", text: "Now sorting" });
  await api.ok("report", "done", "Paging still works");
  await api.ok("inbox");
  expect(await look()).toMatchObject(OUTDATED);
});

test("a question, another worker's message and a withdrawn instruction leave a report current", async () => {
  const { lead, api, look } = await finishedWorker();
  const web = await startPuppet(lead, "web");
  await lead.library.withdraw({ id: (await lead.library.send({ to: "api", text: "Never mind" })).messages[0].id });
  await lead.library.ask({ to: "api", text: "Which file?", timeout: 0 }).catch(() => "It is left unanswered.");
  await web.ok("send", "api", "Thanks");
  expect(await look()).toMatchObject(CURRENT);
  expect((await api.ok("inbox")).messages).toHaveLength(2);
  expect(await look()).toMatchObject(CURRENT);
});
