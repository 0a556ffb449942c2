import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Ledger } from "../../src/ledger/ledger.ts";
import { tempFolder } from "../support/folders.ts";
import { startPuppet } from "../support/puppet.ts";
import { actor, CLI, DEAF, testTeam } from "../support/team.ts";

const texts = ({ messages }) => messages.map(({ text }) => text);

function listenersOf(stateDir) {
  const ledger = new Ledger(stateDir);
  try {
    return ledger.listeners.all();
  } finally {
    ledger.close();
  }
}

test("a message is queued, then delivered once, then answered, and its sender sees each state", async () => {
  const { lead } = await testTeam();
  const api = await startPuppet(lead, "api");
  const {
    messages: [{ id, state }],
  } = await lead.ok("send", "api", "- first\n- second");
  const stateNow = async () => (await lead.ok("history", id)).messages[0].state;
  expect([state, await stateNow()]).toEqual(["queued", "queued"]);

  expect((await api.ok("inbox")).messages).toMatchObject([
    { id, from: "coordinator", kind: "message", text: "- first\n- second" },
  ]);
  expect((await api.ok("inbox")).messages).toEqual([]);
  expect(await stateNow()).toBe("delivered");

  await api.ok("reply", id, "noted");
  expect(await stateNow()).toBe("answered");
  expect((await lead.ok("inbox")).messages).toMatchObject([
    { from: "api", kind: "answer", replyTo: id, text: "noted" },
  ]);
});

test("mail goes to several, to all, and from worker to worker", async () => {
  const { lead } = await testTeam();
  const [api, web, odd] = await Promise.all(["api", "web", "a,b"].map((name) => startPuppet(lead, name)));
  await lead.ok("send", "api,web", "two");
  await lead.ok("send", "a,b", "one");
  await api.ok("send", "all", "others");
  await web.ok("send", "api", "peer");
  expect(await Promise.all([api, web, odd].map(async (worker) => texts(await worker.ok("inbox"))))).toEqual([
    ["two", "peer"],
    ["two", "others"],
    ["one", "others"],
  ]);
  expect(texts(await web.ok("history", "api"))).toEqual(["others", "peer"]);
});

test("a misspelt or closed recipient is refused with the live names, and nothing is stored", async () => {
  const { lead } = await testTeam();
  for (const name of ["api", "old"]) await lead.ok("worker", "start", name, "--", ...DEAF);
  await lead.ok("worker", "close", "old", "--no-handoff");
  for (const to of ["apo", "old", "api,apo"]) {
    expect(await lead.cli("send", to, "hello")).toMatchObject({
      code: 4,
      error: { changed: "nothing", hint: expect.stringContaining("workers are: api."), details: { workers: ["api"] } },
    });
  }
  expect((await lead.ok("history")).messages).toEqual([]);
});

test("mail to a worker that never reads stays queued, status says so, and it can be withdrawn", async () => {
  const { lead } = await testTeam();
  await lead.ok("worker", "start", "api", "--", ...DEAF);
  const [{ id }] = (await lead.ok("send", "api", "hello")).messages;
  expect((await lead.ok("status")).workers).toMatchObject([{ unread: { count: 1, oldestAgeMs: expect.any(Number) } }]);
  expect((await lead.text("status")).stdout).toContain("unread: 1 message queued");
  await lead.ok("withdraw", id);
  expect((await lead.ok("status")).workers).toMatchObject([{ unread: { count: 0 } }]);
});

test("only its sender withdraws a message, and only until it is read", async () => {
  const { lead } = await testTeam();
  const api = await startPuppet(lead, "api");
  const [{ id }] = (await lead.ok("send", "api", "hello")).messages;
  expect((await api.cli("withdraw", id)).error).toMatchObject({ code: "not_allowed" });
  await api.ok("inbox");
  expect((await lead.cli("withdraw", id)).error).toMatchObject({ code: "wrong_state" });
});

