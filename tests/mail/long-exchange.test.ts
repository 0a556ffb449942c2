import { expect, onTestFinished, test } from "vitest";
import { currentRuntime } from "../../src/base/runtime.ts";
import { Ledger } from "../../src/ledger/ledger.ts";
import { reply, send } from "../../src/operations/mail.ts";
import { runOperation } from "../../src/operations/run.ts";
import { Client } from "../../src/team/client.ts";
import { DEAF, testTeam } from "../support/team.ts";

/** Two workers, each as a function that runs an operation as that worker. */
async function pair() {
  const { sandbox, lead } = await testTeam();
  const ledger = new Ledger(sandbox.stateDir);
  onTestFinished(() => ledger.close());
  async function start(name) {
    const { id, terminal } = await lead.library.startWorker({ name, argv: DEAF });
    const { token, pid } = ledger.records.latestOf(id);
    const env = { ...sandbox.environment(terminal), INTERCOM_TOKEN: token };
    const client = new Client(currentRuntime({ env, cwd: sandbox.root, pid }));
    onTestFinished(() => client.close());
    return (operation, input) => runOperation(client, operation, input);
  }
  return { api: await start("api"), web: await start("web"), news: async () => (await lead.library.inbox()).messages };
}

test("two workers that reply to each other without end bring one notice", async () => {
  const { api, web, news } = await pair();
  let { id } = (await api(send, { to: "web", text: "Thanks" })).messages[0];
  async function goOn(rounds) {
    for (let round = 0; round < rounds; round++) {
      for (const worker of [web, api]) ({ id } = await worker(reply, { id, text: "No, thank you" }));
    }
  }
  await goOn(10);
  expect(await news()).toEqual([]);
  await goOn(100);
  expect(await news()).toMatchObject([
    { reason: "long_exchange", text: expect.stringMatching(/api and web|web and api/) },
  ]);
});

test("much mail that mostly goes one way brings none", async () => {
  const { api, web, news } = await pair();
  for (let sent = 0; sent < 200; sent++) {
    await api(send, { to: "web", text: `Row ${sent}` });
    if (sent % 50 === 0) await web(send, { to: "api", text: "Got them" });
  }
  expect(await news()).toEqual([]);
});
