// Whether a machine is ready for a team's workers, for `doctor`. It changes nothing on either machine.

import { hasCode } from "../base/errors.ts";
import type { MachineFile } from "../config/config-schema.ts";
import { connectCore } from "../core-client/connection.ts";
import { newTag, type Team } from "../ledger/teams.ts";
import type { Client } from "../team/client.ts";
import type { Place } from "./line.ts";
import { findPlace, Line, unavailable } from "./line.ts";
import type { Acquaintance, Greeting } from "./protocol.ts";
import { acquaintance } from "./request.ts";

const LIMIT_SECONDS = 10;

type Found = Greeting & { readonly version: string };

/**
 * Asks each listed machine, and each other one that has open workers of the team, all at once. Each says what it has,
 * or throws what stands in the way. `team` is undefined if there is none yet.
 */
export function checkMachines(
  client: Client,
  listed: ReadonlyMap<string, MachineFile>,
  { root, team }: { readonly root: string; readonly team: Team | undefined },
  signal?: AbortSignal,
): { name: string; found: Promise<Found> }[] {
  const inUse = team ? client.ledger.machines.withOpenWorkers(team.id) : [];
  const ask = (place: Place): Promise<Found> => {
    // Without open workers, a start takes whatever ledger it finds there.
    const machine = inUse.find(({ coreId, root }) => coreId === place.coreId && root === place.root);
    return greet(client, place, acquaintance(team?.tag ?? newTag(), machine), signal);
  };
  const find = async (name: string, settings: MachineFile): Promise<Place> => {
    const known = team ? client.ledger.machines.ofTeam(team.id) : [];
    const core = await connectCore(client.runtime, client.endpoint, { signal });
    return findPlace(core, name, { settings, root, known }).finally(() => core.close());
  };
  return [
    ...[...listed].map(([name, settings]) => ({ name, found: find(name, settings).then(ask) })),
    ...inUse
      .filter(({ name, listedAs }) => !listed.has(name) && !listed.has(listedAs))
      .map((machine) => ({ name: machine.name, found: ask(machine) })),
  ];
}

async function greet(client: Client, place: Place, known: Acquaintance, signal?: AbortSignal): Promise<Found> {
  const { name } = place;
  const line = await Line.open(client, place, signal);
  let isLate = false;
  const timer = setTimeout(() => {
    isLate = true;
    line.close();
  }, LIMIT_SECONDS * 1000);
  const hangUp = (): void => line.close();
  signal?.addEventListener("abort", hangUp);
  try {
    const { greeting, version } = await line.send({ greet: known }, LIMIT_SECONDS);
    if (greeting === undefined) throw line.unanswered("Its reply holds no greeting.");
    return { ...greeting, version };
  } catch (error) {
    if (!hasCode(error, "outcome_unknown")) throw error;
    const message = isLate
      ? `${name} reads as connected, but did not answer within ${LIMIT_SECONDS} s.`
      : error.message;
    throw unavailable(name, message, `Try \`${place.program} --version\` on ${name}.`);
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", hangUp);
    line.close();
  }
}
