import type { UpResult } from "../../api.ts";
import { step } from "../../base/next-step.ts";
import { plural } from "../../base/text.ts";
import type { Imported, ImportedWorker } from "../../compat/import.ts";
import { describeAccount } from "../../git/account.ts";
import type { Predecessor } from "../../worker/predecessor.ts";
import { joined, lines, located } from "./text.ts";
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
  const steps = workers.map((worker) =>
    lines(renderStep(worker), worker.previous && renderPredecessor(worker.previous)),
  );
  return lines(...steps, said[monitor]) || "The file lists nothing to do.";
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

function renderPredecessor({ id, machine, closed, hasHandoff, unread, worktree }: Predecessor): string {
  const kept = joined(" and ", hasHandoff && "a handoff", unread && plural(unread, "unread message"));
  return lines(
    `  This is a new worker. The earlier one of that name, ${id}, ${closed ? "was closed" : "has exited"}${kept && `, and has ${kept}`}.`,
    worktree && `  Its work stays in ${located(machine, worktree.path)}: ${describeAccount(worktree.git)}.`,
    `  To return to it, give ${step("worker resume", { names: [id] })} while no other worker of that name is open.`,
  );
}

export function renderImported({ file, workers, settings, notes }: Imported): string {
  return lines(
    workers.length === 0 ? `${file} lists no worker.` : `Read ${file}, and left it as it is.`,
    ...workers.map(renderImportedWorker),
    workers.some(({ outcome }) => outcome === "imported") &&
      `No terminal was adopted. End a worker's old session, then give ${step("worker resume", {}, "names")}.`,
    settings && `To keep its preferences, put this in .intercom/config.json: ${JSON.stringify(settings)}`,
    ...notes,
  );
}

function renderImportedWorker({ name, outcome, notes }: ImportedWorker): string {
  const said = { imported: "imported as closed.", already_here: "already in the team.", skipped: "skipped." };
  return joined(" ", `  ${name}: ${said[outcome]}`, ...notes);
}
