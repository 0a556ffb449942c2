import { expect, onTestFinished, test } from "vitest";
import { currentRuntime } from "../../src/base/runtime.ts";
import { identifySelf } from "../../src/process/identity.ts";
import { Client } from "../../src/team/client.ts";
import { Toolbox } from "../../src/tools/toolbox.ts";
import { startPuppet } from "../support/puppet.ts";
import { testTeam } from "../support/team.ts";

async function coordinator() {
  const { sandbox, lead } = await testTeam();
  const api = await startPuppet(lead, "api");
  const runtime = currentRuntime({ env: lead.env, cwd: sandbox.root });
  const client = new Client(runtime, { agent: { process: identifySelf(runtime), conversation: () => "c1" } });
  const toolbox = new Toolbox(client, "coordinator");
  onTestFinished(() => toolbox.finish({ cancelCloses: true }).then(() => client.close()));
  const use = async (name, input = {}) => {
    const result = await toolbox.call(`intercom_${name}`, input);
    result.settle(true);
    return result.text;
  };
  return { sandbox, api, use };
}

test("a tool's wait ends when its workers are idle, and says what would wake them", async () => {
  const { api, use } = await coordinator();
  await api.signal("idle");
  expect(await use("wait")).toMatch(/^api is idle with no mail queued.*intercom_send/);
});

test("a time-out names a question of the caller's that holds a worker up", async () => {
  const { api, use } = await coordinator();
  const asking = api.ok("ask", "coordinator", "Which port?");
  expect(await use("wait")).toContain("Which port?");
  expect(await use("wait", { timeout: 1 })).toMatch(/api is waiting for your answer to m1.*intercom_reply/);
  await use("reply", { id: "m1", text: "8080" });
  await asking;
});

test("the inbox tool has an exit that nobody waited for, and a later wait says it again", async () => {
  const { sandbox, api, use } = await coordinator();
  await api.exit(134);
  await sandbox.finished(api.terminal);
  expect(await use("inbox")).toContain("exit code 134");
  expect(await use("wait")).toMatch(/^api has exited \(exit code 134\)/);
});
