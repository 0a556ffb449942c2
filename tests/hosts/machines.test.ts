import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { statusOf } from "../../src/core-client/terminal.ts";
import { makeRepository } from "../support/git.ts";
import { BEFORE_THE_TIMER_MS, joinMachine } from "../support/machines.ts";
import { call, gate } from "../support/model.ts";
import { userConfig } from "../support/plan.ts";
import { actor } from "../support/team.ts";
import { HOOKED, shell } from "./agents.ts";
import { writeHome } from "./home.ts";
import { dutiful, inOrder, startRig } from "./rig.ts";

const TOOL_CALLS = 30;

describe.each(HOOKED)("a %s worker on another machine", (host) => {
  test("works without a call for each tool, reports to a waiting home at once, and is closed", async () => {
    const rig = await startRig();
    const { sandbox, behaviour, hears } = rig;
    makeRepository(sandbox.root);
    const { PATH: path, ...env } = rig.env;
    const box = await joinMachine(sandbox, "box", { path, env });
    writeHome(box.home, box.root, rig.modelUrl, {
      claudeSettings: { permissions: { defaultMode: "default", allow: ["Bash"] } },
      codexConfig: 'sandbox_mode = "danger-full-access"\napproval_policy = "never"',
    });
    const lead = actor(sandbox, rig.lead.address, {
      env: userConfig(rig.home, { machines: { box: { root: box.root } } }),
    });
    const [first, last] = [gate(), gate()];
    behaviour.script = inOrder(
      [["kind=task"], () => first.hold(shell(host, "true"))],
      ...Array.from({ length: TOOL_CALLS }, (_, index) => [[], shell(host, `echo step $((${index} + 1))`)]),
      [[], () => last.hold(call("intercom_report_work", { status: "done", summary: "Counted." }))],
      [["kind=handoff_request"], dutiful],
    );
    await lead.ok("worker", "start", "api", "--on", "box", "--agent", host, "--model", "api", "--task", "Count");
    await expect.poll(() => statusOf(box.terminal("t1"))?.state).toBeDefined();
    if (statusOf(box.terminal("t1"))?.state === "blocked") await rig.trustHooks("t1", box);
    await first.reached;
    await lead.ok("inbox");

    const beforeWait = box.actions().length;
    const waiting = lead.ok("wait");
    await expect.poll(() => box.actions().length).toBeGreaterThan(beforeWait);
    const beforeTools = box.actions().length;
    first.release();
    await last.reached;
    await hears("api", `step ${TOOL_CALLS}`);
    expect(box.actions().length - beforeTools).toBeLessThan(TOOL_CALLS / 5);

    // This call sets home's timer back, so only the counter can bring the report in time.
    await lead.ok("worker", "show", "api");
    const releasedMs = performance.now();
    last.release();
    expect((await waiting).messages).toMatchObject([{ from: "api", status: "done", text: "Counted." }]);
    expect(performance.now() - releasedMs).toBeLessThan(BEFORE_THE_TIMER_MS);

    const [closed] = (await lead.ok("worker", "close", "api")).workers;
    expect(closed).toMatchObject({ machine: "box", stopped: true, handoff: { summary: "api hands off" } });
    expect(closed.proofs).toEqual(expect.arrayContaining(["result_in_transcript", "settled", "process_gone"]));
    const { transcript, usage } = await lead.ok("worker", "show", "api");
    expect(transcript).toContain(join(box.home, `.${host}`));
    expect(usage.outputTokens).toBeGreaterThan(TOOL_CALLS);
  });
});
