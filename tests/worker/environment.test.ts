import { execFileSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { currentRuntime } from "../../src/base/runtime.ts";
import { argvWithEnvironment } from "../../src/lifecycle/environment.ts";
import { tempFolder } from "../support/folders.ts";
import { actor, CLI, DEAF, testTeam } from "../support/team.ts";

const envOfRun = (sandbox) => sandbox.clientCalls("terminal.run").at(-1).params.env;

test("a worker gets HC_SOCKET only if its caller chose one, and finds its core without it", async () => {
  const { sandbox, lead } = await testTeam();
  const plain = actor(sandbox, lead.address, { env: { HC_SOCKET: undefined } });
  // The sandbox's core has HC_SOCKET in its own environment, and hands it down. A real one need not.
  const asksCore = ["sh", "-c", 'unset HC_SOCKET; "$0" "$1" layout; cat', process.execPath, CLI];
  const { terminal } = await plain.ok("worker", "start", "api", "--", ...asksCore);
  expect(envOfRun(sandbox)).not.toHaveProperty("HC_SOCKET");
  await expect.poll(() => sandbox.screen(terminal)).toContain("lead");

  await plain.ok("--socket", sandbox.socket, "worker", "start", "web", "--", ...DEAF);
  expect(envOfRun(sandbox).HC_SOCKET).toBe(sandbox.socket);
  await lead.ok("worker", "start", "docs", "--", ...DEAF);
  expect(envOfRun(sandbox).HC_SOCKET).toBe(sandbox.socket);
});

test("a worker never gets the private socket or the secret of its caller's terminal", async () => {
  const { sandbox, lead } = await testTeam();
  const own = join(tempFolder(), "own.sock");
  symlinkSync(sandbox.socket, own);
  const env = { HC_SOCKET: own, HC_TERMINAL_SOCKET: own, HC_ENDPOINT: "1", OSC7577_TOKEN: "secret" };
  const shows = ["sh", "-c", 'echo "<$HC_SOCKET,$HC_ENDPOINT,$OSC7577_TOKEN>"; cat'];
  const { terminal } = await actor(sandbox, lead.address, { env }).ok("worker", "start", "api", "--", ...shows);
  await expect.poll(() => sandbox.screen(terminal)).toContain(`<${sandbox.socket},,>`);
});

test.each(["linux", "win32"])("the launcher for %s unsets what an agent left in core's environment", (platform) => {
  const runtime = currentRuntime({ platform, env: { PATH: process.env.PATH, API_KEY: "key" } });
  const record = { id: "r1", env: {}, argv: ["sh", "-c", 'echo "$API_KEY,$AI_AGENT,$CLAUDE_CODE_CHILD_SESSION"'] };
  const [launcher, ...args] = argvWithEnvironment(runtime, tempFolder(), record);
  const env = { ...process.env, AI_AGENT: "pi", CLAUDE_CODE_CHILD_SESSION: "1" };
  expect(execFileSync(launcher, args, { env, encoding: "utf8" })).toBe("key,,\n");
});
