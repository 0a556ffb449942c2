import { expect, test } from "vitest";
import { onEveryCore, report } from "./cores.ts";

onEveryCore((connect) => {
  test("hello and server.status name the same core", async () => {
    const core = await connect();
    const hello = await core.call("hello", { generation: 1 });
    expect(hello).toMatchObject({
      generation: 1,
      framed: false,
      core: { id: expect.stringMatching(/^[0-9a-f]{32}$/) },
    });
    expect(hello.methods).toEqual(expect.arrayContaining(["doc.get", "terminal.run", "events.subscribe"]));
    expect(await core.call("server.status")).toMatchObject({ core: hello.core, version: hello.version });
    await expect(core.call("hello", { generation: 2 })).rejects.toMatchObject({ kind: "unsupported_generation" });
  });

  test.each([
    ["{", null, -32700, "parse_error"],
    ['{"id":1,"method":"hello","params":{"calls_you":"\\ud800"}}', null, -32700, "parse_error"],
    ['[{"id":1,"method":"hello"}]', null, -32600, "invalid_request"],
    ['{"id":"a","method":"nothing"}', "a", -32601, "unknown_method"],
    ['{"id":2,"method":"terminal.list","params":{"all":null}}', 2, -32602, "invalid_params"],
    ['{"id":3,"method":"terminal.get","params":{"terminal":"t9zzz"}}', 3, -32000, "not_found"],
    ['{"id":4,"method":"doc.get","params":{"name":"a","on":"nowhere"}}', 4, -32000, "machine_unknown"],
  ])("%s is refused, and the connection survives", async (line, id, code, kind) => {
    const core = await connect();
    expect(JSON.parse(await core.exchange(line))).toMatchObject({ id, error: { code, data: { kind } } });
    expect(await core.call("hello")).toMatchObject({ generation: 1 });
  });

  test("replies keep their order behind a slow call; blank lines, unknown params and calls without an id pass", async () => {
    const core = await connect();
    const { address } = await core.run("exec cat");
    const slow = JSON.stringify({ id: 1, method: "terminal.wait", params: { terminal: address, timeout: 0.1 } });
    core.socket.write(`${slow}\n\n{"method":"hello"}\n{"id":2,"method":"hello","params":{"misspelt":1}}\n`);
    expect(JSON.parse(await core.nextLine())).toMatchObject({ id: 1, result: { ended: false, reason: "timeout" } });
    expect(JSON.parse(await core.nextLine())).toMatchObject({ id: 2, result: { generation: 1 } });
  });

  test("invalid UTF-8 closes the connection", async () => {
    const core = await connect();
    core.socket.write(Buffer.from([0xff, 0x0a]));
    expect(await core.nextLine()).toBeUndefined();
  });

  test("a document is written by compare-and-swap, and every write counts", async () => {
    const core = await connect();
    const set = (value, version) => core.call("doc.set", { name: "swap", value, version });
    expect(await core.call("doc.get", { name: "swap" })).toEqual({ value: null, version: 0 });
    expect([await set(1, 0), await set(1, 1), await set(null, 2)]).toEqual([1, 2, 3].map((version) => ({ version })));
    await expect(set(2, 2)).rejects.toMatchObject({ kind: "conflict" });
    await expect(set("x".repeat(1 << 20), 0)).rejects.toMatchObject({ kind: "invalid_params" });
    await expect(core.call("doc.get", { name: "t2" })).rejects.toMatchObject({ kind: "invalid_params" });
    expect(await core.call("doc.get", { name: "swap" })).toEqual({ value: null, version: 3 });
  });

  test("a document comes back with sorted keys, exact 64-bit integers, and floats as floats", async () => {
    const core = await connect();
    const value = '{"z":18446744073709551615,"9":1.0,"10":1,"a":[-9007199254740993,1e2,0.50]}';
    await core.exchange(`{"id":1,"method":"doc.set","params":{"name":"exact","version":0,"value":${value}}}`);
    expect(await core.ask("doc.get", { name: "exact" })).toContain(
      '{"10":1,"9":1.0,"a":[-9007199254740993,100.0,0.5],"z":18446744073709551615}',
    );
  });

  test("events tell a terminal's life in order, and a subscribed connection takes no more calls", async () => {
    const [core, events] = [await connect(), await connect()];
    const { seq } = await events.call("events.subscribe", { labels: { watched: "yes" } });
    events.socket.write('{"id":9,"method":"hello"}\n');
    const { address } = await core.run(`${report("state=working")}; read line; exit 3`, {
      labels: { watched: "yes" },
      rm: true,
    });
    const seen = () => events.notifications().filter(({ params }) => params?.type !== "foreground");
    const types = () => seen().map(({ params }) => params?.type);
    await expect.poll(types).toEqual(["created", "status"]);
    await core.pressEnter(address);
    await expect.poll(types).toEqual(["created", "status", "status", "turn", "finished", "removed"]);
    expect(seen()[0].params.seq).toBeGreaterThan(seq);
    expect(seen()[4].params.data).toMatchObject({ reason: "exited", exit_code: 3, signal: null });
  });

  test("only an unfiltered subscription hears of documents, and a filter hears of terminals entering and leaving", async () => {
    const [core, all, filtered] = [await connect(), await connect(), await connect()];
    const { address: terminal } = await core.run("exec cat");
    await all.call("events.subscribe");
    expect(await filtered.call("events.subscribe", { labels: { in: "1" } })).toMatchObject({ terminals: [] });
    await core.call("doc.set", { name: "heard", value: 1, version: 0 });
    await core.call("terminal.label", { terminal, labels: { in: "1" } });
    await core.call("terminal.label", { terminal, labels: { in: "" } });
    const dataOf = (wire, wanted) =>
      wire.notifications().flatMap(({ params }) => (params.type === wanted ? params.data : []));
    await expect.poll(() => dataOf(all, "doc")).toEqual([{ name: "heard", version: 1 }]);
    await expect
      .poll(() => dataOf(filtered, "labels"))
      .toEqual([{ labels: { in: "1" }, record: expect.objectContaining({ address: terminal }) }, { labels: {} }]);
    expect(dataOf(filtered, "doc")).toEqual([]);
  });
});
