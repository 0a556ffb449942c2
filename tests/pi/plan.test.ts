import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { git, makeRepository } from "../support/git.ts";
import { call, gate, occurrences, type Script } from "../support/model.ts";
import { piTranscripts } from "../support/pi.ts";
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
import { EXTENSION, isCompaction, piTeam } from "./team.ts";

const LEAD = ["-e", EXTENSION, "--model", "mock/lead"];
const ONE_TASK = call("intercom_add_tasks", { tasks: [{ name: "api", task: "Write the API." }] });
const bash = (command) => call("bash", { command });

/** A Pi coordinator in a repository. `scripts` has its model and its workers'. */
async function planningPi(config = {}) {
  const scripts: Record<"lead" | "workers", Script> = { lead: () => undefined, workers: () => undefined };
  const team = await piTeam((seen) =>
    isCompaction(seen) ? "a summary" : scripts[workerIn(seen) ? "workers" : "lead"](seen),
  );
  const root = makeRepository(team.sandbox.root);
  git(root, "config", "user.name", "Test");
  git(root, "config", "user.email", "test@example.invalid");
  const env = {
    ...team.env,
    ...userConfig(team.home, { check: "test -s src/a.txt", merge: { auto: true }, ...config }),
  };
  const open = (...args) => team.openPi([...LEAD, ...args], { env });
  const seenBy = (name) => team.model.seen.filter((seen) => !isCompaction(seen) && (workerIn(seen) ?? "lead") === name);
  /** The first request of that agent's in which the text is new. */
  const hears = async (name, text, timeout = 60_000) => {
    const first = () => seenBy(name).find(({ news }) => news.includes(text));
    await expect.poll(first, { timeout, message: `${name} should hear "${text}"` }).toBeDefined();
    return first();
  };
  return { ...team, root, scripts, open, seenBy, hears, lead: await open() };
}

