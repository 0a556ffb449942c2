// What home can ask of another machine. src/guest/actions.ts does each of these there.

import * as z from "zod/mini";
import { ANSWERS } from "../hosts/permission.ts";
import { AGENTS } from "../hosts/registry.ts";
import { PROOFS } from "../worker/close/proofs.ts";
import * as field from "./fields.ts";
import { letterSchema } from "./protocol.ts";

/** As base64 in a request that is base64 again, a piece stays within what core carries. */
export const PIECE_BYTES: number = 4 * 1024 * 1024;

const nothing: z.ZodMiniType<object> = z.object({});
const worker = field.workerId;
const closing = { worker, run: field.runId, noHandoff: z.boolean(), ignore: field.lines, isRecovery: z.boolean() };
const commits = z.array(field.commit).check(z.maxLength(1000));
const piece = z.string();
const paths = field.lines;
/** Where the worker's target is at home. The machine saves that as soon as it has the commit. */
const target = z.nullable(z.object({ worker, tip: field.commit }));
const why = z.enum(["unmerged", "unsaved", "in_use", "failed"]);

const removal = z.union([
  z.object({
    removed: z.literal(true),
    alreadyGone: field.mark,
    branchDeleted: z.boolean(),
    branchKept: z.optional(field.line),
    discarded: z.optional(paths),
  }),
  z.object({
    removed: z.literal(false),
    why,
    reason: field.text,
    holds: z.optional(z.enum(["commits", "files"])),
    remains: z.optional(field.line),
  }),
]);

