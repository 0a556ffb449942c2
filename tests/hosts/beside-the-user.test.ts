import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { actor } from "../support/team.ts";
import { HOOKED } from "./agents.ts";
import { startRig } from "./rig.ts";

const HOOKS_FILE = { claude: ".claude/settings.json", codex: ".codex/hooks.json" };

async function expectToWork({ lead, startWorker }, host, ...args) {
  await startWorker(host, "api", "--task", "Go", ...args);
  await expect.poll(async () => (await lead.ok("status")).workers[0].report).toMatchObject({ status: "done" });
  expect((await lead.ok("worker", "close", "api")).workers[0].handoff.summary).toBe("api hands off");
}

test.each(HOOKED)("a %s worker works beside the user's own server named intercom", async (host) => {
  // The server is switched off, so nothing connects to this address.
  const url = "https://example.com/mcp";
  const rig = await startRig({ codexConfig: `[mcp_servers.intercom]\nurl = "${url}"\nenabled = false` });
  const state = join(rig.home, ".claude.json");
  const mcpServers = { intercom: { type: "stdio", command: "/bin/false" } };
  writeFileSync(state, JSON.stringify({ ...JSON.parse(readFileSync(state, "utf8")), mcpServers }));
  await expectToWork(rig, host);
});

test.each([
  ["claude", "a byte order mark", "\ufeff"],
  ["codex", "a byte order mark", "\ufeff"],
  ["codex", "a comment", "// mine\n"],
])("a %s worker has its hooks when the file that the set-up wrote them to has %s", async (host, _, start) => {
  const rig = await startRig();
  await rig.lead.ok("setup", host);
  const path = join(rig.home, HOOKS_FILE[host]);
  writeFileSync(path, start + readFileSync(path, "utf8"));
  const own = join(rig.home, "mine.json");
  writeFileSync(own, "{}");
  await expectToWork(rig, host, ...(host === "claude" ? ["--", "--settings", own] : []));
});

test("Claude Code skips settings with a comment, as the set-up and doctor say", async () => {
  const { home, lead, shows } = await startRig();
  writeFileSync(join(home, HOOKS_FILE.claude), "{\n  // mine\n}\n");
  const warning = expect.stringMatching(/Claude Code skips .* a comment/);
  expect((await lead.ok("setup", "claude")).notes).toContainEqual(warning);
  expect((await lead.ok("doctor")).checks).toContainEqual(expect.objectContaining({ status: "warn", detail: warning }));
  await shows((await lead.ok("worker", "start", "api", "--agent", "claude")).terminal, "skipped entirely");
});

test("a Claude Code worker whose server is slow to start has its tools when it gets its task", async () => {
  const { home, sandbox, lead, hears } = await startRig();
  const slow = join(home, "slow.cjs");
  // The delay is the subject: it is longer than Claude Code waits for a server before it takes input.
  writeFileSync(
    slow,
    'if (process.argv[2] === "mcp") Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 7000);',
  );
  const slowLead = actor(sandbox, lead.address, { env: { NODE_OPTIONS: `--require ${slow}` } });
  await slowLead.ok("worker", "start", "api", "--agent", "claude", "--model", "api", "--task", "Go");
  expect((await hears("api", "kind=task")).tools).toContain("intercom_report_work");
});
