import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call, gate, occurrences } from "../support/model.ts";
import { ESCAPE, isCompaction, otherExtension, piTeam } from "./team.ts";

/** Sends a last message, by which time any repeat of the earlier ones would have come. */
async function expectOnce({ sees, delivered }, worker, ...texts) {
  await delivered(await worker.send("the end"));
  const seen = await sees("the end");
  const transcript = JSON.stringify(await worker.entries());
  for (const text of texts) expect([text, transcript.split(text).length - 1]).toEqual([text, 1]);
  return seen;
}

async function busyWorker(options = {}) {
  const held = gate();
  const team = await piTeam(({ news }) => (news.includes("take your time") ? held.hold() : undefined));
  const worker = await team.startWorker("api", { task: "first task", ...options });
  await worker.shows("ok");
  await worker.becomes("idle");
  worker.enter("take your time");
  await held.reached;
  team.model.script = () => undefined;
  return { team, worker, held };
}

test("an idle Pi is woken by mail, framed with its sender, and a person's draft stays as it is", async () => {
  const team = await piTeam();
  const worker = await team.startWorker("api", { task: "first task" });
  const first = await team.sees("first task");
  expect(first.news).toMatch(/kind=task from="coordinator">\nfirst task\n/);
  expect(first.system).toContain('Your name is "api".');
  await worker.becomes("idle");

  worker.type("half a thought");
  await worker.shows("half a thought");
  await team.delivered(await worker.send("second task"));
  expect(occurrences(await expectOnce(team, worker, "first task", "second task"), "half a thought")).toBe(0);
  await worker.becomes("idle");
  worker.enter(", finished");
  await team.sees("half a thought, finished");
});

test("a busy Pi gets its mail together after the turn, and until then it can be withdrawn", async () => {
  const { team, worker, held } = await busyWorker();
  const ids = [await worker.send("mail one"), await worker.send("a mistake"), await worker.send("mail two")];
  await team.library.withdraw({ id: ids[1] });
  expect(await team.stateOf(ids[0])).toBe("queued");
  held.release();
  expect((await team.sees("mail one")).news).toMatch(/mail one.*mail two/s);
  expect((await expectOnce(team, worker, "mail one", "mail two")).text).not.toContain("a mistake");
});

test("mail reaches a Pi in the middle of a run, after the tool that is running", async () => {
  const team = await piTeam(({ news }) =>
    news.includes("kind=task") ? call("bash", { command: "until [ -e go ]; do sleep 0.05; done; echo built" }) : "ok",
  );
  const worker = await team.startWorker("api", { task: "build" });
  await team.delivered("m1");
  await worker.send("change of plan");
  appendFileSync(join(team.sandbox.root, "go"), "");
  expect((await team.sees("change of plan")).fresh.map(({ role }) => role)).toEqual(["tool", "user"]);
});

test("Esc loses no mail, and puts none in the editor", async () => {
  const { team, worker } = await busyWorker();
  const id = await worker.send("sent before Esc");
  worker.type(ESCAPE);
  await team.delivered(id);
  await expectOnce(team, worker, "sent before Esc");
  await worker.becomes("idle");
  worker.enter("typed afterwards");
  expect((await team.sees("typed afterwards")).news.trim()).toBe("typed afterwards");
});

test.each(["/compact", "a full context"])("mail waits out a compaction caused by %s", async (cause) => {
  const summary = gate();
  const team = await piTeam((seen) => {
    if (isCompaction(seen)) return summary.hold("a summary");
    return seen.news.includes("a full context") ? { text: "full", promptTokens: 127_000 } : "ok";
  });
  const worker = await team.startWorker("api", { task: "first task" });
  await team.delivered("m1");
  await worker.becomes("idle");
  worker.enter(cause);
  await summary.reached;
  const id = await worker.send("sent while compacting");
  expect(await team.stateOf(id)).toBe("queued");
  summary.release();
  expect((await team.sees("sent while compacting")).text).toContain("a summary");
  await expectOnce(team, worker, "sent while compacting");
});

test("a failing model neither loses mail nor gets it again", async () => {
  const team = await piTeam(({ news }) => (news.includes("the end") ? "ok" : { fail: 400 }));
  const worker = await team.startWorker("api", { task: "first task" });
  await team.delivered("m1");
  expect((await team.library.wait()).messages[0].text).toContain("Scripted failure 400");
  await expectOnce(team, worker, "first task");
  expect(team.model.seen).toHaveLength(2);
});

