import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { describe, expect, it, onTestFinished } from "vitest";
import { currentRuntime } from "../../src/base/runtime.ts";
import { identify } from "../../src/process/identity.ts";
import { testSandbox } from "../support/sandbox.ts";
import { CLI } from "../support/team.ts";

const MIB = 1024 * 1024;
const text = (base64: string) => Buffer.from(base64, "base64").toString();

async function joined(options = {}) {
  const home = await testSandbox({ env: { ...process.env, SHELL: "/bin/sh", SECRET: "mine" } });
  const box = await home.addMachine("box", options);
  const exec = (line: string, more = {}) => home.call("machine.exec", { on: "box", line, ...more });
  const inHome = (name: string) => join(box.environment().HOME, name);
  const stateOf = async () => (await home.call("machine.list")).machines[0].state;
  /** Starts a program that leaves its group, and resolves with a function that tells whether that still runs. */
  async function lingering(start: (line: string) => unknown) {
    start("setsid sh -c 'echo $$ >pid; exec sleep 600' & wait");
    await expect.poll(() => existsSync(inHome("pid")) && readFileSync(inHome("pid"), "utf8")).toMatch(/\n/);
    const pid = Number(readFileSync(inHome("pid"), "utf8"));
    return () => identify(currentRuntime(), pid) !== undefined;
  }
  return { home, box, exec, inHome, stateOf, lingering };
}

/** A client's connection, with every message that it has been sent. */
async function client({ socket: path }, method: string, params = {}) {
  const socket = connect(path);
  onTestFinished(() => void socket.destroy());
  const lines: string[] = [];
  createInterface({ input: socket }).on("line", (line) => lines.push(line));
  await once(socket, "connect");
  socket.write(`${JSON.stringify({ id: 1, method, params })}\n`);
  return { socket, lines, messages: () => lines.map((line) => JSON.parse(line)) };
}

describe("machine.exec", () => {
  it("runs in the machine's own home, with nothing of home's and no terminal", async () => {
    const { home, box, exec } = await joined();
    const result = await exec('cat; echo " $PWD $SECRET$HC_TERMINAL_ID$X"; echo no >&2; exit 3', {
      input: btoa("in"),
      env: { X: "x" },
    });
    expect([text(result.stdout), text(result.stderr)]).toEqual([`in ${box.environment().HOME} x\n`, "no\n"]);
    expect(result).toMatchObject({ code: 3, signal: null, timed_out: false, truncated: false });

    const status = await home.call("machine.exec", {
      on: box.id,
      argv: [process.execPath, CLI, "--json", "doctor"],
      cwd: box.root,
    });
    expect(text(status.stdout)).toContain(box.socket);
    expect(home.clientCalls()).toEqual([]);
  });

  it("has core's limits", async () => {
    const { home, exec } = await joined();
    const input = (bytes: number) => ({ input: Buffer.alloc(bytes).toString("base64") });
    expect(text((await exec("wc -c", input(8 * MIB))).stdout).trim()).toBe(String(8 * MIB));
    for (const bad of [
      input(8 * MIB + 1),
      { input: "not base64" },
      { timeout: 0 },
      { timeout: 601 },
      { argv: ["true"] },
    ]) {
      await expect(exec("true", bad)).rejects.toMatchObject({ kind: "invalid_params" });
    }
    const { stdout, stderr, truncated } = await exec(`head -c ${9 * MIB} /dev/zero; head -c ${2 * MIB} /dev/zero >&2`);
    expect([text(stdout).length, text(stderr).length, truncated]).toEqual([8 * MIB, MIB, true]);
    await expect(home.call("machine.exec", { on: "box", argv: ["nothing"] })).rejects.toMatchObject({
      kind: "spawn_failed",
    });
    await expect(exec("true", { on: "other" })).rejects.toMatchObject({ kind: "machine_unknown" });
  });

  it("refuses a seventeenth program at once", async () => {
    const { exec, inHome } = await joined();
    const running = Array.from({ length: 16 }, (_, at) => exec(`touch ${at}; exec sleep 600`).catch(() => undefined));
    await expect.poll(() => running.every((_, at) => existsSync(inHome(String(at))))).toBe(true);
    await expect(exec("true")).rejects.toMatchObject({ kind: "unavailable" });
  });

  it("gives a time-out as a result, and ends what a program has left running", async () => {
    const { exec } = await joined();
    expect(await exec("sleep 600", { timeout: 0.05 })).toMatchObject({ code: null, signal: 9, timed_out: true });
    const { stdout } = await exec("setsid sleep 600 & echo $!");
    expect(identify(currentRuntime(), Number(text(stdout)))).toBeUndefined();
  });

  it.for(["caller", "line"])("kills everything when it loses its %s", async (lost) => {
    const { home, box, lingering } = await joined();
    let caller: ReturnType<typeof client>;
    const runs = await lingering((line) => {
      caller = client(home, "machine.exec", { on: "box", line });
    });
    if (lost === "caller") (await caller).socket.end();
    else box.line.cut();
    await expect.poll(runs).toBe(false);
  });
});

