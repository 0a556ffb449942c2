import { hasCode, IntercomError } from "../base/errors.ts";
import { hint, step } from "../base/next-step.ts";
import { TRY_THE_DEMO } from "../core-client/failures.ts";
import { locate } from "../doc-adapter/locate.ts";
import { readLayout } from "../doc-adapter/swap.ts";
import { COORDINATOR } from "../ledger/messages.ts";
import { NO_TERMINAL } from "../ledger/records.ts";
import { sameTerminal, type Team, type TerminalRef } from "../ledger/teams.ts";
import { mayLive, sameProcess } from "../process/identity.ts";
import type { Context } from "./context.ts";
import { assertNotLedFromHome, homesClaimOn, leaveHome } from "./home.ts";
import { logEvent } from "./log.ts";
import { announce } from "./scope.ts";
import { isLive } from "./terminals.ts";

/**
 * Makes the caller's terminal the coordinator if the team has no live one. Otherwise the caller acts as a user.
 * An agent also replaces a coordinator whose terminal is live but has no running agent.
 */
export async function claimCoordinator(context: Context): Promise<void> {
  const { ledger, caller, client } = context;
  const seen = ledger.teams.find(context.team.id);
  if (seen && sameTerminal(seen.seat, caller.terminal)) return bindCoordinatorAgent(context);
  if (caller.terminal === null || teamOwns(context, caller.terminal) || teamAbandoned(context, caller.terminal)) return;

  if (seen?.home && homesClaimOn(context, seen.home)) return;
  const core = await context.core();
  const replacesIdleTerminal = client.options.agent !== undefined && !hasLiveAgent(context, seen);
  if (seen?.seat && !replacesIdleTerminal && (await isLive(core, seen.seat))) return;
  locate((await readLayout(core)).document, caller.terminal.address);
  const taken = ledger.durably(() => {
    const team = ledger.teams.ensure(context.team);
    // Another command may have claimed it while core was being asked.
    if (team.seat && !sameTerminal(team.seat, seen?.seat)) return false;
    if (team.home && homesClaimOn(context, team.home)) return false;
    leaveHome(context, team);
    makeCoordinator(context, team);
    return true;
  });
  if (taken) logEvent(context, { action: "claim seat", subject: caller.terminal.address });
  announce(context, COORDINATOR);
}

/** For work that doesn't need the caller's pane. A terminal whose place in the layout is unusable acts as a user. */
export async function claimCoordinatorIfPlaced(context: Context): Promise<void> {
  await claimCoordinator(context).catch((error: unknown) => {
    if (!hasCode(error, "not_placed", "ambiguous_placement", "unsupported_layout")) throw error;
  });
}

export interface Takeover {
  readonly coordinator: string;
  readonly previous: string | null;
}

export async function takeOver(context: Context): Promise<Takeover> {
  const terminal = requireTerminal(context, "take over a team");
  if (teamOwns(context, terminal)) {
    throw new IntercomError("not_allowed", `${terminal.address} is one of this team's own terminals.`, {
      hint: "Take over from a terminal that Intercom didn't start for this team.",
    });
  }
  locate((await readLayout(await context.core())).document, terminal.address);
  const previous = context.ledger.durably(() => {
    const team = context.ledger.teams.ensure(context.team);
    leaveHome(context, team);
    makeCoordinator(context, team);
    return team.seat;
  });
  announce(context, COORDINATOR);
  return { coordinator: terminal.address, previous: previous?.address ?? null };
}

/**
 * Makes the calling agent the one that gets the team's mail, if it runs in the coordinator's terminal and no other
 * live agent gets that mail. An adapter calls it when it starts, which is how a restarted coordinator finds its team.
 */
export function bindCoordinatorAgent(context: Context): void {
  const { ledger, client, caller } = context;
  if (client.options.agent === undefined) return;
  const unbound = (): Team | undefined => {
    const team = ledger.teams.find(context.team.id);
    if (!team || !sameTerminal(team.seat, caller.terminal) || hasRival(context, team)) return undefined;
    return isCoordinatorAgent(context) && team.session === client.conversation ? undefined : team;
  };
  if (!unbound()) return;
  ledger.transaction(() => {
    const team = unbound();
    if (team) makeCoordinator(context, team);
  });
}

/** Whether the calling agent is the coordinator's, and so the one to deliver the team's mail to. */
export function isCoordinatorAgent({ ledger, client, caller, team: { id } }: Context): boolean {
  const team = ledger.teams.find(id);
  const self = client.options.agent?.process;
  return !!team?.agent && !!self && sameProcess(team.agent, self) && sameTerminal(team.seat, caller.terminal);
}

/** Refuses an agent's tools while another agent coordinates the team. A person's commands are never refused here. */
export function assertNoRivalAgent(context: Context): void {
  const team = context.ledger.teams.find(context.team.id);
  if (team && hasRival(context, team)) {
    const message = `Another agent, in ${team.seat?.address}, coordinates the team at ${team.root}.`;
    throw new IntercomError("not_allowed", message, {
      hint: hint`If the user wants this agent to lead it, run ${step("takeover")} in this terminal.`,
    });
  }
}

export function requireTerminal({ caller, client }: Context, purpose: string): TerminalRef {
  if (caller.terminal) return caller.terminal;
  const message = `Only a herdr terminal can ${purpose}, and HC_TERMINAL_ID names no live terminal of the core at ${client.endpoint.label}.`;
  throw new IntercomError("not_in_herdr", message, { hint: hint`Run it in a herdr-app pane. ${TRY_THE_DEMO}` });
}

/** The terminal beside which a worker's tab belongs. A call from the team's home has none on this core. */
export function requireAnchor(context: Context, purpose: string): TerminalRef {
  if (context.caller.atHome) return NO_TERMINAL;
  const terminal = requireTerminal(context, purpose);
  assertNotLedFromHome(context);
  return terminal;
}

function makeCoordinator({ ledger, caller, client }: Context, team: Team): void {
  const agent = client.options.agent?.process ?? null;
  // An agent's hooks find their team by the agent's process alone, so an agent can lead only one team at a time.
  const former = agent && ledger.teams.ledBy(agent);
  if (former) ledger.teams.update(former, { agent: null });
  ledger.teams.update(team, { seat: caller.terminal, agent, session: client.conversation });
}

function teamOwns({ ledger, team }: Context, terminal: TerminalRef): boolean {
  return ledger.records
    .openAt(terminal.address, team.coreId)
    .some((record) => record.teamId === team.id && sameTerminal(record.terminal, terminal));
}

/** An abandoned worker may still run, and its agent must not become the coordinator by sending a message. */
function teamAbandoned({ ledger, team }: Context, terminal: TerminalRef): boolean {
  return ledger.records.abandoned(team.id).some((record) => sameTerminal(record.terminal, terminal));
}

function hasLiveAgent({ runtime }: Context, team: Team | undefined): boolean {
  return !!team?.agent && mayLive(runtime, team.agent);
}

function hasRival(context: Context, team: Team): boolean {
  const self = context.client.options.agent?.process;
  return !!self && !!team.agent && !sameProcess(team.agent, self) && hasLiveAgent(context, team);
}
