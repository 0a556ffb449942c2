import { hasCode, IntercomError } from "../base/errors.ts";
import { hint } from "../base/next-step.ts";
import type { Runtime } from "../base/runtime.ts";
import { refusalKind } from "../core-client/connection.ts";
import { endpointEnvironment } from "../core-client/endpoint.ts";
import { readTerminals } from "../core-client/inventory.ts";
import type { Terminal } from "../core-client/terminal.ts";
import { inProfile } from "../hosts/profile.ts";
import type { TerminalRun } from "../ledger/records.ts";
import { NO_TERMINAL } from "../ledger/records.ts";
import { identify, type ProcessIdentity } from "../process/identity.ts";
import type { Context } from "../team/context.ts";
import { refOf } from "../team/terminals.ts";
import { archive } from "./archive.ts";
import { argvWithEnvironment } from "./environment.ts";
import { abandonStep, isDefinite } from "./fence.ts";
import { terminalNameOf } from "./terminal-name.ts";

const TOKEN_LABEL = "intercom.token";

/** Sends the record's one `terminal.run`. If the run definitely did not happen, the record is archived. */
export async function runOnce(context: Context, record: TerminalRun, parent: string): Promise<TerminalRun> {
  const terminal = await run(context, record, parent).catch((error: unknown) => {
    if (isDefinite(error)) archive(context, record, "refused");
    throw error;
  });
  return adopt(context, record, terminal);
}

/**
 * Continues a run whose outcome is unknown: finds its terminal by the token, or else runs it again.
 * If the first run reaches core late, core refuses the second for having the same name, and the fence stays.
 */
export async function findOrRun(
  context: Context,
  record: TerminalRun,
  parent: string,
  beforeRun: () => Promise<void>,
): Promise<TerminalRun> {
  const terminals = await readTerminals(await context.core());
  const found = terminalWithToken(terminals.values(), record);
  if (found?.state === "live" && found.pid === null) {
    // Adopted now, the record would have no process, so the worker could neither send mail nor be closed.
    throw new IntercomError("busy", `Core has not started the program of ${record.title} in ${found.address} yet.`, {
      hint: "Wait a moment.",
    });
  }
  if (found?.state === "live" && found.keep) {
    // Core starts a shell in a kept terminal whose program is lost. With no process on record, the two look alike.
    const message = `Someone has turned keep on for ${found.address}, so it may no longer run the program of ${record.title}.`;
    throw new IntercomError("identity_changed", message, {
      hint: hint`End it with \`hc kill ${found.address}\`, or leave it with ${abandonStep(record)}.`,
    });
  }
  if (found) return adopt(context, record, found);
  await beforeRun();
  const terminal = await run(context, record, parent).catch((error: unknown) => {
    if (refusalKind(error) === "spawn_failed") archive(context, record, "refused");
    throw error;
  });
  return adopt(context, record, terminal);
}

/** Anyone can copy a label, so the terminal's name must match the token too. A name can't change after the start. */
export function terminalWithToken(terminals: Iterable<Terminal>, record: TerminalRun): Terminal | undefined {
  return [...terminals].findLast(
    ({ address, name, labels }) =>
      !address.includes("/") && name === terminalNameOf(record) && labels[TOKEN_LABEL] === record.token,
  );
}

async function run(context: Context, record: TerminalRun, parent: string): Promise<Terminal> {
  const { runtime, ledger } = context;
  const core = await context.core();
  const worker = record.workerId === null ? undefined : ledger.workers.find(record.workerId);
  return core.mutate("terminal.run", {
    // The monitor needs the caller's environment too, for the checks of its merges and for `notify`.
    argv: argvWithEnvironment(worker ? inProfile(runtime, worker) : runtime, ledger.stateDir, record, {
      inWorktree: Boolean(worker?.worktree),
    }),
    cwd: record.cwd,
    env: publicEnvironment(context, record),
    labels: { [TOKEN_LABEL]: record.token },
    name: terminalNameOf(record),
    // As a child, the monitor would never finish for a coordinator that runs `hc wait --children all`.
    ...(record.workerId === null || parent === NO_TERMINAL.address ? { no_parent: true } : { parent }),
    outlive_parent: true,
    no_notify: true,
  });
}

function adopt({ ledger, runtime }: Context, record: TerminalRun, terminal: Terminal): TerminalRun {
  const { pid } = terminal;
  const process = pid !== null && terminal.state === "live" ? identityOf(runtime, pid) : null;
  return ledger.records.update(record, {
    stage: "attach_pending",
    inFlight: null,
    terminal: refOf(terminal),
    pid,
    process,
  });
}

function identityOf(runtime: Runtime, pid: number): ProcessIdentity | null {
  try {
    return identify(runtime, pid) ?? null;
  } catch (error) {
    // The terminal is still ours. Only a worker's close needs the process, and it refuses if that is unknown.
    if (hasCode(error, "access_denied", "unsupported_platform")) return null;
    throw error;
  }
}

/** Core keeps these on disk, so nothing here is secret. */
function publicEnvironment({ runtime, client, ledger, team }: Context, record: TerminalRun): Record<string, string> {
  const path = runtime.env.PATH ?? runtime.env.Path;
  return {
    ...(path !== undefined && { PATH: path }),
    ...endpointEnvironment(client.endpoint),
    INTERCOM_STATE_DIR: ledger.stateDir,
    INTERCOM_ROOT: team.root,
    ...(record.workerId !== null && { INTERCOM_TOKEN: record.token, INTERCOM_WORKER: record.title }),
  };
}
