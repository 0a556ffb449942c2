import { expect, onTestFinished, test } from "vitest";
import { Ledger } from "../../src/ledger/ledger.ts";
import { startPuppet } from "../support/puppet.ts";
import { testTeam } from "../support/team.ts";

const REFUSAL = {
  code: 4,
  error: { code: "unknown_agent", changed: "nothing", message: expect.stringContaining('"newcomer"') },
};

test("a worker whose agent only a newer Intercom knows is listed and mailed, and nothing guesses at its files", async () => {
  const { sandbox, lead } = await testTeam();
  const worker = await startPuppet(lead, "api");
  const ledger = new Ledger(sandbox.stateDir);
  onTestFinished(() => ledger.close());
  ledger.database.run("UPDATE workers SET agent = 'newcomer'");

  expect((await lead.ok("status")).workers).toMatchObject([{ name: "api", agent: "newcomer" }]);
  expect((await lead.ok("send", "api", "Hello")).messages).toMatchObject([{ state: "queued" }]);
  expect(await lead.cli("worker", "close", "api")).toMatchObject(REFUSAL);
  expect(await lead.cli("worker", "close", "api", "--no-handoff")).toMatchObject(REFUSAL);
  expect(sandbox.clientCalls().map(({ method }) => method)).not.toContain("terminal.kill");

  // Once it has ended, closing it needs nothing of its host.
  await worker.exit(0);
  await lead.ok("worker", "close", "api");
  expect(await lead.cli("worker", "resume", "api")).toMatchObject(REFUSAL);
  expect(await lead.cli("worker", "purge", "api", "--yes")).toMatchObject(REFUSAL);
  expect(await lead.ok("worker", "forget", "api")).toMatchObject({ name: "api" });
});
