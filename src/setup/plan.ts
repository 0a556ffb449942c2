import { dirname } from "node:path";
import type { Runtime } from "../base/runtime.ts";
import { withStableNode } from "../hosts/common/node-path.ts";
import type { SetupPlan } from "../hosts/host.ts";
import { type Agent, hostOf, PROFILE_VARIABLES } from "../hosts/registry.ts";
import { stateDirOf } from "../ledger/place.ts";
import { daemonSocketPath } from "../link/sockets.ts";

/** What an agent's set-up consists of on this machine. Writing it and checking it both start from here. */
export function setupPlanOf(runtime: Runtime, agent: Agent): Promise<SetupPlan> {
  const socketFolder = (): string => dirname(daemonSocketPath(runtime, stateDirOf(runtime)));
  return hostOf(agent).setup({ runtime: withStableNode(runtime), profileVariables: PROFILE_VARIABLES, socketFolder });
}
