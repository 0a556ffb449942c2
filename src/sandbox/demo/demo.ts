import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { toIntercomError } from "../../base/errors.ts";
import type { Runtime } from "../../base/runtime.ts";
import { git } from "../../git/git.ts";
import { assertGitCanMerge } from "../../git/merge-settings.ts";
import { startSandbox } from "../sandbox.ts";
import type { Sandbox } from "../types.ts";
import { makeProject, PLAN } from "./project.ts";
import { type DemoOutput, DemoRunner, type DemoStep } from "./runner.ts";
import { WORKER_SCRIPTS } from "./workers.ts";

/** The documented exit code of a refused command. The demo checks it as a user's script would. */
const REFUSED = 4;
/** The waits normally end at once. The timeout only matters if something is wrong with the machine. */
const TIMEOUT = ["--timeout", "60"];

/** Takes workers from start to close, and a plan to its merge, with the real command line. Returns each outcome. */
export async function runDemo(
  runtime: Runtime,
  output: DemoOutput | undefined,
  signal: AbortSignal,
): Promise<DemoStep[]> {
  const sandbox = await startSandbox({ env: runtime.env, app: { tickMs: 100, flushMs: 50 } });
  let runner: DemoRunner;
  try {
    for (const [name, script] of Object.entries(WORKER_SCRIPTS)) writeFileSync(join(sandbox.root, name), script);
    const { address } = await sandbox.openTerminal({ tab: "lead" });
    runner = new DemoRunner({ sandbox, runtime, coordinator: address, output, signal });
    await runner.say(
      "This is Intercom on a stand-in for herdr. The commands, processes and output\nare real. The workers are shell scripts, where you would have agents.",
    );
    await runSteps(runner, sandbox);
    await runPlan(runner, sandbox);
  } finally {
    await sandbox.close();
  }
  await runner.say("\nThe sandbox is gone, and nothing is left behind. Next:");
  await runner.say(
    "  intercom sandbox   try these commands yourself\n  intercom doctor    check a real herdr terminal",
  );
  return runner.steps;
}

async function runSteps(runner: DemoRunner, sandbox: Sandbox): Promise<void> {
  await runner.heading("Start two workers, each in a tab of its name");
  await runner.run(["worker", "start", "api", "--task", "Add GET /orders", "--", "sh", "api.sh"]);
  await runner.run(["worker", "start", "tests", "--task", "Cover checkout", "--", "sh", "tests.sh"]);
  await runner.drawWindow();

  await runner.heading("Wait for a report, without polling");
  await runner.run(["wait", "api", ...TIMEOUT]);

  await runner.heading("Rename a tab, and open the monitor");
  await runner.run(["tab", "rename", "api", "api: in review"]);
  await runner.run(["monitor", "open"]);
  await runner.drawWindow("tests");

  await runner.heading("A close is refused while the worker has a live descendant");
  const server = await runner.startChildOf("api", ["sh", "dev-server.sh"]);
  await runner.note(`A dev server now runs in ${server}, a child of api's terminal.`);
  await runner.run(["worker", "close", "api", ...TIMEOUT], REFUSED);

  await runner.heading("Close the worker, once its handoff is saved");
  await sandbox.call("terminal.kill", { terminal: server });
  await runner.note("The dev server has been ended.");
  await runner.run(["worker", "close", "api", ...TIMEOUT]);

  await runner.heading("Close the monitor. The other worker runs on");
  await runner.run(["monitor", "close"]);
  await runner.drawWindow();
}

async function runPlan(runner: DemoRunner, { root }: Sandbox): Promise<void> {
  await runner.heading("Hand over a plan, and get checked, reviewed and merged work");
  try {
    await assertGitCanMerge(runner.runtime, root);
  } catch (error) {
    return runner.note(`This part is left out. ${toIntercomError(error).message}`);
  }
  await makeProject(runner.runtime, root);
  await runner.note("The folder is now a git repository, with a check and a reviewer configured.");
  await runner.showOutput("cat plan.yaml", PLAN);
  await runner.run(["run", "plan.yaml", "--auto", ...TIMEOUT]);
  const log = ["log", "--oneline", "--first-parent"];
  await runner.showOutput(`git ${log.join(" ")}`, await git(runner.runtime, root, log));
}
