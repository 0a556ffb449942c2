import { existsSync, readFileSync } from "node:fs";
import { dirname } from "node:path";
import { expect, test } from "vitest";
import { addressAt } from "../../src/sandbox/core/names.ts";
import { openWire } from "../contract/wire.ts";
import { checkedSandbox, testSandbox } from "../support/sandbox.ts";
import { coreSchema } from "../support/schema.ts";

const isRunning = (pid) => existsSync(`/proc/${pid}`) && !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));

test("a terminal that a person opens runs in a tab of its own, and follows their keys and resizes", async () => {
  const sandbox = await testSandbox();
  const { address } = await sandbox.openTerminal({ tab: "lead", argv: ["sh", "-c", "read line; stty size; cat"] });
  expect(sandbox.document().spaces[0].tabs).toMatchObject([
    { name: "lead", root: { type: "row", children: [{ content: { terminal: address } }] } },
  ]);
  sandbox.resize(address, 40, 7);
  sandbox.type(address, "hello\r");
  await expect.poll(() => sandbox.screen(address)).toBe("hello\n7 40");
});

test("addresses count in base 30 after their first digit", () => {
  expect([1, 9, 10, 19, 20, 39, 40, 279, 280].map(addressAt).join(" ")).toBe("t1 t9 t10 t19 t1b t1z t20 t9z t100");
});

test("nothing of an outer herdr or Intercom reaches a child", async () => {
  const outer = { HC_SOCKET: "/outer", HC_TERMINAL_ID: "t7", HERDR_X: "1", INTERCOM_TOKEN: "x" };
  const sandbox = await testSandbox({ env: { ...outer, PATH: process.env.PATH } });
  const own = { PATH: process.env.PATH, HC_SOCKET: sandbox.socket, INTERCOM_STATE_DIR: sandbox.stateDir };
  expect(sandbox.environment()).toEqual(own);
  expect(sandbox.environment("t1")).toEqual({ ...own, HC_TERMINAL_ID: "t1", HC_TERMINAL_SOCKET: sandbox.socket });
  const { output } = await sandbox.call("terminal.run", { argv: ["env"], wait: true });
  expect(output).toContain(`HC_SOCKET=${sandbox.socket}`);
  expect(output).not.toMatch(/\/outer|HERDR_X|INTERCOM_TOKEN/);
});

test.runIf(process.platform === "linux")(
  "closing ends every process, detached ones too, and removes the folder",
  async () => {
    const sandbox = await testSandbox({ coreVersion: "0.1.21" });
    // A child has left the session by the time that it runs `sleep`.
    const untilDetached = "for p in $a $!; do until grep -qx sleep /proc/$p/comm; do :; done; done";
    const detach = `setsid sleep 600 & a=$!; env -u HC_SCOPE setsid sleep 600 & ${untilDetached}; echo $a $!`;
    const { output } = await sandbox.call("terminal.run", { line: `trap '' HUP; ${detach}`, wait: true });
    const pids = [...output.split(" "), (await sandbox.openTerminal()).pid];
    expect(pids.map(isRunning)).toEqual([true, true, true]);
    await sandbox.close();
    expect(pids.map(isRunning)).toEqual([false, false, false]);
    expect(existsSync(dirname(sandbox.root))).toBe(false);
  },
);

test("the log tells a client's calls from the app's and the sandbox's own", async () => {
  const sandbox = await testSandbox();
  await sandbox.openTerminal();
  await sandbox.call("hello");
  await (await openWire(sandbox.socket)).ask("terminal.get", { terminal: "t9" });
  expect(sandbox.clientCalls()).toMatchObject([
    { method: "terminal.get", params: { terminal: "t9" }, outcome: "not_found" },
  ]);
  expect(new Set(sandbox.calls.map(({ from }) => from))).toEqual(new Set(["app", "sandbox", "client"]));
});

test.runIf(coreSchema)("a misspelt parameter, which core ignores, fails the test", async () => {
  const sandbox = await checkedSandbox();
  await (await openWire(sandbox.socket)).call("terminal.list", { al: true });
  await expect(sandbox.close()).rejects.toThrow(/terminal.list params must NOT have additional properties.*"al"/);
  expect(coreSchema.result("doc.set", { version: "1" })).toHaveLength(1);
});
