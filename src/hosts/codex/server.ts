// What Intercom's MCP server does for Codex beyond serving its tools.
import { existsSync } from "node:fs";
import { promisify } from "node:util";
import { IntercomError, messageOf } from "../../base/errors.ts";
import { findProgram } from "../../base/programs.ts";
import type { Runtime } from "../../base/runtime.ts";
import type { Terminal } from "../../core-client/terminal.ts";
import type { ProcessIdentity } from "../../process/identity.ts";
import { ancestry, commandOf } from "../../process/tree.ts";
import type { ServerSupport, WakeRequest } from "../host.ts";
import { WAKE_PROMPT } from "./hooks.ts";

const QUEUE_TIMEOUT_MS = 20_000;

export const codexServerSupport: ServerSupport = {
  recognises: (runtime, agent) => runtime.platform !== "win32" && /(^|\/)codex( |$)/.test(programOf(runtime, agent)),
  assertOwnTerminal,
  wake,
  noHooksWarning:
    "Intercom's hooks don't run in this Codex, so no mail reaches it unasked. The user can trust them with /hooks.",
};

/**
 * Codex's shared server runs the tools of every Codex with the variables of the first one, which started it. There
 * HC_TERMINAL_ID can name someone else's terminal, and ancestry would agree, as the server is that first one's child.
 */
async function assertOwnTerminal(
  runtime: Runtime,
  agent: ProcessIdentity,
  namedTerminal: () => Promise<Terminal | undefined>,
): Promise<void> {
  const refuse = (why: string): IntercomError =>
    new IntercomError("not_allowed", `This Codex can't prove which herdr terminal it runs in: ${why}.`, {
      hint: "Ask the user to start Codex again as `codex --no-daemon`, directly in a herdr pane.",
    });
  if (/ app-server\b/.test(programOf(runtime, agent))) throw refuse("its tools run in Codex's shared server");
  const terminal = await namedTerminal();
  if (terminal && !ancestry(runtime, agent.pid).some(({ pid }) => pid === terminal.pid)) {
    throw refuse(`HC_TERMINAL_ID names ${terminal.address}, and it doesn't descend from that terminal's program`);
  }
}

/** Puts the wake prompt in the conversation's queue. The mail itself never goes into a program's arguments. */
async function wake({ runtime, agent, conversation, program }: WakeRequest): Promise<void> {
  // On Linux this runs the same build that reads the queue, even if PATH now leads to another.
  const path = runtime.platform === "linux" ? `/proc/${agent.pid}/exe` : findProgram(runtime, program());
  const args = ["queue", "--disable", "daemon_auto_start", "--thread", conversation, "--message", WAKE_PROMPT];
  const { execFile } = await import("node:child_process");
  try {
    if (!existsSync(runtime.cwd)) throw new Error(`its folder, ${runtime.cwd}, is gone.`);
    // Naming the folder finds one that was removed and made again, where this process still has the removed one.
    await promisify(execFile)(path ?? "codex", args, { cwd: runtime.cwd, env: runtime.env, timeout: QUEUE_TIMEOUT_MS });
  } catch (cause) {
    throw new IntercomError("wrong_state", `Codex could not be woken for its mail: ${messageOf(cause).trim()}`, {
      hint: "It gets the mail with its next prompt.",
      cause,
    });
  }
}

/** The program and subcommands that a process runs, without its options. */
function programOf(runtime: Runtime, { pid }: ProcessIdentity): string {
  return commandOf(runtime, pid)?.split(" -")[0] ?? "";
}
