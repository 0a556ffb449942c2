import { join } from "node:path";
import { expect, test } from "vitest";
import { writeFiles } from "../support/files.ts";
import { makeRepository } from "../support/git.ts";
import { call } from "../support/model.ts";
import {
  callsIn,
  expectFourMerged,
  FOUR_TASKS,
  fourWorkers,
  handOff,
  mergedTasks,
  report,
  runsIn,
  userConfig,
  workerIn,
} from "../support/plan.ts";
import { HOSTS, shell } from "./agents.ts";
import { processesIn } from "./leaders.ts";
import { CAN_SANDBOX, openCoordinator, SANDBOXED, startRig } from "./rig.ts";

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

test("one plan has all five agents as its authors and as its reviewers", { timeout: 600_000 }, async () => {
  const rig = await startRig({
    claudeSettings: { permissions: { defaultMode: "default", allow: ["Bash"] } },
    codexConfig: 'sandbox_mode = "danger-full-access"',
  });
  const { sandbox, home, lead, behaviour } = rig;
  const root = makeRepository(sandbox.root);
  const roles = Object.fromEntries(HOSTS.map((agent) => [agent, { agent }]));
  const agents = { grok: { args: ["--always-approve"] } };
  const reviewerOf = (host) => HOSTS[(HOSTS.indexOf(host) + 1) % HOSTS.length];
  // A team has one role that reviews. So the tasks run in turn, and the user names another role during each.
  const reviewWith = (review) =>
    userConfig(home, { check: "test -s src/a.txt", merge: { auto: true }, roles, review, agents });
  reviewWith("pi");
  const tasks = HOSTS.map((agent, at) => ({
    name: agent,
    task: `Write ${agent}.txt`,
    agent,
    after: HOSTS.slice(0, at),
  }));
  behaviour.script = (seen) => {
    const [author, isReview] = workerIn(seen)?.split("-") ?? [];
    const hasRun = seen.fresh.some(({ tool }) => tool && !tool.startsWith("intercom_"));
    const diff = /`(git diff \S+)`/.exec(seen.news)?.[1];
    if (!isReview && seen.news.includes("kind=task")) {
      reviewWith(reviewerOf(author));
      return shell(author, `cp src/a.txt ${author}.txt`);
    }
    if (diff) return shell(reviewerOf(author), `${diff} --name-only`);
    if (!hasRun) return handOff(seen);
    return isReview ? report(seen.news.includes(`${author}.txt`) ? "approved" : "failed") : report("done", "Written");
  };
  await rig.startWorker("codex", "first");
  await lead.ok("worker", "close", "first", "--no-handoff");
  await lead.ok("worker", "forget", "first");

  writeFiles(home, { "plan.json": { tasks } });
  await lead.ok("run", join(home, "plan.json"));
  expect(mergedTasks(root)).toEqual(HOSTS);
  const started = sandbox.clientCalls("terminal.run").map(({ params }) => JSON.stringify(params));
  for (const host of HOSTS) {
    const { record } = await lead.library.showTask({ name: host });
    expect(record.filter(({ kind }) => ["verdict", "nudge", "held"].includes(kind))).toMatchObject([
      { status: "approved" },
    ]);
    expect(started.find((run) => run.includes(`"${host}-review"`))).toContain(`/${reviewerOf(host)}"`);
  }
  expect((await lead.library.status()).workers).toEqual([]);
  await expect.poll(() => processesIn(home, / mcp | agent /)).toEqual([]);
});
