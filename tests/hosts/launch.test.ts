import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { shellWord } from "../../src/base/shell-word.ts";
import { call } from "../support/model.ts";
import { HOOKED, PROGRAMS, shell } from "./agents.ts";
import { CAN_SANDBOX, dutiful, inOrder, SANDBOXED, startRig } from "./rig.ts";

const UNRESTRICTED = {
  claudeSettings: { permissions: { defaultMode: "default", allow: ["Bash", "mcp__intercom"] } },
  codexConfig: 'sandbox_mode = "danger-full-access"',
};

describe.each(HOOKED)("a %s worker", (host) => {
  test("in a folder that isn't trusted is reported as blocked, with its dialog", async () => {
    const { lead, seenBy } = await startRig({ trusted: false });
    await lead.ok("worker", "start", "api", "--agent", host, "--model", "api", "--task", "Go");
    const [news] = (await lead.ok("wait", "--timeout", "60")).messages;
    expect(news.text).toMatch(/is waiting for a person.*trust/is);
    expect(seenBy("api")).toEqual([]);
    expect((await lead.ok("worker", "close", "api", "--no-handoff")).workers[0].handoff.mechanical).toBe(true);
  });

  test.runIf(CAN_SANDBOX)("reports and hands off with its own sandbox on, and needs no grant", async () => {
    const rig = await startRig(SANDBOXED);
    const { sandbox, lead, startWorker, hears, behaviour } = rig;
    const outside = join(sandbox.stateDir, "outside");
    behaviour.script = inOrder(
      [["kind=task"], shell(host, `touch inside ${outside}`)],
      [[], call("intercom_report_work", { status: "done" })],
      [["kind=handoff_request"], dutiful],
    );
    await startWorker(host, "api", "--task", "Go");
    await hears("api", "Read-only file system");
    expect([existsSync(join(sandbox.root, "inside")), existsSync(outside)]).toEqual([true, false]);
    expect((await lead.ok("wait", "--timeout", "60")).messages).toMatchObject([{ status: "done" }]);
    expect((await lead.ok("worker", "close", "api")).workers[0].proofs).toContain("result_in_transcript");
  });

  test("keeps its identity, mail and state when an agent nested in it comes and goes", async () => {
    const { lead, startWorker, hears, send, seenBy, behaviour } = await startRig(UNRESTRICTED);
    // After the set-up, the nested agent has Intercom's hooks and tools too.
    await lead.ok("setup", host);
    const approve = 'mcp_servers.intercom.default_tools_approval_mode="approve"';
    const args =
      host === "claude"
        ? ["-p"]
        : ["exec", "--skip-git-repo-check", "-c", approve, "-c", "mcp_servers.intercom.required=true"];
    const nested = `${[PROGRAMS[host], ...args, "--model", "inner", "Inner job"].map(shellWord).join(" ")} </dev/null`;
    const inner = inOrder(
      [
        [],
        async () => {
          await send("api", "For the outer one");
          return call("intercom_report_handoff", { summary: "forged" });
        },
      ],
      [[], { text: "Inner finished" }],
    );
    const outer = inOrder([["kind=task"], shell(host, nested)], [["kind=handoff_request"], dutiful]);
    behaviour.script = (seen) => (seen.model === "inner" ? inner : outer)(seen);

    await startWorker(host, "api", "--task", "Delegate");
    await hears("api", "Inner finished");
    await hears("api", "For the outer one");
    expect(seenBy("inner").at(-1).text).toContain("can't act as it");
    expect(seenBy("inner").at(-1).text).not.toContain("For the outer one");
    const [closed] = (await lead.ok("worker", "close", "api")).workers;
    expect(closed).toMatchObject({
      handoff: { summary: "api hands off" },
      proofs: expect.arrayContaining(["result_in_transcript"]),
    });
  });
});
