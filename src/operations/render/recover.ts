import { commandLine, step } from "../../base/next-step.ts";
import type { Examination, Examined, Recovered } from "../../recovery/recoverable.ts";
import { joined, lines } from "./text.ts";

export function renderExamination({ fences, unfinished, otherCores }: Examination): string {
  const found = [
    ...fences.map((fence) => renderExamined("Fenced", fence)),
    ...unfinished.map((pending) => renderExamined("Unfinished", pending)),
    ...otherCores.map((record) => renderExamined(record.machine ? "Out of reach" : "On another core", record)),
  ];
  return found.join("\n\n") || "Nothing to recover.";
}

export function renderRecovered({ subject, outcome, note }: Recovered): string {
  const said = {
    opened: `Finished opening ${subject}.`,
    closed: `Finished closing ${subject}.`,
    removed: `Finished removing the worktree of ${subject}.`,
    merged: `Finished ${subject}.`,
    abandoned: `Gave up the record of ${subject}.`,
    nothing_to_do: `There is nothing to recover for ${subject}.`,
  };
  return joined(" ", said[outcome], note);
}

function renderExamined(kind: string, { id, subject, why, evidence, command }: Examined): string {
  const abandon = commandLine(step("recover", { id, abandon: true }));
  return lines(
    `${kind}: ${subject}, ${id}. ${why}`,
    ...evidence.map((fact) => `  ${fact}`),
    command !== abandon && `  To continue:   ${command}`,
    `  To give it up: ${abandon}`,
  );
}
