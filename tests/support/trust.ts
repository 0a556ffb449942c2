import { realpathSync } from "node:fs";
import { currentRuntime } from "../../src/base/runtime.ts";
import { readConfigFiles } from "../../src/config/config.ts";
import { Ledger } from "../../src/ledger/ledger.ts";
import { stateDirOf } from "../../src/ledger/place.ts";
import { guardedIn, trustFor } from "../../src/project/trust.ts";

/**
 * Stores what a person's yes to `intercom trust` would, for the project's file as it is now. Call it after `git init`.
 * `env` is that of whoever will use the project, such as `lead.env`, as it names the ledger.
 */
export function trustProject(folder: string, env = process.env) {
  const [runtime, root] = [currentRuntime({ env }), realpathSync(folder)];
  const ledger = new Ledger(stateDirOf(runtime), runtime);
  try {
    ledger.trusts.save(root, trustFor(root, guardedIn(readConfigFiles(runtime, root).project)));
  } finally {
    ledger.close();
  }
}
