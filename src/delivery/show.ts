import { printable } from "../base/text.ts";
import { frameMail } from "../mail/frame.ts";
import type { Mail } from "../mail/view.ts";

/** The most text that one result, or one delivery, puts in a model's context. Frames and notes come on top. */
export const OUTPUT_CHARACTERS = 16_000;

/** A part of a text, and where the next part starts if there is one. */
export interface Page {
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
    const parts = [
      frameMail([{ ...mail, text }]),
      next && `[${whole.length - next} more characters: intercom_inbox with id ${mail.id} and offset ${next}.]`,
      mail.kind === "question" && mail.state !== "answered" && `[Answer with intercom_reply and id ${mail.id}.]`,
    ];
    return parts.filter(Boolean).join("\n");
  };
  return messages.map(show).join("\n");
}

export function pageOf(text: string, offset: number, limit: number): Page {
  if (offset + limit >= text.length) return { text: text.slice(offset).toWellFormed(), next: undefined };
  const splitsPair = (text.codePointAt(offset + limit - 1) ?? 0) > 0xffff;
  const next = offset + limit - (splitsPair ? 1 : 0);
  return { text: text.slice(offset, next).toWellFormed(), next };
}