test("a Pi coordinator hands over four tasks in one call, and is woken once, when all are merged", async () => {
  const team = await planningPi({ review: "critic", roles: { critic: { instructions: "Be strict." } } });
  const { root, scripts, lead, seenBy, hears } = team;
  scripts.lead = ({ news }) => (news.includes("Build it") ? call("intercom_add_tasks", { tasks: FOUR_TASKS }) : "ok");
  scripts.workers = fourWorkers(root, (_worker, command) => bash(command));
  lead.enter("Build it");
  const end = await hears("lead", "The plan is finished: 4 merged.", 280_000);

  await expectFourMerged(root, team.library);
  expect(callsIn(end)).toEqual(["intercom_add_tasks"]);
  expect(runsIn(seenBy("lead"))).toEqual([seenBy("lead")[0], end]);
  expect(end.news).toContain(
    `docs: merged into main as ${git(root, "rev-parse", "--short=12", "HEAD")}\n> docs is written`,
  );

  expect(seenBy("docs")[0].news).toMatch(/Document both\..*> api is written.*> ui is written/s);
  expect((await hears("api", "The test is missing.")).news).toMatch(
    /from="api-review" status=changes_requested>\nThe test is missing\.\n<.*\n\[.*intercom_report_work/,
  );
  const reviewer = seenBy("api-review").at(-1);
  const standing = /You are a worker on an Intercom team.*/.exec(reviewer.system)[0];
  expect(standing).toMatch(/review the task "api".*approved or changes_requested/);
  expect(standing).not.toMatch(/\bdone\b|commit your|[0-9a-f]{40}/);
  expect(reviewer.tools).toEqual(seenBy("api")[0].tools);
}, 300_000);

test("an author that answers in prose is reminded once and then held, and the coordinator's decision ends that", async () => {
  const { root, scripts, lead, hears, seenBy } = await planningPi();
  scripts.lead = ({ news }) => {
    const [, tool, input] = /(intercom_decide_task) (\{.*\})/.exec(news) ?? [];
    if (tool) return call(tool, JSON.parse(input.replace("<text>", '"Ask me what you need."')));
    const id = /id=(m\d+) kind=question from="api"/.exec(news)?.[1];
    if (id) return call("intercom_reply", { id, text: "Use port 8080." });
    return news.includes("Build it") ? ONE_TASK : "ok";
  };
  scripts.workers = (seen) => {
    if (seen.news.includes("kind=task")) return "I wonder.";
    if (seen.news.includes("without a report")) return "I don't know the port.";
    if (seen.news.includes("Ask me")) return call("intercom_ask", { to: "coordinator", text: "Which port?" });
    if (seen.news.includes("port 8080")) return bash("echo 8080 >port.txt");
    return seen.fresh[0]?.tool === "bash" ? report("done") : handOff(seen);
  };
  lead.enter("Build it");
  expect((await hears("lead", "is held (silent)")).news).toContain("Its last words:\n> I don't know the port.\n");
  const end = await hears("lead", "The plan is finished: 1 merged.");
  expect(occurrences(seenBy("api").at(-1), "You have stopped without a report")).toBe(1);
  expect(callsIn(end)).toEqual(["intercom_add_tasks", "intercom_decide_task", "intercom_reply"]);
  expect(occurrences(end, " kind=")).toBe(3);
  expect(git(root, "show", "HEAD:port.txt")).toBe("8080");
});

/** An author that writes a file named after it, and reports once `beforeReport` has let it. */
const writer =
  (beforeReport = (reply) => reply): Script =>
  (seen) => {
    if (seen.news.includes("kind=task")) return bash(`echo written >${workerIn(seen)}.txt`);
    return seen.fresh[0]?.tool === "bash" ? beforeReport(report("done")) : handOff(seen);
  };

const TWO_TASKS = call("intercom_add_tasks", {
  tasks: [
    { name: "api", task: "Write the API." },
    { name: "docs", task: "Document it.", after: ["api"] },
  ],
});

test("a wait that is made together with the plan lasts until a hold or the plan's end", async () => {
  // While this check runs, every worker is idle for longer than a wait needs to say so.
  const { scripts, lead, hears, seenBy } = await planningPi({ check: "sleep 3", merge: { auto: false } });
  const wait = call("intercom_wait");
  scripts.workers = writer();
  scripts.lead = ({ news }) => {
    if (news.includes("Build it")) return { calls: [...wait.calls, ...TWO_TASKS.calls] };
    if (news.includes("The plan is finished")) return "ok";
    // It waits once more before it approves `api`, and together with its approval.
    if (news.includes("The task api is held")) return wait;
    const [, tool, input] = /(intercom_decide_task) (\{.*\})/.exec(news) ?? [];
    return tool ? { calls: [...wait.calls, ...call(tool, JSON.parse(input)).calls] } : "lost";
  };
  lead.enter("Build it");
  const { turns } = await hears("lead", "The plan is finished: 2 merged.", 120_000);
  expect(turns.filter(({ tool }) => tool === "intercom_wait").map(({ text }) => text)).toEqual([
    expect.stringContaining("The task api is held (approval)"),
    expect.stringMatching(/^All that is left of the tasks needs someone\.\napi is held \(approval\)/),
    expect.stringContaining("The task docs is held (approval)"),
    expect.stringContaining("The plan is finished"),
  ]);
  expect(runsIn(seenBy("lead"))).toHaveLength(1);
}, 150_000);

test("a plan goes on across its coordinator's /reload, compaction and restart, and the coordinator is reminded of it", async () => {
  const { sandbox, library, root, home, scripts, lead, open, hears } = await planningPi();
  const [api, docs] = [gate(), gate()];
  scripts.lead = ({ news }) => (news.includes("Build it") ? TWO_TASKS : "ok");
  scripts.workers = (seen) => writer({ api, docs }[workerIn(seen)].hold)(seen);

  // The reload comes while core has yet to answer the first start.
  const run = sandbox.faults.hold("terminal.run", "after");
  lead.enter("Build it");
  await run.reached;
  await hears("lead", "Added 2 tasks");
  await expect.poll(lead.screen).toMatch(/^ *ok *$/m);
  lead.enter("/reload");
  await lead.shows("Reload");
  run.release();
  await lead.shows("Reloaded");
  await api.reached;

  lead.enter("/compact");
  await lead.shows("Compacted");
  lead.enter("What now?");
  const { news } = await hears("lead", "What now?");
  expect(news).toMatch(/open tasks: "api" \(working\), "docs" \(waiting\)\./);
  expect(news).not.toContain("open workers");
  api.release();
  await docs.reached;

  lead.enter("/quit");
  await expect.poll(() => sandbox.terminal(lead.terminal).exit_code).toBe(0);
  expect(await lead.screen()).not.toMatch(/error/i);
  docs.release();
  await expect.poll(() => library.listTasks()).toMatchObject({ driven: false, tasks: [{}, { state: "checking" }] });

  await open("--session", piTranscripts(home)[0]);
  await hears("lead", "The plan is finished: 2 merged.");
  expect(mergedTasks(root)).toEqual(["api", "docs"]);
  const kinds = async (name) => (await library.showTask({ name })).record.map(({ kind }) => kind);
  expect([...(await kinds("api")), ...(await kinds("docs"))]).not.toContain("held");
}, 150_000);

test("a coordinator that quits ends the check that it runs, and the next one is told of the plan", async () => {
  const { sandbox, library, home, scripts, lead, open, hears } = await planningPi({
    check: 'echo $$ >>"$HOME/checks"; exec sleep 600',
  });
  const checks = () => readFileSync(join(home, "checks"), "utf8").trim().split("\n").map(Number);
  scripts.lead = ({ news }) => (news.includes("Build it") ? ONE_TASK : "ok");
  scripts.workers = writer();
  lead.enter("Build it");
  await expect.poll(checks).toEqual([expect.toSatisfy((pid) => pid > 0)]);
  lead.enter("/quit");
  await expect.poll(() => sandbox.terminal(lead.terminal).exit_code).toBe(0);
  expect(() => process.kill(checks()[0], 0)).toThrow("ESRCH");
  expect(await library.listTasks()).toMatchObject({ driven: false, tasks: [{ state: "checking", held: null }] });

  const next = await open("--session", piTranscripts(home)[0]);
  await expect.poll(checks).toHaveLength(2);
  next.enter("What now?");
  expect((await hears("lead", "What now?")).news).toContain('"api" (checking)');
});
