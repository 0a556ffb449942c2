import { closeSync, openSync } from "node:fs";
import { devNull } from "node:os";
import { type Hint, hint, type NextStep, person, type Reader, step, toHint } from "./next-step.ts";

/** The kinds of failure, each with its exit code. Scripts rely on these numbers, so they never change. */
const EXIT_CODES = {
  internal: 1,
  usage: 2,
  unavailable: 3,
  refused: 4,
  conflict: 5,
  unknown_outcome: 6,
  timeout: 7,
} as const;

export type ErrorKind = keyof typeof EXIT_CODES;

/** Every error code with its kind. Neither ever changes. */
export const ERROR_KINDS = {
  internal: "internal",

  usage: "usage",
  invalid_input: "usage",
  invalid_config: "usage",
  limit_exceeded: "usage",
  program_not_found: "usage",

  access_denied: "unavailable",
  core_protocol: "unavailable",
  core_timeout: "unavailable",
  core_unreachable: "unavailable",
  core_unsupported: "unavailable",
  ledger_damaged: "unavailable",
  ledger_too_new: "unavailable",
  ledger_unavailable: "unavailable",
  machine_changed: "unavailable",
  machine_unavailable: "unavailable",
  machine_unsupported: "unavailable",
  not_in_herdr: "unavailable",
  too_many_open_files: "unavailable",

  ambiguous_placement: "refused",
  busy: "refused",
  cancelled: "refused",
  check_failed: "refused",
  checkout_busy: "refused",
  confirmation_required: "refused",
  core_refused: "refused",
  deadlock: "refused",
  identity_changed: "refused",
  inventory_incomplete: "refused",
  live_descendant: "refused",
  malformed_layout: "refused",
  merge_conflict: "refused",
  name_taken: "refused",
  no_answer: "refused",
  not_allowed: "refused",
  not_found: "refused",
  not_placed: "refused",
  nothing_to_merge: "refused",
  recipient_gone: "refused",
  setup_failed: "refused",
  shared_tab: "refused",
  tasks_held: "refused",
  uncommitted_work: "refused",
  unknown_agent: "refused",
  unsupported_layout: "refused",
  unsupported_platform: "refused",
  untrusted: "refused",
  worker_blocked: "refused",
  wrong_state: "refused",

  conflict: "conflict",

  fenced: "unknown_outcome",
  outcome_unknown: "unknown_outcome",

  timeout: "timeout",
} as const satisfies Record<string, ErrorKind>;

export type ErrorCode = keyof typeof ERROR_KINDS;

/** Whether a failed command changed anything. `unknown` goes only with the kind `unknown_outcome`. */
export type Changed = "nothing" | "partly" | "unknown";

/** One thing that a failed command did before it failed. */
export interface Change {
  /** Such as `message_queued` or `terminal_stopped`. Later releases may add more. */
  readonly kind: string;
  /** What it was done to: a name, an id, an address or a path. */
  readonly subject: string;
  /** In plain words, such as "stopped terminal t7". */
  readonly text: string;
}

export interface ErrorOptions {
  /** What to do next, as a sentence. */
  readonly hint: Hint | string;
  readonly changed?: Changed;
  readonly done?: readonly Change[];
  /** Facts for programs, as JSON. */
  readonly details?: Readonly<Record<string, unknown>> | undefined;
  readonly cause?: unknown;
}

export interface ErrorReport {
  readonly code: ErrorCode;
  readonly message: string;
  readonly hint: string;
  readonly next?: readonly NextStep[];
  readonly changed: Changed;
  readonly done?: readonly Change[];
  readonly details?: Readonly<Record<string, unknown>>;
}

/** The one error that Intercom throws. The message gives the cause; front ends add `changed` and the hint. */
export class IntercomError extends Error {
  override readonly name = "IntercomError";
  readonly code: ErrorCode;
  /** What to do next, worded for a person at a shell. */
  readonly hint: string;
  /**
   * The hint before it is worded, to build another hint on or to word for another reader.
   * @internal
   */
  readonly advice: Hint;
  readonly changed: Changed;
  /** Which part was done, if `changed` is `partly`. */
  readonly done: readonly Change[];
  readonly details: Readonly<Record<string, unknown>> | undefined;

  constructor(code: ErrorCode, message: string, options: ErrorOptions) {
    super(message, { cause: options.cause });
    this.code = code;
    this.advice = toHint(options.hint);
    this.hint = String(options.hint);
    this.changed = options.changed ?? (code === "outcome_unknown" ? "unknown" : "nothing");
    this.done = options.done ?? [];
    this.details = options.details;
  }

