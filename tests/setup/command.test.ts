import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { currentRuntime } from "../../src/base/runtime.ts";
import { setUp } from "../../src/setup/setup.ts";
import { tempFolder } from "../support/folders.ts";
import { actor, testTeam } from "../support/team.ts";

test("`setup` shows its changes and needs no herdr, and `doctor` names a Node that has gone", async () => {
  const { sandbox, lead } = await testTeam();
  const env = { HOME: tempFolder() };
  const user = actor(sandbox, lead.address, { env });
  const check = async () => (await user.ok("doctor")).checks.find(({ name }) => name === "codex set-up");

  const { stdout } = await user.text("setup", "codex", "--dry-run");
  expect(stdout).toContain("+ [mcp_servers.intercom]");
  expect(existsSync(join(env.HOME, ".codex"))).toBe(false);
  expect(sandbox.clientCalls()).toEqual([]);

  const { stdout: report } = await user.text("doctor");
  expect(report).toMatch(/^- +codex set-up +Not set up/m);
  expect(report).not.toMatch(/^ok .*not (installed|set up)/im);

  await setUp(currentRuntime({ env, execPath: "/gone/node" }), "codex", {});
  expect(await check()).toMatchObject({ status: "warn", detail: expect.stringContaining("/gone/node") });
  await user.ok("setup", "codex");
  expect(await check()).toMatchObject({ status: "ok", detail: "Set up to coordinate." });
  expect((await user.cli("setup", "vim")).code).toBe(2);
});
