import { cpSync, existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { ledgerPath } from "../../src/ledger/place.ts";
import { openSqlite } from "../../src/ledger/sqlite.ts";
import { actor } from "../support/team.ts";
import { filesIn, startRig } from "./rig.ts";

const HOMES = {
  pi: ["PI_CODING_AGENT_DIR", ".pi/agent"],
  claude: ["CLAUDE_CONFIG_DIR", ".claude"],
  codex: ["CODEX_HOME", ".codex"],
} as const;

describe.each(["pi", "claude", "codex"] as const)("a %s worker", (agent) => {
  /** A closed worker that ran in one of two profiles, and a caller who has the other. Only the first works. */
  async function closedWorker(withVariable: boolean) {
    const rig = await startRig();
    const { sandbox, home, lead, hears, reaches, stateIn, trustHooks } = rig;
    const [variable, folder] = HOMES[agent];
    const other = join(home, "work");
    if (withVariable) {
      cpSync(join(home, folder), other, { recursive: true });
      cpSync(join(home, ".claude.json"), join(other, ".claude.json"));
      for (const name of [folder, ".claude.json"]) rmSync(join(home, name), { recursive: true });
    }
    const atWork = actor(sandbox, lead.address, { env: { [variable]: other } });
    const [starter, caller] = withVariable ? [atWork, lead] : [lead, atWork];
    const model = agent === "pi" ? "mock/a" : "a";
    const { terminal } = await starter.ok(
      "worker",
      "start",
      "a",
      "--agent",
      agent,
      "--model",
      model,
      "--task",
      "First",
    );
    await reaches(terminal, /./);
    if (stateIn(terminal) === "blocked") await trustHooks(terminal);
    await hears("a", "Reported done");
    await lead.ok("worker", "close", "a");
    const { transcript } = await lead.ok("worker", "show", "a");
    expect(transcript).toContain(withVariable ? other : join(home, folder));
    return { ...rig, caller, transcript };
  }

  test.for([
    { variable: "set", recorded: true },
    { variable: "unset", recorded: true },
    { variable: "set", recorded: false },
    { variable: "unset", recorded: false },
  ])("resumes and is purged in its own profile (variable $variable, recorded: $recorded)", async (given) => {
    const { sandbox, home, caller, hears, transcript } = await closedWorker(given.variable === "set");
    if (!given.recorded) {
      const ledger = openSqlite(ledgerPath(sandbox.stateDir));
      ledger.exec("UPDATE workers SET profile = NULL");
      ledger.close();
    }
    // The agents take a first line of any length, and so must Intercom.
    writeFileSync(transcript, readFileSync(transcript, "utf8").replace("{", `{"padding":"${"x".repeat(1_200_000)}",`));

    await caller.ok("worker", "resume", "a");
    expect((await hears("a", "You have been resumed")).text).toContain("First");
    expect((await caller.ok("worker", "close", "a")).workers[0].proofs).toContain("result_in_transcript");

    const { conversation } = await caller.ok("worker", "show", "a");
    const { remains } = await caller.ok("worker", "purge", "a", "--yes");
    expect(existsSync(transcript)).toBe(false);
    expect(filesIn(home).filter((path) => path.includes(conversation))).toEqual([]);
    const logs = remains.filter(({ path }) => path.includes("mcp-logs-intercom"));
    expect(logs).toHaveLength(agent === "claude" ? 2 : 0);
  });
});
