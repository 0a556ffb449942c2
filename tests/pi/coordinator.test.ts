import { expect, test } from "vitest";
import { call, occurrences, type Seen } from "../support/model.ts";
import { piTranscripts } from "../support/pi.ts";
import { actor, DEAF } from "../support/team.ts";
import { EXTENSION, isCompaction, obedient, piTeam } from "./team.ts";

const LEAD = ["-e", EXTENSION, "--model", "mock/lead"];
const together = (...replies) => ({ calls: replies.flatMap(({ calls }) => calls) });
const create = (name) => call("intercom_create_worker", { name, model: `mock/${name}`, task: `task of ${name}` });

function leader({ news, text }: Seen) {
  const question = /id=(m\d+) kind=question/.exec(news)?.[1];
  if (question) return call("intercom_reply", { id: question, text: "Use port 8080." });
  if (news.includes("lead the team")) return together(create("a"), create("b"));
  if (news.includes("Started a"))
    return together(call("intercom_rename_tab", { name: "b", title: "Docs" }), call("intercom_open_monitor"));
  if (news.includes("status=done"))
    return together(call("intercom_close_worker", { names: ["a", "b"] }), call("intercom_close_monitor"));
  if (news.includes("Proven:") && text.includes("Closed a") && text.includes("Closed b"))
    return call("intercom_resume_worker", { names: ["a"] });
  return "waiting";
}

function asker(seen: Seen) {
  if (seen.news.includes("go ahead")) return call("intercom_ask", { to: "coordinator", text: "Which port?" });
  if (seen.news.includes("port 8080")) return call("intercom_report_work", { status: "done", summary: "On 8080." });
  return obedient(seen);
}

test("a Pi coordinator leads two Pi workers by tool calls alone, and resumes one", async () => {
  const team = await piTeam((seen) => ({ lead: leader, a: asker, b: obedient })[seen.model](seen));
  const { sandbox, library } = team;
  const lead = await team.openPi(LEAD);
  const tabs = async () => (await library.status()).workers.map(({ tab }) => tab).sort();
  lead.enter("lead the team");
  await team.sees("The monitor is open", "lead");
  await team.sees("task of b", "b");
  expect(await tabs()).toEqual(["Docs", "a"]);
  const { monitor, coordinator, workers } = await library.status();
  expect(coordinator.terminal).toBe(lead.terminal);
  await lead.shows("waiting");

  await library.send({ to: "a", text: "go ahead" });
  const resumed = await team.sees("You have been resumed", "a");
  expect(resumed.text).toMatch(/task of a.*Use port 8080.*Your last handoff:\nall done/s);
  const led = await team.sees("Resumed a", "lead");
  for (const text of ["Which port?", "On 8080.", "Closed a", "Closed b"]) expect(occurrences(led, text)).toBe(1);
  expect(resumed.tools).not.toContain("intercom_create_worker");
  expect(led.tools).not.toContain("intercom_report_work");

  const ended = [monitor, ...workers].map(({ terminal }) => terminal).sort();
  expect(sandbox.clientCalls("terminal.kill")).toHaveLength(3);
  for (const terminal of ended) expect(sandbox.documentText()).not.toContain(`"${terminal}"`);
  expect(await tabs()).toEqual(["a", null]);
  expect(JSON.stringify(await library.layout())).toContain('"name":"pi"');
});

/** A Pi that coordinates a team with one deaf worker, `api`, which it started from its shell. */
async function seatedPi(script = () => undefined) {
  const team = await piTeam(script);
  const lead = await team.openPi(LEAD);
  await actor(team.sandbox, lead.terminal).library.startWorker({ name: "api", task: "build the API", argv: DEAF });
  const mail = async (text) => (await team.library.send({ to: "coordinator", text })).messages[0].id;
  await team.delivered(await mail("hello"));
  return { team, lead, mail };
}

test("an idle coordinator is woken once for a report or a death, and never for a worker's turns with a person", async () => {
  const { team, mail } = await seatedPi();
  const turns = () => team.model.seen.filter(({ model }) => model === "lead").length;
  // The notice of the worker's death quotes its screen, which can still show these words.
  team.model.script = ({ model, news }) =>
    model !== "lead" && news.includes("now report")
      ? call("intercom_report_work", { status: "done", summary: "Finished." })
      : "ok";
  const worker = await team.startWorker("web");
  for (const round of [1, 2, 3]) {
    worker.enter(`round ${round}`);
    await team.sees(`round ${round}`);
    await worker.becomes("idle");
  }
  await worker.send("now report");
  await team.sees("Finished.", "lead");
  expect(turns()).toBe(2);
  await worker.becomes("idle");
  process.kill((await worker.show()).pid, "SIGKILL");
  await team.sees("has exited", "lead");
  await team.delivered(await mail("the end"));
  await team.sees("the end", "lead");
  expect(turns()).toBe(4);
});

