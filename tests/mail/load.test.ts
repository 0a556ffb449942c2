import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { CLI, testTeam } from "../support/team.ts";

const SENDER = fileURLToPath(new URL("sender.mjs", import.meta.url));
const SENDERS = ["a", "b", "c", "d", "e", "f", "g", "h"];
const EACH = 250;
const TOTAL = SENDERS.length * EACH;

function run(lead, cwd, args) {
  const child = spawn(process.execPath, args, { env: lead.env, cwd, stdio: ["ignore", "pipe", "inherit"] });
  onTestFinished(() => void child.kill("SIGKILL"));
  return child;
}

/** Kills the sender as it passes each number, and starts it again a few messages back, as one that is unsure would. */
async function sendAll(lead, cwd, name, killAt) {
  let from = 0;
  for (const limit of [...killAt, Number.POSITIVE_INFINITY]) {
    const sender = run(lead, cwd, [SENDER, name, from, EACH]);
    let sent = from;
    createInterface({ input: sender.stdout }).on("line", (line) => {
      sent = Number(line);
      if (sent >= limit) sender.kill("SIGKILL");
    });
    await once(sender, "close");
    from = Math.max(0, Math.min(sent, limit) - 3);
  }
}

function expectAllInOrder(messages) {
  for (const name of SENDERS) {
    const texts = messages.map(({ text }) => text).filter((text) => text.startsWith(name));
    expect(texts).toEqual(Array.from({ length: EACH }, (_, number) => `${name} ${number}`));
  }
}

test("8 processes send 250 messages each: all arrive once, in each sender's order", async () => {
  const { sandbox, lead } = await testTeam();
  await lead.ok("takeover");
  const sending = Promise.all(SENDERS.map((name) => sendAll(lead, sandbox.root, name, [])));
  const received = [];
  while (received.length < TOTAL) received.push(...(await lead.library.inbox({ wait: true })).messages);
  await sending;
  expectAllInOrder(received);
  expect((await lead.library.inbox()).messages).toEqual([]);
});

test("with senders and the reader killed at random, only mail being printed at a kill comes again, with its id", async () => {
  const { sandbox, lead } = await testTeam();
  await lead.ok("takeover");
  const points = fc.uniqueArray(fc.integer({ min: 5, max: EACH - 5 }), { minLength: 3, maxLength: 3 });
  const plans = fc.sample(points, { seed: 1, numRuns: SENDERS.length });
  const fates = fc.sample(fc.constantFrom("spared", "killed printing", "killed working"), { seed: 2, numRuns: 64 });
  const sending = Promise.all(
    SENDERS.map((name, index) =>
      sendAll(
        lead,
        sandbox.root,
        name,
        plans[index].sort((a, b) => a - b),
      ),
    ),
  );

  const firstSeen = new Map();
  const mayRepeat = new Set();
  const killed = new Set();
  for (let round = 0; firstSeen.size < TOTAL || (await lead.library.status()).unread.count > 0; round++) {
    const fate = fates[round] ?? "spared";
    const working =
      fate === "killed working" &&
      sandbox.faults.next("terminal.get", { after: () => void setTimeout(kill, round % 8) });
    const reader = run(lead, sandbox.root, [CLI, "--json", "inbox"]);
    const kill = () => reader.kill("SIGKILL");
    let output = "";
    reader.stdout.on("data", (chunk) => {
      output += chunk;
      if (fate === "killed printing") kill();
    });
    const [, signal] = await once(reader, "close");
    if (working) working.cancel();
    if (signal) killed.add(fate);
    for (const message of output.endsWith("\n") ? JSON.parse(output).result.messages : []) {
      if (firstSeen.has(message.id))
        expect([message.text, mayRepeat.delete(message.id)]).toEqual([firstSeen.get(message.id).text, true]);
      else firstSeen.set(message.id, message);
      if (signal) mayRepeat.add(message.id);
    }
  }
  await sending;
  expect(killed.size).toBeGreaterThan(0);
  expectAllInOrder([...firstSeen.values()]);
  expect((await lead.library.inbox()).messages).toEqual([]);
});
