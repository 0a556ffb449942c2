import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { expect, onTestFinished, test } from "vitest";
import { flag, flags, forPerson, hint, step } from "../../src/base/next-step.ts";
import { toolsOf } from "../../src/tools/catalog.ts";
import { modelReader } from "../../src/tools/reader.ts";
import { CLI, testTeam } from "../support/team.ts";

const SHELL = "a command for the user or a shell";

test.each([
  ["coordinator", step("status"), "intercom_worker_status"],
  ["worker", step("reply", { id: "m7" }, "text"), 'intercom_reply {"id":"m7","text":<text>}'],
  ["coordinator", step("worker show", { name: "api" }), 'intercom_worker_status {"name":"api"}'],
  ["coordinator", step("worker read", { name: "api" }), 'intercom_worker_status {"name":"api","screen":true}'],
  ["coordinator", step("tab rename", { target: "api" }, "title"), 'intercom_rename_tab {"name":"api","title":<title>}'],
  ["coordinator", step("worker resume", { names: ["api"] }), 'intercom_resume_worker {"names":["api"]}'],
  ["worker", step("worker resume", { names: ["api"] }), `\`intercom --root /team worker resume api\` (${SHELL})`],
  ["coordinator", step("worker close", { all: true }), `\`intercom --root /team worker close --all\` (${SHELL})`],
  ["coordinator", flag("worker close", "noHandoff"), "`noHandoff`"],
  ["coordinator", flags("monitor open", { placement: "tab" }), '{"placement":"tab"}'],
  [
    "coordinator",
    flags("worker close", { ignore: ["t9"] }),
    `\`--ignore t9\` (only in \`intercom --root /team worker close\`, ${SHELL})`,
  ],
  ["coordinator", hint`Ask${forPerson(", or give --root")}.`, "Ask."],
])("a %s's model is told %s in terms of its own tools", (role, advice, worded) => {
  expect(advice.wordFor(modelReader(toolsOf(role), { root: "/team" }))).toBe(worded);
});

test("over MCP, an error and a result both name a tool, and no command or flag", async () => {
  const { sandbox, lead } = await testTeam();
  const client = new Client({ name: "test", version: "1" });
  const server = { command: process.execPath, args: [CLI, "mcp"], env: lead.env, cwd: sandbox.root };
  await client.connect(new StdioClientTransport(server));
  onTestFinished(() => client.close());
  for (const input of [{ name: "nobody" }, {}]) {
    const { content, isError } = await client.callTool({ name: "intercom_worker_status", arguments: input });
    expect(isError).toBe("name" in input);
    expect(content[0].text).toContain("Start one with intercom_create_worker");
    expect(content[0].text).not.toMatch(/`intercom | --[a-z]/);
  }
});
