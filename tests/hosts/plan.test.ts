import { expect, test } from "vitest";
import { makeRepository } from "../support/git.ts";
import { call } from "../support/model.ts";
import { callsIn, expectFourMerged, FOUR_TASKS, fourWorkers, runsIn, userConfig } from "../support/plan.ts";
import { CAN_SANDBOX, openCoordinator, SANDBOXED, shell, startRig } from "./rig.ts";

test.runIf(CAN_SANDBOX)(
  "Claude Code hands over four tasks in one call, a sandboxed Codex writes one, Pi reviews, and it is woken once",
  { timeout: 400_000 },
  async () => {
    const rig = await startRig({ codexConfig: SANDBOXED.codexConfig });
    const { sandbox, home, lead, behaviour, prompt, seenBy } = rig;
    const root = makeRepository(sandbox.root);
    const roles = { critic: { agent: "pi" } };
    userConfig(home, { check: "test -s src/a.txt", merge: { auto: true }, review: "critic", roles });
    // Codex writes the task that conflicts, and its sandbox lets it commit neither time.
    const tasks = FOUR_TASKS.map((task) => (task.name === "ui" ? { ...task, agent: "codex" } : task));
    const workers = fourWorkers(root, (name, command) =>
      name === "ui" ? shell("codex", command) : call("bash", { command }),
    );
    behaviour.script = (seen) => {
      if (seen.model !== "boss") return workers(seen);
      return seen.news.includes("Build it") ? call("intercom_add_tasks", { tasks }) : "ok";
    };

    // The person reviews Intercom's hooks once, in the first Codex that they start.
    await rig.startWorker("codex", "first");
    await lead.ok("worker", "close", "first", "--no-handoff");
    await lead.ok("worker", "forget", "first");
    await lead.ok("inbox");
    const terminal = await openCoordinator(rig, "claude");
    await prompt(terminal, "Build it");
    const end = () => seenBy("boss").find(({ news }) => news.includes("The plan is finished: 4 merged."));
    await expect.poll(end, { timeout: 300_000 }).toBeDefined();

    await expectFourMerged(root, lead.library);
    expect(callsIn(end())).toEqual(["intercom_add_tasks"]);
    expect(runsIn(seenBy("boss"))).toEqual([seenBy("boss")[0], end()]);
    const { record } = await lead.library.showTask({ name: "ui" });
    expect(record.filter(({ kind }) => kind === "commit").map(({ committed }) => committed)).toEqual([
      ["src/a.txt"],
      expect.arrayContaining(["src/a.txt"]),
    ]);
  },
);
