import { expect, onTestFinished, test } from "vitest";
import { currentRuntime } from "../../src/base/runtime.ts";
import { WAKE_PROMPT } from "../../src/hosts/codex/hooks.ts";
import { identifySelf } from "../../src/process/identity.ts";
import { Client } from "../../src/team/client.ts";
import { Toolbox } from "../../src/tools/toolbox.ts";
import { startCli, testTeam } from "../support/team.ts";

test("a Codex coordinator's wake-up costs no turn once its mail has gone, and other prompts pass", async () => {
  const { sandbox, lead } = await testTeam();
  const runtime = currentRuntime({ env: lead.env, cwd: sandbox.root });
  const client = new Client(runtime, { agent: { process: identifySelf(runtime), conversation: () => "c1" } });
  onTestFinished(() => client.close());
  // This process becomes the coordinator, and is the parent of the hooks.
  expect((await new Toolbox(client, "coordinator").call("intercom_open_monitor", {})).isError).toBe(false);

  const submit = async (prompt) => {
    const input = JSON.stringify({ hook_event_name: "UserPromptSubmit", session_id: "c1", prompt });
    return (await startCli(["hook", "codex"], { env: lead.env, input }).ended).stdout;
  };
  expect(await submit(WAKE_PROMPT)).toContain('"decision":"block"');
  expect(await submit("Hello")).toBe("");
});
