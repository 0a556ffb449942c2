import { describe, expect, test } from "vitest";
import { ofAction, requestsTo, teamWithMachines } from "../support/machines.ts";
import { startPuppet } from "../support/puppet.ts";
import { DEAF } from "../support/team.ts";

const textsOf = ({ messages }) => messages.map(({ text }) => text);
const stateOf = async (lead, id) => (await lead.library.history({ with: id })).messages[0].state;
const pushesOf = (machine, text) =>
  requestsTo(machine).filter(({ exchange }) => exchange.letters.some((each) => each.text === text));

describe("mail to another machine", () => {
  test("is delivered only once its recipient has taken it", async () => {
    const { lead, puppet } = await teamWithMachines();
    const worker = await puppet("api");
    const [receipt] = (await lead.ok("send", "api", "Hello 日本語")).messages;
    expect(receipt).toEqual({ id: receipt.id, to: "api", state: "queued", duplicate: false });
    expect(await stateOf(lead, receipt.id)).toBe("queued");

    expect((await worker.ok("inbox")).messages).toMatchObject([{ from: "coordinator", text: "Hello 日本語" }]);
    await expect.poll(() => stateOf(lead, receipt.id)).toBe("delivered");
  });

  test("waits at home while the line is down, and then goes in order", async () => {
    const { lead, puppet, box } = await teamWithMachines();
    const worker = await puppet("api");
    box.line.cut();
    expect((await lead.ok("send", "api", "one")).messages[0].waiting).toContain("box is not connected");
    expect((await lead.text("send", "api", "two")).stdout).toContain("It has not reached that machine");

    const waiting = lead.library.wait({});
    box.line.restore();
    expect(textsOf(await worker.ok("inbox", "--wait"))).toEqual(["one", "two"]);
    await worker.ok("report", "done");
    await waiting;
  });

  test.each(["before", "after"])("cut %s it takes effect, goes again only if that ledger lacks it", async (when) => {
    const { lead, puppet, box } = await teamWithMachines();
    const worker = await puppet("api");
    box.line.cutAt(ofAction("sync"), when);
    expect((await lead.ok("send", "api", "one")).messages[0].waiting).toContain("no usable answer");
    box.line.restore();
    const before = requestsTo(box).length;
    await lead.ok("send", "api", "two");

    expect(requestsTo(box)[before].exchange.letters).toEqual([]);
    expect(pushesOf(box, "one")).toHaveLength(1);
    expect(textsOf(await worker.ok("inbox"))).toEqual(["one", "two"]);
  });

  test("moves while the configuration has a mistake, as it does at home", async () => {
    const { lead, puppet, configure } = await teamWithMachines();
    const worker = await puppet("api");
    configure({ maxWorkers: "many" });
    await lead.ok("send", "api", "still here");
    expect(textsOf(await worker.ok("inbox"))).toEqual(["still here"]);
  });

  test("is withdrawn where it lies, unless it has been read", async () => {
    const { lead, puppet } = await teamWithMachines();
    const worker = await puppet("api");
    const send = async (text) => (await lead.ok("send", "api", text)).messages[0].id;
    expect(await lead.ok("withdraw", await send("never mind"))).toMatchObject({ state: "withdrawn" });
    const read = await send("too late");
    expect(textsOf(await worker.ok("inbox"))).toEqual(["too late"]);

    expect((await lead.cli("withdraw", read)).error.message).toBe(
      `${read} can't be withdrawn: it is already delivered.`,
    );
    const [{ id }] = (await worker.ok("send", "coordinator", "on its way")).messages;
    expect((await worker.cli("withdraw", id)).error.code).toBe("wrong_state");
  });

  test("crosses whole, both ways, when there is more than one call can carry", async () => {
    const { lead, box } = await teamWithMachines();
    const script =
      'for n in 1 2 3 4 5 6 7 8 9; do head -c 1000000 /dev/zero | tr "\\0" $n | intercom send coordinator -; done; intercom report done; cat';
    await lead.library.startWorker({ name: "api", on: "box", argv: ["sh", "-c", script] });
    box.line.cut();
    const texts = [..."123456789"].map((digit) => digit.repeat(1_000_000));
    for (const text of texts) await lead.library.send({ to: "api", text });
    await expect.poll(async () => (await box.person.library.showWorker({ name: "api" })).report).not.toBe(null);
    box.line.restore();

    const got = [];
    while (got.length < 10) got.push(...textsOf(await lead.library.wait({})));
    expect(got.slice(0, 9).map((text, index) => text === texts[index])).toEqual(Array(9).fill(true));
    await expect
      .poll(async () => (await lead.library.send({ to: "api", text: "last", key: "k" })).messages[0].waiting)
      .toBe(undefined);
    expect((await box.person.library.showWorker({ name: "api" })).unread.count).toBe(10);
  });
});

