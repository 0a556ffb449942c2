import { describe, expect, it, onTestFinished } from "vitest";
import { currentRuntime } from "../../src/base/runtime.ts";
import { showActivity } from "../../src/delivery/activity.ts";
import { Feed } from "../../src/monitor/screen/feed.ts";
import { identify } from "../../src/process/identity.ts";
import { Client } from "../../src/team/client.ts";
import { Context } from "../../src/team/context.ts";
import { CLI, DEAF, OBEDIENT, testTeam } from "../support/team.ts";

/** A worker that prints what is typed at it, escape sequences included. */
const PUPPET = ["sh", "-c", 'stty -echo; while read -r line; do printf "$line"; done'];

async function watched({ env = {}, size = { cols: 120, rows: 24 } } = {}) {
  const { sandbox, lead } = await testTeam();
  await lead.library.startWorker({ name: "api", task: "Add the endpoint.", argv: PUPPET });
  const [api] = (await lead.library.status()).workers;
  const script = 'echo before; read go; "$@"; echo "ended $? $(stty -a | grep -o -e "-*icanon")"; exec cat';
  const argv = ["sh", "-c", script, "sh", process.execPath, CLI, "monitor", "watch"];
  const { address } = await sandbox.openTerminal({ argv, size, env: { NO_COLOR: "", ...env } });
  const output = [];
  sandbox.onOutput(address, (text) => output.push(text));
  const shows = () => expect.poll(() => sandbox.screen(address));
  await shows().toContain("before");
  sandbox.type(address, "\r");
  await shows().toContain("Add the endpoint.");
  const report = (state, message = "") =>
    sandbox.type(api.terminal, `\\033]7501;state=${state}:msg=${btoa(message)}\\007\r`);
  return { sandbox, lead, api, address, output, shows, report, press: (keys) => sandbox.type(address, keys) };
}

describe("intercom monitor watch", () => {
  it("follows a worker's state, activity, mail and end, and only reads", async () => {
    const { sandbox, lead, api, shows, report } = await watched();
    const client = new Client(currentRuntime({ env: lead.env, cwd: sandbox.root }));
    onTestFinished(() => client.close());
    const context = await Context.open(client);
    context.disconnect();
    const before = sandbox.clientCalls().length;

    report("working", "Thinking");
    await shows().toMatch(/api .*● working .* 1 {2}Thinking/);
    showActivity(context, api.id, "Bash npm test");
    await shows().toMatch(/api .*● working .*Bash npm test/);
    await lead.library.send({ to: "api", text: "Use cents." });
    await shows().toMatch(/● working .* 2 {2}Bash[\s\S]*← coordinator +unread +Use cents\./);

    sandbox.type(api.terminal, "Allow this command?\\n\r");
    report("blocked:kind=permission", "rm -r build");
    await shows().toMatch(/▲ blocked .*permission: rm -r build[\s\S]*│ Allow this command\?/);
    await sandbox.app.renameTab(api.terminal, "backend");
    await shows().toContain("in tab backend");

    report("idle");
    await shows().toContain("○ idle");
    report("working", "Next turn");
    await shows().toMatch(/● working .*Next turn/);
    sandbox.type(api.terminal, "\x04");
    await shows().toMatch(/✕ exited .*exit code 0/);

    const methods = new Set(sandbox.clientCalls().map(({ method }, index) => (index < before ? "hello" : method)));
    const reads = ["hello", "server.status", "doc.get", "terminal.get", "terminal.list", "terminal.read"];
    expect([...methods].filter((method) => !reads.includes(method))).toEqual([]);
    expect(sandbox.clientCalls("terminal.read").filter(({ params }) => params.lines > 0)).toEqual([]);
    expect((await lead.library.status()).workers[0].unread.count).toBe(2);
  });

  it("shows a new worker, then its handoff once it is closed", async () => {
    const { lead, shows, press } = await watched();
    await lead.library.startWorker({ name: "検査", argv: OBEDIENT });
    await lead.library.closeWorkers({ names: ["検査"] });
    await shows().toMatch(/検査 .*· closed .*handoff: all done/);
    press("\x1b[B\r");
    await shows().toMatch(/─ 検査 [\s\S]*Handoff .*all done[\s\S]*enter back/);
  });

  it("follows resizes", async () => {
    const { sandbox, address, shows } = await watched();
    sandbox.resize(address, 40, 4);
    await shows().toMatch(/^ Intercom.*\n +NAME +STATE .*\n ❯ api .*\n s send .*\? keys\s*$/);
    await shows().not.toMatch(/.{41}/);
    sandbox.resize(address, 150, 30);
    await shows().toMatch(/ACTIVITY +REPORT[\s\S]*Task +Add the endpoint\./);
  });

  it("shows a lost core and recovers, also from missed events", async () => {
    const { sandbox, shows, report } = await watched();
    report("working", "First");
    await shows().toContain("● working");

    const reconnection = sandbox.faults.hold("events.subscribe", "before");
    await sandbox.faults.restartCore();
    await shows().toMatch(/! Core is lost[\s\S]*api .*\? unknown/);
    await reconnection.reached;
    reconnection.release();
    await shows().not.toContain("Core is lost");

    sandbox.faults.missEvents();
    report("working", "After the gap");
    await shows().toContain("After the gap");
  });

  it("doesn't take a wiped core's terminals for the team's", async () => {
    const { sandbox, lead } = await testTeam();
    await lead.library.startWorker({ name: "api", argv: DEAF });
    const client = new Client(currentRuntime({ env: lead.env, cwd: sandbox.root }));
    const context = await Context.open(client);
    context.disconnect();
    const feed = new Feed(context, () => {});
    onTestFinished(() => {
      return feed.close().then(() => client.close());
    });
    await feed.start();
    await sandbox.faults.wipe();
    await expect.poll(() => feed.scene().trouble).toContain("Another core now answers");
    expect(feed.scene().status.workers).toMatchObject([{ name: "api", state: "unknown" }]);
  });

  it.each([
    ["q", "q"],
    ["Ctrl+C", "\x03"],
  ])("gives the terminal back at %s", async (_, key) => {
    const { shows, press, output } = await watched();
    press(key);
    await shows().toMatch(/^before\s+ended 0 icanon\s*$/);
    expect(output.join("")).toContain("\x1b[?7h\x1b[?25h");
  });

  it.each([
    ["", true],
    ["1", false],
  ])("with NO_COLOR=%s uses styles: %s", async (NO_COLOR, styled) => {
    const { output } = await watched({ env: { NO_COLOR } });
    expect(/\[[\d;]*m/.test(output.join(""))).toBe(styled);
  });

  it("is what `monitor open` shows, and ends at `monitor close`", async () => {
    const { sandbox, lead } = await testTeam();
    const { terminal } = await lead.ok("monitor", "open");
    await expect.poll(() => sandbox.screen(terminal)).toContain("No workers yet.");
    const { pid } = sandbox.terminal(terminal);
    await lead.ok("monitor", "close");
    await expect.poll(() => identify(currentRuntime(), pid)).toBeUndefined();
  });

  it("prints one plain table when it is not on a terminal", async () => {
    const { lead } = await testTeam();
    const name = "n".repeat(64);
    await lead.library.startWorker({ name, task: "x", argv: DEAF });
    const { code, stdout } = await lead.text("monitor", "watch");
    expect(code).toBe(0);
    expect(stdout).toMatch(new RegExp(`^NAME +AGENT +STATE.*\n${name}  command  \\? unknown +\\d+s +1  running.*\n$`));
  });
});
