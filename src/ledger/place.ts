import { join, resolve } from "node:path";
import { type Runtime, stateHome } from "../base/runtime.ts";

export function stateDirOf(runtime: Runtime): string {
  return resolve(runtime.cwd, runtime.env.INTERCOM_STATE_DIR || join(stateHome(runtime), "herdr-intercom"));
}

export function ledgerPath(stateDir: string): string {
  return join(stateDir, "ledger.db");
}
