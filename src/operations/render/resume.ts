import type { ResumeTeamResult } from "../../api.ts";
import { type Reader, step } from "../../base/next-step.ts";
import { plural } from "../../base/text.ts";
import { lines } from "./text.ts";
import { renderResumed } from "./worker.ts";

export function renderTeamResumed(result: ResumeTeamResult, reader: Reader): string {
  const { coordinator, workers, finished, monitor, openTasks } = result;
  const names = finished.map(({ name }) => name);
  const done = lines(
    coordinator?.taken && `${coordinator.terminal} now coordinates the team.`,
    ...workers.map((worker) => renderTeamWorker(worker, reader)),
    names.length &&
      `Not woken, as nothing is asked of them now: ${names.join(", ")}. ${reader.step(step("worker resume", {}, "names"))} reopens one, and ${reader.step(step("worker close", {}, "names"))} removes its tab.`,
    monitor === "opened" && "Opened the monitor.",
  );
  return lines(
    done || "Nothing was lost, so there is nothing to resume.",
    openTasks && `The board has ${plural(openTasks, "open task")}. ${reader.step(step("run"))} drives it.`,
  );
}

export function renderTeamWorker(worker: ResumeTeamResult["workers"][number], reader?: Reader): string {
  return lines(renderResumed(worker, reader), worker.toldToContinue && "It was cut off, and is told to continue.");
}
