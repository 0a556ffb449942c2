import { join, resolve } from "node:path";
import type { Runtime } from "../../base/runtime.ts";

// OpenCode follows the XDG convention on every platform.

export function dataHome({ env, home, cwd }: Runtime): string {
  return resolve(cwd, env.XDG_DATA_HOME || join(home, ".local", "share"));
}

export function configFolder({ env, home, cwd }: Runtime): string {
  return resolve(cwd, env.XDG_CONFIG_HOME || join(home, ".config"), "opencode");
}

export function stateFolder({ env, home, cwd }: Runtime): string {
  return resolve(cwd, env.XDG_STATE_HOME || join(home, ".local", "state"), "opencode");
}

/** The one file that holds all conversations. */
export function databasePath(runtime: Runtime): string {
  return resolve(dataHome(runtime), "opencode", runtime.env.OPENCODE_DB || "opencode.db");
}

/** Where `intercom setup` puts the file that loads the plugin. */
export function loaderPath(runtime: Runtime): string {
  return join(configFolder(runtime), "plugins", "herdr-intercom.js");
}
