// An agent keeps its settings, its login and its conversations in a folder that variables choose. A worker keeps the
// choice that it was started with, whatever the variables of a later command say.
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { isInside, realPathIfExists } from "../base/paths.ts";
import type { Runtime } from "../base/runtime.ts";
import { type HostName, hostOf } from "./registry.ts";

/** Those of an agent's profile variables that are set. */
export type Profile = Readonly<Record<string, string>>;

export interface ProfileUser {
  readonly agent: HostName;
  /** A relative path in a variable starts here. */
  readonly cwd: string;
  /** Null for a worker that an earlier version started, or that was imported. */
  readonly profile: Profile | null;
  readonly transcript: string | null;
}

export function currentProfile({ env }: Runtime, agent: HostName): Profile {
  return Object.fromEntries(variablesOf(agent).flatMap((name) => (env[name] === undefined ? [] : [[name, env[name]]])));
}

/** The runtime as the worker's agent had it. */
export function inProfile(runtime: Runtime, { agent, cwd, profile, transcript }: ProfileUser): Runtime {
  const there = { ...runtime, cwd };
  return profile ? withVariables(there, variablesOf(agent), profile) : atHomeOf(there, agent, transcript);
}

/** Points the agent's variable at the home that holds this transcript. It stays as it is if that can't be told. */
export function atHomeOf(runtime: Runtime, agent: HostName, transcript: string | null): Runtime {
  const { home } = hostOf(agent);
  if (home === undefined || transcript === null) return runtime;
  const withDefault = withVariables(runtime, [home.variable], {});
  const known = [runtime, withDefault].find((candidate) =>
    isInside(realPathIfExists(join(home.path(candidate), home.transcripts)), transcript),
  );
  if (known) return known;
  for (let folder = dirname(transcript); folder !== dirname(folder); folder = dirname(folder)) {
    const isHome =
      isInside(join(folder, home.transcripts), transcript) && home.signs.some((name) => existsSync(join(folder, name)));
    if (isHome) return withVariables(runtime, [], { [home.variable]: folder });
  }
  return runtime;
}

function variablesOf(agent: HostName): readonly string[] {
  return hostOf(agent).variables?.profile ?? [];
}

function withVariables(runtime: Runtime, unset: readonly string[], set: Profile): Runtime {
  const kept = Object.entries(runtime.env).filter(([name]) => !unset.includes(name));
  return { ...runtime, env: { ...Object.fromEntries(kept), ...set } };
}
