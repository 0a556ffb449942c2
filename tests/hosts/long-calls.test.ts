// Claude Code's own limits on a tool call, lowered from minutes to seconds by its variables.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call, gate, occurrences } from "../support/model.ts";
import { actor } from "../support/team.ts";
import { PROGRAMS } from "./agents.ts";
import { filesIn, inOrder, type Rig, startRig } from "./rig.ts";

const GIVES_UP = { CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT: "1000" };
const MOVES_ON = { CLAUDE_CODE_MCP_AUTO_BACKGROUND_MS: "1000" };

async function questionIn({ lead }: Rig) {
  const find = async () => (await lead.library.history()).messages.find(({ kind }) => kind === "question");
  await expect.poll(find).toBeDefined();
  return (await find()).id;
}

test("a worker's question is neither given up nor moved to the background", async () => {
  const rig = await startRig({
    script: inOrder([["kind=task"], call("intercom_ask", { to: "coordinator", text: "Which?" })]),
  });
  const { sandbox, lead, hears, seenBy } = rig;
  const starter = actor(sandbox, lead.address, { env: { ...GIVES_UP, ...MOVES_ON } });
  await starter.ok("worker", "start", "api", "--agent", "claude", "--model", "api", "--task", "Ask");
  const id = await questionIn(rig);
  // Claude Code looks for silent calls every half minute.
  const ageMs = async () => (await lead.library.history({ with: id })).messages[0].ageMs;
  await expect.poll(ageMs, { timeout: 60_000, interval: 1000 }).toBeGreaterThan(35_000);
  await lead.library.reply({ id, text: "This one" });
  expect((await hears("api", "This one")).fresh[0].tool).toBe("intercom_ask");
  expect(seenBy("api")).toHaveLength(2);
});

/** A coordinator that asks a worker which answers when the test says so. `server` changes what the set-up saved. */
async function askingCoordinator(env: object, server: (saved: object) => object = (saved) => saved) {
  const busy = gate();
  const answering = gate();
  const boss = inOrder(
    [["Lead"], call("intercom_create_worker", { name: "a", agent: "pi", model: "mock/a" })],
    [[], call("intercom_ask", { to: "a", text: "Which?" })],
    [[], () => busy.hold(call("intercom_worker_status"))],
  );
  const a = inOrder([
    ["Which?"],
    ({ text }) =>
      answering.hold(call("intercom_reply", { id: /id=(m\d+)/.exec(text)?.[1], text: "This <one> & that" })),
  ]);
  const rig = await startRig({ script: (seen) => (seen.model === "boss" ? boss : a)(seen) });
  await rig.lead.ok("setup", "claude");
  const path = join(rig.home, ".claude.json");
  const state = JSON.parse(readFileSync(path, "utf8"));
  writeFileSync(path, JSON.stringify({ ...state, mcpServers: { intercom: server(state.mcpServers.intercom) } }));
  const argv = [PROGRAMS.claude, "--model", "boss", "--allowedTools", "mcp__intercom"];
  const { address } = await rig.sandbox.openTerminal({ tab: "boss", keep: false, argv, env });
  await rig.rests(address);
  await rig.prompt(address, "Lead");
  await busy.reached;
  answering.release();
  await rig.hears("a", "is queued for");
  const answer = (await rig.lead.library.history()).messages.find(({ kind }) => kind === "answer").id;
  return { ...rig, answer, address, carryOn: busy.release };
}

test("the answer to a coordinator's call in the background is delivered when it reaches the model, once", async () => {
  const { answer, address, home, carryOn, hears, stateOf, seenBy, rests } = await askingCoordinator(MOVES_ON);
  await expect
    .poll(() =>
      readFileSync(
        filesIn(home).find((path) => /\/projects\/[^/]+\/[^/]+\.jsonl$/.test(path)),
        "utf8",
      ),
    )
    .toContain("&amp; that");
  expect(await stateOf(answer)).toBe("queued");
  carryOn();
  await hears("boss", "&amp; that");
  await expect.poll(() => stateOf(answer)).toBe("delivered");
  await rests(address);
  expect(occurrences(seenBy("boss").at(-1), "kind=answer")).toBe(1);
});

test("under an earlier version's set-up, the answer to a call that was given up arrives as mail", async () => {
  const earlier = ({ type, command, args }) => ({ type, command, args: args.slice(0, 2) });
  const { answer, carryOn, hears, stateOf } = await askingCoordinator(GIVES_UP, earlier);
  expect(await stateOf(answer)).toBe("queued");
  carryOn();
  expect((await hears("boss", "This <one> & that")).news).toContain("Intercom mail has arrived");
  await expect.poll(() => stateOf(answer)).toBe("delivered");
});
