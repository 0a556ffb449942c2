import { readFileSync, statSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { call, gate, occurrences } from "../../support/model.ts";
import { HOSTS, modelOf } from "../agents.ts";
import { processesIn } from "../leaders.ts";
import { dutiful, filesIn, inOrder, openCoordinator, startRig } from "../rig.ts";

describe.each(HOSTS)("a %s coordinator", (host) => {
  test("starts a worker of its own kind, is woken by its report, closes it, and leaves nothing running", async () => {
    const working = gate();
    const boss = inOrder(
      [["Begin"], call("intercom_create_worker", { name: "c", agent: host, model: modelOf(host, "c"), task: "Work" })],
      [["c is done"], call("intercom_close_worker", { names: ["c"] })],
    );
    const c = inOrder([["kind=task"], (seen) => working.hold(dutiful(seen))], [["kind=handoff_request"], dutiful]);
    const rig = await startRig({ script: (seen) => (seen.model === "boss" ? boss : c)(seen) });
    const terminal = await openCoordinator(rig, host);
    await rig.prompt(terminal, "Begin");
    await working.reached;
    await expect.poll(() => rig.seenBy("boss")).toHaveLength(2);
    await rig.rests(terminal);
    working.release();
    expect(occurrences(await rig.hears("boss", "c hands off"), "c is done")).toBe(1);
    // The worker has its adapter from both the set-up and the launch.
    expect(occurrences(rig.seenBy("c").at(-1), "kind=task")).toBe(1);
    expect(rig.seenBy("c")[0].tools).not.toContain("intercom_create_worker");

    await rig.rests(terminal);
    process.kill(rig.sandbox.terminal(terminal).pid, "SIGHUP");
    await expect.poll(() => processesIn(rig.home, / mcp | agent /)).toEqual([]);
  });

  test("has a set-up that doctor accepts, and whose undo leaves every file as it was", async () => {
    const { home, lead } = await startRig();
    const files = () =>
      filesIn(home).flatMap((path) => (statSync(path).isFile() ? `${path} ${readFileSync(path, "utf8")}` : []));
    const checked = async () => (await lead.ok("doctor")).checks.find(({ name }) => name === `${host} set-up`);
    const before = files();
    await lead.ok("setup", host);
    expect(await checked()).toMatchObject({ status: "ok", detail: "Set up to coordinate." });
    expect((await lead.ok("setup", host)).written).toBe(false);
    await lead.ok("setup", host, "--undo");
    expect(await checked()).toMatchObject({ absent: true });
    expect(files()).toEqual(before);
  });
});
