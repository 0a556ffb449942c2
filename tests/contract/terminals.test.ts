import { execFileSync } from "node:child_process";
import { expect, onTestFinished, test } from "vitest";
import { onEveryCore } from "./cores.ts";

const isRunning = (pid) => new RegExp(`^ *${pid} +[^Z ]`, "m").test(String(execFileSync("ps", ["-Ao", "pid=,stat="])));

onEveryCore((connect) => {
  test("the twentieth address is t1b, and a failed start uses one up", async () => {
    const core = await connect();
    for (let used = 0; used < 18; used++) {
      const params = used % 2 ? { argv: ["/no/such/program"] } : { argv: ["/bin/sh"], cwd: "/no/such/folder" };
      await expect(core.call("terminal.run", params)).rejects.toMatchObject({ kind: "spawn_failed" });
    }
    expect([(await core.run("exit")).address, (await core.run("exit")).address]).toEqual(["t19", "t1b"]);
  });

  test("a program runs on a terminal of the given size, with core's variables over the run's", async () => {
    const core = await connect();
    const script = 'echo "$$ $HC_TERMINAL_ID $HC_TERMINAL_SOCKET $MINE $TERM $PWD $(stty size)"; exec cat';
    const record = await core.run(script, { env: { MINE: "x", HC_TERMINAL_ID: "t1" }, size: { cols: 190, rows: 9 } });
    expect(record).toMatchObject({ state: "live", parent: null, name: null, status: null, keep: false, notify: true });
    await expect
      .poll(() => core.screen(record.address))
      .toContain(`${record.pid} ${record.address} ${core.path} x xterm-256color / 9 190`);
  });

  test("a name is unique among live terminals, and then means the newest", async () => {
    const core = await connect();
    await core.run("exec cat", { name: "only" });
    await expect(core.run("exec cat", { name: "only" })).rejects.toMatchObject({ kind: "name_taken" });
    await expect(core.run("exec cat", { name: "Only" })).rejects.toMatchObject({ kind: "invalid_params" });
    await core.call("terminal.kill", { terminal: "only" });
    const { address } = await core.run("exit", { name: "only" });
    await expect.poll(() => core.get("only")).toMatchObject({ address, state: "finished" });
  });

  test("a kill answers after the finish, and the record stays until it is removed", async () => {
    const core = await connect();
    const { address: terminal, pid } = await core.run("exec cat", { labels: { case: "kill", empty: "" } });
    await expect(core.call("terminal.rm", { terminal })).rejects.toMatchObject({ kind: "live" });
    const killed = await core.call("terminal.kill", { terminal });
    expect(killed).toMatchObject({ state: "finished", reason: "killed", signal: 1, exit_code: null, pid });
    expect(killed.labels).toEqual({ case: "kill" });
    expect(isRunning(pid)).toBe(false);
    expect(await core.call("terminal.kill", { terminal })).toEqual(killed);
    const labels = { case: "kill" };
    expect(await core.call("terminal.list", { labels })).toMatchObject({ terminals: [], hidden_finished: 1 });
    expect(await core.call("terminal.list", { labels, all: true })).toMatchObject({ terminals: [killed] });
    expect(await core.call("terminal.rm", { terminal })).toEqual({ removed: terminal });
    await expect(core.get(terminal)).rejects.toMatchObject({ kind: "not_found" });
  });

  test("a program that ignores the polite signals gets SIGKILL", async () => {
    const core = await connect();
    const { address: terminal } = await core.run("trap '' HUP TERM; echo ready; exec cat");
    await expect.poll(() => core.screen(terminal)).toContain("ready");
    expect(await core.call("terminal.kill", { terminal })).toMatchObject({ reason: "killed", signal: 9 });
  });

  test("children die with their parent, in a cascade, unless they outlive it", async () => {
    const core = await connect();
    const parent = (await core.run("exec cat")).address;
    const child = await core.run("exec cat", { caller: parent });
    const grandchild = await core.run("exec cat", { parent: child.address });
    const survivor = await core.run("exec cat", { parent, outlive_parent: true });
    expect([child.die_with_parent, survivor.die_with_parent]).toEqual([true, false]);
    expect(await core.run("exit", { caller: "t9zzz" })).toMatchObject({ parent: null });
    await core.call("terminal.kill", { terminal: parent });
    await expect.poll(() => core.get(grandchild.address)).toMatchObject({ state: "finished", reason: "killed" });
    expect(await core.get(survivor.address)).toMatchObject({ state: "live", parent });
  });

  test("a kept terminal gets a shell when its program is lost, but not when it exits", async () => {
    const core = await connect();
    const { address, pid, created_ms } = await core.run("exec cat", { keep: true });
    process.kill(pid, "SIGKILL");
    await expect.poll(() => core.get(address)).toMatchObject({ state: "live", pid: null, reason: "signaled" });
    await expect.poll(() => core.get(address)).toMatchObject({ state: "live", pid: expect.any(Number), created_ms });
    const exiting = await core.run("exit 2", { keep: true });
    await expect.poll(() => core.get(exiting.address)).toMatchObject({ state: "finished", exit_code: 2 });
  });

  test("turning keep off finishes a lost terminal", async () => {
    const core = await connect();
    const { address: terminal, pid } = await core.run("exec cat", { keep: true });
    process.kill(pid, "SIGKILL");
    await expect.poll(() => core.get(terminal)).toMatchObject({ pid: null });
    expect(await core.call("terminal.keep", { terminal, keep: false })).toMatchObject({ state: "finished" });
    await expect(core.call("terminal.keep", { terminal, keep: true })).rejects.toMatchObject({
      kind: "invalid_params",
    });
  });

  test("a detached process ends with its terminal through 0.1.18, and survives it later", async () => {
    const core = await connect();
    const survives = (await core.call("hello")).version.localeCompare("0.1.19", "en", { numeric: true }) >= 0;
    const detach = `const c = require("child_process").spawn("sleep", ["600"], { detached: true, stdio: "ignore" });
      c.unref(); console.log(String(c.pid))`;
    const { output } = await core.call("terminal.run", { argv: [process.execPath, "-e", detach], wait: true });
    const pid = Number.parseInt(output, 10);
    expect(pid).toBeGreaterThan(1);
    if (survives) onTestFinished(() => void process.kill(pid));
    expect(isRunning(pid)).toBe(survives);
  });
});
