import { describe, expect, test } from "vitest";
import { writeFiles } from "../../support/files.ts";
import { call, gate, occurrences } from "../../support/model.ts";
import { HOSTS, NEW_CONVERSATION } from "../agents.ts";
import { inOrder, startRig } from "../rig.ts";
import { documented, promised } from "./table.ts";

describe.each(HOSTS)("mail to a %s worker", (host) => {
  test("wakes one that was never prompted, leaves a draft alone, and comes mid-turn and at a turn's end", async () => {
    const [thinking, ending] = [gate(), gate()];
    const rig = await startRig({
      script: inOrder(
        [["First"], () => thinking.hold(call("intercom_worker_status"))],
        [["Second"], () => ending.hold()],
      ),
    });
    const { sandbox, startWorker, seenBy, hears, send, stateOf, draft, rests, reaches, shows } = rig;
    const terminal = await startWorker(host, "api");
    if (host === "codex") await shows(terminal, "no mail waiting");
    await rests(terminal);
    expect(seenBy("api")).toEqual([]);
    await draft(terminal, "my own draft");
    writeFiles(sandbox.root, { "private.txt": "NOT ASKED FOR" });

    const first = 'First <b> & "$HOME" 日本語 @types/node';
    const ids = [await send("api", `${first} @private.txt`)];
    await thinking.reached;
    await reaches(terminal, /working/);
    ids.push(await send("api", "Second"));
    await rig.isHandedOver(host, terminal, "Second");
    thinking.release();
    await ending.reached;
    expect(seenBy("api")[1].fresh.map(({ tool }) => tool)).toContain("intercom_worker_status");
    ids.push(await send("api", `Third ${"long ".repeat(1500)}MIDDLE ${"long ".repeat(4500)}`));
    ending.release();

    const last = await hears("api", "Third");
    for (const text of [first, "Second", "Third", "MIDDLE"]) expect(occurrences(last, text), text).toBe(1);
    expect(last.text).not.toContain("NOT ASKED FOR");
    expect(last.news).toContain(`intercom_inbox with id ${ids[2]} and offset`);
    await expect.poll(() => Promise.all(ids.map(stateOf))).toEqual(["delivered", "delivered", "delivered"]);
    await rests(terminal);
    expect(seenBy("api")).toHaveLength(3);
    await shows(terminal, /long long|Intercom mail|First/);
    expect((await sandbox.screen(terminal)).includes("my own draft")).toBe(promised("Mail leaves a draft alone", host));
  });

  test("follows it through a compaction and into a new conversation, where it still closes", async () => {
    const { sandbox, lead, startWorker, hears, send, prompt, rests, seenBy, shows } = await startRig();
    const terminal = await startWorker(host, "api", "--task", "Old task");
    await hears("api", "Reported done");
    await rests(terminal);
    await prompt(terminal, "/compact");
    await shows(terminal, /compacted|compaction/i);
    await send("api", "After compaction");
    const after = await hears("api", "After compaction");
    expect(after.system + after.text).toMatch(/(Intercom worker|Your name is) \\?"api/);
    await rests(terminal);
    const transcript = async () => (await lead.library.showWorker({ name: "api" })).transcript;
    const old = await transcript();
    await prompt(terminal, NEW_CONVERSATION[host]);
    if (documented("Mail goes to a new conversation", host).startsWith("At once")) {
      await expect.poll(async () => [old, null].includes(await transcript())).toBe(false);
    }
    await expect.poll(() => sandbox.screen(terminal)).not.toMatch(/compacted|compaction/i);
    await prompt(terminal, "Start afresh");
    expect((await hears("api", "Start afresh")).text).not.toContain("After compaction");
    const [closed] = (await lead.ok("worker", "close", "api")).workers;
    expect(closed.proofs).toContain("result_in_transcript");
    expect(seenBy("api").at(-1).text).toContain("Start afresh");
    expect(occurrences(seenBy("api").at(-1), "kind=handoff_request")).toBe(1);
  });

  test("after `worker interrupt` wakes it, or the coordinator is told that it can't", async () => {
    const thinking = gate();
    const rig = await startRig({ script: inOrder([["kind=task"], () => thinking.hold()]) });
    const { lead, hears, stateOf, prompt } = rig;
    const terminal = await rig.startWorker(host, "api", "--task", "Think");
    await thinking.reached;
    await rig.reaches(terminal, /working/);
    expect((await lead.ok("worker", "interrupt", "api")).outcome).toBe("stopped");
    const id = await rig.send("api", "Do this instead");
    if (!promised("Mail wakes it after an interrupt", host)) {
      expect((await lead.ok("wait", "--timeout", "60")).messages[0].text).toContain("until a person prompts it");
      expect((await lead.cli("worker", "close", "api")).error).toMatchObject({ code: "worker_blocked" });
      expect(await stateOf(id)).toBe("queued");
      await prompt(terminal, "Go on");
    }
    expect(occurrences(await hears("api", "Do this instead"), "kind=task")).toBe(1);
  });
});
