import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { currentRuntime } from "../../src/base/runtime.ts";
import { workerPurge } from "../../src/operations/purge.ts";
import { runOperation } from "../../src/operations/run.ts";
import { Client } from "../../src/team/client.ts";
import { call, gate, occurrences } from "../support/model.ts";
import { dutiful, filesIn, HOSTS, inOrder, shell, startRig, transcriptIn } from "./rig.ts";

const PROOFS = ["transcript_identity", "result_in_transcript", "settled", "same_epoch_commit", "process_gone"];

describe.each(HOSTS)("a %s worker", (host) => {
  test("closes with every proof, holds a prompt typed during the commit, and resumes with it", async () => {
    const { sandbox, lead, startWorker, hears, seenBy, prompt, shows, rests } = await startRig();
    const terminal = await startWorker(host, "api", "--task", "Build the parser");
    expect((await lead.ok("wait", "--timeout", "90")).messages).toMatchObject([{ from: "api", text: "api is done" }]);
    await rests(terminal);

    const kill = sandbox.faults.hold("terminal.kill", "before");
    const closing = lead.ok("worker", "close", "api");
    await kill.reached;
    const turns = seenBy("api").length;
    await prompt(terminal, "One more thing");
    await shows(terminal, "saved as its mail");
    kill.release();
    const [closed] = (await closing).workers;
    expect(seenBy("api")).toHaveLength(turns);
    expect(closed).toMatchObject({ handoff: { summary: "api hands off" }, unread: 1 });
    expect(closed.proofs).toEqual(expect.arrayContaining(PROOFS));
    expect(closed.unproven).toEqual([expect.stringContaining("`!` command")]);
    expect(sandbox.clientCalls("terminal.kill")).toHaveLength(1);

    const [resumed] = (await lead.ok("worker", "resume", "api")).workers;
    expect(resumed).toMatchObject({ conversationReopened: true, state: expect.not.stringMatching(/blocked|exited/) });
    const seen = await hears("api", "One more thing");
    expect(seen.news).toContain("Your last handoff:\napi hands off");
    expect(seen.text).toContain("Build the parser");
    expect(occurrences(seen, "kind=task")).toBe(1);
  });

  test("is not closed while its run goes on after the handoff, and new input brings a new request", async () => {
    const lingering = gate();
    const { sandbox, lead, startWorker, prompt } = await startRig({
      script: inOrder(
        [["kind=handoff_request"], call("intercom_report_handoff", { summary: "first" })],
        [[], () => lingering.hold()],
        [["Change of plan"], { text: "Changed." }],
        [
          [],
          (seen) =>
            seen.news.includes("kind=handoff_request") ? call("intercom_report_handoff", { summary: "second" }) : "",
        ],
      ),
    });
    const terminal = await startWorker(host, "api");
    const closing = lead.ok("worker", "close", "api");
    await lingering.reached;
    await prompt(terminal, "Change of plan");
    expect(sandbox.clientCalls("terminal.kill")).toEqual([]);
    lingering.release();
    expect((await closing).workers[0].handoff.summary).toBe("second");
  });

  test("with a swapped transcript is refused, and once closed is purged of all that bears its name", async () => {
    const { sandbox, home, lead, startWorker, hears, rests } = await startRig({
      script: inOrder([["kind=task"], shell(host, "echo ran")]),
    });
    await rests(
      await startWorker(host, "api", "--task", "Run it").then((terminal) => hears("api", "ran").then(() => terminal)),
    );
    const path = transcriptIn(home);
    const id = path.slice(-42, -6);
    const original = readFileSync(path, "utf8");
    writeFileSync(path, original.replaceAll(id, crypto.randomUUID()));
    expect((await lead.cli("worker", "close", "api")).error).toMatchObject({ code: "identity_changed" });
    expect(sandbox.clientCalls("terminal.kill")).toEqual([]);
    writeFileSync(path, original);

    // A killed agent leaves the most behind.
    process.kill(sandbox.terminal((await lead.ok("status")).workers[0].terminal).pid, "SIGKILL");
    await lead.ok("worker", "close", "api");
    const named = () =>
      filesIn(home).filter((file) => file.includes(id) || /\/sessions\/\d+\.(json|\w+\.key)$/.test(file));
    expect(named().length).toBeGreaterThan(2);
    // Not through the command line, which would also look in the machine's own temporary folder.
    const client = new Client(currentRuntime({ env: lead.env, cwd: sandbox.root, systemTemp: home }));
    const { remains } = await runOperation(client, workerPurge, { name: "api", yes: true }).finally(() =>
      client.close(),
    );
    expect(named()).toEqual([]);
    const bearing = filesIn(join(home, `.${host}`)).filter(
      (file) => statSync(file, { throwIfNoEntry: false })?.isFile() && readFileSync(file).includes(id),
    );
    expect(remains.map((remnant) => remnant.path)).toEqual(expect.arrayContaining(bearing));
  });
});

test("a shell in Claude Code's background doesn't block its close", async () => {
  const { lead, startWorker, hears } = await startRig({
    claudeSettings: { permissions: { defaultMode: "default", allow: ["Bash"] } },
    script: inOrder(
      [["kind=task"], call("Bash", { command: "sleep 600", run_in_background: true })],
      [["kind=handoff_request"], dutiful],
    ),
  });
  await startWorker("claude", "api", "--task", "Serve");
  await hears("api", "running in background");
  expect((await lead.ok("worker", "close", "api")).workers[0].proofs).toEqual(expect.arrayContaining(PROOFS));
});

test("after a reboot, both agents come back in their conversations, with their unread mail", async () => {
  const { sandbox, lead, startWorker, hears, send, rests } = await startRig();
  for (const host of HOSTS) {
    const terminal = await startWorker(host, host, "--task", "Remember me");
    await lead.ok("wait", host);
    await rests(terminal);
  }
  await sandbox.faults.reboot();
  await send("all", "While you were down");
  await lead.ok("worker", "resume", "--all");
  for (const host of HOSTS) expect((await hears(host, "While you were down")).text).toContain("kind=task");
});
