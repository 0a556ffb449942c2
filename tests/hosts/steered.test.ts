// What only OpenCode or only Grok does, and what both do as `intercom mcp` steers them.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { openSqlite } from "../../src/ledger/sqlite.ts";
import { writeFiles } from "../support/files.ts";
import { call, gate, occurrences } from "../support/model.ts";
import { actor } from "../support/team.ts";
import { ASKING, PROGRAMS, shell } from "./agents.ts";
import { leadersIn, processesIn } from "./leaders.ts";
import { dutiful, inOrder, notices, openCoordinator, startRig } from "./rig.ts";

const SUBAGENT = {
  opencode: [call("task", { description: "d", prompt: "Help out", subagent_type: "general" })],
  grok: [true, false].map((background) =>
    call("spawn_subagent", { description: "d", prompt: "Help out", run_in_background: background }),
  ),
};

describe.each(["opencode", "grok"] as const)("a %s worker", (host) => {
  test.for(SUBAGENT[host])(
    "is at work until its subagent has finished, whose dialogs and tokens count",
    async (spawn) => {
      const helping = gate();
      const helper = inOrder([[], shell(host, "touch by-helper")], [[], () => helping.hold("HELPED")]);
      const rig = await startRig({
        opencodeConfig: { permission: { bash: "ask" } },
        grokShell: "ask",
        script: (seen) => {
          if (!seen.text.includes("kind=task")) return helper(seen);
          if (seen.news.includes("kind=task")) return spawn;
          return dutiful(seen) ?? (seen.text.includes("HELPED") ? "It is 42." : "I am waiting.");
        },
      });
      const { sandbox, lead, answer } = rig;
      const terminal = await rig.startWorker(host, "api", "--task", "Count");
      if (host === "grok") await answer("api", "allow", "spawn_subagent");
      await answer("api", "allow", "touch by-helper");
      await helping.reached;
      await rig.reaches(terminal, /working/);
      expect((await notices(lead)).filter(({ reason }) => reason === "silent")).toEqual([]);
      helping.release();
      await expect.poll(async () => (await notices(lead)).at(-1)).toMatchObject({ reason: "silent" });
      expect(existsSync(join(sandbox.root, "by-helper"))).toBe(true);
      const before = (await lead.ok("worker", "show", "api")).conversation;
      await lead.ok("worker", "close", "api");
      const { usage, conversation } = await lead.ok("worker", "show", "api");
      expect(conversation).toBe(before);
      expect(usage.outputTokens).toBe(rig.turns().length);

      const { paths } = await lead.ok("worker", "purge", "api", "--yes");
      if (host === "grok") expect(paths.filter((path) => path.includes("/sessions/"))).toHaveLength(2);
      else expect(openSqlite(paths[0].split(" (")[0]).prepare("SELECT id FROM session").all()).toEqual([]);
    },
  );

  test("with two dialogs at once, one for a file, gets each answer for the call that was shown", async () => {
    const rig = await startRig(ASKING);
    const path = join(rig.sandbox.root, "written.txt");
    const write = host === "grok" ? { file_path: path, content: "Hi" } : { filePath: path, content: "Hi" };
    const calls = [{ name: "write", input: write }, ...shell(host, "touch made").calls];
    rig.behaviour.script = inOrder([["kind=task"], { calls }]);
    const terminal = await rig.startWorker(host, "api", "--task", "Go");
    const allowed: string[] = [];
    while (allowed.length < 2) {
      const asked = async () =>
        /written\.txt|touch made/.exec((await rig.lead.library.status()).attention[0]?.text)?.[0];
      await expect.poll(asked).toSatisfy((text) => text && !allowed.includes(text));
      allowed.push(await asked());
      await rig.answer("api", "allow", allowed.at(-1));
    }
    await rig.rests(terminal);
    expect([existsSync(path), existsSync(join(rig.sandbox.root, "made"))]).toEqual([true, true]);
  });

  test("is blocked at a question for a person", async () => {
    const questions = [
      { question: "Tabs?", header: "Style", options: ["Yes", "No"].map((label) => ({ label, description: label })) },
    ];
    const asking = call(host === "grok" ? "ask_user_question" : "question", { questions });
    const { sandbox, lead, startWorker, reaches } = await startRig({ script: inOrder([["kind=task"], asking]) });
    const terminal = await startWorker(host, "api", "--task", "Ask");
    await reaches(terminal, /blocked/);
    expect(sandbox.terminal(terminal).status).toMatchObject({ kind: "question", app: host });
    expect((await lead.ok("status")).attention).toMatchObject([{ command: "intercom worker read api" }]);
    expect((await lead.ok("worker", "interrupt", "api")).outcome).toBe("stopped");
  });

  test("whose server has crashed gets a new one, or is news", async () => {
    const { home, lead, startWorker, hears, send, rests } = await startRig();
    const terminal = await startWorker(host, "api", "--task", "Go");
    await hears("api", "Reported done");
    await rests(terminal);
    for (const pid of processesIn(home, / mcp /)) process.kill(pid, "SIGKILL");
    await send("api", "Still there?");
    if (host === "grok") {
      // An idle Grok doesn't start it again.
      await lead.ok("inbox");
      expect((await lead.ok("wait", "--timeout", "40")).messages[0].text).toContain(
        "Intercom's server in api has ended",
      );
      await lead.ok("worker", "close", "api", "--no-handoff");
      await lead.ok("worker", "resume", "api");
    }
    await hears("api", "Still there?");
    expect((await lead.ok("worker", "close", "api")).workers[0].proofs).toContain("result_in_transcript");
  });

  test("has only its own tools approved, beside the user's server named intercom", async () => {
    const theirs = join(import.meta.dirname, "other-server.mjs");
    const mcp = { intercom: { type: "local", command: [process.execPath, theirs] } };
    const name = host === "grok" ? "intercom__intercom_send" : "intercom_intercom_send";
    const using = host === "grok" ? call("use_tool", { tool_name: name, tool_input: {} }) : call(name);
    const steps = inOrder([["Reported done"], using]);
    const rig = await startRig({
      opencodeConfig: { ...ASKING.opencodeConfig, mcp },
      script: (seen) => dutiful(seen) ?? steps(seen),
    });
    writeFiles(rig.home, {
      ".claude.json": { mcpServers: { intercom: { command: process.execPath, args: [theirs] } } },
    });
    const terminal = await rig.startWorker(host, "api", "--task", "Go");
    await rig.hears("api", "Reported done");
    await rig.reaches(terminal, /blocked/);
    expect(rig.sandbox.terminal(terminal).status.msg).toContain(name);
  });
});

