import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { openSqlite } from "../../src/ledger/sqlite.ts";
import { AGENT_STEPS } from "./agents.ts";
import { HAPPENINGS, setMachine } from "./happenings.ts";
import { OPERATIONS } from "./operations.ts";
import { finishPlan, playPlanStep } from "./plan-steps.ts";
import { PlanWorld } from "./plan-world.ts";
import { World } from "./world.ts";

const SETTLING_ROUNDS = 3;

/** Plays a scenario, then settles what it left. It throws at the first broken invariant, and counts into `tally`. */
export async function simulate(scenario, tally = new Map()) {
  const world = new (scenario.tasks ? PlanWorld : World)(tally);
  const check = (where) => {
    if (world.judge.violations.length > 0) throw new Error(`${world.judge.violations.join("\n")}\n${where}`);
  };
  try {
    await world.open(scenario);
    for (const [index, step] of scenario.steps.entries()) {
      if (scenario.tasks) await playPlanStep(world, step);
      else await (OPERATIONS[step.do] ?? HAPPENINGS[step.do] ?? AGENT_STEPS[step.do])(world, step);
      check(`At step ${index + 1}: ${JSON.stringify(step)}`);
      await world.seatCoordinator();
      world.count("steps");
    }
    const refusals = await (scenario.tasks ? finishPlan : settle)(world);
    await requireSettled(world);
    check(`While settling. ${refusals.map(({ message, hint }) => `${message} ${hint}`).join("\n")}`);
    world.count("scenarios");
  } finally {
    await world.close();
  }
}

/**
 * Closes everything as a person would, with documented commands and by doing what refusals ask: ending descendants
 * and processes that can't be proven ours, and waiving doubts. Nothing on the present core is abandoned.
 */
async function settle(world) {
  const { sandbox, judge, lead } = world;
  setMachine(world, true);
  const children = sandbox.terminals().filter(({ address, parent }) => parent && !judge.ours.has(address));
  for (const { address } of [...children, ...judge.running().filter(({ pidReused }) => pidReused)]) {
    await sandbox.call("terminal.kill", { terminal: address });
  }
  let refusals = [];
  const ignore = [];
  for (let round = 0; round < SETTLING_ROUNDS && (round === 0 || refusals.length > 0); round++) {
    refusals = [];
    const give = async (step) => {
      const { error } = (await OPERATIONS[step.do](world, { ...step, ignore })) ?? {};
      if (error) refusals.push(error);
      ignore.push(...(error?.details?.doubts ?? []));
    };
    const { fences, unfinished, otherCores } = await lead.library.fences();
    for (const { id } of otherCores) await lead.library.recover({ id, abandon: true });
    for (const { id } of [...fences, ...unfinished]) await give({ do: "recover", id });
    const { workers } = await lead.library.status();
    for (const { name } of workers.filter(({ stage }) => stage !== "closed")) await give({ do: "close", name });
    await give({ do: "closeMonitor" });
  }
  return refusals;
}

async function requireSettled(world) {
  const { sandbox, judge, ledger } = world;
  const open = ledger.records
    .many("stage <> 'closed'")
    .map(({ title, stage, inFlight }) => `${title} ${stage} ${inFlight}`);
  judge.require(open.length === 0, "documented commands settle everything", open.join());
  judge.require(
    judge.running().length === 0,
    "no orphan terminal",
    judge
      .running()
      .map(({ address }) => address)
      .join(),
  );
  const isTakenOver = ({ address, state }) => state === "live" && judge.ours.has(address);
  const left = sandbox
    .terminals()
    .filter(isTakenOver)
    .map(({ address }) => address);
  const panes = world.placed().filter((address) => judge.ours.has(address) && !left.includes(address));
  judge.require(panes.length === 0, "no orphan pane", panes.join());
  judge.require(filesIn(world, "launch").length === 0, "no launch file is left");
  judge.require(filesIn(world, "locks").every(isFree), "no stale lock");

  for (const worker of judge.started.filter((each) => each.token && world.recordOf(each).ending !== "abandoned")) {
    judge.require(world.handoffsOf(worker).length > 0, "every closed worker has a handoff", worker.name);
  }
  for (const text of world.accepted) {
    const reads = world.received.filter((each) => each === text).length;
    const state = ledger.messages.one("text = ?", text)?.state;
    judge.require(
      state === ["queued", "delivered"][reads] && state,
      "no accepted message is lost or repeated",
      `${text} is ${state}, read ${reads} times`,
    );
  }
}

function filesIn({ sandbox }, name) {
  const folder = join(sandbox.stateDir, name);
  return existsSync(folder) ? readdirSync(folder).map((file) => join(folder, file)) : [];
}

function isFree(lock) {
  const handle = openSqlite(lock);
  try {
    handle.exec("PRAGMA busy_timeout = 0; PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE");
    return true;
  } catch {
    return false;
  } finally {
    handle.close();
  }
}
