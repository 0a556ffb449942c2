import { hasCode, IntercomError } from "../base/errors.ts";
import type { Runtime } from "../base/runtime.ts";
import { refusalKind } from "../core-client/connection.ts";
import { endpointEnvironment } from "../core-client/endpoint.ts";
import { readInventory } from "../core-client/inventory.ts";
import type { Terminal } from "../core-client/terminal.ts";
import type { TerminalRun } from "../ledger/records.ts";
import { identify, type ProcessIdentity } from "../process/identity.ts";
import type { Context } from "../team/context.ts";
import { refOf } from "../team/terminals.ts";
import { archive } from "./archive.ts";
import { argvWithEnvironment } from "./environment.ts";
import { isDefinite } from "./fence.ts";

const TOKEN_LABEL = "intercom.token";

/** Sends the record's one `terminal.run`. A run that definitely didn't happen archives its intent. */
export async function runOnce(context: Context, record: TerminalRun, parent: string): Promise<TerminalRun> {
  const terminal = await run(context, record, parent).catch((error: unknown) => {
    if (isDefinite(error)) archive(context, record, "refused");
    throw error;
  });
  return adopt(context, record, terminal);
}

/**
 * Continues a run whose outcome is unknown: finds its terminal by the token, and only failing that runs it again.
 * Should the first run still be on its way, core refuses the twin's name, and the fence stays.
 */
export async function findOrRun(
  context: Context,
  record: TerminalRun,
  parent: string,
  beforeRun: () => Promise<void>,
): Promise<TerminalRun> {
  const { terminals } = await readInventory(await context.core());
  const found = terminalWithToken(terminals.values(), record);
  if (found?.state === "live" && found.pid === null) {
    // Taken as it is, the record would never learn its process, so the worker could neither speak nor be closed.
    throw new IntercomError("busy", `Core has not started the program of ${record.title} in ${found.address} yet.`, {
      hint: "Wait a moment.",
    });
  }
  if (found?.state === "live" && found.keep) {
    // Core gives a kept terminal a new shell when its program is lost, and no process of ours is on record yet.
    const message = `Someone has turned keep on for ${found.address}, so it may no longer run the program of ${record.title}.`;
    throw new IntercomError("identity_changed", message, {
      hint: `End it with \`hc kill ${found.address}\`, or leave it with \`intercom recover ${record.id} --abandon\`.`,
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

/** Anyone can copy a label, so the name, which is fixed at the start, must be the token's too. */
export function terminalWithToken(terminals: Iterable<Terminal>, record: TerminalRun): Terminal | undefined {
  return [...terminals].findLast(
    ({ address, name, labels }) =>
      !address.includes("/") && name === terminalName(record) && labels[TOKEN_LABEL] === record.token,
  );
}

async function run(context: Context, record: TerminalRun, parent: string): Promise<Terminal> {
  const { runtime, ledger } = context;
  const core = await context.core();
  return core.mutate("terminal.run", {
    argv: record.workerId === null ? record.argv : argvWithEnvironment(runtime, ledger.stateDir, record),
    cwd: record.cwd,
    env: publicEnvironment(context, record),
    labels: { [TOKEN_LABEL]: record.token },
    name: terminalName(record),
    parent,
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
    // The terminal is ours all the same. Only a worker's close needs its process, and says so if it is unknown.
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

/** Core allows 32 characters, and only one live terminal of a name. */
function terminalName({ token }: TerminalRun): string {
  return `intercom-${token.slice(0, 23)}`;
}
