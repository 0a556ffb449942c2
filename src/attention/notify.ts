import { setTimeout as sleep } from "node:timers/promises";
import { IntercomError, messageOf } from "../base/errors.ts";
import { inheritedByCommands } from "../project/environment.ts";
import type { Context } from "../team/context.ts";
import { logEvent } from "../team/log.ts";
import type { Attention } from "./entry.ts";

/** A program that fails usually does so at once. One that takes longer, such as a dialog, is left to run. */
const FAILURE_WAIT_MS = 500;

/** Runs the user's `notify` for one entry. It is never run again for it, so a failure goes into the log. */
export async function notify(context: Context, argv: readonly string[], entry: Attention): Promise<void> {
  const [program = "", ...args] = argv;
  const input = `${JSON.stringify({ ...entry, root: context.team.root })}\n`;
  const fault = await faultOfRun(context, program, args, input).catch(
    (error: unknown) => `could not be started: ${messageOf(error)}`,
  );
  if (fault === undefined) return;
  const failure = new IntercomError("invalid_config", `The notify program, ${program}, ${fault}.`, {
    hint: "Correct `notify` in your configuration.",
  });
  logEvent(context, { action: "notify", subject: entry.subject }, failure);
}

/** Rejects if the program can't be started. Node throws some such errors at once, and emits the others. */
async function faultOfRun(
  { runtime }: Context,
  program: string,
  args: readonly string[],
  input: string,
): Promise<string | undefined> {
  const { spawn } = await import("node:child_process");
  const child = spawn(program, args, {
    cwd: runtime.home,
    env: inheritedByCommands(runtime.env),
    stdio: ["pipe", "ignore", "ignore"],
    detached: true,
    windowsHide: true,
  });
  // It need not read its input.
  child.stdin?.on("error", () => undefined).end(input);
  const ended = new Promise<string | undefined>((resolve, reject) => {
    child.once("error", reject);
    child.once("exit", (code, signal) =>
      resolve(code === 0 ? undefined : `ended with ${signal ?? `exit code ${code}`}`),
    );
  });
  return Promise.race([ended, sleep(FAILURE_WAIT_MS, undefined, { ref: false })]).finally(() => child.unref());
}
