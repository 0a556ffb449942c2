import type { UpResult } from "../../api.ts";
import { step } from "../../base/next-step.ts";
import type { Imported, ImportedWorker } from "../../compat/import.ts";
import { joined, lines } from "./text.ts";
import { renderStarted } from "./worker.ts";

export type TeamUp = Omit<UpResult, "root">;
export type WorkerUp = TeamUp["workers"][number];

export function renderUp({ dryRun, workers, monitor }: TeamUp): string {
  const said = {
    open: dryRun ? "Would open the monitor." : "Opened the monitor.",
    keep: "The monitor is already open.",
    none: null,
    not_coordinator: "The monitor stays closed, as only the coordinator's terminal can open it.",
  };
  return lines(...workers.map(renderStep), said[monitor]) || "The file lists nothing to do.";
}

function renderStep({ name, action, reason, started }: WorkerUp): string {
  if (started) return renderStarted(action === "resume" ? "Resumed" : "Started", started);
  return {
    start: `Would start ${name}.`,
    finish_start: `Would finish starting ${name}.`,
    resume: `Would resume ${name}, which is lost.`,
    keep: `${name} is already running.`,
    refuse: `Can't start ${name}. ${reason}`,
  }[action];
}

export function renderImported({ file, workers, settings }: Imported): string {
  return lines(
    workers.length === 0 ? `${file} lists no worker.` : `Read ${file}, and left it as it is.`,
    ...workers.map(renderImportedWorker),
    workers.some(({ outcome }) => outcome === "imported") &&
      `No terminal was adopted. End a worker's old session, then give ${step("worker resume", {}, "names")}.`,
    settings && `To keep its preferences, put this in .intercom/config.json: ${JSON.stringify(settings)}`,
  );
}

function renderImportedWorker({ name, outcome, notes }: ImportedWorker): string {
  const said = { imported: "imported as closed.", already_here: "already in the team.", skipped: "skipped." };
  return joined(" ", `  ${name}: ${said[outcome]}`, ...notes);
}
