// The settings under which Intercom merges and commits, where they differ from the user's own.
import { IntercomError } from "../base/errors.ts";
import { hint, step } from "../base/next-step.ts";
import type { Environment, Runtime } from "../base/runtime.ts";
import { entries, type GitPlace, git, gitResult } from "./git.ts";

/** A person may have to type a passphrase, or touch a key. */
export const SIGNING_TIMEOUT_MS = 120_000;

const OLDEST_GIT = { major: 2, minor: 38 } as const;

/** The last value of each key. Null is a key with no value, which git reads as true. */
export type UserSettings = ReadonlyMap<string, string | null>;

export async function readUserSettings(runtime: Runtime, place: GitPlace): Promise<UserSettings> {
  // `GIT_CONFIG` would make this one command read another file than the rest do.
  const listed = await git(runtime, place, ["config", "-z", "--list"], { env: { GIT_CONFIG: undefined } });
  return new Map(
    entries(listed).map((entry) => {
      const [key = "", ...lines] = entry.split("\n");
      return [key, lines.length > 0 ? lines.join("\n") : null];
    }),
  );
}

/** `commit-tree` doesn't read this setting itself. */
export function signsCommits(settings: UserSettings): boolean {
  const value = settings.get("commit.gpgsign");
  return value === null || (value !== undefined && !/^(false|no|off|0*)$/i.test(value));
}

/** Adds settings as `git -c` does. */
export function withSettings(runtime: Runtime, settings: Readonly<Record<string, string>>): Runtime {
  const quoted = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`;
  const added = Object.entries(settings).map(([key, value]) => `${quoted(key)}=${quoted(value)}`);
  const all = [runtime.env.GIT_CONFIG_PARAMETERS, ...added].filter(Boolean).join(" ");
  return { ...runtime, env: { ...runtime.env, GIT_CONFIG_PARAMETERS: all } };
}

/** Intercom's messages are UTF-8, and a commit of its own starts no background work. */
export function forCommitting(runtime: Runtime): Runtime {
  return withSettings(runtime, { "i18n.commitEncoding": "UTF-8", "gc.auto": "0", "maintenance.auto": "false" });
}

export function ownIdentity(role: "AUTHOR" | "COMMITTER"): Environment {
  return { [`GIT_${role}_NAME`]: "Intercom", [`GIT_${role}_EMAIL`]: "intercom@localhost" };
}

/** Runs a command that commits. If it fails because git knows no identity, it is run again under Intercom's own. */
export async function withAnIdentity<T>(
  runtime: Runtime,
  place: GitPlace,
  commit: (env: Environment) => Promise<T>,
): Promise<T> {
  try {
    return await commit({});
  } catch (error) {
    const missing: Environment = {};
    for (const role of ["AUTHOR", "COMMITTER"] as const) {
      const { code } = await gitResult(runtime, place, ["var", `GIT_${role}_IDENT`]);
      if (code !== 0) Object.assign(missing, ownIdentity(role));
    }
    if (Object.keys(missing).length === 0) throw error;
    return commit(missing);
  }
}

export async function assertGitCanMerge(runtime: Runtime, place: GitPlace): Promise<void> {
  const [version, major, minor] = /(\d+)\.(\d+)\S*/.exec(await git(runtime, place, ["version"])) ?? [];
  if (version === undefined || (Number(major) - OLDEST_GIT.major || Number(minor) - OLDEST_GIT.minor) >= 0) return;
  const needed = `${OLDEST_GIT.major}.${OLDEST_GIT.minor}`;
  throw new IntercomError("unsupported_platform", `Merging needs git ${needed} or later, and this is git ${version}.`, {
    hint: hint`Upgrade git, or merge by hand the branch that ${step("status")} shows.`,
  });
}
