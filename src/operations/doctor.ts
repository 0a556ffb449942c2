import { existsSync } from "node:fs";
import type { DoctorResult } from "../api.ts";
import { IntercomError, toIntercomError } from "../base/errors.ts";
import { flag, step } from "../base/next-step.ts";
import { packageVersion } from "../base/package.ts";
import { findProgram } from "../base/programs.ts";
import type { Runtime } from "../base/runtime.ts";
import { type Config, loadConfig, readConfigFiles } from "../config/config.ts";
import { type CoreConnection, connectCore } from "../core-client/connection.ts";
import { assertOffers } from "../core-client/handshake.ts";
import { MUTATIONS, QUERIES } from "../core-client/methods.ts";
import { locate } from "../doc-adapter/locate.ts";
import { readLayout } from "../doc-adapter/swap.ts";
import { enclosingCheckout } from "../git/project-checkout.ts";
import { AGENT_HOSTS, AGENTS } from "../hosts/registry.ts";
import { ledgerPath, stateDirOf } from "../ledger/place.ts";
import type { TeamKey } from "../ledger/teams.ts";
import { tryPlacing } from "../lifecycle/open.ts";
import { MONITOR_TITLE } from "../monitor/monitor.ts";
import { mayLive } from "../process/identity.ts";
import { assertTrusted } from "../project/settings.ts";
import { guardedIn, untrustedKeys } from "../project/trust.ts";
import { pendingOf } from "../recovery/recover.ts";
import { explainNoAdapter, lacksAdapter } from "../team/adapter.ts";
import { callerTerminal } from "../team/caller.ts";
import type { Client } from "../team/client.ts";
import { Context } from "../team/context.ts";
import { nameOfParty, workerOf } from "../team/names.ts";
import { namedRoot } from "../team/root.ts";
import { lines } from "./render/text.ts";

type Check = DoctorResult["checks"][number];

/**
 * Checks everything that Intercom needs here. It only reads, and creates no ledger. It is not an operation, because
 * it must work without core. If a check fails, the error has them all in `details.checks`.
 */
export async function doctor(client: Client, signal?: AbortSignal): Promise<DoctorResult> {
  const { runtime, options } = client;
  const checks = new Checks();
  checks.ok("intercom", `${packageVersion()} on Node ${process.versions.node} (${runtime.execPath})`);
  let root = namedRoot(client, options.root ?? ".");
  const reached = await checks.attempt("core", "fail", () => checkCore(client, checks, signal));
  const key = await checks.attempt("ledger", "fail", () => checkLedger(client, checks, reached === true));
  root = key?.root ?? root;
  const ledgerWorks = !checks.all.some(({ name, status }) => name === "ledger" && status === "fail");
  const config = await checks.attempt("configuration", "fail", async () => loadConfig(runtime, root));
  if (config && ledgerWorks) await checks.attempt("trust", "warn", async () => checkTrust(client, root, checks));
  if (config) checkAgents(runtime, config, checks);
  if (config?.notify)
    await checks.attempt("notify", "warn", async () => checkNotify(runtime, config.notify?.[0] ?? "", checks));
  if (config && reached) await checkMachines(client, config, { root, key }, checks, signal);
  await checkSetups(runtime, checks);
  await checkObstacles(runtime, root, checks);
  if (checks.failure) throw checks.failure.with({ details: { checks: checks.all } });
  return { root, checks: checks.all };
}

export function renderChecks(checks: readonly Check[]): string {
  const width = Math.max(...checks.map(({ name }) => name.length));
  return lines(
    ...checks.map(
      ({ name, status, absent, detail, hint }) =>
        `${(absent ? "-" : status).padEnd(4)}  ${name.padEnd(width)}  ${detail}${hint ? ` ${hint}` : ""}`,
    ),
  );
}

class Checks {
  readonly all: Check[] = [];
  failure: IntercomError | undefined;

  ok(name: string, detail: string): void {
    this.all.push({ name, status: "ok", detail });
  }

  warn(name: string, detail: string, hint: string): void {
    this.all.push({ name, status: "warn", detail, hint });
  }

  async attempt<T>(name: string, status: "warn" | "fail", check: () => Promise<T>): Promise<T | undefined> {
    try {
      return await check();
    } catch (thrown) {
      const error = toIntercomError(thrown);
      this.all.push({ name, status, detail: error.message, hint: error.hint });
      if (status === "fail") this.failure ??= error;
      return undefined;
    }
  }
}

async function checkCore(client: Client, checks: Checks, signal: AbortSignal | undefined): Promise<true> {
  const { runtime, endpoint } = client;
  const core = await connectCore(runtime, endpoint, { signal });
  try {
    checks.ok("endpoint", `${endpoint.label} (from ${endpoint.source})`);
    checks.ok("core", `${core.core.version}, id ${core.core.id}`);
    await checks.attempt("methods", "warn", async () => {
      const methods = [...Object.keys(QUERIES), ...Object.keys(MUTATIONS)];
      assertOffers(core.core, methods);
      checks.ok("methods", `all ${methods.length} that Intercom uses`);
    });
    await checks.attempt("terminal", "warn", () => checkTerminal(client, core, checks));
    return true;
  } finally {
    core.close();
  }
}

