import { readFileSync, statSync, writeFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { currentRuntime } from "../../../src/base/runtime.ts";
import { hostOf } from "../../../src/hosts/registry.ts";
import { openSqlite } from "../../../src/ledger/sqlite.ts";
import { workerPurge } from "../../../src/operations/purge.ts";
import { runOperation } from "../../../src/operations/run.ts";
import { Client } from "../../../src/team/client.ts";
import { call, gate, occurrences } from "../../support/model.ts";
import { HOSTS, shell } from "../agents.ts";
import { processesIn } from "../leaders.ts";
import { filesIn, inOrder, startRig } from "../rig.ts";
import { promised } from "./table.ts";

const PROOFS = ["transcript_identity", "result_in_transcript", "settled", "same_epoch_commit", "process_gone"];

/** Gives a stored conversation another id. */
function rename(transcript: string, from: string, to: string) {
  if (!transcript.endsWith(".db"))
    return writeFileSync(transcript, readFileSync(transcript, "utf8").replaceAll(from, to));
  const database = openSqlite(transcript);
  database.exec("PRAGMA busy_timeout = 5000; PRAGMA foreign_keys = OFF");
  database.prepare("UPDATE session SET id = ? WHERE id = ?").run(to, from);
  database.close();
}

describe.each(HOSTS)("a %s worker", (host) => {
  test("closes with every proof, holds a prompt typed during the commit, and resumes with it", async () => {
    const { sandbox, home, lead, startWorker, hears, seenBy, prompt, rests } = await startRig();
    const terminal = await startWorker(host, "api", "--task", "Build the parser");
    expect((await lead.ok("wait", "--timeout", "90")).messages).toMatchObject([{ from: "api", text: "api is done" }]);
    await rests(terminal);

    const kill = sandbox.faults.hold("terminal.kill", "before");
    const closing = lead.ok("worker", "close", "api");
    await kill.reached;
    const turns = seenBy("api").length;
    await prompt(terminal, "One more thing");
    await expect.poll(async () => (await lead.library.history()).messages.at(-1).text).toBe("One more thing");
    kill.release();
    const [closed] = (await closing).workers;
    expect(seenBy("api")).toHaveLength(turns);
    expect(closed).toMatchObject({ handoff: { summary: "api hands off" }, unread: 1 });
    expect(closed.proofs).toEqual(expect.arrayContaining(PROOFS));
    const holdsAll = promised("A `!command` is held back", host);
    expect(closed.unproven).toEqual(holdsAll ? [] : [expect.stringContaining("`!` command")]);
    expect(closed.proofs.includes("daemon_gone")).toBe(promised("It has a daemon, which the close ends", host));
    await expect.poll(() => processesIn(home, / mcp | agent /)).toEqual([]);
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
    // Pi ends its run at a handoff, unless the same reply calls another tool too.
    const calls = [
      { name: "intercom_worker_status", input: {} },
      { name: "intercom_report_handoff", input: { summary: "first" } },
    ];
    const first = inOrder([["kind=handoff_request"], { calls }], [[], () => lingering.hold()]);
    const again = ({ news }) =>
      news.includes("kind=handoff_request") ? call("intercom_report_handoff", { summary: "second" }) : undefined;
    const { sandbox, lead, startWorker, prompt, seenBy } = await startRig({
      script: (seen) => first(seen) ?? again(seen),
    });
    const terminal = await startWorker(host, "api");
    const closing = lead.ok("worker", "close", "api");
    await lingering.reached;
    await prompt(terminal, "Change of plan");
    expect(sandbox.clientCalls("terminal.kill")).toEqual([]);
    lingering.release();
    expect((await closing).workers[0].handoff.summary).toBe("second");
    expect(seenBy("api").at(-1).text).toContain("Change of plan");
  });

  test("with a swapped conversation is refused, and after a crash is purged, with a true list of what stays", async () => {
    const { sandbox, home, lead, startWorker, hears, rests } = await startRig({
      script: inOrder([["kind=task"], shell(host, "printf '%s ran' 42")]),
    });
    const terminal = await startWorker(host, "api", "--task", "Run it");
    await hears("api", "42 ran");
    await rests(terminal);
    const { conversation: id, transcript } = await lead.ok("worker", "show", "api");
    const other = crypto.randomUUID();
    rename(transcript, id, other);
    expect((await lead.cli("worker", "close", "api")).error).toMatchObject({ code: "identity_changed" });
    expect(sandbox.clientCalls("terminal.kill")).toEqual([]);
    rename(transcript, other, id);

    // A killed agent leaves the most behind.
    process.kill(sandbox.terminal(terminal).pid, "SIGKILL");
    await lead.ok("worker", "close", "api");
    const stored = () => hostOf(host).conversation.verify({ id, transcript }).kind;
    expect(stored()).toBe("ours");
    // Not through the command line, which would also look in the machine's own temporary folder.
    const client = new Client(currentRuntime({ env: lead.env, cwd: sandbox.root, home, systemTemp: home }));
    const { remains } = await runOperation(client, workerPurge, { name: "api", yes: true }).finally(() =>
      client.close(),
    );
    expect(stored()).toBe("absent");
    const files = filesIn(home);
    expect(files.filter((file) => file.includes(id) || /\/sessions\/\d+\.(json|\w+\.key)$/.test(file))).toEqual([]);
    const bearing = files.filter(
      (file) => statSync(file, { throwIfNoEntry: false })?.isFile() && readFileSync(file).includes(id),
    );
    expect(remains.map(({ path }) => path)).toEqual(expect.arrayContaining(bearing));
  });

  test("comes back in its conversation after a reboot, with its unread mail and its count of tokens", async () => {
    const { sandbox, lead, startWorker, hears, send, rests, seenBy } = await startRig();
    const terminal = await startWorker(host, "api", "--task", "Remember me");
    await hears("api", "Reported done");
    await rests(terminal);
    await sandbox.faults.reboot();
    await send("all", "While you were down");
    await lead.ok("worker", "resume", "--all");
    expect((await hears("api", "While you were down")).text).toContain("kind=task");
    await lead.ok("worker", "close", "api");
    // The scripted model reports 100 tokens in and 1 out for each call.
    const calls = seenBy("api").length;
    expect((await lead.ok("worker", "show", "api")).usage).toMatchObject({
      inputTokens: 100 * calls,
      outputTokens: calls,
      contextTokens: expect.any(Number),
      contextWindow: expect.any(Number),
    });
  });

  test("that was never prompted is closed and resumed", async () => {
    const { lead, startWorker, hears, send, rests } = await startRig();
    await rests(await startWorker(host, "api"));
    await lead.ok("worker", "close", "api", "--no-handoff");
    await lead.ok("worker", "resume", "api");
    await send("api", "Hello at last");
    await hears("api", "Hello at last");
  });
});