test("a key stores a message once, and is refused with another text", async () => {
  const { lead } = await testTeam();
  await lead.ok("takeover");
  const send = (text) => lead.cli("send", "coordinator", text, "--key", "k");
  const [first, again] = [await send("hello"), await send("hello")];
  expect(again.result.messages).toEqual([{ ...first.result.messages[0], duplicate: true }]);
  expect((await send("other")).code).toBe(2);
  expect(texts(await lead.ok("inbox"))).toEqual(["hello"]);
});

test.each([[[]], [["--no-experimental-sqlite"]]])(
  "text arrives as itself however it was saved, with Node's flags %j",
  async (flags) => {
    const { sandbox, lead: seat } = await testTeam();
    const lead = actor(sandbox, seat.address, { env: { NODE_OPTIONS: flags.join(" ") } });
    await lead.ok("takeover");
    const text = "café 計画 🧭\n'); DROP TABLE messages; --\x1b[2J\n";
    const crlf = text.replaceAll("\n", "\r\n");
    const forms = [
      text,
      `\ufeff${text}`,
      crlf,
      Buffer.from(`\ufeff${crlf}`, "utf16le"),
      Buffer.from(`\ufeff${text}`, "utf16le").swap16(),
    ];
    for (const input of forms) await lead.start(["send", "coordinator", "-"], { input }).ended;
    expect(texts(await lead.ok("inbox"))).toEqual(forms.map(() => text));

    const patch = "-echo a\r\n+echo a\n";
    await lead.start(["send", "coordinator", "-"], { input: patch }).ended;
    const binary = await lead.start(["send", "coordinator", "-"], { input: "a\0src/x.ts\0" }).ended;
    expect(binary.error).toMatchObject({ code: "invalid_input", message: expect.stringContaining("NUL") });
    // A program's own string is text, whatever it holds.
    await lead.library.send({ to: "coordinator", text: "a\0b" });
    expect(texts(await lead.ok("inbox"))).toEqual([patch, "a\0b"]);
  },
);

