// Finds the team and the caller for an operation that only reads the ledger, and so must work while core is down.
import { existsSync } from "node:fs";
import { hasCode } from "../base/errors.ts";
import { type CoreConnection, connectCore } from "../core-client/connection.ts";
import { ledgerPath, stateDirOf } from "../ledger/place.ts";
import type { TeamKey } from "../ledger/teams.ts";
import { asWorker, resolveCaller } from "./caller.ts";
import type { Client, ResolvedCaller } from "./client.ts";
import { runsInside } from "./own-run.ts";
import { namedRoot, nearestTeam, realFolder } from "./root.ts";

/** Core greets in milliseconds, so one that takes this long is treated as down. */
const GREETING_MS = 500;

/** Core is asked first, as it decides between teams of one root. Without it, the team that was active last is taken. */
export async function resolveEvenIfCoreIsDown(client: Client, signal?: AbortSignal): Promise<ResolvedCaller> {
  let connection: CoreConnection | undefined;
  let fallback: ResolvedCaller | undefined;
  const connect = async (): Promise<CoreConnection> => {
    fallback = resolveFromLedger(client);
    connection = await connectCore(client.runtime, client.endpoint, { signal, deadlineMs: fallback && GREETING_MS });
    return connection;
  };
  try {
    return await resolveCaller(client, connect, signal);
  } catch (error) {
    const isDown = hasCode(
      error,
      "core_unreachable",
      "core_timeout",
      "core_protocol",
      "core_unsupported",
      "not_in_herdr",
    );
    if (isDown && fallback) return fallback;
    throw error;
  } finally {
    connection?.close();
  }
}

function resolveFromLedger(client: Client): ResolvedCaller | undefined {
  if (!existsSync(ledgerPath(stateDirOf(client.runtime)))) return undefined;
  const { runtime, options, ledger } = client;
  const root = options.root === undefined ? undefined : namedRoot(client, options.root);
  const coreIds = ledger.teams.coreIds();

  // A worker's descendant that has lost the token may still see only the worker's own mail.
  const inThisTerminal = coreIds.flatMap((coreId) => ledger.records.openAt(runtime.env.HC_TERMINAL_ID ?? "", coreId));
  const ownRun = inThisTerminal.find((record) => runsInside(runtime, record));
  const worker = ownRun && asWorker(client, ownRun, root);
  if (worker) return worker;

  const teamOn = (coreId: string): TeamKey | undefined =>
    root === undefined
      ? nearestTeam(ledger.teams, realFolder(runtime, ".", "working directory"), coreId)
      : ledger.teams.rootedAt(root, coreId);
  const lastEvent = ({ id }: TeamKey): number => ledger.events.recent(id, {}, 1)[0]?.id ?? 0;
  const [team] = coreIds.flatMap((coreId) => teamOn(coreId) ?? []).sort((a, b) => lastEvent(b) - lastEvent(a));
  return team && { team, caller: { workerId: null, terminal: null } };
}
