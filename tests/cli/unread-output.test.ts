import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, onTestFinished, test } from "vitest";
import { Ledger } from "../../src/ledger/ledger.ts";
import { actor, CLI, DEAF, testTeam } from "../support/team.ts";

const TEXT = "line\n".repeat(200_000);

async function teamWithLongMail() {
  const { sandbox, lead } = await testTeam();
  await lead.library.startWorker({ name: "api", argv: DEAF });
  await actor(sandbox, undefined).library.send({ to: "coordinator", text: TEXT });
  const isQueued = async () => (await lead.library.inbox()).messages.some(({ text }) => text === TEXT);
  return { sandbox, lead, isQueued };
}

test.each([
  ["SIGINT", ["inbox"]],
  ["SIGTERM", ["inbox", "--json"]],
] as const)("one %s ends %j while nobody reads it, and the mail stays queued", async (signal, args) => {
  const { sandbox, lead, isQueued } = await teamWithLongMail();
  const child = spawn(process.execPath, [CLI, ...args], { env: lead.env, cwd: sandbox.root });
  onTestFinished(() => void child.kill("SIGKILL"));
  await once(child.stdout, "readable");
  child.kill(signal);
  expect(await once(child, "exit")).toEqual([null, signal]);
  expect(await isQueued()).toBe(true);
});

test("one SIGTERM ends an MCP server whose answers nobody reads", async () => {
  const { sandbox, lead } = await testTeam();
  const child = spawn(process.execPath, [CLI, "mcp"], { env: lead.env, cwd: sandbox.root });
  onTestFinished(() => void child.kill("SIGKILL"));
  const requests = Array.from({ length: 300 }, (_, id) => JSON.stringify({ jsonrpc: "2.0", id, method: "tools/list" }));
  child.stdin.write(`${requests.join("\n")}\n`);
  await once(child.stdout, "readable");
  child.kill("SIGTERM");
  await expect.poll(() => child.exitCode ?? child.signalCode).not.toBeNull();
});

test("one SIGTERM ends a command whose terminal has stopped its output", async () => {
  const { sandbox, lead, isQueued } = await teamWithLongMail();
  const script = 'read go; exec env HC_TERMINAL_ID="$2" "$0" "$1" inbox';
  const argv = ["sh", "-c", script, process.execPath, CLI, lead.address];
  const { address, pid } = await sandbox.openTerminal({ argv, keep: false });
  // Ctrl+S stops the output.
  sandbox.type(address, "\r\x13");
  const ledger = new Ledger(sandbox.stateDir);
  onTestFinished(() => ledger.close());
  await expect.poll(() => ledger.messages.many("claim IS NOT NULL").length).toBe(1);
  process.kill(pid, "SIGTERM");
  await sandbox.finished(address);
  expect(await isQueued()).toBe(true);
});
