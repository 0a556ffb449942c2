// Tells a person's own terminal from a worker's or an agent's, without core.
import { IntercomError } from "../base/errors.ts";
import { hint, step } from "../base/next-step.ts";
import type { Runtime } from "../base/runtime.ts";
import type { Ledger } from "../ledger/ledger.ts";
import { ancestry } from "../process/tree.ts";
import { runsInside } from "../team/own-run.ts";
import { AGENT_SESSION } from "./environment.ts";

const WORKER_VARIABLES: readonly string[] = ["INTERCOM_WORKER", "INTERCOM_TOKEN"];

/** Refuses in a worker of any team, and under any agent. Variables can be dropped, so ancestry is looked at too. */
export function assertPerson(runtime: Runtime, ledger: Ledger): void {
  const sign = whyNoPerson(runtime, ledger);
  if (sign === undefined) return;
  throw new IntercomError("not_allowed", `Only a person can give or revoke trust, and this runs ${sign}.`, {
    hint: hint`A person must run ${step("trust")} in a terminal of their own, outside any worker or agent.`,
  });
}

/** False in a worker of any team, and under any agent. */
export function isPerson(runtime: Runtime, ledger: Ledger): boolean {
  return whyNoPerson(runtime, ledger) === undefined;
}

/** Where this runs, such as `in the worker api`, if that is not a person's own terminal. */
export function whyNoPerson(runtime: Runtime, ledger: Ledger): string | undefined {
  return signInVariables(runtime) ?? signInAncestry(runtime, ledger);
}

function signInVariables({ env }: Runtime): string | undefined {
  const [ofWorker, ofAgent] = [WORKER_VARIABLES, AGENT_SESSION].map((names) => names.find((name) => env[name]));
  if (ofWorker) return `in a worker (${ofWorker} is set)`;
  return ofAgent && `under an agent (${ofAgent} is set)`;
}

function signInAncestry(runtime: Runtime, ledger: Ledger): string | undefined {
  const run = ledger.records.many("stage <> 'closed'").find((record) => runsInside(runtime, record));
  if (run) return `in the worker ${run.title}`;
  if (runtime.platform === "win32") return undefined;
  const agent = ancestry(runtime, runtime.pid).find(
    (ancestor) => ledger.teams.ledBy(ancestor) ?? ledger.conversations.heldBy(ancestor),
  );
  return agent && `under an agent (process ${agent.pid})`;
}