test("`worker interrupt` ends a Pi's turn", async () => {
  const { team, worker } = await busyWorker();
  await team.library.interruptWorker({ name: "api" });
  await worker.shows("aborted");
  await worker.becomes("idle");
});

test("delivery goes on across /reload, and follows the worker into a /new conversation", async () => {
  const team = await piTeam();
  const worker = await team.startWorker("api", { task: "first task" });
  await team.delivered("m1");
  await worker.becomes("idle");
  worker.enter("/reload");
  await worker.shows("Reloaded");
  await worker.send("after the reload");
  const seen = await expectOnce(team, worker, "first task", "after the reload");
  expect(seen.tools.filter((name) => name === "intercom_send")).toHaveLength(1);

  const before = await worker.show();
  await worker.becomes("idle");
  worker.enter("/new");
  await expect.poll(async () => (await worker.show()).conversation).not.toBe(before.conversation);
  await team.delivered(await worker.send("after /new"));
  expect((await team.sees("after /new")).text).not.toContain("first task");
});

test("mail waits while a dialog is open, and the dialog stays for the person", async () => {
  const asks = otherExtension(`pi.registerCommand("deploy", { async handler(_, ctx) {
    ctx.ui.notify("answered " + await ctx.ui.confirm("Deploy now?", "")) } })`);
  const team = await piTeam();
  const worker = await team.startWorker("api", { task: "first task", argv: ["-e", asks] });
  await team.delivered("m1");
  await worker.becomes("idle");
  worker.enter("/deploy");
  await worker.becomes("blocked");
  const id = await worker.send("sent at the dialog");
  await expect(team.library.ask({ to: "api", text: "Anyone there?", timeout: 0.5 })).rejects.toThrow("is queued");
  await worker.shows("Deploy now?");
  worker.type("\r");
  await worker.shows("answered true");
  await team.delivered(id);
});

test("mail that another extension drops on its way to the transcript goes again", async () => {
  const { team, worker, held } = await busyWorker({
    argv: ["-e", otherExtension('pi.on("turn_end", () => ({ entries: [], continue: false }))')],
  });
  const id = await worker.send("dropped once");
  held.release();
  await team.delivered(id);
  await expectOnce(team, worker, "dropped once");
});

test.each([
  ["has claimed mail but not written it", "turn_end", 0],
  ["has written mail but not confirmed it", "turn_start", 1],
])("a Pi that is killed when it %s has it once after a resume", async (_when, event, written) => {
  const dies = otherExtension(`let armed = false;
    pi.on("${event}", () => { if (armed) process.kill(process.pid, "SIGKILL") });
    pi.registerCommand("arm", { async handler(_, ctx) { armed = true; ctx.ui.notify("now armed") } })`);
  const { team, worker, held } = await busyWorker({ argv: ["-e", dies] });
  worker.enter("/arm");
  await worker.shows("now armed");
  const id = await worker.send("sent at the kill");
  held.release();
  await worker.becomes("exited");
  await expect(team.library.withdraw({ id })).rejects.toThrow("being delivered");
  expect(JSON.stringify(await worker.entries()).split("sent at the kill")).toHaveLength(written + 1);

  await team.library.resumeWorkers({ names: ["api"] });
  await team.delivered(id);
  await team.delivered(await worker.send("the end"));
  const entries = await worker.entries();
  expect(entries.filter(({ details }) => details?.intercomMail?.includes(id))).toHaveLength(1);
  expect((await team.sees("the end")).text).toMatch(/first task.*\nsent at the kill\n/s);
});

test("a first task whose Pi is killed before it has a transcript goes again", async () => {
  const held = gate();
  const team = await piTeam(() => held.hold());
  const worker = await team.startWorker("api", { task: "first task" });
  await held.reached;
  expect(await team.stateOf("m1")).toBe("queued");
  process.kill((await worker.show()).pid, "SIGKILL");
  await worker.becomes("exited");
  team.model.script = () => undefined;
  await team.library.resumeWorkers({ names: ["api"] });
  await team.delivered("m1");
  expect((await worker.entries()).filter(({ details }) => details?.intercomMail?.includes("m1"))).toHaveLength(1);
});
