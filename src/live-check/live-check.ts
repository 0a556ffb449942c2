// `intercom doctor --live`: runs the main job once on the caller's herdr, and checks what Intercom assumes about it.
import { existsSync } from "node:fs";
import { IntercomError, toIntercomError } from "../base/errors.ts";
import { hint, step } from "../base/next-step.ts";
import { plural } from "../base/text.ts";
import { connectCore } from "../core-client/connection.ts";
import { TRY_THE_DEMO } from "../core-client/failures.ts";
import { assertOffers } from "../core-client/handshake.ts";
import { readInventory } from "../core-client/inventory.ts";
import { readLayout } from "../doc-adapter/swap.ts";
import { ledgerPath, stateDirOf } from "../ledger/place.ts";
import { tryPlacing } from "../lifecycle/open.ts";
import { callerTerminal } from "../team/caller.ts";
import type { Client } from "../team/client.ts";
import { Context } from "../team/context.ts";
import { cleanUp, withLeftovers } from "./clean-up.ts";
import { Findings, type LiveReport, reportOf } from "./report.ts";
import { runSteps } from "./steps.ts";
import { type Herdr, Trial, WORKER } from "./trial.ts";

const PLAN = `The live check changes your herdr window for a few seconds. It starts a scripted worker in a new tab, renames
that tab, opens a monitor above this pane, starts a child terminal, and then closes all of them.
It runs no agent, and your own teams are left alone.`;

/** `client` names no root, so that a worker is recognised as one. If the check fails, `details` has the report. */
export async function liveCheck(client: Client, yes: boolean, signal: AbortSignal): Promise<LiveReport> {
  const usersTeam = await openUsersTeam(client);
  const herdr = await lookAtHerdr(client, signal);
  if (!yes) {
    const advice = hint`To go ahead: ${step("doctor", { live: true, yes: true })}.`;
    throw new IntercomError("confirmation_required", PLAN, { hint: advice });
  }

  const trial = new Trial(client, herdr, usersTeam);
  const findings = new Findings();
  const stepFailure = await runSteps(trial, findings, signal).then(() => undefined, toIntercomError);
  const obstacle = await cleanUp(trial, stepFailure).then(() => undefined, toIntercomError);
  const failure = obstacle
    ? withLeftovers(trial, obstacle)
    : (stepFailure && undone(stepFailure)) || brokenOf(findings);
  await trial.client.close();

  const report = reportOf(client.runtime, herdr, findings, { stepFailure, obstacle });
  if (failure) throw failure.with({ details: { ...failure.details, ...report } });
  return report;
}

/** The text of the report that a failed check carries. */
export function reportIn(error: unknown): string | undefined {
  const text = error instanceof IntercomError ? error.details?.text : undefined;
  return typeof text === "string" ? text : undefined;
}

/** Refuses a worker. Without a ledger the user has no team, and none is made. */
async function openUsersTeam(client: Client): Promise<Context | undefined> {
  if (!existsSync(ledgerPath(stateDirOf(client.runtime)))) return undefined;
  const context = await Context.open(client);
  context.disconnect();
  if (context.caller.workerId === null) return context;
  throw new IntercomError("not_allowed", "A worker can't run the live check.", {
    hint: "It changes the user's window, so leave it to the user.",
  });
}

/** Refuses, before anything is asked or changed, where the check couldn't be finished. */
async function lookAtHerdr(client: Client, signal: AbortSignal): Promise<Herdr> {
  if (client.runtime.platform === "win32") {
    const message = "The live check closes a running worker, which Intercom can't do on Windows.";
    throw new IntercomError("unsupported_platform", message, { hint: "Run it under WSL." });
  }
  const core = await connectCore(client.runtime, client.endpoint, { signal });
  try {
    assertOffers(core.core, ["terminal.read", "terminal.rm"]);
    const caller = await callerTerminal(client, core);
    if (caller === undefined) {
      const message = "The live check needs a herdr terminal, and HC_TERMINAL_ID names no live one of this core.";
      throw new IntercomError("not_in_herdr", message, { hint: hint`Run it in a herdr-app pane. ${TRY_THE_DEMO}` });
    }
    tryPlacing((await readLayout(core)).document, { placement: "tab", title: WORKER }, caller.address);
    const { machines } = await readInventory(core);
    return { version: core.core.version, machines: machines.map(({ name }) => name) };
  } finally {
    core.close();
  }
}

/** The step's own hint would name a worker and a team that no longer exist. */
function undone({ code, message }: IntercomError): IntercomError {
  const advice = hint`All that the check had started has been removed. To try again: ${step("doctor", { live: true })}.`;
  return new IntercomError(code, message, { hint: advice });
}

function brokenOf(findings: Findings): IntercomError | undefined {
  const broken = findings.all().filter(({ verdict }) => verdict === "did_not_hold").length;
  if (broken === 0) return undefined;
  return new IntercomError("core_unsupported", `${plural(broken, "assumption")} about herdr did not hold.`, {
    hint: "Please paste the report into a bug report.",
  });
}