async function checkTerminal(client: Client, core: CoreConnection, checks: Checks): Promise<void> {
  const address = (await callerTerminal(client, core))?.address;
  if (address === undefined) {
    throw new IntercomError("not_in_herdr", "HC_TERMINAL_ID names no live terminal of this core.", {
      hint: "Starting workers and opening the monitor need a herdr-app pane.",
    });
  }
  const { document } = await readLayout(core);
  const { tabName, tabId } = locate(document, address);
  checks.ok("terminal", `${address}, in the tab ${tabName ? `"${tabName}"` : tabId}`);
  const edits = { "worker tabs": "tab", "monitor tab": "tab", "monitor panel": "panel" } as const;
  for (const [name, placement] of Object.entries(edits)) {
    await checks.attempt(name, "warn", async () => {
      tryPlacing(document, { placement, title: MONITOR_TITLE }, address);
      checks.ok(name, "possible from here");
    });
  }
}

/** Returns the team, which is known only if there is a ledger and core was reached. */
async function checkLedger(client: Client, checks: Checks, coreReached: boolean): Promise<TeamKey | undefined> {
  const path = ledgerPath(stateDirOf(client.runtime));
  checks.ok("ledger", existsSync(path) ? client.ledger.database.path : `${path} (made at the first use)`);
  if (!existsSync(path) || !coreReached) return undefined;
  const context = await Context.open(client);
  context.disconnect();
  const { ledger, team } = context;
  checks.ok(
    "team",
    ledger.teams.find(team.id) ? `${team.root}, as ${nameOfParty(ledger, context.party)}` : `none yet at ${team.root}`,
  );
  const { fences, unfinished } = pendingOf(context, client.conversation);
  const pending = [...fences, ...unfinished];
  for (const { subject, why } of pending) checks.warn("fences", `${subject}: ${why}`, `See ${step("recover")}.`);
  if (pending.length === 0) checks.ok("fences", "none");
  await checkAdapters(context, checks);
  return team;
}

async function checkAdapters(context: Context, checks: Checks): Promise<void> {
  const { runtime, ledger, team } = context;
  for (const record of ledger.records.open(team.id)) {
    if (record.workerId === null || record.process === null || !mayLive(runtime, record.process)) continue;
    const worker = workerOf(context, record);
    if (!lacksAdapter(runtime, worker, record)) continue;
    checks.all.push({ name: "adapters", status: "warn", detail: await explainNoAdapter(runtime, worker) });
  }
}

/** A machine that is asleep is no fault of this one, so it gets only a warning. */
async function checkMachines(
  client: Client,
  { machines }: Config,
  { root, key }: { readonly root: string; readonly key: TeamKey | undefined },
  checks: Checks,
  signal: AbortSignal | undefined,
): Promise<void> {
  const team = key && client.ledger.teams.find(key.id);
  if (machines.size === 0 && !team?.tag) return;
  const asked = (await import("../remote/check.ts")).checkMachines(client, machines, { root, team }, signal);
  await Promise.allSettled(asked.map(({ found }) => found));
  for (const { name: machine, found } of asked) {
    const name = `machine ${machine}`;
    await checks.attempt(name, "warn", async () => {
      const { version, coreVersion, root: there, isRepository, agents } = await found;
      const detail = `Intercom ${version} on core ${coreVersion}, project at ${there}, agents: ${agents.join(", ") || "none"}`;
      if (isRepository || enclosingCheckout(root) === undefined) checks.ok(name, detail);
      else
        checks.warn(
          name,
          `${detail}. That folder is no git repository.`,
          "Clone the project there, for worktrees and tasks.",
        );
    });
  }
}

/** A project that has nothing to trust gets no line. */
function checkTrust(client: Client, root: string, checks: Checks): void {
  const { runtime } = client;
  const stored = existsSync(ledgerPath(stateDirOf(runtime))) ? client.ledger.trusts.of(root) : undefined;
  assertTrusted({ untrusted: untrustedKeys(root, guardedIn(readConfigFiles(runtime, root).project), stored) });
  if (stored?.keys.length) checks.ok("trust", `trusted: ${stored.keys.join(", ")}`);
}

async function checkObstacles(runtime: Runtime, root: string, checks: Checks): Promise<void> {
  for (const host of AGENT_HOSTS) {
    const obstacle = await host.adapterObstacle?.(runtime, root);
    if (obstacle) checks.warn(`${host.name} adapter`, obstacle, "Change that to use it as a worker or a coordinator.");
  }
}

function checkNotify(runtime: Runtime, program: string, checks: Checks): void {
  const path = findProgram(runtime, program);
  if (path === undefined) {
    throw new IntercomError("program_not_found", `The notify program, ${program}, was not found.`, {
      hint: "Install it, or correct `notify` in your configuration.",
    });
  }
  checks.ok("notify", path);
}

function checkAgents(runtime: Runtime, config: Config, checks: Checks): void {
  for (const agent of AGENTS) {
    const program = config.agents[agent].program ?? agent;
    const path = findProgram(runtime, program);
    if (path) checks.ok(agent, path);
    else if (agent !== config.agent)
      checks.all.push({ name: agent, status: "ok", absent: true, detail: "not installed" });
    else
      checks.warn(
        agent,
        `${program}, the default agent, was not found.`,
        `Install it, or start workers with ${flag("worker start", "agent")}.`,
      );
  }
}

/** Only a coordinator needs the set-up, so a missing one is not a fault. */
async function checkSetups(runtime: Runtime, checks: Checks): Promise<void> {
  const { checkSetup } = await import("../setup/check.ts");
  for (const agent of AGENTS) {
    const { state, detail, hint } = await checkSetup(runtime, agent);
    const status = state === "ready" || state === "absent" ? "ok" : "warn";
    checks.all.push({
      name: `${agent} set-up`,
      status,
      ...(state === "absent" && { absent: true }),
      detail,
      ...(hint && { hint }),
    });
  }
}