test("a compacted coordinator is told its workers again", async () => {
  const { team, lead } = await seatedPi((seen) => (isCompaction(seen) ? "a summary" : "ok"));
  lead.enter("/compact");
  await lead.shows("Compacted");
  lead.enter("what now?");
  expect((await team.sees("what now?")).news).toContain("- api: build the API");
});

test("a coordinator's conversation, reopened in another terminal, finds its team and its mail", async () => {
  const { team, lead, mail } = await seatedPi();
  await team.sandbox.app.closeTab(lead.terminal);
  await expect.poll(() => team.sandbox.terminal(lead.terminal).state).toBe("finished");
  const id = await mail("while you were away");
  const again = await team.openPi([...LEAD, "--session", piTranscripts(team.home)[0]]);
  await team.delivered(id);
  expect((await team.sees("while you were away")).news).toContain("- api: build the API");
  expect((await team.library.status()).coordinator.terminal).toBe(again.terminal);
});

test("a second Pi gets none of the team's mail, and its tools are refused", async () => {
  const { team, mail } = await seatedPi(({ news }) =>
    news.includes("close it") ? call("intercom_close_worker", { names: ["api"] }) : "ok",
  );
  const second = await team.openPi(["-e", EXTENSION, "--model", "mock/b"]);
  await mail("for the first");
  second.enter("close it");
  expect((await team.sees("intercom takeover", "b")).text).not.toMatch(/for the first|build the API/);
  await team.sees("for the first", "lead");
});

test("mail in a wait's result comes once, and a person's message ends the wait", async () => {
  const { team, lead, mail } = await seatedPi();
  team.model.script = ({ news }) => (/keep waiting|some news/.test(news) ? call("intercom_wait") : "ok");
  lead.enter("keep waiting");
  await lead.shows("intercom_wait");
  await team.delivered(await mail("some news"));
  await expect.poll(async () => (await lead.screen()).split("intercom_wait").length).toBe(3);
  lead.enter("never mind");
  expect(occurrences(await team.sees("never mind"), "some news")).toBe(1);
});

test("a close goes on across /reload, and its outcome still arrives", async () => {
  const { team, lead } = await seatedPi();
  team.model.script = ({ news }) =>
    news.includes("close it") ? call("intercom_close_worker", { names: ["api"], noHandoff: true }) : "asked";
  const kill = team.sandbox.faults.hold("terminal.kill", "before");
  lead.enter("close it");
  await lead.shows("asked");
  await kill.reached;
  lead.enter("/reload");
  await lead.shows("Reloaded");
  kill.release();
  await team.sees("Closed api");
});

test("a coordinator that quits during a wait calls its close off, and the outcome waits as mail", async () => {
  const { team, lead } = await seatedPi();
  team.model.script = ({ news }) =>
    news.includes("close it") ? call("intercom_close_worker", { names: ["api"] }) : call("intercom_wait");
  lead.enter("close it");
  await lead.shows("intercom_wait");
  await expect.poll(async () => (await team.library.showWorker({ name: "api" })).unread.count).toBe(2);
  lead.enter("/quit");
  await expect.poll(() => team.sandbox.terminal(lead.terminal).exit_code).toBe(0);
  expect(await lead.screen()).not.toMatch(/error/i);
  const { messages } = await team.library.history({ with: "coordinator" });
  expect(messages.at(-1)).toMatchObject({ state: "queued", text: expect.stringContaining("The close of api failed") });
  expect(await team.library.showWorker({ name: "api" })).toMatchObject({ stage: "submitted", closing: false });
});

test("after a reboot, resuming all brings back each Pi worker's conversation and clears the dead panes", async () => {
  const team = await piTeam();
  const { sandbox } = team;
  const start = (name) => team.startWorker(name, { model: `mock/${name}`, task: `task of ${name}` });
  const workers = await Promise.all(["a", "b"].map(start));
  await Promise.all(["m1", "m2"].map(team.delivered));
  const before = await Promise.all(workers.map((worker) => worker.show()));
  sandbox.app.pause();
  await sandbox.faults.reboot();

  const lead = actor(sandbox, (await sandbox.openTerminal({ tab: "new" })).address, { env: team.env });
  await lead.ok("send", "b", "sent after the reboot");
  expect((await lead.ok("status")).workers.map(({ state }) => state)).toEqual(["lost", "lost"]);
  expect((await lead.ok("worker", "resume", "--all")).workers).toHaveLength(2);
  expect((await team.sees("You have been resumed", "a")).text).toContain("task of a");
  expect((await team.sees("sent after the reboot", "b")).text).toContain("task of b");
  for (const { name, conversation, terminal } of before) {
    expect(await lead.ok("worker", "show", name)).toMatchObject({ conversation, tab: name });
    expect(sandbox.documentText()).not.toContain(`"${terminal}"`);
  }
});
