// A world whose root is a repository, with a plan and real drivers. Its authors and reviewers are played in this process.
import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { vi } from "vitest";
import { currentRuntime } from "../../src/base/runtime.ts";
import { nextSteps } from "../../src/tasks/next.ts";
import { Client } from "../../src/team/client.ts";
import { Context } from "../../src/team/context.ts";
import { writeFiles } from "../support/files.ts";
import { makeRepository } from "../support/git.ts";
import { PlanJudge } from "./plan-judge.ts";
import { World } from "./world.ts";

export class PlanWorld extends World {
  judge = new PlanJudge(this);
  plan;
  #drivers = [];
  #observer;

  async open(plan) {
    this.plan = plan;
    const { tasks, review, maxWorkers } = plan;
    const config = { roles: { idle: { command: ["cat"] } }, check: "! ls broken*", review, maxWorkers };
    const configHome = writeFiles(mkdtempSync(join(tmpdir(), "config-")), { "herdr-intercom/config.json": config });
    const env = { ...process.env, SHELL: "/bin/sh", XDG_CONFIG_HOME: configHome };
    await super.open({ appGraceMs: 0, usedAddresses: 0 }, env);
    makeRepository(this.sandbox.root);
    await this.lead.library.addTasks({ tasks: tasks.map((task) => ({ ...task, task: "Do it.", role: "idle" })) });
    const client = new Client(
      currentRuntime({ env: this.sandbox.environment(this.lead.address), cwd: this.sandbox.root }),
    );
    this.workerSessions.add(client);
    this.#observer = await Context.open(client);
    this.#observer.disconnect();
    this.addDriver();
  }

  async close() {
    await this.stopDrivers();
    await super.close();
  }

  addDriver() {
    const controller = new AbortController();
    const ended = this.lead.library.run({ auto: true, wait: true }, { signal: controller.signal }).catch((error) => {
      this.judge.require(error.code === "cancelled", "a driver goes on until it is stopped", error.message);
    });
    this.#drivers.push({ controller, ended });
  }

  async stopDrivers() {
    const drivers = this.#drivers.splice(0);
    for (const { controller } of drivers) controller.abort();
    await Promise.all(drivers.map(({ ended }) => ended));
  }

  /** Each worker reads its mail, and hands off if it is asked to. One that has just been closed can do neither. */
  async serveWorkers() {
    for (const worker of this.workers()) {
      try {
        for (const { kind, text } of await this.readMail(worker)) {
          if (kind === "task") worker.asked = /^Review the commit (\w+)/.exec(text)?.[1];
          if (kind === "handoff_request") await this.handOff(worker);
        }
      } catch (error) {
        if (this.workers().includes(worker) && error.code !== "fenced") throw error;
      }
    }
  }

  /** Waits until the driver has nothing to do. The board's own view only paces a scenario, and judges nothing. */
  async rest() {
    const isResting = async () => {
      const steps = nextSteps(this.#observer).filter(({ kind, task }) => kind === "step" && !task.hold);
      const isOpening = this.ledger.records
        .many("stage IN ('run_pending', 'attach_pending')")
        .some(({ workerId }) => !this.ledger.tasks.ofWorker(workerId).hold);
      await this.serveWorkers();
      return this.judge.violations.length > 0 || (steps.length === 0 && !isOpening);
    };
    await vi.waitUntil(isResting, { interval: 20, timeout: 40_000 }).catch((error) => {
      throw new Error(`Broken: the driver comes to rest. ${JSON.stringify(nextSteps(this.#observer))}`, {
        cause: error,
      });
    });
  }
}