/** `changes`: it carries an id, under which its outcome is stored. `seconds`: the machine ends it after this long. */
export const ACTIONS = {
  sync: { seconds: 30, input: nothing, result: nothing },
  /** What became of a call. One that is called off before it arrives is never run. */
  outcome: {
    seconds: 30,
    input: z.object({ call: field.callId, callOff: z.boolean() }),
    result: z.object({
      state: z.enum(["absent", "running", "killed", "done", "failed"]),
      message: z.nullable(field.text),
    }),
  },
  /** The letter is there, so that a push which arrives late finds it withdrawn. */
  withdraw: { changes: true, seconds: 30, input: z.object({ letter: letterSchema }), result: nothing },
  /** Makes the worker run: a start, a resume, or the rest of either. */
  open: {
    changes: true,
    seconds: 600,
    input: z.object({
      worker,
      run: field.runId,
      greeting: z.enum(["welcome", "continue", "none"]),
      isRecovery: z.boolean(),
      /** Null if the machine has had this worker before. */
      start: z.nullable(
        z.object({
          name: field.line,
          agent: z.nullable(z.enum(AGENTS)),
          model: z.nullable(field.line),
          argv: z.readonly(z.array(field.text)),
          cwd: z.nullable(field.line),
          worktree: z.nullable(
            z.object({ base: field.commit, target: z.nullable(field.line), tip: z.nullable(field.commit) }),
          ),
          homeTask: z.nullable(z.object({ name: field.line, target: z.nullable(field.line) })),
          task: z.nullable(letterSchema),
        }),
      ),
    }),
    result: z.object({
      warnings: z.readonly(z.array(field.text)),
      screen: z.optional(field.line),
      alreadyEnded: field.mark,
      conversationReopened: z.boolean(),
      note: z.nullable(field.line),
    }),
  },
  /** Its handoff is null if the run is closed already. */
  prepare: {
    changes: true,
    seconds: 600,
    input: z.object({ ...closing, timeoutMs: field.ms }),
    result: z.object({ handoff: z.nullable(field.handoffId) }),
  },
  commit: {
    changes: true,
    seconds: 180,
    input: z.object({ ...closing, handoff: field.handoffId }),
    result: z.object({
      stopped: z.boolean(),
      pane: z.enum(["removed", "already_gone", "left"]),
      waived: field.lines,
      note: z.nullable(field.line),
      proofs: z.readonly(z.array(z.enum(PROOFS))),
      unproven: field.lines,
      survivors: z.readonly(z.array(z.object({ pid: field.count, command: field.line }))),
    }),
  },
  read: { seconds: 60, input: z.object({ worker, lines: field.count }), result: z.object({ text: z.string() }) },
  interrupt: {
    changes: true,
    seconds: 60,
    input: z.object({ worker }),
    result: z.object({ key: field.line, outcome: field.word }),
  },
  /** A person at home has read that request. */
  answer: {
    changes: true,
    seconds: 60,
    input: z.object({ worker, request: field.permissionId, answer: z.enum(ANSWERS) }),
    result: z.object({ dialogClosed: z.boolean() }),
  },
  rename: {
    changes: true,
    seconds: 60,
    input: z.object({ worker, title: field.line }),
    result: z.object({ title: field.line, previous: field.line, written: z.boolean() }),
  },
  diff: {
    seconds: 120,
    input: z.object({ worker, withPatch: z.boolean() }),
    result: z.object({
      branch: z.nullable(field.line),
      target: z.nullable(field.line),
      from: field.commit,
      head: field.commit,
      added: field.count,
      removed: field.count,
      uncommitted: field.count,
      files: z.readonly(
        z.array(
          z.object({
            path: field.line,
            from: z.optional(field.line),
            added: z.nullable(field.count),
            removed: z.nullable(field.count),
          }),
        ),
      ),
      omitted: z.readonly(
        z.array(z.object({ path: field.line, reason: z.enum(["large", "repository", "unreadable", "too_many"]) })),
      ),
      patch: z.nullable(z.string()),
      truncated: z.boolean(),
    }),
  },
  /** With a message, it first commits whatever is uncommitted. */
  work: {
    changes: true,
    seconds: 600,
    input: z.object({ worker, message: z.nullable(field.text) }),
    result: z.union([
      z.object({ kind: z.literal("committed"), head: field.commit, files: paths }),
      z.object({ kind: z.literal("markers"), paths }),
      z.object({ kind: z.literal("uncommitted"), files: paths, isMerging: z.boolean() }),
    ]),
  },
  /** Begins the merge of `theirs`, which stands for the target's `tip`. */
  conflict: {
    changes: true,
    seconds: 600,
    input: z.object({ worker, tip: field.commit, theirs: field.commit }),
    result: z.union([
      z.object({ kind: z.literal("begun"), paths }),
      z.object({ kind: z.literal("not_needed") }),
      z.object({ kind: z.literal("not_begun"), cause: z.enum(["working", "worktree"]), reason: field.text }),
    ]),
  },
  /** The commits that its worktree and its own branch are at, even if only git's record or the branch is left. */
  heads: {
    seconds: 60,
    input: z.object({ worker }),
    result: z.object({ head: z.nullable(field.commit), branch: z.nullable(field.commit) }),
  },
  /** `merged` are those of its heads that home's target holds. */
  forget: {
    changes: true,
    seconds: 600,
    input: z.object({ worker, merged: commits }),
    result: z.object({ worktree: z.nullable(field.worktree), removal: z.nullable(removal) }),
  },
  /** Does for one worker what `clean` does. `forgotten` is as home has it. */
  clean: {
    changes: true,
    seconds: 600,
    input: z.object({ worker, merged: commits, forgotten: z.boolean(), dryRun: z.boolean() }),
    result: z.object({
      removed: z.nullable(
        z.object({ worktree: z.nullable(field.line), branch: z.nullable(field.line), discarded: paths }),
      ),
      kept: z.nullable(
        z.object({ what: z.enum(["worker", "worktree", "branch"]), subject: field.line, why, reason: field.text }),
      ),
    }),
  },
  purge: {
    changes: true,
    seconds: 600,
    input: z.object({ worker, dryRun: z.boolean(), compact: z.boolean() }),
    result: z.object({ paths, holders: field.lines, remains: paths, notes: z.readonly(z.array(field.text)) }),
  },
  /** Which of these commits the machine has. */
  have: { seconds: 60, input: z.object({ commits, target }), result: z.object({ commits, isShallow: z.boolean() }) },
  /** A piece of a bundle. With the last, `commits` are what it brings. */
  put: {
    seconds: 600,
    input: z.object({ bundle: field.bundleId, offset: field.count, piece, commits: z.nullable(commits), target }),
    result: nothing,
  },
  /** Bundles what `head` has beyond `have`, and returns the first piece. */
  pack: {
    seconds: 600,
    input: z.object({ worker, bundle: field.bundleId, head: field.commit, have: commits }),
    result: z.object({ bytes: field.count, piece }),
  },
  get: { seconds: 600, input: z.object({ bundle: field.bundleId, offset: field.count }), result: z.object({ piece }) },
} as const;

export type ActionName = keyof typeof ACTIONS;
export type InputOf<Name extends ActionName> = z.infer<(typeof ACTIONS)[Name]["input"]>;
export type ResultOfAction<Name extends ActionName> = z.infer<(typeof ACTIONS)[Name]["result"]>;
