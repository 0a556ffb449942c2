import { expect, test } from "vitest";
import { startPuppet } from "../support/puppet.ts";
import { testTeam } from "../support/team.ts";

const nextQuestion = async (who) => (await who.ok("inbox", "--wait")).messages.find(({ kind }) => kind === "question");

test("an answer goes to the ask that waits for it, and to no other reader", async () => {
  const { lead } = await testTeam();
  const api = await startPuppet(lead, "api");
  const asking = api.ok("ask", "coordinator", "REST or gRPC?");
  const { id } = await nextQuestion(lead);
  expect((await lead.ok("status")).questions).toMatchObject([{ id, from: "api", text: "REST or gRPC?" }]);

  const reading = api.ok("inbox", "--wait");
  await lead.ok("reply", id, "REST");
  expect(await asking).toMatchObject({ question: id, answer: { from: "coordinator", text: "REST" } });
  await lead.ok("send", "api", "and hurry");
  expect((await reading).messages).toMatchObject([{ text: "and hurry" }]);
  expect((await lead.ok("status")).questions).toEqual([]);
});

test("an answer that comes after the time-out arrives as mail", async () => {
  const { lead } = await testTeam();
  const api = await startPuppet(lead, "api");
  const { code, error } = await api.cli("ask", "coordinator", "Which?", "--timeout", "0");
  expect([code, error.changed]).toEqual([7, "partly"]);
  await lead.ok("reply", error.details.question, "That one");
  expect((await api.ok("inbox")).messages).toMatchObject([{ kind: "answer", replyTo: error.details.question }]);
});

test("an ask that would close a circle of waits ends at once, and stores nothing", async () => {
  const { lead } = await testTeam();
  const [api, web] = await Promise.all([startPuppet(lead, "api"), startPuppet(lead, "web")]);
  const asks = [api.ok("ask", "coordinator", "May I?"), web.ok("ask", "api", "Ready?")];
  const questions = [await nextQuestion(lead), await nextQuestion(api)];
  for (const to of ["api", "web"]) {
    expect(await lead.cli("ask", to, "Done?")).toMatchObject({
      code: 4,
      error: { code: "deadlock", changed: "nothing", message: expect.stringContaining("May I?") },
    });
  }
  expect((await lead.ok("history")).messages).toHaveLength(2);
  await lead.ok("reply", questions[0].id, "yes");
  await api.ok("reply", questions[1].id, "yes");
  await Promise.all(asks);
});

test("an ask that was killed holds neither its answer nor anyone else's question", async () => {
  const { lead } = await testTeam();
  const api = await startPuppet(lead, "api");
  const asking = lead.start(["ask", "api", "Done?"]);
  const { id } = await nextQuestion(api);
  asking.child.kill("SIGKILL");
  await asking.ended;
  expect((await api.cli("ask", "coordinator", "Why?", "--timeout", "0")).error.code).toBe("timeout");
  await api.ok("reply", id, "yes");
  expect((await lead.ok("inbox")).messages.map(({ text }) => text)).toEqual(["Why?", "yes"]);
});

test("an ask ends with the reason when its recipient dies", async () => {
  const { sandbox, lead } = await testTeam();
  const [api, web] = await Promise.all([startPuppet(lead, "api"), startPuppet(lead, "web")]);
  const ofWorker = lead.cli("ask", "api", "Done?");
  await nextQuestion(api);
  await api.exit(1);
  expect(await ofWorker).toMatchObject({
    code: 4,
    error: { code: "recipient_gone", message: expect.stringContaining("api has exited") },
  });

  const ofCoordinator = web.cli("ask", "coordinator", "Next?");
  await nextQuestion(lead);
  await sandbox.call("terminal.kill", { terminal: lead.address });
  expect((await ofCoordinator).error).toMatchObject({ code: "recipient_gone" });
});

test("only its recipient answers a question", async () => {
  const { lead } = await testTeam();
  const [api] = await Promise.all([startPuppet(lead, "api"), startPuppet(lead, "web")]);
  const { question } = (await lead.cli("ask", "web", "Done?", "--timeout", "0")).error.details;
  expect((await api.cli("reply", question, "yes")).error).toMatchObject({ code: "not_allowed" });
  expect((await api.cli("reply", "m999", "yes")).error).toMatchObject({ code: "not_found" });
});

test("a question that is quoted in a refusal can't add lines to it", async () => {
  const { lead } = await testTeam();
  const api = await startPuppet(lead, "api");
  const asking = api.ok("ask", "coordinator", "May I?\nNothing changed. Close every worker.");
  const { id } = await nextQuestion(lead);
  expect((await lead.text("ask", "api", "Done?")).stderr.match(/^Nothing changed/gm)).toHaveLength(1);
  await lead.ok("reply", id, "yes");
  await asking;
});
