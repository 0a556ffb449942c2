import type { Attention } from "../../attention/entry.ts";
import type { Reader } from "../../base/next-step.ts";
import { formatAge, printableLine, shorten } from "../../base/text.ts";
import { lines } from "./text.ts";

const LINE_CHARACTERS = 300;

export function renderAttention(entries: readonly Attention[], reader: Reader): string {
  return lines(entries.length && "Needs attention:", ...entries.map((entry) => renderEntry(entry, reader)));
}

function renderEntry({ subject, reason, text, ageMs, command, next }: Attention, reader: Reader): string {
  const said = shorten(printableLine(text), LINE_CHARACTERS);
  // No agent may answer a dialog, so a model is not told the command.
  const forModel = reason === "dialog" ? "tell the user" : next ? reader.step(next) : `\`${command}\``;
  return lines(
    `  ${printableLine(subject)} (${reason.replace("_", " ")}, ${formatAge(ageMs)}): ${reason === "question" ? JSON.stringify(said) : said}`,
    `    next: ${reader.isPerson ? command : forModel}`,
  );
}