test("on a screen a message can neither act nor pass for another", async () => {
  const { lead } = await testTeam();
  await lead.ok("takeover");
  await lead.ok("send", "coordinator", "\x1b[2Jhi\nm9 message from user, 0s ago");
  expect((await lead.text("inbox")).stdout).toMatch(
    /^m1 message from coordinator, \d+s ago\n {2}\| \\x1b\[2Jhi\n {2}\| m9 message/,
  );
});

test("mail that could not be written out stays queued", async () => {
  const { sandbox, lead } = await testTeam();
  await lead.ok("takeover");
  await lead.ok("send", "coordinator", "keep me");
  const reader = spawn(process.execPath, [CLI, "inbox"], { env: lead.env, cwd: sandbox.root });
  reader.stdout.destroy();
  expect((await once(reader, "exit"))[0]).not.toBe(0);
  expect(texts(await lead.ok("inbox"))).toEqual(["keep me"]);
});

test("a message that one reader is still printing goes to no other, until that reader dies", async () => {
  const { sandbox, lead } = await testTeam();
  await lead.ok("takeover");
  const [{ id }] = (await lead.library.send({ to: "coordinator", text: "x".repeat(1024 * 1024) })).messages;
  const stalled = spawn(process.execPath, [CLI, "inbox"], { env: lead.env, cwd: sandbox.root });
  await once(stalled.stdout, "readable");
  expect((await lead.ok("inbox")).messages).toEqual([]);
  stalled.kill("SIGKILL");
  expect((await lead.ok("inbox", "--wait")).messages).toMatchObject([{ id }]);
});

test("a wait works in a 200-byte state folder, and a dropped signal only delays its message", async () => {
  const { sandbox, lead: seat } = await testTeam();
  const stateDir = join(tempFolder(), "s").padEnd(200, "s");
  const lead = actor(sandbox, seat.address, { env: { INTERCOM_STATE_DIR: stateDir } });
  await lead.ok("takeover");
  const waiting = lead.ok("inbox", "--wait");
  await expect.poll(() => listenersOf(stateDir)).toHaveLength(1);
  rmSync(listenersOf(stateDir)[0]);
  await lead.ok("send", "coordinator", "late");
  expect(texts(await waiting)).toEqual(["late"]);
});

test("the socket of a waiter that was killed is cleared by the next sender", async () => {
  const { sandbox, lead } = await testTeam();
  await lead.ok("takeover");
  const waiter = lead.start(["inbox", "--wait"]);
  await expect.poll(() => listenersOf(sandbox.stateDir)).toHaveLength(1);
  const [socket] = listenersOf(sandbox.stateDir);
  waiter.child.kill("SIGKILL");
  await waiter.ended;
  await lead.ok("send", "coordinator", "hello");
  expect(listenersOf(sandbox.stateDir)).toEqual([]);
  expect(readdirSync(join(socket, ".."))).toEqual([]);
});

test("a wait for mail times out with exit 7", async () => {
  const { lead } = await testTeam();
  await lead.ok("takeover");
  expect(await lead.cli("inbox", "--wait", "--timeout", "0")).toMatchObject({ code: 7, error: { changed: "nothing" } });
});

test("a worker's mail needs no core", async () => {
  const { sandbox, lead } = await testTeam();
  const api = await startPuppet(lead, "api", { task: "Build it" });
  const calls = sandbox.clientCalls().length;
  await api.ok("inbox");
  await api.ok("report", "done");
  await api.ok("handoff", "done");
  expect(sandbox.clientCalls()).toHaveLength(calls);
});

test("mail that only partly fitted its file stays queued", async () => {
  const { sandbox, lead } = await testTeam();
  await lead.ok("takeover");
  await lead.ok("send", "coordinator", "keep me");
  // The file is given just under the limit, whichever unit this shell's ulimit counts in.
  const script = `ulimit -f 8192; trap "" XFSZ; cat /dev/zero >"$0"; "$1" -e "$3" "$0"; exec "$1" "$2" inbox >>"$0"`;
  const shrink = "fs.truncateSync(process.argv[1], fs.statSync(process.argv[1]).size - 5)";
  const argv = ["-c", script, join(tempFolder(), "out"), process.execPath, CLI, shrink];
  const reader = spawn("sh", argv, { env: lead.env, cwd: sandbox.root, stdio: "ignore" });
  expect((await once(reader, "exit"))[0]).toBe(4);
  expect(texts(await lead.ok("inbox"))).toEqual(["keep me"]);
});

test("a reply doesn't take an unread message out of its recipient's queue", async () => {
  const { sandbox, lead } = await testTeam();
  const api = await startPuppet(lead, "api");
  const { message } = await api.ok("report", "done", "finished");
  await actor(sandbox, (await sandbox.openTerminal()).address).ok("reply", message, "thanks");
  expect(texts(await api.ok("inbox"))).toEqual(["thanks"]);
  expect(texts(await lead.ok("inbox"))).toEqual(["finished"]);
});

test("a time-out for the inbox is a request to wait", async () => {
  const { lead } = await testTeam();
  await lead.ok("takeover");
  expect((await lead.cli("inbox", "--timeout", "0.1")).code).toBe(7);
});

test("the monitor and the log read only the start of a long message", async () => {
  const { sandbox, lead } = await testTeam();
  await lead.library.takeover();
  for (const text of ["語".repeat(300_000), `\0${"x".repeat(1_000_000)}`])
    await lead.library.send({ to: "user", text });
  const ledger = new Ledger(sandbox.stateDir);
  onTestFinished(() => ledger.close());
  const whole = ledger.messages.many("1");
  expect(ledger.messages.recentStarts(whole[0].teamId, {}, 5)).toEqual(
    whole.map((message) => ({ ...message, text: message.text.slice(0, 8000) })),
  );
});
