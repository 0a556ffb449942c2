import { printable } from "../base/text.ts";
import { OUTPUT_CHARACTERS } from "../delivery/show.ts";

/** Cuts the middle out of a text that is too long. The end is kept because an error has its hint there. */
export function bounded(whole: string): string {
  const safe = printable(whole);
  if (safe.length <= OUTPUT_CHARACTERS) return safe;
  const half = OUTPUT_CHARACTERS / 2;
  const gap = `[${safe.length - OUTPUT_CHARACTERS} characters left out.]`;
  return `${safe.slice(0, half)}\n${gap}\n${safe.slice(-half)}`.toWellFormed();
}
