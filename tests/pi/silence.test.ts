import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { writeFiles } from "../support/files.ts";
import { call, gate, occurrences } from "../support/model.ts";
import { startPuppet } from "../support/puppet.ts";
import { actor } from "../support/team.ts";
import { ESCAPE, EXTENSION, piTeam } from "./team.ts";

const reasons = async ({ library }) => (await library.history()).messages.flatMap(({ reason }) => reason ?? []);

test("a Pi is working during its first task, and its prose answer is passed on once", async () => {
  const held = gate();
  const team = await piTeam(({ news }) => (news.includes("kind=task") ? held.hold("It is 42.") : "Just chatting."));
  const worker = await team.startWorker("api", { task: "Count" });
  await held.reached;
  await worker.becomes("working");
  held.release();
  expect((await team.lead.ok("wait")).messages).toMatchObject([
    { reason: "silent", about: "api", text: expect.stringMatching(/\n> It is 42\.$/) },
  ]);
  worker.enter("hello");
  await worker.shows("Just chatting.");
  await worker.becomes("idle");
  expect(await reasons(team)).toEqual(["silent"]);
});

test("a failed model and a person's Esc give one notice each, and the coordinator's own interrupt none", async () => {
  const team = await piTeam(() => ({ fail: 400 }));
  const worker = await team.startWorker("api", { task: "Count" });
  await team.lead.ok("wait");
  for (const stop of [() => team.lead.ok("worker", "interrupt", "api"), () => worker.type(ESCAPE)]) {
    const held = gate();
    team.model.script = () => held.hold();
    await worker.send("Try again");
    await held.reached;
    await worker.becomes("working");
    await stop();
    await worker.becomes("idle");
  }
  expect((await team.lead.ok("wait")).messages).toMatchObject([{ text: expect.stringContaining("was interrupted") }]);
  expect(await reasons(team)).toEqual(["error", "silent"]);
});

test("a Pi that answers a question in prose is reminded once, and then the ask ends", async () => {
  const team = await piTeam(({ news }) => (news.includes("not answered") ? "I said seven." : "Seven."));
  await team.startWorker("api");
  const { code, error } = await team.lead.cli("ask", "api", "How many?");
  expect([code, error]).toMatchObject([4, { code: "no_answer", details: { lastWords: "I said seven." } }]);
  expect(await team.stateOf(error.details.question)).toBe("delivered");
  expect((await team.lead.ok("inbox")).messages).toEqual([]);
  expect(occurrences(team.model.seen.at(-1), "not answered")).toBe(1);

  team.model.script = ({ news }) => {
    const id = /intercom_reply with id (m\d+)/.exec(news)?.[1];
    return id ? call("intercom_reply", { id, text: "Eight." }) : "Hm.";
  };
  expect((await team.lead.ok("ask", "api", "And now?")).answer.text).toBe("Eight.");
});

test("a Pi coordinator that puts a worker's question to its user is not reminded, and the ask goes on waiting", async () => {
  const team = await piTeam(({ news }) => {
    if (news.includes("kind=question")) return "Which port do you want?";
    return news.includes("Use 8080") ? call("intercom_reply", { id: "m1", text: "8080" }) : "Told it.";
  });
  const pi = await team.openPi(["-e", EXTENSION]);
  const lead = actor(team.sandbox, pi.terminal, { env: team.env });
  const worker = await startPuppet(lead, "api");
  const asking = worker.ok("ask", "coordinator", "Which port?");
  await pi.shows("Which port do you want?");
  await expect.poll(() => team.sandbox.terminal(pi.terminal).status?.state).toMatch(/idle|done/);
  pi.enter("Use 8080");
  expect((await asking).answer.text).toBe("8080");
  expect(await reasons(team)).toEqual([]);
});

test("a Pi that a wrapper runs again gets the worker's mail, and the task that the first left is news", async () => {
  const held = gate();
  const team = await piTeam(({ news }) => {
    if (news.includes("kind=task")) return call("bash", { command: "echo $PPID" });
    return /^\d+\s*$/.test(news) ? held.hold() : undefined;
  });
  const program = join(team.home, "wrapper");
  writeFileSync(program, '#!/bin/sh\npi "$@"\npi "$@"\n', { mode: 0o755 });
  writeFiles(team.home, { "herdr-intercom/config.json": { agents: { pi: { program } } } });
  const lead = actor(team.sandbox, team.lead.address, { env: { ...team.env, XDG_CONFIG_HOME: team.home } });
  await lead.ok("worker", "start", "api", "--task", "Count");
  await held.reached;
  process.kill(Number(team.model.seen.at(-1).news), "SIGKILL");
  expect((await team.lead.ok("wait")).messages).toMatchObject([{ reason: "silent" }]);
  await lead.ok("send", "api", "Hello again");
  await team.sees("Hello again");
});
