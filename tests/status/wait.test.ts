import { expect, test } from "vitest";
import { startPuppet } from "../support/puppet.ts";
import { actor, testTeam } from "../support/team.ts";

/** Resolves when the waits that were just started are listening to core. */
const subscribed = (sandbox, waits = 1) => sandbox.faults.next("events.subscribe", { nth: waits }).done;

test("eight workers flip between idle and working five times, then one reports: the coordinator wakes once", async () => {
  const { sandbox, lead } = await testTeam();
  const workers = await Promise.all(Array.from({ length: 8 }, (_, index) => startPuppet(lead, `w${index}`)));
  const waiting = lead.ok("wait");
  await subscribed(sandbox);
  for (let flip = 0; flip < 5; flip++) {
    for (const state of ["working", "idle"]) await Promise.all(workers.map((worker) => worker.signal(state)));
  }
  await expect.poll(() => workers.map(({ terminal }) => sandbox.terminal(terminal).turn)).toEqual(Array(8).fill(5));
  await workers[2].ok("report", "working", "progress is no news");
  await workers[3].ok("report", "done", "finished");

  expect(await waiting).toMatchObject({
    reason: "news",
    messages: [{ from: "w3", kind: "report", status: "done", text: "finished" }],
  });
  expect((await lead.cli("wait", "--timeout", "0.3")).code).toBe(7);
});

test("a wait for one worker leaves the others' mail queued", async () => {
  const { lead } = await testTeam();
  const [api, web] = await Promise.all([startPuppet(lead, "api"), startPuppet(lead, "web")]);
  await web.ok("report", "done");
  const waiting = lead.ok("wait", "api");
  await api.ok("report", "blocked", "no key");
  expect((await waiting).messages).toMatchObject([{ from: "api" }]);
  expect((await lead.ok("inbox")).messages).toMatchObject([{ from: "web" }]);
});

test("--all takes nothing until each has news, and a death counts", async () => {
  const { lead } = await testTeam();
  const [api, web] = await Promise.all([startPuppet(lead, "api"), startPuppet(lead, "web")]);
  await api.ok("report", "done");
  expect(await lead.cli("wait", "--all", "--timeout", "0.2")).toMatchObject({
    code: 7,
    error: { details: { silent: ["web"] } },
  });

  const waiting = lead.ok("wait", "api", "web", "--all");
  await web.print("out of memory");
  await web.exit(3);
  expect((await waiting).messages).toMatchObject([
    { from: "api", status: "done" },
    { kind: "notice", about: "web", text: expect.stringMatching(/exit code 3.*out of memory/s) },
  ]);
  expect(await lead.ok("wait", "web")).toMatchObject({ reason: "ended", messages: [] });
});

test("--all remembers news that another reader took, but not news that was withdrawn", async () => {
  const { sandbox, lead } = await testTeam();
  const [api, web, db] = await Promise.all(["api", "web", "db"].map((name) => startPuppet(lead, name)));
  const waiting = lead.ok("wait", "--all", "--timeout", "20");
  await subscribed(sandbox);
  await api.ok("report", "done");
  await lead.ok("inbox");
  await db.ok("withdraw", (await db.ok("report", "blocked")).message);
  await web.ok("report", "done");
  await db.ok("report", "done");
  expect((await waiting).messages).toMatchObject([{ from: "web" }, { from: "db", status: "done" }]);
});

test("--all doesn't show a worker the mail that its close holds back", async () => {
  const { sandbox, lead } = await testTeam();
  const [api, web] = await Promise.all([startPuppet(lead, "api"), startPuppet(lead, "web")]);
  await api.signal("working");
  const closing = lead.ok("worker", "close", "api");
  await api.awaitRequest();
  await api.ok("handoff", "done");
  const listening = subscribed(sandbox);
  const waiting = api.cli("wait", "web", "--all", "--timeout", "3");
  await listening;
  await web.ok("send", "api", "one more thing");
  expect((await waiting).error).toMatchObject({ code: "timeout" });
  await api.signal("idle");
  await closing;
});

test("--all ends when another reader has taken even the last news, and shows that", async () => {
  const { sandbox, lead } = await testTeam();
  const [api, web] = await Promise.all([startPuppet(lead, "api"), startPuppet(lead, "web")]);
  // The wait is held while it reads the screen of another worker, and so never sees the report queued.
  const reading = sandbox.faults.hold("terminal.read");
  await web.exit(0);
  const waiting = lead.ok("wait", "api", "--all", "--timeout", "20");
  await reading.reached;
  await api.ok("report", "done");
  await lead.ok("inbox");
  reading.release();
  expect(await waiting).toMatchObject({ reason: "news", messages: [{ from: "api", state: "delivered" }] });
});

test("a question ends a wait for all, as its asker would never report", async () => {
  const { lead } = await testTeam();
  const [api] = await Promise.all([startPuppet(lead, "api"), startPuppet(lead, "web")]);
  const waiting = lead.ok("wait", "--all");
  await api.cli("ask", "coordinator", "Which?", "--timeout", "0");
  expect((await waiting).messages).toMatchObject([{ kind: "question" }]);
});

test("each dialog is news once, also across a restart of core", async () => {
  const { sandbox, lead } = await testTeam();
  const api = await startPuppet(lead, "api");
  await api.print("Allow rm?");
  await api.signal("blocked:kind=permission");
  expect((await lead.ok("wait")).messages).toMatchObject([
    { about: "api", text: expect.stringMatching(/waiting for a person.*Allow rm/s) },
  ]);

  const waiting = lead.ok("wait");
  await subscribed(sandbox);
  await sandbox.faults.restartCore();
  await api.signal("working");
  await api.signal("blocked:kind=question");
  expect((await waiting).messages).toMatchObject([{ text: expect.stringContaining("(question)") }]);
});

