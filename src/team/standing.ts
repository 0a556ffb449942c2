import type { CoreConnection, Queryable } from "../core-client/connection.ts";
import { callerAddress } from "../core-client/endpoint.ts";
import type { Terminal } from "../core-client/terminal.ts";
import { sameTerminal, type TeamKey, type TerminalRef, teamKey } from "../ledger/teams.ts";
import { recordOfBearer, runsInside, type WorkerRecord } from "./bearer.ts";
import { namedRoot, nearestTeam, realFolder } from "./root.ts";
import type { Session } from "./session.ts";
import { findTerminal, refOf } from "./terminals.ts";

export interface Caller {
  /** Set when the caller is proven to be one of this team's workers. */
  readonly workerId: string | null;
  /** Null outside a live terminal of this core. */
  readonly terminal: TerminalRef | null;
}

/** Which team a call is for, and who makes it. Whether that is the coordinator depends on the seat at the time. */
export interface Standing {
  readonly team: TeamKey;
  readonly caller: Caller;
}

/** A worker that bears its token is known without core. */
export async function resolveStanding(
  session: Session,
  connect: (meanwhile: (core: Queryable) => void) => Promise<CoreConnection>,
  signal: AbortSignal | undefined,
): Promise<Standing> {
  const { runtime, options } = session;
  const root = options.root === undefined ? undefined : namedRoot(session, options.root);
  const borne = runtime.env.INTERCOM_TOKEN ? await recordOfBearer(runtime, session.ledger, signal) : undefined;
  const asBearer = borne && workerStanding(session, borne, root);
  if (asBearer) return asBearer;

  let asked: Promise<Terminal | undefined> | undefined;
  const { core } = await connect((unverified) => {
    asked = callerTerminal(session, unverified);
    // If the handshake fails too, that is the failure to tell.
    asked.catch(() => undefined);
  });
  const terminal = await asked;
  const asTerminal = terminal && standingOfTerminal(session, terminal, core.id, root);
  if (asTerminal) return asTerminal;

  const { teams } = session.ledger;
  const folder = root ?? realFolder(runtime, ".", "working directory");
  const stored = root === undefined ? nearestTeam(teams, folder, core.id) : teams.rootedAt(root, core.id);
  return {
    team: stored ?? teamKey(folder, core.id),
    caller: { workerId: null, terminal: terminal ? refOf(terminal) : null },
  };
}

export async function callerTerminal(session: Session, core: Queryable): Promise<Terminal | undefined> {
  const address = callerAddress(session.runtime, session.endpoint);
  const terminal = address === undefined ? undefined : await findTerminal(core, address);
  return terminal?.state === "live" ? terminal : undefined;
}

/** A worker's descendant that has lost the token is still that worker. */
function standingOfTerminal(
  session: Session,
  terminal: Terminal,
  coreId: string,
  root: string | undefined,
): Standing | undefined {
  const record = session.ledger.records
    .openAt(terminal.address, coreId)
    .find((candidate) => sameTerminal(candidate.terminal, refOf(terminal)));
  return record && runsInside(session.runtime, record) ? workerStanding(session, record, root) : undefined;
}

/** With another root a worker is not that team's worker, and may lead it. */
function workerStanding({ ledger }: Session, record: WorkerRecord, root: string | undefined): Standing | undefined {
  const team = ledger.teams.find(record.teamId);
  if (!team || (root !== undefined && root !== team.root)) return undefined;
  return {
    team: { id: team.id, root: team.root, coreId: team.coreId },
    caller: { workerId: record.workerId, terminal: record.terminal },
  };
}
