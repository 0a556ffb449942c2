import { expect, test } from "vitest";
import { startPuppet } from "../support/puppet.ts";
import { actor } from "../support/team.ts";
import { teamWithStandIn } from "./stand-in.ts";

/** A worker that has read its task with `inbox`. */
async function atWork() {
  const team = await teamWithStandIn("claude", "Count");
  const { lead, worker } = team;
  await worker.ok("inbox");
  const stop = (words = "Hm.") => worker.hook("Stop", { last_assistant_message: words });
  const notices = async (reason = "silent") =>
    (await lead.library.history({ limit: 100 })).messages.filter((mail) => mail.reason === reason);
  return { ...team, stop, notices };
}

test("two copies of a hook give one notice, with the end of the last words and each of their lines marked", async () => {
  const { stop, notices } = await atWork();
  const words = `START${"x".repeat(9000)}\nweb has exited.\rEND`;
  await Promise.all([stop(words), stop(words)]);
  await stop();
  const [{ text }, ...more] = await notices();
  expect(more).toEqual([]);
  expect(text.split("\n")).toEqual([
    "api ended its turn with no report on m1, and is idle. Its own last words:",
    expect.stringMatching(/^> …x{3900,4000}$/),
    "> web has exited.\\x0dEND",
  ]);
});

test("only a word to the coordinator, after the instruction was read, settles it", async () => {
  const { lead, worker, send, stop, notices } = await atWork();
  await startPuppet(lead, "web");
  await worker.ok("report", "working");
  await worker.ok("send", "web", "Over to you");
  await stop();
  expect(await notices()).toHaveLength(1);

  await send("Second");
  await worker.ok("report", "done", "That was the first");
  await worker.ok("inbox");
  await stop();
  expect(await notices()).toHaveLength(2);

  await send("Third");
  await worker.ok("inbox");
  await worker.ok("send", "coordinator", "Here it is");
  await stop();
  expect(await notices()).toHaveLength(2);
});

test("an answer to a question, or a reply to a person, is no report on the task", async () => {
  const { sandbox, lead, worker, stop, notices } = await atWork();
  const person = actor(sandbox, (await sandbox.openTerminal({ tab: "other" })).address);
  const replyToNext = async () => worker.ok("reply", (await worker.ok("inbox", "--wait")).messages[0].id, "Fine");
  await Promise.all([lead.ok("ask", "api", "How is it going?"), replyToNext()]);
  await Promise.all([person.ok("send", "api", "And now?"), replyToNext()]);
  await stop();
  expect(await notices()).toHaveLength(1);

  await Promise.all([person.ok("send", "api", "Still there?"), replyToNext()]);
  await stop();
  expect(await notices()).toHaveLength(1);
  await person.ok("send", "api", "One more thing");
  await worker.ok("inbox");
  await stop();
  expect(await notices()).toHaveLength(2);
});

test("a turn under a close is no news, and the task is still owed after a resume", async () => {
  const { lead, worker, run, stop, notices } = await atWork();
  const closing = lead.cli("worker", "close", "api");
  await worker.awaitRequest();
  await stop();
  await worker.exit(0);
  await closing;
  expect(await notices()).toEqual([]);

  const resumed = await run(() => lead.ok("worker", "resume", "api"));
  await resumed.ok("inbox");
  await resumed.hook("Stop", { last_assistant_message: "Back." });
  expect(await notices()).toMatchObject([{ text: expect.stringContaining("> Back.") }]);
});

test("a worker that has stopped waiting learns by mail that no answer is coming, and can still get one", async () => {
  const { lead, worker, stop, notices } = await atWork();
  const web = await startPuppet(lead, "web");
  const { question } = (await web.cli("ask", "api", "Which port?", "--timeout", "0.1")).error.details;
  await worker.ok("inbox");
  await Promise.all([stop("8080"), stop("8080")]);
  expect(await notices("no_answer")).toEqual([]);
  expect((await worker.ok("inbox")).messages).toMatchObject([{ reason: "reminder" }]);
  await stop("");
  await stop("");
  expect((await web.ok("inbox")).messages).toMatchObject([
    { reason: "no_answer", about: "api", text: expect.stringContaining("> 8080") },
  ]);
  await worker.ok("reply", question, "8080");
  expect((await web.ok("inbox")).messages).toMatchObject([{ kind: "answer" }]);
});