test("a person's wait shows the news and leaves it for the coordinator", async () => {
  const { sandbox, lead } = await testTeam();
  const api = await startPuppet(lead, "api");
  const waiting = actor(sandbox, (await sandbox.openTerminal()).address).ok("wait");
  await api.ok("report", "done");
  expect((await waiting).messages).toMatchObject([{ from: "api", state: "queued" }]);
  expect((await lead.ok("inbox")).messages).toHaveLength(1);
});

test("a wait ends when its worker is closed", async () => {
  const { sandbox, lead } = await testTeam();
  await startPuppet(lead, "api");
  const waiting = lead.ok("wait", "api");
  await subscribed(sandbox);
  await lead.ok("worker", "close", "api", "--no-handoff");
  expect(await waiting).toMatchObject({ reason: "ended" });
});

test("a wait doesn't hang on a worker whose close stopped behind a fence", async () => {
  const { sandbox, lead } = await testTeam();
  await startPuppet(lead, "api");
  sandbox.faults.next("terminal.kill", { reply: "hang_up" });
  await lead.cli("worker", "close", "api", "--no-handoff");
  expect((await lead.ok("wait", "api")).messages).toMatchObject([{ text: expect.stringContaining("has exited") }]);
});

test("a wait follows the coordinator: after a takeover, the news is the new coordinator's", async () => {
  const { sandbox, lead } = await testTeam();
  const [api, web] = await Promise.all([startPuppet(lead, "api"), startPuppet(lead, "web")]);
  const heir = actor(sandbox, (await sandbox.openTerminal({ tab: "heir" })).address);
  const [former, next] = [lead.ok("wait", "api"), heir.ok("wait", "web")];
  await subscribed(sandbox, 2);
  await heir.ok("takeover");

  await api.ok("report", "done");
  expect((await former).messages).toMatchObject([{ from: "api", state: "queued" }]);
  await web.ok("send", "coordinator", "hello");
  expect((await next).messages).toMatchObject([{ from: "web", state: "delivered" }]);
  expect((await heir.ok("inbox")).messages).toMatchObject([{ from: "api" }]);
});

test("a person's wait doesn't end for news that was read or withdrawn before it began", async () => {
  const { sandbox, lead } = await testTeam();
  const [api, web] = await Promise.all([startPuppet(lead, "api"), startPuppet(lead, "web")]);
  await web.ok("send", "coordinator", "left unread");
  await api.ok("report", "done");
  await lead.ok("wait", "api");
  await api.ok("withdraw", (await api.ok("report", "blocked")).message);
  const person = actor(sandbox, (await sandbox.openTerminal()).address);
  expect((await person.cli("wait", "--timeout", "0")).code).toBe(7);
});

test("a worker's wait for another ends when its own handoff is requested", async () => {
  const { lead } = await testTeam();
  const [api] = await Promise.all([startPuppet(lead, "api"), startPuppet(lead, "web")]);
  lead.start(["worker", "close", "api"]);
  expect((await api.ok("wait", "web", "--timeout", "10")).messages).toMatchObject([{ kind: "handoff_request" }]);
});

test("a wait for any worker goes on for one that was started after it", async () => {
  const { sandbox, lead } = await testTeam();
  await startPuppet(lead, "api");
  const waiting = lead.ok("wait");
  await subscribed(sandbox);
  const web = await startPuppet(lead, "web");
  await lead.ok("worker", "close", "api", "--no-handoff");
  await web.ok("report", "done");
  expect((await waiting).messages).toMatchObject([{ from: "web" }]);
});

test("a wait with no time to spare still sees a death", async () => {
  const { sandbox, lead } = await testTeam();
  const api = await startPuppet(lead, "api");
  await api.exit(3);
  await sandbox.finished(api.terminal);
  expect((await lead.library.wait({ timeout: 0 })).messages).toMatchObject([{ kind: "notice", about: "api" }]);
});

test("a wait says how much news didn't fit its batch", async () => {
  const { lead } = await testTeam();
  const workers = await Promise.all([startPuppet(lead, "api"), startPuppet(lead, "web")]);
  for (const worker of workers) await worker.ok("report", "done");
  expect(await lead.library.wait({ all: true, maxBytes: 1 })).toMatchObject({
    messages: [{ from: "api" }],
    remaining: 1,
  });
});

test("a worker that a person closes is news to the wait that it ends", async () => {
  const { sandbox, lead } = await testTeam();
  await startPuppet(lead, "api");
  const waiting = lead.library.wait({});
  await subscribed(sandbox);
  await actor(sandbox, (await sandbox.openTerminal()).address).ok("worker", "close", "api", "--no-handoff");
  expect(await waiting).toMatchObject({ reason: "news", messages: [{ kind: "notice", about: "api" }] });
});

test("a wait for one worker ends for another's question that holds it up", async () => {
  const { lead } = await testTeam();
  const [api, web] = await Promise.all([startPuppet(lead, "api"), startPuppet(lead, "web")]);
  void web.cli("ask", "coordinator", "May I?");
  void api.cli("ask", "web", "Ready?");
  expect((await lead.ok("wait", "api")).messages).toMatchObject([{ from: "web", text: "May I?" }]);
});
