import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { IntercomError, messageOf } from "../base/errors.ts";
import { findProgram } from "../base/programs.ts";
import type { Runtime } from "../base/runtime.ts";
import { loadConfig } from "../config/config.ts";
import { connectCore } from "../core-client/connection.ts";
import type { Desk } from "../hook/desk.ts";
import type { ProcessIdentity } from "../process/identity.ts";
import { ancestry, commandOf } from "../process/tree.ts";
import { callerTerminal } from "../team/caller.ts";
import type { Client } from "../team/client.ts";
import { DOORBELL } from "../worker/hosts/codex.ts";

const QUEUE_TIMEOUT_MS = 20_000;

/** The program and subcommands that a process runs, without its options. */
const programOf = (runtime: Runtime, { pid }: ProcessIdentity): string => commandOf(runtime, pid)?.split(" -")[0] ?? "";

export function isCodex(runtime: Runtime, agent: ProcessIdentity): boolean {
  return runtime.platform !== "win32" && /(^|\/)codex( |$)/.test(programOf(runtime, agent));
}

/**
 * Codex's shared server runs the tools of every Codex with the variables of the one that started it, so there
 * HC_TERMINAL_ID can name someone else's terminal. Ancestry alone doesn't tell: the server is that first one's child.
 */
export async function assertOwnTerminal(client: Client, agent: ProcessIdentity): Promise<void> {
  const { runtime } = client;
  const refuse = (why: string): IntercomError =>
    new IntercomError("not_allowed", `This Codex can't prove which herdr terminal it runs in: ${why}.`, {
      hint: "Ask the user to start Codex again as `codex --no-daemon`, directly in a herdr pane.",
    });
  if (/codex app-server\b/.test(programOf(runtime, agent))) throw refuse("its tools run in Codex's shared server");
  const core = await connectCore(runtime, client.endpoint);
  const terminal = await callerTerminal(client, core).finally(() => core.close());
  if (terminal && !ancestry(runtime, agent.pid).some(({ pid }) => pid === terminal.pid)) {
    throw refuse(`HC_TERMINAL_ID names ${terminal.address}, and it doesn't descend from that terminal's program`);
  }
}

/** Puts the doorbell in a conversation's queue. The mail itself never goes into a program's arguments. */
export async function queueDoorbell({ runtime, team, process }: Desk, conversation: string): Promise<void> {
  // On Linux it is the very build that reads the queue, whatever PATH has by now.
  const program =
    runtime.platform === "linux"
      ? `/proc/${process.pid}/exe`
      : findProgram(runtime, loadConfig(runtime, team.root).agents.codex.program ?? "codex");
  const args = ["queue", "--disable", "daemon_auto_start", "--thread", conversation, "--message", DOORBELL];
  try {
    await promisify(execFile)(program ?? "codex", args, { env: runtime.env, timeout: QUEUE_TIMEOUT_MS });
  } catch (cause) {
    throw new IntercomError("wrong_state", `Codex could not be woken for its mail: ${messageOf(cause).trim()}`, {
      hint: "It gets the mail with its next prompt.",
      cause,
    });
  }
}
