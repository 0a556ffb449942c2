import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { currentRuntime } from "../../src/base/runtime.ts";
import { send } from "../../src/operations/mail.ts";
import { runOperation } from "../../src/operations/run.ts";
import { identifySelf } from "../../src/process/identity.ts";
import { Client } from "../../src/team/client.ts";
import { DEAF, testTeam } from "../support/team.ts";

/** This process as an agent in a terminal. */
function agentIn(sandbox, address, root = sandbox.root) {
  const runtime = currentRuntime({ env: sandbox.environment(address), cwd: root });
  const process = identifySelf(runtime);
  const client = new Client(runtime, { root, agent: { process, conversation: () => "c1" } });
  onTestFinished(() => client.close());
  return { client, process, send: (to) => runOperation(client, send, { to, text: "hello" }) };
}

test("the agent of an abandoned worker doesn't replace a person as coordinator", async () => {
  const { sandbox, lead } = await testTeam();
  const { id, terminal } = await lead.library.startWorker({ name: "api", argv: DEAF });
  const agent = agentIn(sandbox, terminal);
  await lead.library.recover({ id: agent.client.ledger.records.latestOf(id).id, abandon: true });

  await agent.send("coordinator");
  expect(await lead.library.status()).toMatchObject({ you: "coordinator", coordinator: { terminal: lead.address } });
  expect((await lead.library.inbox()).messages).toMatchObject([{ from: "user", text: "hello" }]);
});

test("an agent that moves to another team is found in that one", async () => {
  const { sandbox, lead } = await testTeam();
  const other = join(sandbox.root, "other");
  mkdirSync(other);
  for (const root of [sandbox.root, other, sandbox.root]) {
    await lead.ok("--root", root, "worker", "start", "api", "--", ...DEAF);
    const agent = agentIn(sandbox, lead.address, root);
    await agent.send("api");
    expect(agent.client.ledger.teams.ledBy(agent.process).root).toBe(root);
    await lead.ok("--root", root, "worker", "close", "api", "--no-handoff");
  }
});
