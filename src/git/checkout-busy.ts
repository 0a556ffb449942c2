import { IntercomError } from "../base/errors.ts";
import type { Hint } from "../base/next-step.ts";
import { printableLine } from "../base/text.ts";

const SHOWN_FILES = 10;

/** Something in a person's checkout that keeps a branch from being moved. */
export class CheckoutBusy extends IntercomError {
  /** A sentence that doesn't list the files. */
  readonly reason: string;
  readonly files: readonly string[];

  constructor(reason: string, hint: Hint | string, files: readonly string[] = []) {
    super("checkout_busy", withFiles(reason, files), { hint, details: { files } });
    this.reason = reason;
    this.files = files;
  }
}

/** The sentence, ending in the first few of the files. */
export function withFiles(sentence: string, files: readonly string[]): string {
  if (files.length === 0) return sentence;
  const more = files.length > SHOWN_FILES ? `, and ${files.length - SHOWN_FILES} more` : "";
  return `${sentence.replace(/\.$/, "")}: ${files.slice(0, SHOWN_FILES).map(printableLine).join(", ")}${more}.`;
}
