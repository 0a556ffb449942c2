import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Runtime } from "../../base/runtime.ts";
import { startSandbox } from "../sandbox.ts";
import type { Sandbox } from "../types.ts";
import { type Audience, Stage, type Step } from "./stage.ts";
import { WORKER_SCRIPTS } from "./workers.ts";

const REFUSED = 4;
/** Waits end at once when all is well. This bounds them on a machine that is not. */
const PATIENCE = ["--timeout", "60"];

/** Plays the main job with the real command line, and returns what each command gave. */
export async function runDemo(runtime: Runtime, audience: Audience | undefined, signal: AbortSignal): Promise<Step[]> {
  const sandbox = await startSandbox({ env: runtime.env, app: { tickMs: 100, flushMs: 50 } });
  let stage: Stage;
  try {
    for (const [name, script] of Object.entries(WORKER_SCRIPTS)) writeFileSync(join(sandbox.root, name), script);
    const { address } = await sandbox.openTerminal({ tab: "lead" });
    stage = new Stage({ sandbox, runtime, coordinator: address, audience, signal });
    await stage.say(
      "This is Intercom on a stand-in for herdr. The commands, processes and output\nare real. The workers are shell scripts, where you would have agents.",
    );
    await play(stage, sandbox);
  } finally {
    await sandbox.close();
  }
  await stage.say("\nThe sandbox is gone, and nothing is left behind. Next:");
  await stage.say("  intercom sandbox   try these commands yourself\n  intercom doctor    check a real herdr terminal");
  return stage.steps;
}

async function play(stage: Stage, sandbox: Sandbox): Promise<void> {
  await stage.scene("Start two workers, each in a tab of its name");
  await stage.run(["worker", "start", "api", "--task", "Add GET /orders", "--", "sh", "api.sh"]);
  await stage.run(["worker", "start", "tests", "--task", "Cover checkout", "--", "sh", "tests.sh"]);
  await stage.drawWindow();

  await stage.scene("Wait for a report, without polling");
  await stage.run(["wait", "api", ...PATIENCE]);

  await stage.scene("Rename a tab, and open the monitor");
  await stage.run(["tab", "rename", "api", "api: in review"]);
  await stage.run(["monitor", "open"]);
  await stage.drawWindow("tests");

  await stage.scene("A close is refused while the worker has a live descendant");
  const server = await stage.startChildOf("api", ["sh", "dev-server.sh"]);
  await stage.aside(`A dev server now runs in ${server}, a child of api's terminal.`);
  await stage.run(["worker", "close", "api", ...PATIENCE], REFUSED);

  await stage.scene("Close the worker, once its handoff is saved");
  await sandbox.call("terminal.kill", { terminal: server });
  await stage.aside("The dev server has been ended.");
  await stage.run(["worker", "close", "api", ...PATIENCE]);

  await stage.scene("Close the monitor. The other worker runs on");
  await stage.run(["monitor", "close"]);
  await stage.drawWindow();
}
