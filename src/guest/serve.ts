// `intercom remote`: answers one request from a team's home, on another machine. docs/machines.md describes it.

import { existsSync } from "node:fs";
import { resolve } from "node:path";
import * as z from "zod/mini";
import { IntercomError, messageOf, toIntercomError } from "../base/errors.ts";
import { packageVersion } from "../base/package.ts";
import { findProgram } from "../base/programs.ts";
import type { Runtime } from "../base/runtime.ts";
import { enclosingCheckout } from "../git/project-checkout.ts";
import { AGENTS } from "../hosts/registry.ts";
import { USER } from "../ledger/messages.ts";
import { ledgerPath, stateDirOf } from "../ledger/place.ts";
import { teamKey } from "../ledger/teams.ts";
import { toFailure } from "../remote/failures.ts";
import type { Exchange, Greeting, HomeRequest, Reply } from "../remote/protocol.ts";
import { PROTOCOL, requestSchema } from "../remote/protocol.ts";
import { Client } from "../team/client.ts";
import { Context } from "../team/context.ts";
import { realFolder } from "../team/root.ts";
import { parseRequest, perform } from "./perform.ts";
import { readForHome } from "./reading.ts";
import { anotherLedger, assertCanServe } from "./served-team.ts";
import { takeIn } from "./take-in.ts";

/** Throws if it can't tell home what became of the request. */
export async function serve(runtime: Runtime, input: string): Promise<Reply> {
  const speaks = { protocol: PROTOCOL, version: packageVersion() };
  const given: unknown = JSON.parse(input);
  if (z.object({ protocol: z.number() }).parse(given).protocol !== PROTOCOL) return speaks;

  let context: Context | undefined;
  try {
    let exchange: Exchange;
    try {
      const request = parseRequest(requestSchema, given);
      context = await enter(runtime, request);
      if (request.exchange === undefined) return { ...speaks, greeting: await greet(context, request) };
      exchange = request.exchange;
      takeIn(context, request, exchange);
    } catch (error) {
      return { ...speaks, refusal: toFailure(toIntercomError(error).with({ changed: "nothing" })) };
    }
    const outcome = await perform(context, exchange);
    return { ...speaks, answer: { outcome, reading: await readForHome(context, exchange, outcome) } };
  } finally {
    context?.disconnect();
    await context?.client.close();
  }
}

/** Checks that this is the core that home meant, and that the project is here. It creates nothing. */
async function enter(base: Runtime, { name, coreId, socket, root: given, exchange }: HomeRequest): Promise<Context> {
  const inHome = (path: string): string => resolve(base.home, path.replace(/^~(\/|$)/, ""));
  if (!existsSync(inHome(given))) {
    throw new IntercomError("machine_unsupported", `The project is not at ${given}.`, {
      hint: `Clone it there, or give its folder as machines.${name}.root in your configuration.`,
    });
  }
  const root = realFolder(base, inHome(given), "project's root");
  const client = new Client({ ...base, cwd: root }, { socket: socket === null ? undefined : inHome(socket) });
  client.resolved = {
    team: teamKey(root, coreId),
    caller: { workerId: null, terminal: null, atHome: exchange?.party ?? USER },
  };
  const context = await Context.open(client, { reuseCaller: true });
  await context.core().catch((error: unknown) => {
    context.disconnect();
    throw new IntercomError("machine_unsupported", `Intercom can't reach the core that runs it. ${messageOf(error)}`, {
      hint: `Give that core's socket as machines.${name}.socket in your configuration.`,
    });
  });
  return context;
}

async function greet(context: Context, { name, greet: known }: HomeRequest): Promise<Greeting> {
  const { runtime, team, config } = context;
  if (known && existsSync(ledgerPath(stateDirOf(runtime)))) assertCanServe(context, name, known);
  else if (known?.tag) throw anotherLedger();
  return {
    coreVersion: (await context.core()).core.version,
    root: team.root,
    isRepository: enclosingCheckout(team.root) !== undefined,
    agents: AGENTS.filter((agent) => findProgram(runtime, config.agents[agent].program ?? agent)),
  };
}