describe("a machine's terminals and documents", () => {
  it("are reached and listed from home, under the machine's name", async () => {
    const { home, box } = await joined();
    const events = await client(home, "events.subscribe");
    await expect.poll(events.messages).toHaveLength(1);
    const run = await home.call("terminal.run", { on: "box", argv: ["cat"], labels: { from: "me" } });
    expect(run).toMatchObject({ address: "box/t1", labels: { from: "box/me" } });
    expect(box.terminal("t1").labels.from).toBe("me");
    expect((await home.call("terminal.list")).terminals).toMatchObject([{ address: "box/t1" }]);
    expect(await home.call("terminal.kill", { terminal: `${box.id}/t1` })).toMatchObject({ state: "finished" });

    await home.call("doc.set", { on: "box", name: "count", version: 0, value: { address: "t1" } });
    expect(await home.call("doc.get", { on: "box", name: "count" })).toEqual({ value: { address: "t1" }, version: 1 });
    await expect
      .poll(() => events.messages().map(({ params }) => params))
      .toEqual(
        expect.arrayContaining([
          expect.objectContaining({ type: "created", terminal: "box/t1" }),
          expect.objectContaining({ type: "finished", terminal: "box/t1" }),
          expect.objectContaining({ type: "doc", machine: "box", data: { name: "count", version: 1 } }),
        ]),
      );
  });

  it("keep a document's numbers exact", async () => {
    const { home, box } = await joined({ app: false });
    box.setDocument('{"id":18446744073709551615}');
    const { lines } = await client(home, "doc.get", { on: "box", name: "herdr-app" });
    await expect.poll(() => lines.join()).toContain('"id":18446744073709551615');
  });

  it("are `removed` by a rename and by a removal, although they run on", async () => {
    const { home, box, exec } = await joined();
    await box.call("terminal.run", { argv: ["cat"] });
    const events = await client(home, "events.subscribe");
    await expect.poll(events.messages).toHaveLength(1);
    await home.call("machine.rename", { machine: "box", new_name: "big" });
    await expect(exec("true")).rejects.toMatchObject({ kind: "machine_unknown" });
    expect((await exec("true", { on: box.id })).code).toBe(0);
    await home.call("machine.rm", { machine: "big" });
    const comings = () =>
      events
        .messages()
        .flatMap(({ params }) => (/created|removed/.test(params?.type) ? `${params.type} ${params.terminal}` : []));
    await expect.poll(comings).toEqual(["removed box/t1", "created big/t1", "removed big/t1"]);
    expect(box.terminal("t1").state).toBe("live");
  });
});

describe("the line", () => {
  it.for(["before", "after"] as const)("cut %s a call takes effect gives the same error", async (when) => {
    const { box, exec, inHome, stateOf } = await joined();
    const cut = box.line.cutAt("machine.exec", when, 2);
    await exec("true");
    await expect(exec("touch made")).rejects.toMatchObject({ kind: "unavailable" });
    await cut.done;
    expect([existsSync(inHome("made")), await stateOf()]).toEqual([when === "after", "unreachable"]);
    await expect(exec("true")).rejects.toMatchObject({ kind: "unavailable" });
    box.line.restore();
    expect((await exec("true")).code).toBe(0);
  });

  it("keeps its last picture while it is down, and replays no document's event", async () => {
    const { home, box } = await joined({ app: false });
    await box.call("terminal.run", { argv: ["cat"] });
    box.line.cut();
    await box.call("terminal.kill", { terminal: "t1" });
    await box.call("doc.set", { name: "count", version: 0, value: 1 });
    const events = await client(home, "events.subscribe");
    await expect
      .poll(events.messages)
      .toMatchObject([{ result: { terminals: [{ address: "box/t1", state: "live" }] } }]);
    expect((await home.call("terminal.list", { all: true })).terminals).toEqual([]);
    box.line.restore();
    await expect
      .poll(() => events.messages().at(-1))
      .toMatchObject({ method: "missed", params: { terminals: [{ state: "finished" }] } });
    expect(events.lines.join()).not.toContain('"doc"');
  });

  it("stalled, reads `connected`, and lets a call arrive after home has given up on it", async () => {
    const { home, box, stateOf } = await joined({ timeoutMs: 50 });
    const resume = box.line.stall();
    await expect(home.call("doc.set", { on: "box", name: "late", version: 0, value: 1 })).rejects.toMatchObject({
      kind: "unavailable",
    });
    expect([await stateOf(), (await box.call("doc.get", { name: "late" })).version]).toEqual(["connected", 0]);
    resume();
    await expect.poll(async () => (await box.call("doc.get", { name: "late" })).version).toBe(1);
  });

  it("slower than home's time-out fails a call, and holds up no other machine", async () => {
    const { home, box } = await joined({ timeoutMs: 50 });
    await home.addMachine("other");
    box.line.slow(60_000);
    await expect(home.call("doc.get", { on: "box", name: "a" })).rejects.toMatchObject({ kind: "unavailable" });
    expect((await home.call("machine.exec", { on: "other", argv: ["true"] })).code).toBe(0);
  });

  it("comes back after a restart of the machine, and not after a wipe", async () => {
    const { home, box, stateOf } = await joined();
    await box.faults.reboot();
    expect(await stateOf()).toBe("connected");
    await box.faults.wipe();
    box.line.restore();
    expect((await home.call("machine.list")).machines).toMatchObject([
      { state: "unreachable", why: "another core answered" },
    ]);
  });
});
