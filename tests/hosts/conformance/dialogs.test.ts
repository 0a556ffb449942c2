import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { ASKING, HOSTS, risky } from "../agents.ts";
import { dutiful, inOrder, startRig } from "../rig.ts";
import { promised } from "./table.ts";

/** Grok's preselected answer would approve everything from then on. */
const ALLOW_ONCE = { claude: "\r", codex: "\r", opencode: "\r", grok: "3" };

describe.each(HOSTS)("a %s worker's permission dialog", (host) => {
  test("holds its mail back, refuses a close, and stays open for a person", async () => {
    const { sandbox, lead, startWorker, hears, send, stateOf, reaches, press } = await startRig({
      ...ASKING,
      script: inOrder([["kind=task"], risky(host, "touch made")]),
    });
    const terminal = await startWorker(host, "api", "--task", "Make it");
    const isMade = () => existsSync(join(sandbox.root, "made"));
    if (promised("It has permission dialogs", host)) {
      await reaches(terminal, /blocked/);
      const id = await send("api", "Meanwhile");
      expect((await lead.cli("worker", "close", "api")).error).toMatchObject({
        code: "worker_blocked",
        message: expect.stringContaining("touch made"),
      });
      expect([await stateOf(id), sandbox.terminal(terminal).status.state, isMade()]).toEqual([
        "queued",
        "blocked",
        false,
      ]);
      const [{ command }] = (await lead.library.status()).attention;
      expect(command.includes("worker answer")).toBe(promised("`worker answer` works", host));
      await press(terminal, ALLOW_ONCE[host], host === "opencode" ? /^(?![\s\S]*Allow once)/ : /\bok\b/);
      await hears("api", "Meanwhile");
    }
    await expect.poll(isMade).toBe(true);
  });

  test.runIf(promised("`worker answer` works", host))(
    "takes a person's answer from outside, for that one call",
    async () => {
      const steps = inOrder([["first"], risky(host, "touch allowed")], [[], risky(host, "touch denied")]);
      const rig = await startRig({ ...ASKING, script: (seen) => dutiful(seen) ?? steps(seen) });
      const { sandbox, lead } = rig;
      const terminal = await rig.startWorker(host, "api");
      await rig.send("api", "first");
      await rig.answer("api", "allow", "touch allowed");
      await rig.answer("api", "deny", "touch denied");
      await rig.rests(terminal);
      expect(["allowed", "denied"].filter((name) => existsSync(join(sandbox.root, name)))).toEqual(["allowed"]);
      // Its own tools need nobody, though it asks for all else.
      expect((await lead.ok("worker", "close", "api")).workers[0].handoff.summary).toBe("api hands off");
    },
  );
});
