import { printable } from "../base/text.ts";
import type { Ledger } from "../ledger/ledger.ts";
import { cutsOf } from "../mail/cuts.ts";
import { framedBytes, frameMail } from "../mail/frame.ts";
import type { Mail } from "../mail/view.ts";

/** The most text that one result, or one delivery, puts in a model's context. Frames and notes come on top. */
export const OUTPUT_CHARACTERS = 16_000;

/** The pages of a message that an agent has cut although it was within the route's limit. */
const SHORT_PAGE_BYTES = 2000;

/** A part of a text, and where the next part starts if there is one. */
export interface Page {
  readonly text: string;
  readonly next: number | undefined;
}

/**
 * Frames mail for a model. Of a long text it shows the first page, and a note outside the frame says how to read on.
 * `maxBytes` is the route's limit. To keep a whole batch within it, claim the mail with no greater `maxBytes`.
 */
export function showBatch(ledger: Ledger, messages: readonly Mail[], maxBytes = Number.POSITIVE_INFINITY): string {
  const show = (mail: Mail): string => {
    const room = maxBytes - framedBytes({ ...mail, text: "" });
    // After a second cut only the note is sent, so that the tries come to an end.
    const afterCuts = [room, SHORT_PAGE_BYTES][timesCut(ledger, mail)] ?? 0;
    return framedPage(mail, 0, Math.min(room, afterCuts));
  };
  return messages.map(show).join("\n");
}

/** The page of a message that a model has asked for. */
export function showPage(ledger: Ledger, mail: Mail, offset: number): string {
  return framedPage(mail, offset, timesCut(ledger, mail) > 0 ? SHORT_PAGE_BYTES : Number.POSITIVE_INFINITY);
}

export function pageOf(text: string, offset: number, limit: number): Page {
  if (offset + limit >= text.length) return { text: text.slice(offset).toWellFormed(), next: undefined };
  const splitsPair = (text.codePointAt(offset + limit - 1) ?? 0) > 0xffff;
  const next = offset + limit - (splitsPair ? 1 : 0);
  return { text: text.slice(offset, next).toWellFormed(), next };
}

function framedPage(mail: Mail, offset: number, maxBytes: number): string {
  const whole = printable(mail.text);
  const fitting = charactersWithin(whole.slice(offset, offset + OUTPUT_CHARACTERS), maxBytes);
  const { text, next } = pageOf(whole, offset, fitting);
  const parts = [
    frameMail([{ ...mail, text, offset }]),
    next !== undefined &&
      `[${whole.length - next} more characters: intercom_inbox with id ${mail.id} and offset ${next}.]`,
    mail.kind === "question" && mail.state !== "answered" && `[Answer with intercom_reply and id ${mail.id}.]`,
    mail.kind === "message" && mail.status && "[Mend these findings, then call intercom_report_work again.]",
  ];
  return parts.filter(Boolean).join("\n");
}

/** How much of the text's start takes at most this many bytes of UTF-8. */
function charactersWithin(text: string, maxBytes: number): number {
  if (Buffer.byteLength(text) <= maxBytes) return text.length;
  return new TextEncoder().encodeInto(text, new Uint8Array(maxBytes)).read;
}

function timesCut(ledger: Ledger, { id }: Mail): number {
  return cutsOf(ledger, Number(id.slice(1)));
}
