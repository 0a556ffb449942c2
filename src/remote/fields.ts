// The values that requests and replies are made of. Each is checked before it reaches the ledger, git or a path.

import * as z from "zod/mini";
import { LIMITS } from "../base/limits.ts";
import { isStrictJson } from "../base/text.ts";
import type { GitAccount } from "../git/account.ts";
import type { GitState, Worktree } from "../git/types.ts";
import type { Usage } from "../hosts/usage.ts";
import { TOTALS } from "../hosts/usage.ts";
import { COORDINATOR, INTERCOM, USER } from "../ledger/messages.ts";
import type { Offer } from "../ledger/permissions.ts";

const matching = (pattern: RegExp): z.ZodMiniString<string> => z.string().check(z.regex(pattern));

export const workerId = matching(/^w[0-9a-f]{10}$/);
export const runId = matching(/^r[0-9a-f]{10}$/);
export const handoffId = matching(/^h[0-9a-f]{10}$/);
export const permissionId = matching(/^p[0-9a-f]{10}$/);
export const callId = matching(/^c[0-9a-f]{10}$/);
export const bundleId = matching(/^b[0-9a-f]{10}$/);
export const tag = matching(/^[0-9a-f]{20}$/);
export const commit = matching(/^([0-9a-f]{40}|[0-9a-f]{64})$/);
export const address = matching(/^t[0-9a-z]{1,20}$/);
/** A message on any machine: the tag of the team that it was sent in, and its id and its time there. */
export const ref = matching(/^[0-9a-f]{20}:[1-9][0-9]{0,14}:[0-9]{1,15}$/);
export const party = z.union([workerId, z.enum([COORDINATOR, USER, INTERCOM])]);
/** A word of Intercom's own, to which a later release may add. */
export const word = matching(/^[a-z_]{1,40}$/);

export const count = z.int().check(z.minimum(0));
/** A time or a duration in milliseconds, which a `Date` can show. */
export const ms = z.number().check(z.minimum(0), z.maximum(1e14));
export const line = z.string().check(z.maxLength(8192));
export const lines = z.readonly(z.array(line));
export const mark = z.optional(z.literal(true));
export const textOfBytes = (limit: number): z.ZodMiniString<string> =>
  z.string().check(z.refine((text) => Buffer.byteLength(text) <= limit));
/** Intercom's own mail can hold a text of the largest size, with words around it. */
export const text = textOfBytes(2 * LIMITS.messageBytes);

/** Every reply holds the open requests of all the machine's workers, so a large one stays there. */
export const offer: z.ZodMiniType<Offer> = z.object({
  id: permissionId,
  tool: line,
  input: textOfBytes(64 * 1024).check(z.refine(isStrictJson)),
});

const unknownToGit = z.object({ known: z.literal(false), why: text });

export const worktree: z.ZodMiniType<Worktree> = z.object({
  path: line,
  branch: line,
  base: commit,
  target: z.optional(z.nullable(line)),
  home: z.optional(z.object({ tip: z.nullable(commit), merged: z.array(commit) })),
});

export const gitState: z.ZodMiniType<GitState> = z.union([
  z.object({
    known: z.literal(true),
    branch: z.nullable(line),
    commitsAhead: count,
    uncommitted: lines,
    uncommittedCount: count,
  }),
  unknownToGit,
]);

export const gitAccount: z.ZodMiniType<GitAccount> = z.union([
  z.object({
    known: z.literal(true),
    branch: z.nullable(line),
    head: commit,
    target: z.nullable(line),
    committed: z.boolean(),
    ahead: count,
    added: count,
    removed: count,
    uncommitted: count,
    uncommittedFiles: lines,
    merging: mark,
    merged: z.boolean(),
    conflicts: z.nullable(z.boolean()),
    conflictingFiles: lines,
  }),
  unknownToGit,
]);

const figure = z.nullable(z.number());

export const usage: z.ZodMiniType<Usage> = z.object({
  inputTokens: figure,
  cachedTokens: figure,
  outputTokens: figure,
  contextTokens: figure,
  contextWindow: figure,
  costUsd: figure,
  atLeast: z.array(z.enum(TOTALS)),
});
