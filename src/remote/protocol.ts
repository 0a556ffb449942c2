// What a team's home and another machine say to each other. Home runs Intercom there with one request on standard
// input, and reads one reply. Every request carries mail besides its action, and every reply a reading of the ledger.

import * as z from "zod/mini";
import { COORDINATOR, USER } from "../ledger/messages.ts";
import { REPORT_STATUSES } from "../ledger/workers.ts";
import * as field from "./fields.ts";

/** An Intercom that gets another number does nothing, and replies with its own. */
export const PROTOCOL = 1;

/** The hidden command. With `--json`, an Intercom that lacks it says so in a form that can be read. */
export const REMOTE_ARGS = ["remote", "--json"] as const;

const messageState = z.enum(["queued", "delivered", "answered", "withdrawn"]);

/** A message on its way between two ledgers. */
export const letterSchema = z.object({
  ref: field.ref,
  sender: field.party,
  recipient: field.party,
  about: z.nullable(field.workerId),
  kind: z.enum(["task", "message", "question", "answer", "report", "notice", "handoff_request", "handoff"]),
  status: z.nullable(z.enum(REPORT_STATUSES)),
  reason: z.nullable(field.word),
  key: z.nullable(field.line),
  replyTo: z.nullable(field.ref),
  exitCode: z.nullable(z.int()),
  state: messageState,
  ageMs: field.ms,
  /** For how much longer an `ask` waits for its answer. */
  awaitedMs: z.nullable(field.ms),
  lastWords: z.nullable(field.text),
  text: field.text,
});
export type Letter = z.infer<typeof letterSchema>;

const receiptSchema = z.object({ ref: field.ref, state: z.union([messageState, z.literal("absent")]) });
export type LetterReceipt = z.infer<typeof receiptSchema>;

const peerSchema = z.object({ id: field.workerId, name: field.line, agent: field.word, hasEnded: z.boolean() });
export type Peer = z.infer<typeof peerSchema>;

/** Who home is, and what it knows of the machine's ledger. */
const acquaintanceSchema = z.object({
  home: z.object({ tag: field.tag, name: field.line }),
  /** The team's tag there, once home has learnt it. */
  tag: z.nullable(field.tag),
  /** The last message that home has saved. */
  cursor: field.count,
  /** The highest `mark` of any reading. A ledger whose own is lower has been restored from an older copy. */
  mark: field.count,
});
export type Acquaintance = z.infer<typeof acquaintanceSchema>;

const exchangeSchema = z.object({
  ...acquaintanceSchema.shape,
  party: z.enum([COORDINATOR, USER]),
  /** The team's open workers on all other machines. Null if the machine has this list already. */
  roster: z.nullable(z.array(peerSchema)),
  letters: z.array(letterSchema),
  /** What has become of mail that home has pulled. */
  receipts: z.array(receiptSchema),
  /** Mail that has been pushed, and may not have arrived. Each gets a receipt. */
  ask: z.array(field.ref),
  /** The oldest mail that home knows to lie unread there. Each gets a receipt once it is no longer queued. */
  unread: z.array(field.ref),
  /** The rest of a backlog: each stands for itself and for all later mail to its recipient. */
  unreadFrom: z.array(field.ref),
  /** The questions to the machine's workers that an `ask` still waits on. Null if this call pushes no mail. */
  asking: z.nullable(z.array(field.ref)),
  /** The workers to read, each with the last handoff and report that home has of it. */
  workers: z.array(
    z.object({ id: field.workerId, handoff: z.nullable(field.handoffId), reportMs: z.nullable(field.ms) }),
  ),
  /** The time that git gets to read their worktrees. Null reads only those that have news. */
  accountsMs: z.nullable(field.ms),
  action: z.string(),
  input: z.unknown(),
  /** The id under which a change and its outcome are stored. */
  call: z.nullable(field.callId),
});
export type Exchange = z.infer<typeof exchangeSchema>;

export const requestSchema = z.object({
  protocol: z.literal(PROTOCOL),
  /** Home's name for the machine, for messages. */
  name: field.line,
  coreId: field.line,
  socket: z.nullable(field.line),
  root: field.line,
  /** A request has one of these two. `greet` only asks whether the machine is ready, and changes nothing. */
  exchange: z.optional(exchangeSchema),
  greet: z.optional(acquaintanceSchema),
});
export type HomeRequest = z.infer<typeof requestSchema>;

