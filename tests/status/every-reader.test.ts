import { expect, test } from "vitest";
import { startPuppet } from "../support/puppet.ts";
import { testTeam } from "../support/team.ts";

const ABORTED = { kind: "notice", about: "api", reason: "exited", exitCode: 134 };

async function teamWithAbortedWorker() {
  const { sandbox, lead } = await testTeam();
  const [api, web] = await Promise.all([startPuppet(lead, "api"), startPuppet(lead, "web")]);
  await api.exit(134);
  await sandbox.finished(api.terminal);
  return { sandbox, lead, api, web };
}

test.each([[[]], [["--timeout", "20"]]])("inbox %j has an exit that nobody waited for, once", async (flags) => {
  const { lead } = await teamWithAbortedWorker();
  expect((await lead.ok("inbox", ...flags)).messages).toMatchObject([ABORTED]);
  expect((await lead.ok("inbox")).messages).toEqual([]);
});

test("inbox --wait ends for a dialog that opens during it", async () => {
  const { sandbox, lead } = await testTeam();
  const api = await startPuppet(lead, "api");
  const subscribed = sandbox.faults.next("events.subscribe", {}).done;
  const waiting = lead.ok("inbox", "--wait");
  await subscribed;
  await api.signal("blocked");
  expect((await waiting).messages).toMatchObject([{ about: "api", reason: "blocked" }]);
});

test("inbox gives the stored mail when core doesn't answer, and a worker's never calls core", async () => {
  const { sandbox, lead, web } = await teamWithAbortedWorker();
  await web.ok("report", "done");
  const held = sandbox.faults.hold("events.subscribe");
  expect((await lead.ok("inbox")).messages).toMatchObject([{ kind: "report" }]);
  held.release();

  await lead.ok("send", "web", "hello");
  const subscriptions = () => sandbox.calls.filter(({ method }) => method === "events.subscribe").length;
  const before = subscriptions();
  expect((await web.ok("inbox")).messages).toHaveLength(1);
  expect(subscriptions()).toBe(before);
});

test("a wait that has other news also has the exit, in its batch or in its count", async () => {
  const { lead, web } = await teamWithAbortedWorker();
  await web.ok("report", "done");
  expect(await lead.library.wait({ maxBytes: 1 })).toMatchObject({ messages: [{ from: "web" }], remaining: 1 });
  expect((await lead.library.wait()).messages).toMatchObject([ABORTED]);
});

test("a later wait says how each worker ended, even when core has forgotten it", async () => {
  const { sandbox, lead, api } = await teamWithAbortedWorker();
  await lead.library.inbox();
  await lead.library.closeWorkers({ names: ["web"], noHandoff: true });
  sandbox.faults.prune(api.terminal);
  expect(await lead.library.wait()).toMatchObject({
    reason: "ended",
    ended: [{ name: "api", state: "exited", exitCode: 134 }],
  });
  expect((await lead.text("wait", "api", "web")).stdout).toContain(
    "api has exited (exit code 134).\nweb was closed.\n",
  );
});
