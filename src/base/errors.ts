/** Every error code with its exit code. Scripts rely on both, so neither ever changes. */
const EXIT_CODES = {
  internal: 1,

  usage: 2,
  invalid_input: 2,
  invalid_config: 2,
  limit_exceeded: 2,
  program_not_found: 2,

  access_denied: 3,
  core_protocol: 3,
  core_timeout: 3,
  core_unreachable: 3,
  core_unsupported: 3,
  ledger_damaged: 3,
  ledger_too_new: 3,
  ledger_unavailable: 3,
  not_in_herdr: 3,

  ambiguous_placement: 4,
  busy: 4,
  cancelled: 4,
  confirmation_required: 4,
  core_refused: 4,
  deadlock: 4,
  identity_changed: 4,
  inventory_incomplete: 4,
  live_descendant: 4,
  malformed_layout: 4,
  name_taken: 4,
  not_allowed: 4,
  not_found: 4,
  not_placed: 4,
  recipient_gone: 4,
  shared_tab: 4,
  unsupported_layout: 4,
  unsupported_platform: 4,
  worker_blocked: 4,
  wrong_state: 4,

  conflict: 5,

  fenced: 6,
  outcome_unknown: 6,

  timeout: 7,
} as const;

export type ErrorCode = keyof typeof EXIT_CODES;

/** What a failed command did to the world. `unknown` goes only with exit code 6. */
export type Changed = "nothing" | "partly" | "unknown";

export interface ErrorOptions {
  /** What to do next, as a sentence. Name the exact command where there is one. */
  readonly hint: string;
  readonly changed?: Changed;
  /** Facts for programs, as JSON. */
  readonly details?: Readonly<Record<string, unknown>> | undefined;
  readonly cause?: unknown;
}

export interface ErrorReport {
  readonly code: ErrorCode;
  readonly message: string;
  readonly hint: string;
  readonly changed: Changed;
  readonly details?: Readonly<Record<string, unknown>>;
}

/** The one error that Intercom throws. The message gives the cause; front ends add `changed` and the hint. */
export class IntercomError extends Error {
  override readonly name = "IntercomError";
  readonly code: ErrorCode;
  readonly hint: string;
  readonly changed: Changed;
  readonly details: Readonly<Record<string, unknown>> | undefined;

  constructor(code: ErrorCode, message: string, options: ErrorOptions) {
    super(message, { cause: options.cause });
    this.code = code;
    this.hint = options.hint;
    this.changed = options.changed ?? (code === "outcome_unknown" ? "unknown" : "nothing");
    this.details = options.details;
  }

  get exitCode(): number {
    return exitCodeOf(this.code);
  }

  /** The same failure, retold by a caller that knows more. */
  with(changes: Partial<ErrorOptions> & { readonly message?: string }): IntercomError {
    const { message = this.message, ...options } = changes;
    const { hint, changed, details, cause } = this;
    return new IntercomError(this.code, message, { hint, changed, details, cause, ...options });
  }

  toJSON(): ErrorReport {
    const { code, message, hint, changed, details } = this;
    return { code, message, hint, changed, ...(details && { details }) };
  }
}

function exitCodeOf(code: ErrorCode): number {
  return EXIT_CODES[code];
}

/** Anything that is not already an IntercomError is a fault of Intercom's. */
export function toIntercomError(error: unknown): IntercomError {
  if (error instanceof IntercomError) return error;
  return new IntercomError("internal", `Unexpected failure: ${messageOf(error)}`, {
    hint: "This is a bug in Intercom: please report it. `intercom recover` shows anything left unfinished.",
    cause: error,
  });
}

const CHANGED: Record<Changed, string> = {
  nothing: "Nothing changed.",
  partly: "It was partly done.",
  unknown: "Whether it took effect is unknown.",
};

/** The cause, what changed and the fix, for a person or a model. */
export function failureText({ message, changed, hint }: IntercomError): string {
  return `${message}\n${CHANGED[changed]} ${hint}`;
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
  return new IntercomError("access_denied", `Access to ${what} was denied.`, {
    hint: "If this runs in an agent's sandbox, use Intercom's tools (intercom_send and the others) instead of the command. Otherwise check the path's owner and permissions.",
    cause,
  });
}

export function cancelled(): IntercomError {
  return new IntercomError("cancelled", "Cancelled.", { hint: "Give the command again to continue." });
}
