import { expect, test } from "vitest";
import { onEveryCore, report } from "./cores.ts";

/** Shows each byte that the terminal sends, without waiting for a line. */
const SHOW_INPUT = "exec cat -vu";
const RAW = "stty raw -echo";

onEveryCore((connect) => {
  test("a status is what the program reports, with either terminator, and leaving work ends a turn", async () => {
    const core = await connect();
    const blocked = report("state=blocked:kind=permission:app=pi:msg=QXBwbHk/", "\\007");
    const { address } = await core.run(
      `${report("state=working")}; ${report("id=a:state=done")}; ${blocked}; exec cat`,
    );
    await expect
      .poll(() => core.get(address))
      .toMatchObject({
        status: { state: "blocked", kind: "permission", app: "pi", msg: "Apply?" },
        records: { a: { state: "done" } },
        turn: 1,
        reported: true,
      });
    await expect(core.call("terminal.send", { terminal: address, text: "x" })).rejects.toMatchObject({
      kind: "blocked",
    });
    expect(await core.call("terminal.kill", { terminal: address })).toMatchObject({ status: null, reported: true });
  });

  test("the terminal answers the status probe and a cursor query, and takes a title", async () => {
    const core = await connect();
    const { address } = await core.run(`${RAW}; ${report("?")}; printf '\\033[6n\\033]2;hi\\007'; ${SHOW_INPUT}`);
    await expect.poll(() => core.screen(address)).toMatch(/\^\[\]7501;\?.*\^\[\[1;1R/);
    expect(await core.get(address)).toMatchObject({ title: "hi", reported: false });
  });

  test("sent text is bracketed for a program that asked, and submitted; keys are pressed by name", async () => {
    const core = await connect();
    const { address: terminal } = await core.run(`${RAW}; printf '\\033[?2004h>'; ${SHOW_INPUT}`);
    await expect.poll(() => core.screen(terminal)).toContain(">");
    expect(await core.call("terminal.send", { terminal, text: "a\x1b[201~b" })).toMatchObject({ started: null });
    await core.call("terminal.keys", { terminal, keys: ["esc", "ctrl+c", "x"] });
    await expect.poll(() => core.screen(terminal)).toContain(">^[[200~ab^[[201~^M^[^Cx");
    await expect(core.call("terminal.keys", { terminal, keys: ["nope"] })).rejects.toMatchObject({
      kind: "invalid_params",
    });
  });

  test("a send can wait for the turn that it starts, and `if` refuses another status", async () => {
    const [core, other] = [await connect(), await connect()];
    const turn = `read line; ${report("state=working")}; read line; ${report("state=done")}`;
    const { address: terminal } = await core.run(`${report("state=idle")}; ${turn}; exec cat`);
    await expect.poll(() => core.get(terminal)).toMatchObject({ reported: true });
    const sending = core.call("terminal.send", { terminal, text: "go", if: "idle", wait: true });
    await expect.poll(() => other.get(terminal)).toMatchObject({ status: { state: "working" } });
    await other.pressEnter(terminal);
    expect(await sending).toMatchObject({
      status: "idle",
      started: true,
      wait: { ended: true, reason: "status", status: "done", turn: 1 },
    });
    await expect(core.call("terminal.send", { terminal, text: "go", if: "idle" })).rejects.toMatchObject({
      kind: "status_mismatch",
    });
  });

  test("a wait ends on later output, or on the children", async () => {
    const core = await connect();
    // Core doesn't tell when a wait has begun, so the output repeats until it has.
    const { address: terminal } = await core.run("while sleep 0.1; do echo tick; done");
    expect(await core.call("terminal.wait", { terminal, output: "tick" })).toMatchObject({ reason: "output" });
    const child = await core.run("read line; exit 4", { parent: terminal });
    const waiting = core.call("terminal.wait", { caller: terminal, children: "all" });
    const other = await connect();
    expect(await other.get(child.address)).toMatchObject({ state: "live" });
    await other.pressEnter(child.address);
    expect(await waiting).toMatchObject({
      reason: "children",
      children: [{ exit_code: 4 }],
    });
  });

  test("an interrupt is ctrl+c for a plain program and esc for an agent", async () => {
    const core = await connect();
    const plain = (await core.run("echo ready; exec cat")).address;
    await expect.poll(() => core.screen(plain)).toContain("ready");
    expect(await core.call("terminal.interrupt", { terminal: plain })).toEqual({ key: "ctrl+c", outcome: "exited" });
    const agent = (await core.run(`${RAW}; ${report("state=working")}; head -c1; ${report("state=idle")}; cat`))
      .address;
    await expect.poll(() => core.get(agent)).toMatchObject({ reported: true });
    expect(await core.call("terminal.interrupt", { terminal: agent })).toEqual({ key: "esc", outcome: "stopped" });
  });

  test("a finished terminal can still be read, with its history", async () => {
    const core = await connect();
    const { address: terminal } = await core.run("seq 1 20", { size: { cols: 20, rows: 5 }, wait: true });
    expect((await core.screen(terminal)).trim()).toBe("17\n18\n19\n20");
    expect((await core.call("terminal.read", { terminal, lines: 2 })).text).toMatch(/^15\n16\n17/);
  });

  test("a child's exit is typed into a parent that reports status, unless no_notify", async () => {
    const core = await connect();
    const parent = (await core.run(`${report("state=idle")}; exec cat`)).address;
    const quiet = await core.run("exit 2", { parent, no_notify: true, wait: true });
    const { address } = await core.run("exit 3", { parent });
    await expect.poll(() => core.screen(parent)).toContain(`<hc>${address} exited (exit 3). Read: hc read ${address}`);
    expect(await core.screen(parent)).not.toContain(quiet.address);
  });
});
