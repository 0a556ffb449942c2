// Which of a project's settings need a person's trust, and whether they have it.
import { createHash } from "node:crypto";
import { statSync } from "node:fs";
import { join } from "node:path";
import type { ConfigFile } from "../config/config-schema.ts";
import { enclosingCheckout } from "../git/project-checkout.ts";
import type { Trust } from "../ledger/trusts.ts";

/** The settings that run a command, or decide what is merged where and on whose word. Undefined is not set. */
export interface Guarded {
  readonly "worktree.setup"?: string | null | undefined;
  readonly check?: string | null | undefined;
  readonly review?: string | false | undefined;
  readonly "merge.into"?: string | null | undefined;
  readonly "merge.auto"?: boolean | undefined;
}

export type GuardedKey = keyof Guarded;

/** Stored digests depend on this order. */
export const GUARDED_KEYS: readonly GuardedKey[] = ["worktree.setup", "check", "review", "merge.into", "merge.auto"];

export function guardedIn({ worktree, check, review, merge }: ConfigFile): Guarded {
  return { "worktree.setup": worktree?.setup, check, review, "merge.into": merge?.into, "merge.auto": merge?.auto };
}

/** What trusting these settings at this root would store. */
export function trustFor(root: string, settings: Guarded): Trust {
  const keys = GUARDED_KEYS.filter((key) => settings[key] !== undefined);
  const text = JSON.stringify([root, repositoryMark(root), keys.map((key) => [key, settings[key]])]);
  return { digest: createHash("sha256").update(text).digest("hex"), keys };
}

/**
 * Settings are trusted together, so one change makes them all untrusted. A trusted setting that has been removed is
 * among them: deleting a check must not be a way to pass it.
 */
export function untrustedKeys(root: string, settings: Guarded, stored: Trust | undefined): GuardedKey[] {
  if (stored && stored.digest === trustFor(root, settings).digest) return [];
  return GUARDED_KEYS.filter((key) => settings[key] !== undefined || stored?.keys.includes(key));
}

/** Tells a repository from another that is later cloned to the same path, where `npm test` would run other code. */
function repositoryMark(root: string): string {
  const top = enclosingCheckout(root);
  const stats = statSync(top === undefined ? root : join(top, ".git"), { bigint: true, throwIfNoEntry: false });
  if (!stats) return "";
  // Inode numbers are reused. Where the system keeps no time of birth, Node gives the time of the last change instead.
  return `${stats.ino} ${stats.birthtimeNs === stats.ctimeNs ? "" : stats.birthtimeNs}`;
}
