import { printable } from "../base/text.ts";
import { frameMail } from "../mail/frame.ts";
import type { Mail } from "../mail/view.ts";
import { lines } from "../operations/render/text.ts";

/** The most text that one result, or one delivery, puts in a model's context. Frames and notes come on top. */
export const OUTPUT_CHARACTERS = 16_000;

/** A part of a text, and where the next part starts if there is one. */
interface Page {
  readonly text: string;
  readonly next: number | undefined;
}

/**
 * Frames mail for a model. A text longer than `limit` is cut, and a note outside its frame says how to read on.
 * To bound the whole, claim the mail with `maxBytes: limit`.
 */
export function showMail(messages: readonly Mail[], limit: number = OUTPUT_CHARACTERS, offset = 0): string {
  const show = (mail: Mail): string => {
    const whole = printable(mail.text);
    const { text, next } = pageOf(whole, offset, limit);
    return lines(
      frameMail([{ ...mail, text }]),
      next && `[${whole.length - next} more characters: intercom_inbox with id ${mail.id} and offset ${next}.]`,
      mail.kind === "question" && mail.state !== "answered" && `[Answer with intercom_reply and id ${mail.id}.]`,
    );
  };
  return messages.map(show).join("\n");
}

/** One page of a text that the same call, given an offset, can continue. */
export function paged(whole: string, offset = 0): string {
  const safe = printable(whole);
  const { text, next } = pageOf(safe, offset, OUTPUT_CHARACTERS);
  return next === undefined
    ? text
    : `${text}\n[${safe.length - next} more characters: call again with offset ${next}.]`;
}

/** Both ends of a text that is too long, as an error has its hint at the end. */
export function bounded(whole: string): string {
  const safe = printable(whole);
  if (safe.length <= OUTPUT_CHARACTERS) return safe;
  const half = OUTPUT_CHARACTERS / 2;
  const gap = `[${safe.length - OUTPUT_CHARACTERS} characters left out.]`;
  return `${safe.slice(0, half)}\n${gap}\n${safe.slice(-half)}`.toWellFormed();
}

function pageOf(text: string, offset: number, limit: number): Page {
  if (offset + limit >= text.length) return { text: text.slice(offset).toWellFormed(), next: undefined };
  const splitsPair = (text.codePointAt(offset + limit - 1) ?? 0) > 0xffff;
  const next = offset + limit - (splitsPair ? 1 : 0);
  return { text: text.slice(offset, next).toWellFormed(), next };
}
