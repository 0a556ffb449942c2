import type { Environment } from "../base/runtime.ts";
import { CHECKOUT_VARIABLES } from "../git/git.ts";
import { SESSION_VARIABLES } from "../hosts/registry.ts";

/** What an agent sets for the commands that it runs. */
export const AGENT_SESSION: readonly string[] = ["AI_AGENT", ...SESSION_VARIABLES];

/** These lead to the caller's core, terminal, team or folder. */
const CALLERS_OWN = /^((HC|HERDR|INTERCOM)_.*|OSC7577_TOKEN|OLDPWD)$/;

/** The part of the caller's environment that `setup` and `check` inherit. */
export function inheritedByCommands(env: Environment): Environment {
  const isWithheld = (name: string): boolean =>
    CALLERS_OWN.test(name) || CHECKOUT_VARIABLES.includes(name) || AGENT_SESSION.includes(name);
  return Object.fromEntries(Object.entries(env).filter(([name]) => !isWithheld(name)));
}
