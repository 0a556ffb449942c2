import { chmodSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { currentRuntime } from "../../src/base/runtime.ts";
import { connectCore, refusalKind } from "../../src/core-client/connection.ts";
import { resolveEndpoint } from "../../src/core-client/endpoint.ts";
import { readInventory } from "../../src/core-client/inventory.ts";
import { createIntercom } from "../../src/index.ts";
import { tempFolder } from "../support/folders.ts";
import { CORE, failure, HELLO, line, METHODS, record, refusal, scriptedCore } from "./scripted-core.ts";

const get = (connection) => connection.query("terminal.get", { terminal: "t2" });
const keep = (connection) => connection.mutate("terminal.keep", { terminal: "t2", keep: false });
const connectTo = (path) => connectCore(currentRuntime(), resolveEndpoint(currentRuntime(), path));

describe("connecting", () => {
  test("binds the core's identity, with both questions in flight at once", async () => {
    const core = await scriptedCore({
      hello: () => undefined,
      "server.status": () => {
        core.sent("hello")[0].reply(HELLO);
        return { core: CORE, pid: 42 };
      },
    });
    expect((await core.connect()).core).toEqual({ ...CORE, version: "0.1.18", pid: 42, methods: METHODS });
  });

  test.each(["0.1.18", "0.1.100", "0.2.0", "1.0.0", "0.1.21-dev+abc"])("accepts version %s", async (version) => {
    const core = await scriptedCore({ hello: () => ({ ...HELLO, version, novelty: true }) });
    expect((await core.connect()).core.version).toBe(version);
  });

  test.each([
    [{ version: "0.1.17" }, "0.1.18 or later"],
    [{ version: "0.0.99" }, "0.1.18 or later"],
    [{ version: "nightly" }, "0.1.18 or later"],
    [{ generation: 2 }, "generation 2"],
    [{ methods: METHODS.filter((method) => method !== "doc.set") }, "lacks doc.set"],
  ])("refuses a core with %j, and hangs up", async (difference, reason) => {
    const core = await scriptedCore({ hello: () => ({ ...HELLO, ...difference }) });
    const error = await failure(core.connect());
    expect(error).toMatchObject({ code: "core_unsupported", message: expect.stringContaining(reason) });
    await expect.poll(() => core.sockets[0].destroyed).toBe(true);
  });

  test("an operation sends nothing but the handshake to a core that fails it", async () => {
    const core = await scriptedCore({ hello: () => ({ ...HELLO, version: "0.1.17" }) });
    const home = tempFolder();
    const intercom = createIntercom({ socket: core.path, cwd: home, env: { HOME: home, HC_TERMINAL_ID: "t1" } });
    const error = await failure(intercom.status().finally(() => intercom.close()));
    expect(error.code).toBe("core_unsupported");
    await expect.poll(() => core.sockets[0].destroyed).toBe(true);
    expect(core.requests.map(({ method }) => method)).toEqual(["hello", "server.status"]);
  });

  test("refuses a core that turns down our generation, or gives two ids", async () => {
    const later = await scriptedCore({ hello: ({ refuse }) => refuse("unsupported_generation") });
    expect((await failure(later.connect())).code).toBe("core_unsupported");
    const split = await scriptedCore({ "server.status": () => ({ core: { ...CORE, id: "d" }, pid: 1 }) });
    expect((await failure(split.connect())).code).toBe("core_protocol");
  });

  test("a method that only some commands need is refused when called, unsent", async () => {
    const methods = METHODS.filter((method) => method !== "terminal.interrupt");
    const core = await scriptedCore({ hello: () => ({ ...HELLO, methods }) });
    const error = await failure((await core.connect()).mutate("terminal.interrupt", { terminal: "t2" }));
    expect(error).toMatchObject({ code: "core_unsupported", changed: "nothing" });
    expect(core.sent("terminal.interrupt")).toEqual([]);
  });

  test("a core that accepts and never answers times out", async () => {
    const core = await scriptedCore({ hello: () => undefined, "server.status": () => undefined });
    expect(await failure(core.connect({ deadlineMs: 50 }))).toMatchObject({ code: "core_timeout", exitCode: 3 });
  });

  test("a missing, dead or overlong socket is named with its source, and the hint offers the demo", async () => {
    const folder = tempFolder();
    writeFileSync(join(folder, "file"), "");
    for (const name of ["missing", "file", "x".repeat(120)]) {
      const error = await failure(connectTo(join(folder, name)));
      expect(error.code).toBe("core_unreachable");
      expect(error.message).toContain(`${join(folder, name)} (from --socket)`);
      expect(error.hint).toContain("intercom demo");
    }
  });

  test("when nothing named the missing socket, the error says that this is outside herdr", async () => {
    const endpoint = { ...resolveEndpoint(currentRuntime(), join(tempFolder(), "none.sock")), source: "default" };
    const error = await failure(connectCore(currentRuntime(), endpoint));
    expect(error).toMatchObject({ code: "not_in_herdr", hint: expect.stringContaining("intercom demo") });
    expect(error.message).toMatch(/outside herdr.*HC_SOCKET.*none\.sock/);
  });

  test("a socket that we may not open is a denial", async () => {
    const core = await scriptedCore();
    chmodSync(core.path, 0);
    const user = process.geteuid();
    // Permissions don't bind root.
    if (user === 0) process.seteuid(65534);
    const error = await failure(core.connect()).finally(() => process.seteuid(user));
    expect(error.code).toBe("access_denied");
  });
});

describe("replies", () => {
  test("one split into single bytes, after blank lines and a notification, is put together", async () => {
    const dribble = async ({ id, socket }) => {
      const text = `\n\r\n${line({ method: "news" })}${line({ id, result: record("t2", { cwd: "/é/🧭" }) })}`;
      for (const byte of Buffer.from(text)) await nextTurn(socket.write(Buffer.of(byte)));
    };
    const core = await scriptedCore({ "terminal.get": (request) => void dribble(request) });
    expect(await get(await core.connect())).toMatchObject({ cwd: "/é/🧭", pid: null, status: null, keep: false });
  });

  const raw = (text) => (request) => void request.socket.write(typeof text === "function" ? text(request) : text);
  const BAD_REPLIES = [
    ["not JSON", "core_protocol", raw("{nope\n")],
    ["not UTF-8", "core_protocol", raw(Buffer.from([0x22, 0xff, 0x22, 0x0a]))],
    ["an array", "core_protocol", raw("[]\n")],
    ["for another id", "core_protocol", raw(line({ id: 99, result: record("t2") }))],
    ["with the id as a string", "core_protocol", raw(({ id }) => line({ id: `${id}`, result: record("t2") }))],
    ["without a result", "core_protocol", raw(({ id }) => line({ id }))],
    ["with result and error", "core_protocol", raw(({ id }) => line({ id, result: {}, error: refusal("live") }))],
    ["with a shapeless error", "core_protocol", raw(({ id }) => line({ id, error: "no" }))],
    ["of the wrong shape", "core_protocol", () => ({ address: 7 })],
    ["over 64 MiB", "core_protocol", raw(() => Buffer.alloc(64 * 1024 * 1024 + 1, "x"))],
    ["cut off", "core_unreachable", ({ id, socket }) => void socket.end(line({ id, result: record("t2") }).trim())],
    ["replaced by a hang-up", "core_unreachable", ({ socket }) => void socket.destroy()],
    ["missing", "core_timeout", () => undefined],
  ];

  test.each(BAD_REPLIES)("one %s is %s for a query, and unknown for a mutation", async (_, code, handler) => {
    const core = await scriptedCore({ "doc.get": handler, "terminal.keep": handler });
    const options = code === "core_timeout" ? { deadlineMs: 1000 } : {};
    const query = (await core.connect(options)).query("doc.get", { name: "notes" });
    expect(await failure(query)).toMatchObject({ code, changed: "nothing", exitCode: 3 });

    const connection = await core.connect(options);
    expect(await failure(keep(connection))).toMatchObject({ code: "outcome_unknown", changed: "unknown", exitCode: 6 });
    const later = await failure(keep(connection));
    expect(later).toMatchObject({ code, changed: "nothing", message: expect.stringContaining("was not sent") });
    expect(core.sent("terminal.keep")).toHaveLength(1);
    expect(core.sockets).toHaveLength(2);
  });

  test("a list that holds an address twice is not an inventory", async () => {
    const terminals = [record("t1")];
    const core = await scriptedCore({
      "terminal.list": () => ({ terminals, hidden_finished: 0 }),
      "events.subscribe": () => ({ seq: 0, terminals }),
    });
    const connection = await core.connect();
    expect(await readInventory(connection)).toMatchObject({ machines: [], hiddenFinished: 0 });
    expect(core.sent("terminal.list")[0].params).toEqual({ all: true });
    terminals.push(record("t1", { state: "finished" }));
    expect((await failure(readInventory(connection))).code).toBe("core_protocol");
  });

  test("a state that we don't know counts as live", async () => {
    const core = await scriptedCore({ "terminal.get": () => record("t2", { state: "suspended" }) });
    expect((await get(await core.connect())).state).toBe("live");
  });
});

describe("a mutation", () => {
  test.each([
    ["not_found", "core_refused", "not_found"],
    ["kind_of_a_later_core", "core_refused", "kind_of_a_later_core"],
    ["conflict", "conflict", "conflict"],
    ["unavailable", "outcome_unknown", undefined],
    ["internal", "outcome_unknown", undefined],
    [undefined, "outcome_unknown", undefined],
  ])("answered with %s is %s, and the connection lives on", async (kind, code, shown) => {
    const core = await scriptedCore({
      "terminal.keep": ({ refuse }) => refuse(kind),
      "terminal.get": () => record("t2"),
    });
    const connection = await core.connect();
    const error = await failure(keep(connection));
    expect([error.code, refusalKind(error)]).toEqual([code, shown]);
    expect((await get(connection)).address).toBe("t2");
  });

  test("that core couldn't read is refused by an error without an id", async () => {
    const error = refusal("parse_error", "bad\x1b[2J");
    const core = await scriptedCore({ "terminal.keep": ({ socket }) => void socket.write(line({ id: null, error })) });
    const refused = await failure(keep(await core.connect()));
    expect(refusalKind(refused)).toBe("parse_error");
    expect(refused.message).toContain("bad\\x1b[2J");
  });

  test("to a core that has hung up unnoticed is known not to be sent", async () => {
    const core = await scriptedCore();
    const connection = await core.connect();
    core.sockets[0].destroy();
    expect(await failure(keep(connection))).toMatchObject({ code: "core_unreachable", changed: "nothing" });
  });

  test("already written outlives an abort, which ends queries and stops later calls", async () => {
    const core = await scriptedCore();
    const abort = new AbortController();
    const connection = await core.connect({ signal: abort.signal });
    const [query, mutation] = [failure(get(connection)), keep(connection)];
    await expect.poll(() => core.sent("terminal.keep")).toHaveLength(1);
    abort.abort();
    expect((await query).code).toBe("cancelled");
    expect((await failure(keep(connection))).code).toBe("cancelled");
    for (const { reply } of core.requests.slice(2)) reply(record("t2"));
    expect((await mutation).address).toBe("t2");
    expect(core.sent("terminal.keep")).toHaveLength(1);
  });

  test("that starts a program may take longer than the deadline", async () => {
    const core = await scriptedCore({ "terminal.run": ({ reply }) => void setTimeout(reply, 1200, record("t2")) });
    const connection = await core.connect({ deadlineMs: 1000 });
    expect((await connection.mutate("terminal.run", { argv: ["/bin/sh"] })).address).toBe("t2");
  });

  test("with a lone surrogate is not sent, while text that only looks like one is", async () => {
    const core = await scriptedCore({ "terminal.label": () => record("t2") });
    const connection = await core.connect();
    const label = (labels) => connection.mutate("terminal.label", { terminal: "t2", labels });
    for (const labels of [{ a: "\ud83e" }, { a: "\\\udc00" }, { "\ud800": "b" }, { a: "\udead1.0" }]) {
      expect((await failure(label(labels))).code).toBe("invalid_input");
    }
    await label({ a: "🧭 \\ud83e" });
    expect(core.sent("terminal.label").map(({ params }) => params.labels)).toEqual([{ a: "🧭 \\ud83e" }]);
  });
});

describe("a document", () => {
  const holding = (value) =>
    scriptedCore({
      "doc.get": ({ id, socket }) => void socket.write(`{"id":${id},"result":{"value":${value},"version":3}}\n`),
      "doc.set": () => ({ version: 4 }),
    });
  const copy = async (connection) =>
    connection.mutate("doc.set", { name: "d", ...(await connection.query("doc.get", { name: "d" })) });

  test("goes back to core as it came", async () => {
    const value = String.raw`{"__proto__":{"a":1.0},"big":18446744073709551615,"n":[-0.0,1e21,0.1,2],"s":"1.0 \"2.0\\","isLosslessNumber":true}`;
    const core = await holding(value);
    await copy(await core.connect());
    expect(core.sent("doc.set")[0].text).toContain(`"value":${value},"version":3`);
  });

  test("nested 200,000 deep is refused unsent", async () => {
    const core = await holding("[".repeat(200_000) + "]".repeat(200_000));
    expect((await failure(copy(await core.connect()))).code).toBe("limit_exceeded");
    expect(core.sent("doc.set")).toEqual([]);
  });
});
