import { describe, expect, test } from "vitest";
import { ofAction, requestOf, requestsTo, rowsOf, teamWithMachines } from "../support/machines.ts";
import { startPuppet } from "../support/puppet.ts";
import { actor, DEAF } from "../support/team.ts";

/** Stores a message from the sender to the recipient for each text of a JSON list. */
const PILE = `INSERT INTO messages (teamId, sender, recipient, kind, state, sentMs, text)
  SELECT (SELECT id FROM teams), ?, ?, 'message', 'queued', 1, value FROM json_each(?)`;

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

  test("that is withdrawn while its push is being prepared never leaves", async () => {
    const { lead, puppet, sandbox } = await teamWithMachines();
    const worker = await puppet("api");
    const held = sandbox.faults.hold("machine.list", "after");
    const sending = lead.library.send({ to: "api", text: "never mind" });
    await held.reached;
    const withdrawing = lead.library.withdraw({ id: "m1" });
    await expect.poll(() => rowsOf(sandbox, "SELECT state FROM messages")).toEqual([{ state: "withdrawn" }]);
    held.release();
    await Promise.all([sending, withdrawing]);
    expect(textsOf(await worker.ok("inbox"))).toEqual([]);
  });

  test("arrives although a person there has used the same key", async () => {
    const { lead, puppet, box, sandbox } = await teamWithMachines();
    const worker = await puppet("api");
    await box.person.ok("send", "api", "from there", "--key", "k");
    await actor(sandbox, undefined).ok("send", "api", "from home", "--key", "k");
    expect(textsOf(await worker.ok("inbox"))).toEqual(["from there", "from home"]);
    await lead.ok("worker", "show", "api");
    expect(textsOf(await lead.ok("history"))).toEqual(["from home", "from there"]);
  });

  test("does not bring back what has been purged there", async () => {
    const { lead, puppet, box } = await teamWithMachines();
    const [api, ui] = [await puppet("api"), await puppet("ui")];
    await ui.ok("send", "api", "a secret");
    await lead.ok("worker", "close", "ui", "--no-handoff");
    await box.person.ok("worker", "purge", "ui", "--yes");

    for (const text of ["one", "two", "three"]) await lead.ok("send", "api", text);
    expect(textsOf(await api.ok("inbox"))).toEqual(["one", "two", "three"]);
  });

  test("that has piled up crosses in small calls, so that one which is cut off loses little", async () => {
    const { lead, puppet, box, sandbox } = await teamWithMachines();
    const { id } = await puppet("api");
    const texts = [...Array(600).keys(), ..."abc"].map((each) => String(each).repeat(each.length ? 600_000 : 1));
    rowsOf(sandbox, PILE, "coordinator", id, JSON.stringify(texts));
    rowsOf(box, PILE, id, "coordinator", JSON.stringify(texts));
    const copies = (ledger) => rowsOf(ledger, "SELECT text FROM messages WHERE origin IS NOT NULL ORDER BY id");
    await expect.poll(() => lead.library.showWorker({ name: "api" }).then(() => copies(box).length)).toBe(603);

    const pushes = requestsTo(box).map(({ exchange }) => exchange.letters.length);
    expect([...new Set(pushes.filter(Boolean))]).toEqual([500, 101, 1]);
    for (const ledger of [sandbox, box]) expect(copies(ledger).every(({ text }, at) => text === texts[at])).toBe(true);
    expect(copies(sandbox)).toHaveLength(603);
  });

  test("that lies unread is not listed in each call, and shows as delivered once it is taken", async () => {
    const { lead, puppet, box, sandbox } = await teamWithMachines();
    const [api, ui] = [await puppet("api"), await puppet("ui")];
    rowsOf(sandbox, PILE, "coordinator", api.id, JSON.stringify(Array(400).fill("old")));
    for (const text of ["one", "two"]) await lead.ok("send", "ui", text);
    const unreadOf = async (name) => (await lead.library.showWorker({ name })).unread.count;
    expect([await unreadOf("api"), await unreadOf("ui")]).toEqual([400, 2]);
    const { ask, unread, unreadFrom } = requestsTo(box).at(-1).exchange;
    expect([ask.length, unread.length, unreadFrom.length]).toEqual([0, 100, 2]);

    await ui.ok("inbox");
    expect([await unreadOf("ui"), await unreadOf("api")]).toEqual([0, 400]);
    await api.ok("inbox");
    expect(await unreadOf("api")).toBe(0);
    expect(rowsOf(sandbox, "SELECT * FROM crossings")).toEqual([]);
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

test("mail to the user is read at home, unless it answers the person on that machine", async () => {
  const { lead, puppet, box, sandbox } = await teamWithMachines();
  const [worker, atHome] = [await puppet("api"), actor(sandbox, undefined)];
  await atHome.ok("send", "api", "home");
  await box.person.ok("send", "api", "there");
  for (const { id, text } of (await worker.ok("inbox")).messages) await worker.ok("reply", id, `to ${text}`);
  await worker.ok("send", "user", "news");
  await lead.ok("worker", "show", "api");

  expect(textsOf(await box.person.ok("inbox"))).toEqual(["to there"]);
  expect(textsOf(await atHome.ok("inbox"))).toEqual(["to home", "news"]);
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

  test("that has crossed one from there ends as a deadlock, and the other can be answered", async () => {
    const { lead, puppet, box } = await teamWithMachines();
    const worker = await puppet("api");
    const asking = worker.ok("ask", "coordinator", "Which port?");
    await expect.poll(() => rowsOf(box, "SELECT id FROM messages")).toHaveLength(1);

    const { error } = await lead.cli("ask", "api", "Ready?", "--timeout", "20");
    expect(error).toMatchObject({ code: "deadlock", message: expect.stringContaining("Which port?") });
    await lead.ok("reply", error.details.question, "8080");
    expect((await asking).answer.text).toBe("8080");
  });

  test("is not refused for an ask there that has ended since the last pull", async () => {
    const { lead, puppet, box, sandbox } = await teamWithMachines();
    const worker = await puppet("api");
    void worker.cli("ask", "coordinator", "Which port?");
    await lead.library.wait({});
    const [{ pid }] = rowsOf(box, "SELECT awaited ->> '$.process.pid' AS pid FROM messages");
    process.kill(pid, "SIGINT");
    await expect.poll(() => rowsOf(box, "SELECT awaited FROM messages")).toEqual([{ awaited: null }]);
    expect(rowsOf(sandbox, "SELECT 1 FROM messages WHERE awaited IS NOT NULL")).toHaveLength(1);

    expect((await lead.cli("ask", "api", "Ready?", "--timeout", "0.1")).error.code).toBe("timeout");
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

  test("see each other's end in a wait", async () => {
    const { lead, puppet } = await teamWithMachines();
    const [api, here] = [await puppet("api"), await startPuppet(lead, "here")];
    const following = lead.library.wait({ names: ["api"] });
    await here.exit(1);
    expect(await api.ok("wait", "here", "--timeout", "20")).toMatchObject({ ended: [{ state: "exited" }] });
    await api.ok("report", "done");
    await following;
  });

  test("get no mail from a person on another machine, who is told so", async () => {
    const { lead, puppet, box } = await teamWithMachines();
    await lead.library.startWorker({ name: "here", argv: DEAF });
    await puppet("api");
    for (const command of ["send", "ask"]) {
      for (const to of ["coordinator", "here"]) {
        expect((await box.person.cli(command, to, "hello")).error).toMatchObject({ code: "not_allowed" });
      }
    }
    expect((await box.person.ok("send", "all", "hello")).messages).toMatchObject([{ to: "api" }]);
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

  test("status shows the workers of a machine that has answered, although its backlog takes more calls", async () => {
    const { lead, box, sandbox, puppet } = await teamWithMachines();
    const { id } = await puppet("api");
    const detailBehindBacklog = async () => {
      rowsOf(box, PILE, id, "coordinator", JSON.stringify(Array(501).fill("news")));
      const [{ cursor }] = rowsOf(sandbox, "SELECT cursor FROM machines");
      const isSecond = (call) => ofAction("sync")(call) && requestOf(call).exchange.cursor > cursor;
      const held = sandbox.faults.hold(isSecond, "after");
      const { workers } = await lead.library.status().finally(held.release);
      return workers[0].detail ?? "";
    };
    // Under load, even the first call can take more than the second that it is given.
    await expect.poll(detailBehindBacklog).not.toContain("did not answer");
  });

  test("an idle wait makes one, and no more until its timer", async () => {
    const { lead, box } = await teamWithMachines();
    await lead.library.startWorker({ name: "api", on: "box", argv: DEAF });
    const before = box.actions().length;
    await expect(lead.library.wait({ timeout: 5 })).rejects.toMatchObject({ code: "timeout" });
    expect(box.actions().slice(before)).toEqual(["sync"]);
  });
});
