import { hasCode, IntercomError } from "../base/errors.ts";
import { hint, step } from "../base/next-step.ts";
import { printableLine, shorten } from "../base/text.ts";

export const TRY_THE_DEMO = hint`To try Intercom without herdr, run ${step("demo")}.`;

/** An error reply, as core sends it. */
export interface Refusal {
  readonly kind: string | undefined;
  readonly message: string;
  readonly hint: string | undefined;
}

/** Core's own word for why it refused a call, such as `not_found`. Undefined for any other failure. */
export function refusalKind(error: unknown): string | undefined {
  const kind = hasCode(error, "core_refused", "conflict") ? error.details?.kind : undefined;
  return typeof kind === "string" ? kind : undefined;
}

export function refused(method: string, { kind, message, hint: coreHint }: Refusal): IntercomError {
  const details = { method, kind };
  const text = `herdr-core refused ${method}: ${quoted(message)}.`;
  if (kind === "conflict") return new IntercomError("conflict", text, { hint: "Give the command again.", details });
  const advice = coreHint ? `Core's advice: ${quoted(coreHint)}.` : hint`${step("doctor")} shows the state of core.`;
  return new IntercomError("core_refused", text, { hint: advice, details });
}

/** A mutation was written, and `cause` is why no trustworthy answer came. */
export function outcomeUnknown(method: string, cause: IntercomError): IntercomError {
  return new IntercomError("outcome_unknown", `${method} was sent, but its outcome is unknown. ${cause.message}`, {
    hint: hint`It was not sent again. ${step("recover")} shows what happened and how to go on.`,
    details: { method },
    cause,
  });
}

export function unreachable(message: string, cause?: unknown): IntercomError {
  const advice = hint`Check that herdr is running, then give the command again. ${TRY_THE_DEMO}`;
  return new IntercomError("core_unreachable", message, { hint: advice, cause });
}

/** Nothing named a core, and `missing` says what was not found in its place. */
export function outsideHerdr(missing: string, cause?: unknown): IntercomError {
  const message = `This is outside herdr: neither HC_SOCKET nor HC_TERMINAL_SOCKET is set, and ${missing}.`;
  const advice = hint`Run this in a herdr terminal, or name core's socket with --socket or HC_SOCKET. ${TRY_THE_DEMO}`;
  return new IntercomError("not_in_herdr", message, { hint: advice, cause });
}

export function timedOut(what: string, deadlineMs: number): IntercomError {
  return new IntercomError("core_timeout", `herdr-core did not answer ${what} within ${deadlineMs / 1000} s.`, {
    hint: hint`Check that core is not stopped or overloaded, then give the command again. ${TRY_THE_DEMO}`,
  });
}

/** `fault` completes the sentence "herdr-core sent …". */
export function protocolFault(fault: string, cause?: unknown): IntercomError {
  return new IntercomError("core_protocol", `herdr-core sent ${fault}.`, {
    hint: hint`Check that the endpoint is herdr-core's own socket. ${step("doctor")} shows which one is in use.`,
    cause,
  });
}

export function unsupported(message: string): IntercomError {
  return new IntercomError("core_unsupported", message, {
    hint: hint`Update herdr and Intercom to their current versions. ${TRY_THE_DEMO}`,
  });
}

/** Core's text, made printable and short enough for one of our sentences. */
export function quoted(text: string): string {
  return printableLine(shorten(text, 300)).replace(/\.$/, "");
}
