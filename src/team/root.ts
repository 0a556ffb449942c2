import { existsSync, realpathSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { accessDenied, IntercomError, isDenial } from "../base/errors.ts";
import type { Runtime } from "../base/runtime.ts";
import { ledgerPath, stateDirOf } from "../ledger/place.ts";
import type { TeamKey, Teams } from "../ledger/teams.ts";
import type { Client } from "./client.ts";

/** Every result names the root folder of the team that it is about. */
export type Rooted<Result> = Result & { readonly root: string };

/** The nearest team whose root or worktree contains the folder. The search stays inside one git repository. */
export function nearestTeam(teams: Teams, folder: string, coreId: string): TeamKey | undefined {
  for (const candidate of foldersInRepository(folder)) {
    const team = teams.rootedAt(candidate, coreId) ?? teams.withWorktreeAt(candidate, coreId);
    if (team) return team;
  }
  return undefined;
}

/**
 * The root that the user named. A team's root counts as it is spelt, even if the folder has since been deleted or
 * replaced by a link, as that team's workers may still need closing.
 */
export function namedRoot(client: Client, path: string): string {
  if (path === "") {
    // Usually an unset variable in a script. Falling back would act on a team that nobody asked for.
    throw new IntercomError("invalid_input", "--root is empty.", { hint: "Give the team's folder." });
  }
  const absolute = resolve(client.runtime.cwd, path);
  const hasLedger = existsSync(ledgerPath(stateDirOf(client.runtime)));
  const isTeamRoot = hasLedger && client.ledger.teams.many("root = ?", absolute).length > 0;
  return isTeamRoot ? absolute : realFolder(client.runtime, path, "root");
}

/** The real path of a folder that the user named. */
export function realFolder(runtime: Runtime, path: string, what: string): string {
  const absolute = resolve(runtime.cwd, path);
  let cause: unknown;
  try {
    if (statSync(absolute).isDirectory()) return realpathSync.native(absolute);
  } catch (error) {
    if (isDenial(error)) throw accessDenied(absolute, error);
    cause = error;
  }
  throw new IntercomError("invalid_input", `The ${what} ${absolute} is not a folder.`, {
    hint: "Name a folder that exists.",
    cause,
  });
}

/** From the folder up to the top of its repository. Outside a repository, only the folder. */
function* foldersInRepository(start: string): Generator<string> {
  yield start;
  const folders: string[] = [];
  for (let folder = start; !folders.includes(folder); folder = dirname(folder)) {
    folders.push(folder);
    if (existsSync(join(folder, ".git"))) return yield* folders.slice(1);
  }
}