describe("a question", () => {
  test("from another machine shows as waiting, and its answer goes to that ask", async () => {
    const { lead, puppet } = await teamWithMachines();
    await lead.library.startWorker({ name: "shifts the ids", task: "a", argv: DEAF });
    const worker = await puppet("api");
    const asking = worker.ok("ask", "coordinator", "Which port?");
    const [question] = (await lead.library.wait({ names: ["api"] })).messages;
    expect((await lead.library.status()).questions).toMatchObject([{ id: question.id, from: "api" }]);
    expect((await lead.cli("ask", "api", "And you?")).error.code).toBe("deadlock");

    await lead.ok("reply", question.id, "8080");
    expect((await asking).answer).toMatchObject({ from: "coordinator", text: "8080" });
    expect((await lead.library.status()).questions).toEqual([]);
  });

  test("to another machine is answered, or ends with its recipient", async () => {
    const { lead, puppet } = await teamWithMachines();
    const worker = await puppet("api");
    const asking = lead.ok("ask", "api", "Ready?");
    await worker.ok("reply", (await worker.ok("inbox", "--wait")).messages[0].id, "Yes");
    const { question, answer } = await asking;
    expect(answer).toMatchObject({ from: "api", text: "Yes", replyTo: question });
    expect(await stateOf(lead, question)).toBe("answered");

    const unanswered = lead.cli("ask", "api", "Still?");
    await worker.ok("inbox", "--wait");
    await worker.exit(1);
    expect((await unanswered).error.code).toBe("recipient_gone");
  });
});

describe("workers on different machines", () => {
  test("write to each other and ask each other, through home", async () => {
    const { lead, puppet } = await teamWithMachines({ one: {}, two: {} });
    const [api, ui, here] = [await puppet("api"), await puppet("ui", { on: "two" }), await startPuppet(lead, "here")];
    const waiting = lead.library.wait({ names: ["here"] });

    await api.ok("send", "all", "The schema is in");
    for (const each of [ui, here]) {
      expect((await each.ok("inbox", "--wait")).messages).toMatchObject([{ from: "api", text: "The schema is in" }]);
    }
    const asking = ui.ok("ask", "api", "Which version?");
    await api.ok("reply", (await api.ok("inbox", "--wait")).messages[0].id, "2");
    expect((await asking).answer).toMatchObject({ from: "api", text: "2" });
    await here.ok("send", "ui", "From home");
    expect((await ui.ok("inbox", "--wait")).messages).toMatchObject([{ from: "here" }]);
    expect((await api.cli("send", "nobody", "x")).error.code).toBe("not_found");

    await lead.ok("worker", "close", "ui", "--no-handoff");
    await expect.poll(async () => (await api.cli("send", "ui", "x")).error?.code).toBe("not_found");
    await here.ok("report", "done");
    await waiting;
  });
});

describe("the number of calls", () => {
  test("status makes one to each machine, and they run at once", async () => {
    const { lead, one, two } = await teamWithMachines({ one: {}, two: {} });
    for (const [name, on] of Object.entries({ a: "one", b: "one", c: "two", d: "two" })) {
      await lead.library.startWorker({ name, on, argv: DEAF, worktree: true });
    }
    const before = [one.actions().length, two.actions().length];
    const resume = one.line.stall();
    const { workers } = await lead.library.status();
    expect(workers.filter(({ machine }) => machine === "one")).toMatchObject([
      { state: "unknown", detail: "one did not answer within 1 s", worktree: { git: { known: false } } },
      { state: "unknown" },
    ]);
    resume();
    await expect.poll(() => [one.actions().length - before[0], two.actions().length - before[1]]).toEqual([1, 1]);
  });

  test("an idle wait makes one, and no more until its timer", async () => {
    const { lead, box } = await teamWithMachines();
    await lead.library.startWorker({ name: "api", on: "box", argv: DEAF });
    const before = box.actions().length;
    await expect(lead.library.wait({ timeout: 5 })).rejects.toMatchObject({ code: "timeout" });
    expect(box.actions().slice(before)).toEqual(["sync"]);
  });
});