  get kind(): ErrorKind {
    return ERROR_KINDS[this.code];
  }

  get exitCode(): number {
    return EXIT_CODES[this.kind];
  }

  /** The steps that the hint names, for programs. */
  get next(): readonly NextStep[] {
    return this.advice.steps;
  }

  /** A copy with some parts replaced, for a caller that knows more about the failure. */
  with(changes: Partial<ErrorOptions> & { readonly message?: string }): IntercomError {
    const { message = this.message, ...options } = changes;
    const { advice, changed, done, details, cause } = this;
    return new IntercomError(this.code, message, { hint: advice, changed, done, details, cause, ...options });
  }

  toJSON(): ErrorReport {
    const { code, message, hint, next, changed, done, details } = this;
    return {
      code,
      message,
      hint,
      ...(next.length > 0 && { next }),
      changed,
      ...(done.length > 0 && { done }),
      ...(details && { details }),
    };
  }
}

/** Anything that is not already an IntercomError is a fault of Intercom's. */
export function toIntercomError(error: unknown): IntercomError {
  if (error instanceof IntercomError && (error.kind === "unknown_outcome" || !isOutOfDescriptors(error))) return error;
  if (isOutOfDescriptors(error)) return tooManyOpenFiles(error);
  return new IntercomError("internal", `Unexpected failure: ${messageOf(error)}`, {
    hint: hint`This is a bug in Intercom: please report it. ${step("recover")} shows anything left unfinished.`,
    cause: error,
  });
}

/** Whatever step runs out of descriptors blames the file or socket that it wanted, so its causes are searched too. */
function isOutOfDescriptors(error: unknown): boolean {
  const code = systemCodeOf(error);
  return code === "EMFILE" || code === "ENFILE" || (error instanceof Error && isOutOfDescriptors(error.cause));
}

function hasFreeDescriptor(): boolean {
  try {
    closeSync(openSync(devNull, "r"));
    return true;
  } catch (error) {
    return !isOutOfDescriptors(error);
  }
}

/** It keeps no cause, so that `toIntercomError` leaves it as it is from here on. */
function tooManyOpenFiles(failure?: unknown): IntercomError {
  return new IntercomError("too_many_open_files", "Intercom has reached the limit on open files and sockets.", {
    hint: "Raise the limit, as with `ulimit -n 1024`, and give the command again.",
    ...(failure instanceof IntercomError && { changed: failure.changed, done: failure.done, details: failure.details }),
  });
}

const CHANGED: Record<Changed, string> = {
  nothing: "Nothing changed.",
  partly: "It was partly done.",
  unknown: "Whether it took effect is unknown.",
};

/** The cause, what changed and the fix, for a person or a model. */
export function failureText({ message, changed, done, advice }: IntercomError, reader: Reader = person()): string {
  return `${message}\n${done.length > 0 ? partlyDone(done) : CHANGED[changed]} ${advice.wordFor(reader)}`;
}

const SHOWN_CHANGES = 8;

function partlyDone(done: readonly Change[]): string {
  const shown = done.slice(0, SHOWN_CHANGES).map(({ text }) => text);
  const more = done.length > SHOWN_CHANGES ? `, and ${done.length - SHOWN_CHANGES} more` : "";
  return `It was partly done: ${shown.join(", ")}${more}.`;
}

export function hasCode(error: unknown, ...codes: ErrorCode[]): error is IntercomError {
  return error instanceof IntercomError && codes.includes(error.code);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a Node system error, such as `ENOENT`. */
export function systemCodeOf(error: unknown): string | undefined {
  return error instanceof Error && "code" in error && typeof error.code === "string" ? error.code : undefined;
}

/** Whether the system withheld access, as an agent's own sandbox does. It proves nothing about the target. */
export function isDenial(error: unknown): boolean {
  const code = systemCodeOf(error);
  return code === "EACCES" || code === "EPERM";
}

export function accessDenied(what: string, cause: unknown): IntercomError {
  // Some callers know only that they could not read: SQLite, for one, doesn't say why it can't open a file.
  if (!hasFreeDescriptor()) return tooManyOpenFiles();
  return new IntercomError("access_denied", `Access to ${what} was denied.`, {
    hint: "If this runs in an agent's sandbox, use Intercom's tools (intercom_send and the others) instead of the command. Otherwise check the path's owner and permissions.",
    cause,
  });
}

export function cancelled(): IntercomError {
  return new IntercomError("cancelled", "Cancelled.", { hint: "Give the command again to continue." });
}
