// Mail that is `delivered` has reached the model as it was sent, by every route of every agent.
import { describe, expect, test } from "vitest";
import { printable } from "../../../src/base/text.ts";
import { call, gate, type Reply, type Seen } from "../../support/model.ts";
import { HOSTS } from "../agents.ts";
import { type Rig, startRig } from "../rig.ts";

const numbered = (count: number, line: string) => Array.from({ length: count }, (_, at) => `${at} ${line}`).join("\n");

/** Each is sent at once. They are long in characters, in bytes, once escaped, and only with their frames. */
const LOADS = [
  [numbered(400, "the quick brown fox jumps over the lazy dog")],
  [numbered(600, "日本語の文章と絵文字😀を最後まで読んでください")],
  [numbered(500, '<a href="x">&amp;</a>\x1b\x01\x07')],
  Array.from({ length: 12 }, (_, at) => `${at} ${"\x01".repeat(1200)}`),
  Array.from({ length: 110 }, (_, at) => `note ${at}`),
];

/** Agents escape a whole frame as XML on some routes. */
const unescaped = (text: string) =>
  text.replace(/&lt;(intercom-\w+) id=.*?&lt;\/\1&gt;/gs, (frame) =>
    frame.replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&"),
  );

/** The pages of a message that a model has been given, in order. */
const pagesOf = (seen: Seen | undefined, id: string) =>
  [...unescaped(seen?.text ?? "").matchAll(new RegExp(`<(intercom-\\w+) id=${id} .*?>\\n(.*?)\\n</\\1>`, "gs"))].map(
    (match) => match[2],
  );

/** Follows each note that says how to read on. */
function readingOn({ news }: Seen): Reply | undefined {
  const notes = [...news.matchAll(/intercom_inbox with id (m\d+) and offset (\d+)/g)];
  const calls = notes.map(([, id, offset]) => ({ name: "intercom_inbox", input: { id, offset: Number(offset) } }));
  return calls.length > 0 ? { calls } : undefined;
}

async function expectWhole({ seenBy, lead }: Rig, name: string, sent: Map<string, string>) {
  const read = () => [...sent.keys()].map((id) => pagesOf(seenBy(name).at(-1), id).join(""));
  const expected = [...sent.values()].map(printable);
  await expect.poll(() => read().map((text) => text.length)).toEqual(expected.map((text) => text.length));
  expect(read()).toEqual(expected);
  const states = async () => (await lead.library.history({ limit: 1000 })).messages.filter(({ id }) => sent.has(id));
  await expect.poll(async () => (await states()).filter(({ state }) => state !== "delivered")).toEqual([]);
}

async function sendAll({ send }: Rig, to: string, texts: string[]) {
  const sent = new Map<string, string>();
  for (const text of texts) sent.set(await send(to, text), text);
  return sent;
}

/** Answers the worker's next question. */
async function answer({ lead }: Rig, text: string, before?: () => Promise<unknown>) {
  const open = async () =>
    (await lead.library.history()).messages.find(({ kind, state }) => kind === "question" && state !== "answered");
  await expect.poll(open).toBeDefined();
  await before?.();
  return new Map([[(await lead.library.reply({ id: (await open()).id, text })).id, text]]);
}

const asking = call("intercom_ask", { to: "coordinator", text: "Which?" });

describe.each(HOSTS)("%s reads all of its mail", (agent) => {
  /** A worker whose model does what `next` says whenever it has nothing to read on. */
  async function reader(next: (seen: Seen) => ReturnType<Rig["behaviour"]["script"]>, task = "Begin") {
    const rig = await startRig({ script: (seen) => readingOn(seen) ?? next(seen) });
    await rig.startWorker(agent, "api", "--task", task);
    await expect.poll(() => rig.seenBy("api").length).toBeGreaterThan(0);
    return rig;
  }

  test("that starts a run", async () => {
    const task = LOADS.slice(0, 3).join("\n");
    const rig = await reader(() => undefined, task);
    await expectWhole(rig, "api", new Map([["m1", task]]));
  });

  test.for([
    ["at a turn's end", () => undefined],
    ["after a tool", () => call("intercom_worker_status")],
    ["from intercom_inbox", () => call("intercom_inbox")],
  ] as const)("%s", async ([, step]) => {
    const pause = gate();
    let held = pause.hold(step());
    const rig = await reader(() => {
      const reply = held;
      held = Promise.resolve(step());
      return reply;
    });
    const sent = await sendAll(rig, "api", LOADS.flat());
    pause.release();
    await expectWhole(rig, "api", sent);
    held = gate().hold();
  });

  test("that answers its questions", async () => {
    const rig = await reader(() => asking);
    for (const [text] of LOADS.slice(0, 3)) await expectWhole(rig, "api", await answer(rig, text));
  });
});

describe("Claude Code", () => {
  const askOnce = ({ news }: Seen) => (news.includes("kind=task") ? asking : undefined);

  test("gets an answer whose result it has replaced with a file's path", async () => {
    const rig = await startRig({ script: askOnce, claudeSettings: { env: { MAX_MCP_OUTPUT_TOKENS: "1000" } } });
    await rig.startWorker("claude", "api", "--task", "Ask");
    const sent = await answer(rig, numbered(300, "the quick brown fox jumps over the lazy dog"));
    await rig.hears("api", "exceeds maximum allowed tokens");
    await expectWhole(rig, "api", sent);
  });
});
