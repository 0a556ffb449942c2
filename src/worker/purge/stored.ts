import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { IntercomError, messageOf } from "../../base/errors.ts";
import { recordWrite } from "../../base/journal.ts";
import type { Runtime } from "../../base/runtime.ts";
import { printableLine, shorten } from "../../base/text.ts";
import { inheritedByCommands } from "../../project/environment.ts";
import { type Conversation, footprintOf } from "./footprint.ts";

const DELETE_TIMEOUT_MS = 60_000;

/** Has the agent's own program delete a conversation from a store of many, and checks that it has. */
export async function deleteStored(runtime: Runtime, conversation: Conversation, program: () => string): Promise<void> {
  const { stored } = footprintOf(runtime, conversation);
  if (stored === undefined) return;
  const env = { ...inheritedByCommands(runtime.env), ...stored.env };
  // The worker's folder may be gone, and a project's settings have no say in this.
  const options = { cwd: runtime.home, env, timeout: DELETE_TIMEOUT_MS, killSignal: "SIGKILL" } as const;
  const running = promisify(execFile)(program(), stored.args, options);
  running.child.stdin?.end();
  const failure = await running.then(() => "it reported no fault", messageOf);
  if (footprintOf(runtime, conversation).stored === undefined) {
    return recordWrite({ place: "file", id: stored.shownAs, before: {}, after: null });
  }
  const message = `The agent's own command did not delete ${stored.shownAs}: ${shorten(printableLine(failure), 500)}`;
  throw new IntercomError("wrong_state", message, {
    hint: "Mend that, then purge again: it continues where it stopped.",
  });
}
