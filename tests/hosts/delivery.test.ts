import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { call, gate, occurrences } from "../support/model.ts";
import { HOSTS, inOrder, shell, startRig, transcriptIn } from "./rig.ts";

describe.each(HOSTS)("mail to a %s worker", (host) => {
  test("wakes one that was never prompted, leaves a draft alone, and comes mid-turn and at a turn's end", async () => {
    const [thinking, ending] = [gate(), gate()];
    const { sandbox, home, startWorker, seenBy, hears, send, stateOf, draft, rests } = await startRig({
      script: inOrder(
        [["First"], () => thinking.hold(call("intercom_worker_status"))],
        [["Second"], () => ending.hold()],
      ),
    });
    const terminal = await startWorker(host, "api");
    if (host === "codex") await expect.poll(() => sandbox.screen(terminal)).toContain("no mail waiting");
    await rests(terminal);
    expect(seenBy("api")).toEqual([]);
    await draft(terminal, "my own draft");

    const ids = [await send("api", 'First <b> & "$HOME" 日本語')];
    await thinking.reached;
    ids.push(await send("api", "Second"));
    // Claude Code notes in its transcript what it has queued for the model.
    if (host === "claude") await expect.poll(() => readFileSync(transcriptIn(home), "utf8")).toContain("Second");
    expect(await stateOf(ids[1])).toBe("queued");
    thinking.release();
    await ending.reached;
    expect(seenBy("api")[1].fresh.map(({ tool }) => tool)).toContain("intercom_worker_status");
    ids.push(await send("api", `Third ${"long ".repeat(1500)}MIDDLE ${"long ".repeat(4500)}`));
    ending.release();

    const last = await hears("api", "Third");
    for (const text of ['First <b> & "$HOME" 日本語', "Second", "Third", "MIDDLE"])
      expect(occurrences(last, text)).toBe(1);
    expect(last.news).toContain(`intercom_inbox with id ${ids[2]} and offset`);
    await expect.poll(() => Promise.all(ids.map(stateOf))).toEqual(["delivered", "delivered", "delivered"]);
    await rests(terminal);
    expect(seenBy("api")).toHaveLength(3);
    expect(await sandbox.screen(terminal)).toContain("my own draft");
  });

  test("waits behind a permission dialog, which refuses a close and stays open", async () => {
    const risky =
      host === "claude"
        ? shell(host, "touch made")
        : call("exec_command", {
            cmd: "touch made",
            sandbox_permissions: "require_escalated",
            justification: "May I?",
          });
    const { sandbox, lead, startWorker, hears, send, stateOf, reaches, press } = await startRig({
      script: inOrder([["kind=task"], risky]),
    });
    const terminal = await startWorker(host, "api", "--task", "Make it");
    await reaches(terminal, /blocked/);
    const id = await send("api", "Meanwhile");
    expect((await lead.cli("worker", "close", "api")).error).toMatchObject({
      code: "worker_blocked",
      message: expect.stringContaining("touch made"),
    });
    expect([await stateOf(id), sandbox.terminal(terminal).status.state]).toEqual(["queued", "blocked"]);
    await press(terminal, "\r", /\bok\b/);
    await hears("api", "Meanwhile");
  });

  test("follows it through a compaction and into a new conversation, where it still closes", async () => {
    const { sandbox, lead, startWorker, hears, send, prompt, shows, rests, seenBy } = await startRig();
    const terminal = await startWorker(host, "api", "--task", "Old task");
    await hears("api", "done");
    await rests(terminal);
    await prompt(terminal, "/compact");
    await shows(terminal, /Compacted|Context compacted/);
    await send("api", "After compaction");
    expect((await hears("api", "After compaction")).text).toContain('Intercom worker "api"');
    await rests(terminal);
    await prompt(terminal, "/clear");
    await expect.poll(() => sandbox.screen(terminal)).not.toMatch(/Compacted|Context compacted/);
    await prompt(terminal, "Start afresh");
    expect((await hears("api", "Start afresh")).text).not.toContain("After compaction");
    const [closed] = (await lead.ok("worker", "close", "api")).workers;
    expect(closed.proofs).toContain("result_in_transcript");
    expect(occurrences(seenBy("api").at(-1), "kind=handoff_request")).toBe(1);
  });
});

async function interrupted(host) {
  const thinking = gate();
  const rig = await startRig({ script: inOrder([["kind=task"], () => thinking.hold()]) });
  const terminal = await rig.startWorker(host, "api", "--task", "Think");
  await thinking.reached;
  await rig.lead.ok("worker", "interrupt", "api");
  await rig.rests(terminal);
  return { ...rig, terminal, id: await rig.send("api", "Do this instead") };
}

test("after Esc, mail wakes Claude Code", async () => {
  const { hears } = await interrupted("claude");
  expect(occurrences(await hears("api", "Do this instead"), "kind=task")).toBe(1);
});

test("after Esc, Codex takes mail only with a person's prompt, and the coordinator and a close are told so", async () => {
  const { lead, terminal, id, hears, stateOf, prompt } = await interrupted("codex");
  expect((await lead.ok("wait", "--timeout", "60")).messages[0].text).toContain("until a person prompts it");
  expect((await lead.cli("worker", "close", "api")).error).toMatchObject({ code: "worker_blocked" });
  expect(await stateOf(id)).toBe("queued");
  await prompt(terminal, "Go on");
  expect((await hears("api", "Go on")).news).toContain("Do this instead");
});

test("a Codex that is told not to trust the hooks still reads its whole task, and the coordinator is told", async () => {
  const { lead, hears, reaches, press } = await startRig({ script: inOrder([[], call("intercom_inbox")]) });
  const task = `${"語".repeat(7000)}MIDDLE${"語".repeat(7000)}`;
  const { terminal } = await lead.ok("worker", "start", "api", "--agent", "codex", "--model", "api", "--task", task);
  await reaches(terminal, /blocked/);
  await press(terminal, "3", /You have Intercom mail/);
  await hears("api", task);
  await expect.poll(async () => JSON.stringify(await lead.library.history())).toContain("hooks don't run");
});
