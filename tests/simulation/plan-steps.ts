// What authors, reviewers and people do to a plan.
import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { vi } from "vitest";
import * as mail from "../../src/operations/mail.ts";
import { runOperation } from "../../src/operations/run.ts";
import { writeFiles } from "../support/files.ts";
import { git } from "../support/git.ts";
import { choose } from "./scenario.ts";

const FINISH_MS = 60_000;

const tasksIn = async ({ lead }) => (await lead.library.listTasks()).tasks;
const isOpen = ({ state }) => !["merged", "done", "dropped"].includes(state);
const authors = (world) => world.workers().filter(({ name }) => !name.endsWith("-review"));
const askedReviewers = (world) => world.workers().filter(({ asked }) => asked);

/** A step on one of `candidates`, if there is any. */
const on = (candidates, act) => async (world, step) => {
  const chosen = choose(await candidates(world), step.pick);
  if (chosen !== undefined) await act(world, chosen, step);
};

/** The board may have moved on, or a person's git may meet the driver's. Both end in a clear refusal. */
async function unlessRefused(act) {
  try {
    await act();
  } catch (error) {
    if (error.exitCode === 1 || (error.exitCode === undefined && error.stderr === undefined)) throw error;
  }
}

const report = (world, worker, status) =>
  unlessRefused(() => runOperation(world.sessionOf(worker), mail.report, { status, summary: world.unique("summary") }));

async function submit(world, author, { work }) {
  const { name, cwd } = author;
  world.count(`work: ${work}`);
  if (cwd !== world.sandbox.root && work !== "none") {
    const files = readdirSync(cwd);
    for (const file of files.filter((each) => each.startsWith("broken"))) rmSync(join(cwd, file));
    const written = [`${name}.txt`];
    if (work === "broken") written.push(`broken-${name}`);
    // Writing it anew also resolves any conflict in it.
    if (work === "overlapping" || files.includes("shared.txt")) written.push("shared.txt");
    writeFiles(cwd, Object.fromEntries(written.map((file) => [file, world.unique("line")])));
  }
  world.judge.reported.add(name);
  await report(world, author, "done");
}

async function verdict(world, reviewer, { status, edits }) {
  const { asked, cwd } = reviewer;
  world.count(`verdict: ${edits ? "void" : status}`);
  reviewer.asked = undefined;
  if (edits) writeFiles(cwd, { "src/a.txt": world.unique("edit") });
  else if (status === "approved") world.judge.approved.add(asked);
  await report(world, reviewer, status);
}

/** Gives the hold's own command. A hold that would end by itself is left to do so. */
function endHold(world, { name, held: { reason, next } }) {
  const { library } = world.lead;
  world.count(`hold: ${reason}`);
  if (reason === "checkout_busy" || reason === "target_broken") return undefined;
  return unlessRefused(() => {
    if (next.operation === "recover") return library.recover(next.input);
    return next.operation === "task revise"
      ? library.reviseTask({ name, text: "Again." })
      : library.retryTask({ name });
  });
}

function commitFile(world, folder, file) {
  return unlessRefused(() => {
    git(writeFiles(folder, { [file]: world.unique("line") }), "add", file);
    git(folder, "commit", "--message", "Change", file);
  });
}

const STEPS = {
  submit: on(authors, submit),
  verdict: on(askedReviewers, verdict),
  commitUnsubmitted: on(
    (world) => authors(world).filter(({ cwd }) => cwd !== world.sandbox.root),
    (world, { name, cwd }) => commitFile(world, cwd, `${name}.txt`),
  ),
  personCommits: (world) => commitFile(world, world.sandbox.root, "person.txt"),
  crash: on(
    (world) => world.workers(),
    async ({ sandbox }, { address, pid }) => {
      process.kill(pid, "SIGKILL");
      await vi.waitUntil(() => sandbox.terminal(address).state === "finished", { interval: 2, timeout: 30_000 });
    },
  ),
  async reboot(world) {
    await world.stopDrivers();
    await world.sandbox.faults.reboot();
    await world.seatCoordinator();
    world.addDriver();
  },
  async replaceDrivers(world) {
    await world.stopDrivers();
    world.addDriver();
  },
  addDriver: (world) => world.addDriver(),
  endHold: on(async (world) => (await tasksIn(world)).filter(({ held }) => held), endHold),
  drop: on(
    async (world) => (await tasksIn(world)).filter(isOpen),
    (world, { name }) => {
      world.judge.dropped.add(name);
      return unlessRefused(() => world.lead.library.dropTask({ name }));
    },
  ),
};

export async function playPlanStep(world, step) {
  await (step.rests ? world.rest() : world.serveWorkers());
  await STEPS[step.do](world, step);
}

/** From here on, every worker does good work when it is its turn, and the person ends each hold. */
export async function finishPlan(world) {
  const { judge, ledger } = world;
  const deadline = Date.now() + FINISH_MS;
  while (ledger.tasks.one("NOT settled") && judge.violations.length === 0 && Date.now() < deadline) {
    await world.rest();
    for (const reviewer of askedReviewers(world)) await verdict(world, reviewer, { status: "approved" });
    for (const task of await tasksIn(world)) {
      const author = authors(world).find(({ name }) => name === task.name);
      if (task.held) await endHold(world, task);
      else if (task.state === "working" && author) await submit(world, author, { work: "good" });
    }
  }
  await world.stopDrivers();
  const [tasks, merged] = [await tasksIn(world), judge.judgeTarget()];
  judge.require(!ledger.tasks.one("NOT settled"), "each hold's command finishes the plan", JSON.stringify(tasks));
  for (const { name, state } of tasks) {
    world.count(`task: ${state}`);
    judge.require((state === "merged") === merged.includes(name), "a task is called merged exactly if it is", name);
  }
  return [];
}
