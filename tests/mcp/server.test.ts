import { spawn } from "node:child_process";
import { once } from "node:events";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { expect, onTestFinished, test } from "vitest";
import { actor, CLI, DEAF, OBEDIENT, testTeam } from "../support/team.ts";

async function connect(env, cwd, options = {}) {
  const client = new Client({ name: "test", version: "1" }, options);
  await client.connect(new StdioClientTransport({ command: process.execPath, args: [CLI, "mcp"], env, cwd }));
  onTestFinished(() => client.close());
  const use = async (name, input = {}, callOptions = {}) => {
    const { content, isError } = await client.callTool({ name: `intercom_${name}`, arguments: input }, callOptions);
    return { text: content[0].text, isError };
  };
  return { client, use };
}

async function ledTeam(argv = DEAF) {
  const { sandbox, lead } = await testTeam();
  await lead.library.startWorker({ name: "api", argv });
  const user = actor(sandbox, (await sandbox.openTerminal({ tab: "mine" })).address).library;
  const stateOf = async (id) => (await user.history({ with: id })).messages[0].state;
  return { sandbox, lead, user, stateOf, ...(await connect(lead.env, sandbox.root)) };
}

test.each([
  ["initialize", {}],
  ["server/discover", { versionNegotiation: { mode: { pin: "2026-07-28" } } }],
])("a client that opens with %s gets the coordinator's tools, and can call one", async (_opening, options) => {
  const { sandbox, lead } = await testTeam();
  const { client, use } = await connect(lead.env, sandbox.root, options);
  const names = (await client.listTools()).tools.map(({ name }) => name);
  expect(names).toContain("intercom_create_worker");
  expect(names).not.toContain("intercom_report_handoff");
  expect(client.getInstructions()).toContain("never poll");
  expect(await use("worker_status")).toEqual({ text: expect.stringContaining("No workers"), isError: false });
});

test("a server inside a worker lists only a worker's tools", async () => {
  const { sandbox, lead } = await testTeam();
  const list = `${JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/list" })}`;
  const script = '{ echo "$2"; cat; } | "$0" "$1" mcp | { head -n 1 | grep -o \'"name":"[a-z_]*"\'; echo listed; }';
  const { terminal } = await lead.library.startWorker({
    name: "api",
    argv: ["sh", "-c", script, process.execPath, CLI, list],
  });
  await expect.poll(() => sandbox.screen(terminal)).toMatch(/intercom_report_handoff.*listed/s);
  expect(await sandbox.screen(terminal)).not.toMatch(/create_worker|close_worker/);
});

test("outside herdr a call fails with the remedy, and the server goes on", async () => {
  const { use } = await connect(process.env, process.cwd());
  for (const name of ["worker_status", "inbox"]) {
    expect(await use(name)).toEqual({ text: expect.stringContaining("intercom demo"), isError: true });
  }
});

test("mail in a result is delivered once, when the response has been written", async () => {
  const { user, use, stateOf } = await ledTeam();
  const waiting = use("wait");
  const { messages } = await user.send({ to: "coordinator", text: "news" });
  expect((await waiting).text).toMatch(/from="user">\nnews\n/);
  await expect.poll(() => stateOf(messages[0].id)).toBe("delivered");
  expect((await use("inbox")).text).toBe("No mail.");
});

test("a cancelled call stops waiting, and takes no mail", async () => {
  const { user, use, stateOf } = await ledTeam();
  const questions = async () => (await user.status()).questions.length;
  const cancel = new AbortController();
  const calls = [
    use("wait", {}, { signal: cancel.signal }),
    use("ask", { to: "api", text: "Ready?" }, { signal: cancel.signal }),
  ];
  await expect.poll(questions).toBe(1);
  cancel.abort();
  expect((await Promise.allSettled(calls)).map(({ status }) => status)).toEqual(["rejected", "rejected"]);
  await expect.poll(questions).toBe(0);

  const { messages } = await user.send({ to: "coordinator", text: "later" });
  await use("worker_status");
  expect(await stateOf(messages[0].id)).toBe("queued");
  expect((await use("inbox")).text).toContain("later");
});

test("a close returns at once, and a wait then gives its outcome", async () => {
  const { use } = await ledTeam(OBEDIENT);
  expect((await use("close_worker", { names: ["api"] })).text).toContain("Not closed yet");
  expect((await use("wait")).text).toMatch(/Closed api.*all done/s);
});

test("a client that leaves calls off its close, and the outcome waits as mail", async () => {
  const { client, lead, use } = await ledTeam();
  await use("close_worker", { names: ["api"] });
  await expect.poll(async () => (await lead.library.showWorker({ name: "api" })).unread.count).toBe(1);
  await client.close();
  expect((await lead.library.inbox({ wait: true })).messages[0].text).toContain("The close of api failed");
  expect(await lead.library.showWorker({ name: "api" })).toMatchObject({ stage: "submitted", closing: false });
});

test.each(["its input ends", "it is told to stop"])("the server exits cleanly when %s", async (how) => {
  const server = spawn(process.execPath, [CLI, "mcp"]);
  onTestFinished(() => void server.kill("SIGKILL"));
  server.stdin.write(`not json\n${JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/list" })}\n`);
  await once(server.stdout, "data");
  if (how === "its input ends") server.stdin.end();
  else server.kill("SIGTERM");
  expect(await once(server, "exit")).toEqual([0, null]);
});
