import type { CoreConnection, Queryable } from "../core-client/connection.ts";
import { callerAddress } from "../core-client/endpoint.ts";
import type { Terminal } from "../core-client/terminal.ts";
import { keyOfTeam, sameTerminal, teamKey } from "../ledger/teams.ts";
import type { Client, ResolvedCaller } from "./client.ts";
import { findOwnRun, runsInside, type WorkerRun } from "./own-run.ts";
import { namedRoot, nearestTeam, realFolder } from "./root.ts";
import { findTerminal, refOf } from "./terminals.ts";

/** If `INTERCOM_TOKEN` and ancestry identify a worker, core is not contacted. */
export async function resolveCaller(
  client: Client,
  connect: () => Promise<CoreConnection>,
  signal: AbortSignal | undefined,
): Promise<ResolvedCaller> {
  const { runtime, options } = client;
  const root = options.root === undefined ? undefined : namedRoot(client, options.root);
  const ownRun = runtime.env.INTERCOM_TOKEN ? await findOwnRun(runtime, client.ledger, signal) : undefined;
  const byToken = ownRun && asWorker(client, ownRun, root);
  if (byToken) return byToken;

  const connection = await connect();
  const { core } = connection;
  const terminal = await callerTerminal(client, connection);
  const asTerminal = terminal && workerInTerminal(client, terminal, core.id, root);
  if (asTerminal) return asTerminal;

  const { teams } = client.ledger;
  const folder = root ?? realFolder(runtime, ".", "working directory");
  const stored = root === undefined ? nearestTeam(teams, folder, core.id) : teams.rootedAt(root, core.id);
  return {
    team: stored ?? teamKey(folder, core.id),
    caller: { workerId: null, terminal: terminal ? refOf(terminal) : null },
  };
}

export async function callerTerminal(client: Client, core: Queryable): Promise<Terminal | undefined> {
  const address = callerAddress(client.runtime, client.endpoint);
  const terminal = address === undefined ? undefined : await findTerminal(core, address);
  return terminal?.state === "live" ? terminal : undefined;
}

/** A worker's descendant that has lost the token is still that worker. */
function workerInTerminal(
  client: Client,
  terminal: Terminal,
  coreId: string,
  root: string | undefined,
): ResolvedCaller | undefined {
  const record = client.ledger.records
    .openAt(terminal.address, coreId)
    .find((candidate) => sameTerminal(candidate.terminal, refOf(terminal)));
  return record && runsInside(client.runtime, record) ? asWorker(client, record, root) : undefined;
}

/** A worker that names another root is not a worker of that team, and may be its coordinator. */
export function asWorker({ ledger }: Client, record: WorkerRun, root: string | undefined): ResolvedCaller | undefined {
  const team = ledger.teams.find(record.teamId);
  if (!team || (root !== undefined && root !== team.root)) return undefined;
  return {
    team: keyOfTeam(team),
    caller: { workerId: record.workerId, terminal: record.terminal },
  };
}