const shownSchema = z.object({
  id: field.workerId,
  cwd: field.line,
  model: z.nullable(field.line),
  activity: z.nullable(z.enum(["idle", "working"])),
  isReportOutdated: z.boolean(),
  usage: field.usage,
  /** Its current run, or its last. */
  run: z.nullable(
    z.object({
      id: field.runId,
      stage: z.enum(["run_pending", "attach_pending", "submitted", "close_pending", "closed"]),
      inFlight: z.nullable(z.enum(["run", "attach", "label", "recheck", "kill", "remove_pane"])),
      /** A command there is working on it. */
      isBusy: z.boolean(),
      ending: z.nullable(z.enum(["closed", "retired", "refused", "abandoned"])),
      terminal: z.nullable(z.object({ address: field.address, createdMs: field.ms })),
      /** Its program's end has been saved, and is among the letters. */
      hasEnded: z.boolean(),
    }),
  ),
  seen: z.object({
    state: z.enum(["starting", "working", "idle", "blocked", "exited", "lost", "closed", "unknown"]),
    sinceMs: z.nullable(field.ms),
    detail: z.nullable(field.text),
    exitCode: z.optional(z.int()),
    fromReport: field.mark,
    failed: field.mark,
    noAdapter: field.mark,
    turn: z.nullable(field.line),
    rest: z.nullable(z.object({ sinceMs: field.ms, mayBeBusy: z.boolean() })),
    isPaused: z.boolean(),
    owesReport: z.boolean(),
    tab: z.nullable(field.line),
    lacksTab: z.boolean(),
    screen: z.nullable(field.line),
    offer: z.nullable(field.offer),
    pid: z.nullable(field.count),
    conversation: z.nullable(field.line),
    transcript: z.nullable(field.line),
    worktree: z.nullable(field.worktree),
    keptBranch: z.nullable(field.line),
    /** Null if it was not read this time. */
    git: z.nullable(field.gitAccount),
  }),
});
/** One worker, as its machine shows it. Times are on that machine's clock. */
export type Shown = z.infer<typeof shownSchema>;

const readingSchema = z.object({
  tag: field.tag,
  /** Rises with each reading, so that home can tell a late reply from a newer one. */
  serial: field.count,
  /** Is raised on disk before a reading tells of a change or of mail. */
  mark: field.count,
  nowMs: field.ms,
  /** The version, before anything was read, of the document that is bumped whenever there is news. */
  counter: field.count,
  roster: z.nullable(field.line),
  receipts: z.array(receiptSchema),
  /** A worker that was asked for and is not here is not in that ledger. */
  workers: z.array(shownSchema),
  handoffs: z.array(
    z.object({
      id: field.handoffId,
      workerId: field.workerId,
      recordId: z.nullable(field.runId),
      mechanical: z.boolean(),
      savedMs: field.ms,
      git: z.nullable(field.gitState),
      summary: field.text,
    }),
  ),
  reports: z.array(
    z.object({ workerId: field.workerId, status: z.enum(REPORT_STATUSES), summary: field.text, atMs: field.ms }),
  ),
  letters: z.array(letterSchema),
  /** The last message that `letters` covers. */
  cursor: field.count,
  asking: z.array(field.ref),
  /** Some handoffs, reports or letters did not fit. */
  more: z.boolean(),
});
export type Reading = z.infer<typeof readingSchema>;

const stepSchema = z.object({
  operation: z.string().check(z.regex(/^[a-z]+( [a-z]+)?$/)),
  input: z.record(
    z.string().check(z.regex(/^[A-Za-z]+$/)),
    z.union([field.line, z.boolean(), z.number(), field.lines]),
  ),
  needs: z.optional(z.array(z.string().check(z.regex(/^[A-Za-z]+$/)))),
});
const hintSchema = z.array(z.union([field.text, z.object({ as: z.enum(["step", "flags"]), step: stepSchema })]));
export type HintParts = z.infer<typeof hintSchema>;

const failureSchema = z.object({
  code: field.word,
  message: field.text,
  hint: z.object({ person: hintSchema, model: hintSchema }),
  changed: z.enum(["nothing", "partly", "unknown"]),
  done: z.readonly(z.array(z.object({ kind: field.word, subject: field.line, text: field.line }))),
  details: z.optional(z.record(z.string(), z.unknown())),
});
export type Failure = z.infer<typeof failureSchema>;

export const outcomeSchema = z.union([z.object({ failure: failureSchema }), z.object({ result: z.looseObject({}) })]);
export type Outcome = z.infer<typeof outcomeSchema>;

const greetingSchema = z.object({
  coreVersion: field.line,
  root: field.line,
  isRepository: z.boolean(),
  /** Those whose programs it has. */
  agents: z.array(field.word),
});
export type Greeting = z.infer<typeof greetingSchema>;

export const versionSchema = z.object({ protocol: z.int(), version: z.string().check(z.maxLength(64)) });

export const replySchema = z.object({
  ...versionSchema.shape,
  /** Nothing was done. */
  refusal: z.optional(failureSchema),
  greeting: z.optional(greetingSchema),
  answer: z.optional(z.object({ outcome: outcomeSchema, reading: readingSchema })),
});
export type Reply = z.infer<typeof replySchema>;
