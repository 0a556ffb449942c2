// The invariants of a plan. This judge goes by core's calls, by git, and by what the workers did: never by the board.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { git } from "../support/git.ts";
import { Judge } from "./judge.ts";

export class PlanJudge extends Judge {
  /** The commits that a reviewer was asked about and approved, with its checkout untouched. */
  approved = new Set();
  /** The names of the tasks that a person has dropped, and of those whose author has reported. */
  dropped = new Set();
  reported = new Set();
  #world;

  constructor(world) {
    super(world);
    this.#world = world;
  }

  onReply = ({ from, method, params, outcome }, line) => {
    if (from === "client" && method === "terminal.run" && outcome === "ok")
      this.#judgeRun(params, JSON.parse(line).result);
  };

  #judgeRun({ env, cwd }, { address, pid }) {
    const { tasks, maxWorkers } = this.#world.plan;
    const worker = { address, pid, cwd, name: env.INTERCOM_WORKER, token: env.INTERCOM_TOKEN, inputs: 0 };
    const earlier = this.started.find(({ name }) => name === worker.name);
    const isTwin = this.running().some(({ name }) => name === worker.name);
    const isResumed = !earlier || this.#world.recordOf(earlier).workerId === this.#world.recordOf(worker).workerId;
    this.require(!isTwin && isResumed, "no task gets two authors or two reviewers", worker.name);
    this.ours.set(address, worker);
    this.started.push(worker);
    this.require(this.running().length <= (maxWorkers ?? Infinity), "no more workers run than the cap allows");

    for (const name of tasks.find(({ name }) => name === worker.name)?.after ?? []) {
      const isCode = tasks.find((task) => task.name === name).code;
      const isThere = isCode ? existsSync(join(cwd, `${name}.txt`)) : this.reported.has(name);
      this.require(isThere || this.dropped.has(name), "no task starts before its dependencies", worker.name);
    }
  }

  /** Returns the names of the merged tasks. */
  judgeTarget() {
    const { sandbox, plan } = this.#world;
    const format = "--format=%H %P %(trailers:key=Intercom-Task,valueonly,separator=)";
    const merges = git(sandbox.root, "log", "--first-parent", "--merges", format, "main").split("\n").filter(Boolean);
    const names = merges.map((line) => {
      const [commit, , head, name] = line.split(" ");
      this.require(!plan.review || this.approved.has(head), "only a commit that its reviewer approved is merged", name);
      this.require(
        !git(sandbox.root, "ls-tree", commit).includes("broken"),
        "no failing tree reaches the target",
        name,
      );
      return name;
    });
    this.require(new Set(names).size === names.length, "no task is merged twice", names.join());
    return names;
  }
}
