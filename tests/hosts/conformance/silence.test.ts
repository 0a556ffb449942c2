import { describe, expect, test } from "vitest";
import { call, gate, occurrences } from "../../support/model.ts";
import { HOSTS } from "../agents.ts";
import { inOrder, notices, startRig } from "../rig.ts";

describe.each(HOSTS)("a quiet %s worker", (host) => {
  test("has its prose passed on once, and is reminded once of a question", async () => {
    const { lead, startWorker, seenBy } = await startRig({
      script: inOrder([["kind=task"], "It is 42."], [["kind=question"], "Seven."], [["not answered"], "I said seven."]),
    });
    await startWorker(host, "api", "--task", "Count");
    expect((await lead.ok("wait", "--timeout", "60")).messages).toMatchObject([
      { reason: "silent", about: "api", text: expect.stringMatching(/ended its turn.*\n> It is 42\.$/) },
    ]);
    expect(await lead.cli("ask", "api", "How many?", "--timeout", "60")).toMatchObject({
      code: 4,
      error: { code: "no_answer", details: { lastWords: "I said seven." } },
    });
    expect(occurrences(seenBy("api").at(-1), "not answered")).toBe(1);
    expect((await notices(lead)).map(({ reason }) => reason)).toEqual(["silent", "reminder", "no_answer"]);
  });

  test("is news when its model fails, and when a person stops its turn", async () => {
    const thinking = gate();
    const { lead, startWorker, send, behaviour, stop } = await startRig({ script: () => ({ fail: 400 }) });
    const terminal = await startWorker(host, "api", "--task", "Count");
    expect((await lead.ok("wait", "--timeout", "40")).messages[0].text).toMatch(/Scripted failure/);

    behaviour.script = inOrder([[], call("intercom_report_work", { status: "working" })], [[], () => thinking.hold()]);
    await send("api", "Try again");
    await thinking.reached;
    await stop(host, terminal);
    expect((await lead.ok("wait", "--timeout", "40")).messages[0].text).toContain("api was interrupted with no report");
    expect((await notices(lead)).map(({ reason }) => reason)).toEqual(["error", "silent"]);
  });
});
