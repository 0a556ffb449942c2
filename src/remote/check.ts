// Whether a machine is ready for a team's workers, for `doctor`. It changes nothing on either machine.

import { existsSync } from "node:fs";
import { hasCode } from "../base/errors.ts";
import type { MachineFile } from "../config/config-schema.ts";
import { connectCore } from "../core-client/connection.ts";
import { ledgerPath, stateDirOf } from "../ledger/place.ts";
import type { Client } from "../team/client.ts";
import { findPlace, Line, unavailable } from "./line.ts";
import type { Greeting } from "./protocol.ts";

const LIMIT_SECONDS = 10;

/** Says what the machine has, or throws what stands in the way. */
export async function checkMachine(
  client: Client,
  name: string,
  settings: MachineFile,
  root: string,
  signal?: AbortSignal,
): Promise<Greeting & { version: string }> {
  const core = await connectCore(client.runtime, client.endpoint, { signal });
  const hasLedger = existsSync(ledgerPath(stateDirOf(client.runtime)));
  const known = hasLedger ? client.ledger.machines.many("listedAs = ?", name) : [];
  const place = await findPlace(core, name, { settings, root, known }).finally(() => core.close());
  const line = await Line.open(client, place, signal);
  let isLate = false;
  const timer = setTimeout(() => {
    isLate = true;
    line.close();
  }, LIMIT_SECONDS * 1000);
  const hangUp = (): void => line.close();
  signal?.addEventListener("abort", hangUp);
  try {
    const { greeting, version } = await line.send(null, LIMIT_SECONDS);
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
