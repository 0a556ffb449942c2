import { expect, onTestFinished, test } from "vitest";
import { watchCore } from "../../src/core-client/events.ts";
import { CORE, HELLO, line, record, scriptedCore } from "./scripted-core.ts";

const event = (seq, type, terminal, data) => line({ method: "event", params: { seq, type, terminal, data } });
const written = (seq, rest) =>
  line({ method: "event", params: { seq, type: "doc", data: { name: "notes" }, ...rest } });
const snapshot = () => ({ seq: 10, terminals: [record("t1")] });

function watch(core, silenceMs) {
  const [views, documents, losses] = [[], [], []];
  const handlers = {
    onChange: (view) => views.push(view),
    onDocument: (name) => documents.push(name),
    onLost: (error) => losses.push(error.code),
  };
  const { close } = watchCore({ ...core.runtime, now: () => 777 }, core.endpoint, handlers, silenceMs);
  onTestFinished(close);
  const seen = (count) => expect.poll(() => views.length).toBeGreaterThanOrEqual(count);
  return { views, documents, losses, close, seen, push: (...lines) => core.sockets.at(-1).write(lines.join("")) };
}

test("events keep the terminals current, and those that change nothing are silent", async () => {
  const core = await scriptedCore({ "events.subscribe": snapshot });
  const { views, documents, seen, push } = watch(core);
  await seen(1);
  expect(core.sent("events.subscribe")[0].params).toEqual({});
  const working = { status: { state: "working" }, reported: true };
  push(
    event(11, "created", "t2", record("t2", { pid: 5 })),
    event(12, "status", "t2", working),
    event(13, "status", "t2", working),
    event(14, "title", "t2", { title: "x" }),
    event(15, "of_a_later_core", "t2", 1),
    event(16, "removed", "t9", {}),
    event(17, "turn", "t2", { turn: 1 }),
    event(18, "labels", "t2", { labels: { a: "b" } }),
    event(19, "finished", "t2", { reason: "killed", signal: 1, finished_ms: 9 }),
    event(20, "lost", "t1", { reason: "signaled" }),
    event(21, "removed", "t2", {}),
    written(22, { machine: "far" }),
    written(23),
  );
  await expect.poll(() => documents).toEqual(["notes"]);
  expect(views.map(({ terminals }) => terminals.get("t2"))).toMatchObject([
    undefined,
    { status: null },
    { ...working, status_ms: 777 },
    { turn: 1 },
    { labels: { a: "b" } },
    { state: "finished", pid: 5, status: null, reason: "killed" },
    {},
    undefined,
  ]);
  expect(views.at(-1).terminals.get("t1")).toMatchObject({ state: "live", pid: null, reason: "signaled" });
});

test("an event in the same packet as the snapshot is not lost", async () => {
  const core = await scriptedCore({
    "events.subscribe": ({ id, socket }) =>
      void socket.write(line({ id, result: snapshot() }) + event(11, "keep", "t1", { keep: true })),
  });
  const { views, seen } = watch(core);
  await seen(2);
  expect(views.map(({ terminals }) => terminals.get("t1").keep)).toEqual([false, true]);
});

test("after missed events the state is replaced, older events are dropped and the layout is to be reread", async () => {
  const { views, documents, seen, push } = watch(await scriptedCore({ "events.subscribe": snapshot }));
  await seen(1);
  const missed = line({ method: "missed", params: { seq: 50, terminals: [record("t5")] } });
  push(missed, event(50, "created", "t4", record("t4")), event(51, "created", "t6", record("t6")));
  await seen(3);
  expect([...views.at(-1).terminals.keys()]).toEqual(["t5", "t6"]);
  expect(documents).toEqual(["herdr-app"]);
});

test("it outlasts a core that goes away, and tells when another comes back", async () => {
  const core = await scriptedCore({ "events.subscribe": snapshot });
  const { views, documents, losses, seen } = watch(core);
  await seen(1);
  await core.stop();
  await expect.poll(() => losses).toEqual(["core_unreachable"]);
  const wiped = { id: "d".repeat(32), name: "box" };
  const script = { hello: () => ({ ...HELLO, core: wiped }), "server.status": () => ({ core: wiped, pid: 1 }) };
  await scriptedCore({ ...script, "events.subscribe": snapshot }, core.path);
  await seen(2);
  expect(views.map(({ coreId }) => coreId)).toEqual([CORE.id, wiped.id]);
  expect([documents, losses]).toEqual([["herdr-app"], ["core_unreachable"]]);
});

test("a malformed event leads to a fresh snapshot", async () => {
  const { losses, seen, push } = watch(await scriptedCore({ "events.subscribe": snapshot }));
  await seen(1);
  push(event(11, "keep", "t1", { keep: "yes" }));
  await seen(2);
  expect(losses).toEqual(["core_protocol"]);
});

test("heartbeats keep a subscription, and silence ends it", async () => {
  const core = await scriptedCore({ "events.subscribe": snapshot });
  const { losses, seen, push } = watch(core, 1000);
  await seen(1);
  let beats = 0;
  const heart = setInterval(() => push(line({ method: "heartbeat", params: { seq: ++beats } })), 50);
  await expect.poll(() => beats).toBeGreaterThan(25);
  clearInterval(heart);
  expect(losses).toEqual([]);
  await seen(2);
  expect(losses).toEqual(["core_timeout"]);
});

test("closing hangs up, and no handler is called afterwards", async () => {
  const core = await scriptedCore({ "events.subscribe": snapshot });
  const { views, losses, close, seen, push } = watch(core);
  await seen(1);
  push(event(11, "removed", "t1", {}));
  close();
  await expect.poll(() => core.sockets[0].destroyed).toBe(true);
  expect([views.length, losses]).toEqual([1, []]);
});