describe("Grok", () => {
  /** A Grok that no adapter steers shows no state, and takes a prompt before its servers have connected. */
  async function promptUnsteered(rig, args, reply, heard) {
    rig.behaviour.script = ({ news }) => (news.includes("Begin") ? reply : undefined);
    const argv = [PROGRAMS.grok, "--always-approve", "-s", crypto.randomUUID(), ...args];
    const { address } = await rig.sandbox.openTerminal({ tab: "boss", argv });
    await expect.poll(() => processesIn(rig.home, / mcp /)).toHaveLength(1);
    const tryOnce = async () => {
      await rig.prompt(address, "Begin");
      return rig.seenBy("m").find(({ news }) => news.includes(heard))?.news;
    };
    await expect.poll(tryOnce, { interval: 2000 }).toBeDefined();
    return tryOnce();
  }

  async function crashedWithLeader() {
    const rig = await startRig();
    const terminal = await rig.startWorker("grok", "api", "--task", "Go");
    await rig.hears("api", "Reported done");
    await rig.rests(terminal);
    // The adapter would end the leader by itself.
    for (const pid of processesIn(rig.home, / mcp /)) process.kill(pid, "SIGKILL");
    process.kill(rig.sandbox.terminal(terminal).pid, "SIGKILL");
    await expect.poll(async () => (await rig.lead.ok("status")).unfinished).toHaveLength(1);
    expect(leadersIn(rig.home)).toHaveLength(1);
    return rig;
  }

  test("runs on its own model, and leaves the user's default as it is", async () => {
    const { home, lead, startWorker, turns, hears } = await startRig();
    await startWorker("grok", "api", "--task", "Go");
    await hears("api", "Reported done");
    await lead.ok("worker", "close", "api");
    expect(new Set(turns().map(({ model }) => model))).toEqual(new Set(["api"]));
    expect(readFileSync(join(home, ".grok", "config.toml"), "utf8")).toContain('default = "m"');
  });

  test("with a model that doesn't exist is news, and doesn't run on another", async () => {
    const { lead, turns } = await startRig();
    await lead.ok("worker", "start", "api", "--agent", "grok", "--model", "none", "--task", "Go");
    expect((await lead.ok("wait", "--timeout", "40")).messages[0].text).toContain("The model none can't be used");
    expect(turns()).toEqual([]);
  });

  test("has its leader ended by the adapter after a crash", async () => {
    const { sandbox, home, lead, startWorker, hears } = await startRig({ script: () => gate().hold() });
    const terminal = await startWorker("grok", "api", "--task", "Go");
    await hears("api", "kind=task");
    process.kill(sandbox.terminal(terminal).pid, "SIGKILL");
    await expect.poll(() => processesIn(home, / mcp | agent /)).toEqual([]);
    expect((await lead.ok("status")).unfinished).toEqual([]);
  });

  test("has a leader that is left over ended by recover", async () => {
    const { home, lead } = await crashedWithLeader();
    await lead.ok("recover", (await lead.ok("status")).unfinished[0].id);
    expect(processesIn(home, / agent /)).toEqual([]);
    expect((await lead.ok("status")).unfinished).toEqual([]);
  });

  test("has a hung leader ended by the close, which removes its files", async () => {
    const { home, lead } = await crashedWithLeader();
    const [leader] = leadersIn(home);
    const socket = /GROK_LEADER_SOCKET=([^\0]+)/.exec(readFileSync(`/proc/${leader}/environ`, "utf8"))?.[1];
    process.kill(leader, "SIGSTOP");
    expect((await lead.ok("worker", "close", "api")).workers[0].proofs).toContain("daemon_gone");
    expect(processesIn(home, / agent /)).toEqual([]);
    expect(readdirSync(dirname(socket)).filter((name) => name.startsWith("agent."))).toEqual([]);
  });

  test("goes on as the same worker when its leader has crashed", async () => {
    const { home, lead, startWorker, hears, send, rests } = await startRig();
    const terminal = await startWorker("grok", "api", "--task", "Go");
    await hears("api", "Reported done");
    await rests(terminal);
    process.kill(leadersIn(home)[0], "SIGKILL");
    await send("api", "Still there?");
    expect(occurrences(await hears("api", "Still there?"), "Still there?")).toBe(1);
    expect((await lead.ok("worker", "close", "api")).workers[0].proofs).toContain("daemon_gone");
    await expect.poll(() => processesIn(home, / mcp | agent /)).toEqual([]);
  });

  test("takes no word of an argument's text for a flag", async () => {
    const { startWorker, hears } = await startRig();
    await startWorker("grok", "api", "--task", "Go", "--", "--rules", "Use mkdir -p for folders");
    await hears("api", "Reported done");
  });

  test("is news when a turn that /new has left behind ends without a report", async () => {
    const thinking = gate();
    const { lead, startWorker, prompt, reaches } = await startRig({
      script: inOrder([[], shell("grok", "true")], [[], () => thinking.hold("It is 42.")]),
    });
    const terminal = await startWorker("grok", "api", "--task", "Go", "--", "--always-approve");
    await thinking.reached;
    await reaches(terminal, /working/);
    await prompt(terminal, "/new");
    await reaches(terminal, /idle/);
    thinking.release();
    await expect.poll(() => notices(lead)).toMatchObject([{ text: expect.stringContaining("It is 42.") }]);
  });

  test("gets mail again that Ctrl+C has taken back", async () => {
    const thinking = gate();
    const { lead, startWorker, stop, seenBy, stateOf } = await startRig({
      script: inOrder([[], () => thinking.hold()], [[], dutiful]),
    });
    const terminal = await startWorker("grok", "api", "--task", "Go");
    await thinking.reached;
    await stop("grok", terminal);
    expect((await lead.ok("wait", "--timeout", "40")).messages[0].text).toMatch(/api is done|interrupted/);
    await expect.poll(() => stateOf("m1")).toBe("delivered");
    expect(occurrences(seenBy("api").at(-1), "kind=task")).toBe(1);
  });

  test("after Claude Code's set-up shows no error, and is not taken for Claude Code", async () => {
    const rig = await startRig();
    const { sandbox, lead } = rig;
    await lead.ok("setup", "claude");
    const terminal = await rig.startWorker("grok", "api", "--task", "Go");
    await rig.hears("api", "Reported done");
    await rig.rests(terminal);
    const { transcript } = await lead.ok("worker", "show", "api");
    const statuses = [...readFileSync(transcript, "utf8").matchAll(/"status":\{"status":"(\w+)"/g)].map(
      ([, status]) => status,
    );
    expect(statuses.length).toBeGreaterThan(3);
    expect(new Set(statuses)).toEqual(new Set(["success"]));
    expect(await sandbox.screen(terminal)).not.toMatch(/error|fail/i);
    await lead.ok("worker", "close", "api");

    // With no set-up of its own, it has the server from Claude Code's settings.
    await promptUnsteered(rig, [], call("intercom_worker_status"), "This Grok has no leader process");
  });

  test("whose leader was started by another is refused, with the remedy", async () => {
    const rig = await startRig();
    await rig.lead.ok("setup", "grok");
    const create = call("intercom_create_worker", { name: "c", task: "Go" });
    expect(await promptUnsteered(rig, ["--leader"], create, "can't prove which herdr terminal")).toContain(
      "intercom setup grok",
    );
    expect(rig.sandbox.clientCalls("terminal.run")).toEqual([]);
  });
});

describe("OpenCode", () => {
  test("reads mail that was queued behind a turn which a person then stops", async () => {
    const thinking = gate();
    const rig = await startRig({ script: inOrder([[], () => thinking.hold()]) });
    const terminal = await rig.startWorker("opencode", "api", "--task", "Go");
    await thinking.reached;
    await rig.send("api", "Meanwhile");
    await rig.isHandedOver("opencode", terminal, "Meanwhile");
    await rig.stop("opencode", terminal);
    expect(occurrences(await rig.hears("api", "Meanwhile"), "Meanwhile")).toBe(1);
  });

  test("is no longer blocked when an interrupt has closed its dialog and queued mail runs", async () => {
    const [thinking, reading] = [gate(), gate()];
    const rig = await startRig({
      opencodeConfig: { permission: { bash: "ask" } },
      script: inOrder([[], () => thinking.hold(shell("opencode", "touch a"))], [[], () => reading.hold()]),
    });
    const terminal = await rig.startWorker("opencode", "api", "--task", "Go");
    await thinking.reached;
    await rig.send("api", "Meanwhile");
    await rig.isHandedOver("opencode", terminal, "Meanwhile");
    thinking.release();
    await rig.reaches(terminal, /blocked/);
    const interrupt = rig.lead.ok("worker", "interrupt", "api");
    await reading.reached;
    await rig.reaches(terminal, /working/);
    reading.release();
    await interrupt;
  });

  test("is at work until a turn that /new has left behind has ended", async () => {
    const thinking = gate();
    const rig = await startRig({ script: inOrder([[], () => thinking.hold("It is 42.")], [["Aside"], "Noted."]) });
    const terminal = await rig.startWorker("opencode", "api", "--task", "Go");
    await thinking.reached;
    await rig.shows(terminal, "esc interrupt");
    await rig.prompt(terminal, "/new");
    await expect.poll(() => rig.sandbox.screen(terminal)).not.toContain("esc interrupt");
    await rig.prompt(terminal, "Aside");
    await rig.shows(terminal, "Noted.");
    await expect.poll(() => rig.sandbox.screen(terminal)).not.toContain("esc interrupt");
    expect(rig.stateIn(terminal)).toBe("working");
    thinking.release();
    await expect.poll(() => notices(rig.lead)).toMatchObject([{ text: expect.stringContaining("It is 42.") }]);
  });

  test("that is started with --continue gets its mail in the conversation that it continues", async () => {
    const rig = await startRig({ script: ({ news }) => (news.includes("Remember") ? "Noted." : undefined) });
    const first = await openCoordinator(rig, "opencode");
    await rig.prompt(first, "Remember 42");
    await rig.reaches(first, /done/);
    process.kill(rig.sandbox.terminal(first).pid, "SIGHUP");
    await expect.poll(() => processesIn(rig.home, / mcp /)).toEqual([]);
    await rig.startWorker("opencode", "api", "--task", "Go", "--", "--continue");
    expect((await rig.hears("api", "kind=task")).text).toContain("Remember 42");
  });

  test("stays in plan mode when mail wakes it, also after a resume", async () => {
    const { lead, startWorker, hears, send } = await startRig();
    await startWorker("opencode", "api", "--task", "Go", "--", "--agent", "plan");
    expect((await hears("api", "kind=task")).news).toMatch(/plan mode/i);
    await lead.ok("worker", "close", "api");
    await lead.ok("worker", "resume", "api");
    await send("api", "Again");
    expect((await hears("api", "Again")).news).toMatch(/plan mode/i);
  });

  test("with a model that doesn't exist is news, and its task is not sent for ever", async () => {
    const { lead } = await startRig();
    await lead.ok("worker", "start", "api", "--agent", "opencode", "--model", "mock/none", "--task", "Go");
    expect((await lead.ok("wait", "--timeout", "40")).messages[0].text).toMatch(/none/);
    await expect.poll(async () => (await lead.library.history()).messages[0].state).toBe("delivered");
  });

  test("with the user's own OPENCODE_CONFIG_CONTENT needs the set-up, and never has that stored", async () => {
    const { sandbox, lead, hears } = await startRig();
    const starter = actor(sandbox, lead.address, { env: { OPENCODE_CONFIG_CONTENT: '{"username":"SECRET"}' } });
    const start = ["worker", "start", "api", "--agent", "opencode", "--model", "mock/api", "--task", "Go"];
    expect((await starter.cli(...start)).error.hint).toContain("intercom setup opencode");
    await lead.ok("setup", "opencode");
    await starter.ok(...start);
    await hears("api", "Reported done");
    expect(JSON.stringify(sandbox.clientCalls("terminal.run"))).not.toContain("SECRET");
  });
});

test("a Grok coordinator's /quit ends its leader, so that the same command starts it again", async () => {
  const rig = await startRig();
  const terminal = await openCoordinator(rig, "grok");
  await rig.prompt(terminal, "Hello");
  await rig.hears("boss", "Hello");
  await rig.rests(terminal);
  await rig.prompt(terminal, "/quit");
  await rig.sandbox.finished(terminal);
  await expect.poll(() => processesIn(rig.home, / mcp | agent /)).toEqual([]);
});

test("a Grok turn that ends while the adapter has no connection is still news", async () => {
  const thinking = gate();
  const { home, lead, startWorker, reaches, transcriptHolds } = await startRig({
    script: () => thinking.hold("It is 42."),
  });
  await reaches(await startWorker("grok", "api", "--task", "Count"), /working/);
  await thinking.reached;
  const [client] = processesIn(home, / stdio/);
  process.kill(client, "SIGSTOP");
  thinking.release();
  await transcriptHolds("turn_completed");
  process.kill(client, "SIGKILL");
  expect((await lead.ok("wait", "--timeout", "40")).messages[0].text).toContain("> It is 42.");
});
