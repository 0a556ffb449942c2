import { appendFileSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { hostOf } from "../../src/hosts/registry.ts";
import { sumUsage, UNKNOWN_USAGE } from "../../src/hosts/usage.ts";
import { openSqlite } from "../../src/ledger/sqlite.ts";
import { describeUsage, formatTokens } from "../../src/worker/usage-words.ts";
import { tempFolder } from "../support/folders.ts";
import { claudeReply, piReply } from "./entries.ts";

const jsonl = (entries) => entries.map((entry) => `${JSON.stringify(entry)}\n`).join("");

/** `read` goes on from its last tally, which it keeps as JSON, as the ledger does. */
function conversation(agent, name = "c.jsonl") {
  const folder = tempFolder();
  const transcript = join(folder, name);
  let tally: unknown;
  return {
    transcript,
    write(entries, file = name) {
      mkdirSync(dirname(join(folder, file)), { recursive: true });
      appendFileSync(join(folder, file), jsonl(entries));
    },
    read() {
      tally = JSON.parse(JSON.stringify(hostOf(agent).conversation.usage({ id: "c", transcript }, tally)));
      return tally.usage;
    },
  };
}

describe("Pi", () => {
  it("adds the cache to the input, and knows no context just after a compaction", () => {
    const { write, read } = conversation("pi");
    expect(read()).toEqual(UNKNOWN_USAGE);
    write([piReply(1), piReply(2)]);
    expect(read()).toMatchObject({ inputTokens: 3000, cachedTokens: 300, outputTokens: 30, contextTokens: 2020 });
    write([{ type: "compaction", usage: { input: 14, output: 6, cost: { total: 0.1 } } }]);
    expect(read()).toMatchObject({ inputTokens: 3014, outputTokens: 36, contextTokens: null, costUsd: 0.13 });
  });

  it("counts a tool's own model calls, which fill no context, and takes a price of 0 for none", () => {
    const { write, read } = conversation("pi");
    write([piReply(1, 0), { type: "message", message: { role: "toolResult", usage: { input: 5, output: 2 } } }]);
    expect(read()).toMatchObject({ inputTokens: 1005, outputTokens: 12, contextTokens: 1010, costUsd: null });
  });

  it("doesn't count what a fork has copied", () => {
    const { write, read } = conversation("pi");
    const at = (second, entry) => ({ ...entry, timestamp: `2026-01-01T00:00:0${second}.000Z` });
    write([at(2, { type: "session", parentSession: "/old" }), at(1, piReply(1)), at(3, piReply(2))]);
    expect(read().inputTokens).toBe(2000);
  });

  it("keeps the count of a transcript that has gone, and begins again in one that was rewritten", () => {
    const { write, read, transcript } = conversation("pi");
    write([piReply(1), piReply(2)]);
    read();
    rmSync(transcript);
    expect(read().inputTokens).toBe(3000);
    write([piReply(4)]);
    expect(read().inputTokens).toBe(4000);
  });

  it("reads nothing twice, and passes a line of several megabytes", () => {
    const { write, read, transcript } = conversation("pi");
    const first = [{ type: "custom", text: "x".repeat(3_000_000) }, piReply(1)];
    write(first);
    read();
    writeFileSync(transcript, `${" ".repeat(jsonl(first).length - 1)}\n`);
    write([piReply(2)]);
    expect(read().inputTokens).toBe(3000);
  });
});

describe("Claude Code", () => {
  const exit = (totalCostUSD, more = {}) => ({ type: "cost-state", totalCostUSD, ...more });

  it("counts a reply once, however its lines are cut between readings", () => {
    const whole = jsonl([
      claudeReply(1, { stale: true }),
      claudeReply(1),
      claudeReply(2),
      claudeReply(1),
      claudeReply(3),
    ]);
    const cuts = fc.array(fc.nat(whole.length), { maxLength: 5 });
    const property = fc.property(cuts, (offsets) => {
      const { read, transcript } = conversation("claude");
      for (const end of [...offsets.toSorted((a, b) => a - b), whole.length]) {
        writeFileSync(transcript, whole.slice(0, end));
        read();
      }
      const expected = { inputTokens: 6000, cachedTokens: 600, outputTokens: 60, contextTokens: 3030 };
      expect(read()).toEqual({ ...UNKNOWN_USAGE, ...expected });
    });
    fc.assert(property, { seed: 14, numRuns: 40 });
  });

  it("says that the output is too low when a reply's last line came early", () => {
    const { write, read } = conversation("claude");
    write([claudeReply(1), claudeReply(2, { stale: true })]);
    expect(describeUsage(read())).toBe("3.0k in (300 cached), at least 11 out, context 2.0k");
  });

  it("has a cost only from its exit, which a resume outdates", () => {
    const { write, read } = conversation("claude");
    write([claudeReply(1), exit(0.5), exit(0.5)]);
    expect(read()).toMatchObject({ costUsd: 0.5, atLeast: [] });
    write([claudeReply(2)]);
    expect(read()).toMatchObject({ costUsd: 0.5, atLeast: ["costUsd"] });
    write([exit(0.9, { hasUnknownModelCost: true })]);
    expect(read()).toMatchObject({ costUsd: null, atLeast: [] });
  });

  it("adds its subagents, and keeps its own context", () => {
    const { write, read } = conversation("claude");
    write([claudeReply(1)]);
    read();
    write([{ ...claudeReply(2), isSidechain: true }], "c/subagents/agent-a.jsonl");
    expect(read()).toMatchObject({ inputTokens: 3000, outputTokens: 30, contextTokens: 1010 });
  });
});

describe("Codex", () => {
  const meta = (id) => ({ type: "session_meta", payload: { id } });
  const call = (thread_id, n) => {
    const usage = { input_tokens: 1000 * n, cached_input_tokens: 100 * n, output_tokens: 10 * n };
    const info = { last_token_usage: usage, model_context_window: 258_400 };
    return [
      { type: "token_usage_record", payload: { thread_id, usage } },
      { type: "event_msg", payload: { type: "token_count", info } },
    ];
  };
  const spawn = (thread_id, child) => ({
    type: "event_msg",
    payload: { thread_id, item: { tool: "spawn_agent", receiver_thread_ids: [child] } },
  });

  it("counts each call once, with its subagents' and theirs, but not what they copied", () => {
    const { write, read } = conversation("codex", "2026/01/01/rollout-1-c.jsonl");
    write([meta("c"), ...call("c", 1), spawn("c", "d")]);
    expect(read().inputTokens).toBe(1000);
    write([meta("d"), meta("c"), ...call("c", 1), ...call("d", 2), spawn("d", "e")], "2026/01/02/rollout-2-d.jsonl");
    write([meta("e"), ...call("e", 3)], "2026/01/02/rollout-3-e.jsonl");
    expect(describeUsage(read())).toBe("6.0k in (600 cached), 60 out, context 0% full");
    expect(read()).toMatchObject({ contextTokens: 1010, contextWindow: 258_400, costUsd: null });
  });
});

it("marks a total's cost as short when a part has tokens and no cost", () => {
  const part = (inputTokens, costUsd) => ({ ...UNKNOWN_USAGE, inputTokens, cachedTokens: 0, outputTokens: 1, costUsd });
  expect(sumUsage([UNKNOWN_USAGE])).toEqual(UNKNOWN_USAGE);
  expect(describeUsage(sumUsage([part(5, 0.25), UNKNOWN_USAGE]))).toBe("5 in, 1 out, $0.25");
  expect(describeUsage(sumUsage([part(5, 0.25), part(7, null)]))).toBe("12 in, 2 out, at least $0.25");
});

it("writes a count in at most four characters", () => {
  const counts = [0, 999, 1000, 9949, 9950, 999_499, 999_500, 12_345_678, 2e9];
  expect(counts.map(formatTokens)).toEqual(["0", "999", "1.0k", "9.9k", "10k", "999k", "1.0M", "12M", "2.0G"]);
});

describe("Grok", () => {
  const update = (sessionUpdate, rest = {}, _meta = {}) => ({ params: { update: { sessionUpdate, ...rest }, _meta } });
  const turn = (inputTokens, modelCalls = 1) =>
    update("turn_completed", {
      usage: { inputTokens, cachedReadTokens: 10, outputTokens: 5, modelCalls, costUsdTicks: 1e8 },
    });
  const subagent = (what, id) => update(`subagent_${what}`, { child_session_id: id });

  it("takes the context from a turn of one call, and otherwise from its own estimate", () => {
    const { write, read } = conversation("grok", "sessions/p/c/updates.jsonl");
    write([update("agent_message_chunk", {}, { totalTokens: 1012 }), turn(3000, 2)]);
    expect(read()).toMatchObject({ inputTokens: 3000, contextTokens: 1012, contextWindow: null });
    write([turn(4000)]);
    write([{ contextWindowTokens: 128_000 }], "sessions/p/c/signals.json");
    expect(read()).toMatchObject({
      inputTokens: 7000,
      cachedTokens: 20,
      costUsd: 0.02,
      contextTokens: 4005,
      contextWindow: 128_000,
    });
  });

  it("adds only the subagents that outlast their turn, as the turn includes the others", () => {
    const { write, read } = conversation("grok", "sessions/p/c/updates.jsonl");
    for (const id of ["quick", "slow"]) write([turn(1000)], `sessions/q/${id}/updates.jsonl`);
    write([subagent("spawned", "quick"), subagent("spawned", "slow"), subagent("finished", "quick"), turn(1100, 2)]);
    write([subagent("finished", "slow"), turn(100)]);
    expect(read().inputTokens).toBe(2200);
  });
});

describe("OpenCode", () => {
  it("adds the cache, the reasoning and the subagents, and reads while a writer holds the file", () => {
    const { transcript, read } = conversation("opencode", "opencode.db");
    expect(read()).toEqual(UNKNOWN_USAGE);
    const database = openSqlite(transcript);
    const tokens = { input: 2700, output: 27, reasoning: 3, cache: { read: 300, write: 0 } };
    database.exec(`PRAGMA journal_mode = WAL;
      CREATE TABLE session (id, parent_id, cost, tokens_input, tokens_output, tokens_reasoning, tokens_cache_read, tokens_cache_write);
      CREATE TABLE message (session_id, time_created, data);
      INSERT INTO session VALUES ('c', NULL, 0.5, 5400, 54, 6, 600, 0), ('s', 'c', 0.25, 90, 1, 0, 0, 10), ('x', NULL, 9, 9, 9, 9, 9, 9);
      INSERT INTO message VALUES ('c', 1, '${JSON.stringify({ tokens })}'), ('c', 2, '{"tokens":{"output":0}}');
      BEGIN IMMEDIATE; DELETE FROM session;`);
    const expected = { inputTokens: 6100, cachedTokens: 600, outputTokens: 61, costUsd: 0.75, contextTokens: 3030 };
    expect(read()).toMatchObject(expected);
    database.exec("COMMIT");
    expect(read()).toMatchObject(expected);
    database.close();
  });
});
