// The settings for readying, checking and merging work, with a project's own counted only where they are trusted.
import { IntercomError } from "../base/errors.ts";
import { hint, step } from "../base/next-step.ts";
import { anchorArgv, readConfigFiles } from "../config/config.ts";
import type { MergeStyle } from "../config/config-schema.ts";
import type { TeamScope } from "../team/scope.ts";
import { type Guarded, type GuardedKey, guardedIn, untrustedKeys } from "./trust.ts";

const DEFAULT_TIMEOUT_SECONDS = 1800;

export interface WorkSettings {
  readonly setup: string | null;
  readonly check: string | null;
  readonly checkTimeoutMs: number;
  /** The role that reviews each task. */
  readonly review: string | false;
  readonly merge: { readonly into: string | null; readonly style: MergeStyle; readonly auto: boolean };
  readonly wrapper: readonly string[];
  /** The project's settings that are not trusted. They supply no value, so call `assertTrusted` before acting on one. */
  readonly untrusted: readonly GuardedKey[];
}

export type ProjectScope = Pick<TeamScope, "runtime" | "ledger"> & { readonly team: { readonly root: string } };

/** Reads the files at the team's root on every call, so that a long command notices a change of text or of trust. */
export function workSettings({ runtime, ledger, team: { root } }: ProjectScope): WorkSettings {
  const { user, project } = readConfigFiles(runtime, root);
  const [own, theirs] = [guardedIn(user), guardedIn(project)];
  const untrusted = untrustedKeys(root, theirs, ledger.trusts.of(root));
  // A project's null is a value: it turns the user's setting off.
  const value = <Key extends GuardedKey>(key: Key): Guarded[Key] =>
    theirs[key] === undefined || untrusted.includes(key) ? own[key] : theirs[key];
  // A project needs no trust to set the time limit, so it can't lengthen one that the user has set.
  const limits = [user.checkTimeout, project.checkTimeout].filter((seconds) => seconds !== undefined);
  return {
    setup: value("worktree.setup") ?? null,
    check: value("check") ?? null,
    checkTimeoutMs: 1000 * (limits.length > 0 ? Math.min(...limits) : DEFAULT_TIMEOUT_SECONDS),
    review: value("review") ?? false,
    merge: {
      into: value("merge.into") ?? null,
      style: project.merge?.style ?? user.merge?.style ?? "merge",
      auto: value("merge.auto") ?? false,
    },
    wrapper: anchorArgv(runtime, user.commands?.wrapper ?? []),
    untrusted,
  };
}

/** Refuses if any of these keys is untrusted. Without `keys`, any untrusted key refuses. */
export function assertTrusted({ untrusted }: Pick<WorkSettings, "untrusted">, keys?: readonly GuardedKey[]): void {
  const refused = untrusted.filter((key) => keys?.includes(key) ?? true);
  if (refused.length > 0) throw notTrusted(refused);
}

export function notTrusted(keys: readonly GuardedKey[]): IntercomError {
  const message = `The project's settings are not trusted as they stand: ${keys.join(", ")}.`;
  return new IntercomError("untrusted", message, {
    hint: hint`${step("trust")} shows them to a person at a terminal, and asks. Changing or removing one undoes earlier trust.`,
    details: { keys },
  });
}
