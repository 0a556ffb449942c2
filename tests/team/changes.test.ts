import { rmSync } from "node:fs";
import { expect, test } from "vitest";
import { tempFolder } from "../support/folders.ts";
import { DEAF, startCli, testTeam } from "../support/team.ts";

const kindsOf = ({ done }) => done.map(({ kind }) => kind);

async function intoClosedPipe(args, options) {
  const { child, ended } = startCli(args, options);
  child.stdout.destroy();
  return (await ended).stderr;
}

test("a command whose result can't be written says what it did", async () => {
  const { sandbox, lead } = await testTeam();
  const run = (...args) => intoClosedPipe(args, { env: lead.env, cwd: sandbox.root });
  expect(await run("takeover")).toContain(`It was partly done: made ${lead.address} the coordinator.`);
  await lead.library.startWorker({ name: "api", argv: DEAF });
  expect(await run("send", "api", "x", "--key", "k")).toContain("It was partly done: queued the message m1 for api.");
  expect(await run("send", "api", "x", "--key", "k")).toContain("Nothing changed.");
  expect(await run("withdraw", "m1")).toContain("It was partly done: marked m1 as withdrawn.");
  expect(await run("status")).toContain("Nothing changed.");
  await lead.library.send({ to: "coordinator", text: "note" });
  expect(await run("inbox")).toContain("Nothing changed.");
  await lead.library.closeWorkers({ names: ["api"], noHandoff: true });
  expect(await run("worker", "forget", "api")).toContain("It was partly done: took api off the team.");
});

test("a set-up whose result can't be written names its files", async () => {
  const home = tempFolder();
  const said = await intoClosedPipe(["setup", "codex"], { env: { ...process.env, CODEX_HOME: home } });
  expect(said).toContain(`It was partly done: changed ${home}`);
});

test("operations that run at once each report only their own writes", async () => {
  const { lead } = await testTeam();
  await lead.library.startWorker({ name: "api", argv: DEAF });
  const stop = new AbortController();
  const failureOf = (call) => call.catch((error) => error.toJSON());
  const waiting = failureOf(lead.library.inbox({ wait: true }, { signal: stop.signal }));
  const asking = failureOf(lead.library.ask({ to: "api", text: "Well?" }, { signal: stop.signal }));
  await expect.poll(async () => (await lead.library.history()).messages).toHaveLength(1);
  await lead.library.send({ to: "api", text: "meanwhile" });
  stop.abort();
  expect(await waiting).toMatchObject({ changed: "nothing" });
  expect(await waiting).not.toHaveProperty("done");
  expect(await asking).toMatchObject({
    changed: "partly",
    done: [{ kind: "message_queued", subject: "m1", text: "queued the question m1 for api" }],
  });
});

test("a start that is taken back has changed nothing, and one that stops later says how far it came", async () => {
  const { sandbox, lead } = await testTeam();
  const start = () => lead.library.startWorker({ name: "api", task: "Go", argv: DEAF }).catch((error) => error);
  sandbox.faults.next("terminal.run", { refuse: "spawn_failed" });
  expect(await start()).toMatchObject({ code: "core_refused", changed: "nothing", done: [] });
  sandbox.faults.next("doc.set", { refuse: "invalid_params" });
  expect(kindsOf(await start())).toEqual(["worker_added", "message_queued", "run_recorded", "terminal_started"]);
});

test("each of several targets has its own changes, and the command has them all", async () => {
  const { lead } = await testTeam();
  await lead.library.startWorker({ name: "api", argv: DEAF });
  const { error } = await lead.cli("worker", "close", "api", "nobody", "--no-handoff");
  expect(kindsOf(error)).toEqual(expect.arrayContaining(["terminal_stopped", "run_closed"]));
  expect(error.details.outcomes[1].error).toMatchObject({ code: "not_found", changed: "nothing" });
});

test("a client whose state folder was deleted refuses, and leaves the new ledger alone", async () => {
  const { sandbox, lead } = await testTeam();
  await lead.library.startWorker({ name: "api", argv: DEAF });
  const waiting = lead.library.inbox({ wait: true }).catch((error) => error);
  await lead.library.status();
  rmSync(sandbox.stateDir, { recursive: true });
  const refusal = { code: "ledger_unavailable", changed: "nothing", message: expect.stringContaining("was deleted") };
  await expect(lead.library.send({ to: "api", text: "lost" })).rejects.toMatchObject(refusal);
  expect(await waiting).toMatchObject(refusal);

  await lead.ok("worker", "start", "web", "--", ...DEAF);
  await expect(lead.library.startWorker({ name: "ghost", argv: DEAF })).rejects.toMatchObject(refusal);
  await expect(lead.library.inbox()).rejects.toMatchObject(refusal);
  await expect(lead.library.status()).rejects.toMatchObject(refusal);
  await lead.library.close();
  expect((await lead.ok("status")).workers).toMatchObject([{ name: "web" }]);
});
