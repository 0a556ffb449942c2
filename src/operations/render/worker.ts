import { person, type Reader, step } from "../../base/next-step.ts";
import { printableLine } from "../../base/text.ts";
import { describeAccount } from "../../git/account.ts";
import { isAgent } from "../../hosts/registry.ts";
import type { WorkerDetails } from "../../status/status.ts";
import type { Started } from "../../worker/arrival.ts";
import type { Resumed } from "../../worker/resume.ts";
import { renderHandoff } from "./close.ts";
import { historyBlocks } from "./mail.ts";
import { reportAge, unreadLine, workerHeading, worktreeLine } from "./status.ts";
import { joined, lines, located, on, quote, usageLine } from "./text.ts";

export function renderStarted(verb: string, started: Started, reader: Reader = person()): string {
  const { name, machine, terminal, agent, worktree, warnings, state, detail, screen } = started;
  const subject = `${name} (${terminal}, ${agent})`;
  const trouble: Partial<Record<Started["state"], string>> = {
    blocked: `It is waiting for a person in its tab${on(machine)}`,
    exited: "It has already exited",
    lost: "It is already lost",
    starting: "It is still starting",
  };
  return lines(
    started.alreadyEnded
      ? `${subject} ended before its start was finished, so nothing was run and no tab was added. ${reader.step(step("worker resume", { names: [started.id] }))} runs it again.`
      : `${verb} ${subject} in a tab of its name${on(machine)}.`,
    worktree && `Worktree: ${worktreeLine(worktree, machine)}`,
    ...warnings.map((warning) => `Warning: ${warning}`),
    trouble[state] && `${trouble[state]}${detail ? ` (${printableLine(detail)})` : ""}.`,
    screen && quote(screen),
  );
}

export function renderResumed(resumed: Resumed, reader?: Reader): string {
  const fresh = isAgent(resumed.agent) && !resumed.conversationReopened;
  return lines(
    renderStarted("Resumed", resumed, reader),
    fresh && "It had no conversation yet, so it begins one.",
    resumed.note,
  );
}

export function renderDetails(worker: WorkerDetails, reader: Reader): string {
  const {
    id,
    machine,
    stage,
    cwd,
    model,
    pid,
    transcript,
    task,
    report,
    unread,
    handoff,
    earlierHandoffs,
    mail,
    fence,
    screen,
  } = worker;
  return lines(
    workerHeading(worker),
    joined(
      ", ",
      `Id ${id}`,
      `stage ${stage}`,
      model && `model ${model}`,
      stage !== "closed" && pid && `process ${pid}${on(machine)}`,
    ),
    cwd && `Folder: ${located(machine, cwd)}`,
    worker.worktree && `Worktree: ${worktreeLine(worker.worktree, machine)}`,
    transcript && `Transcript: ${located(machine, transcript)}`,
    fence && `Fenced: see ${reader.step(step("recover"))}, then ${reader.step(step("recover", { id: fence }))}.`,
    task && `Task:\n${quote(task)}`,
    report && lines(`Report, ${reportAge(report)}: ${report.status}`, report.summary && quote(report.summary)),
    worker.worktree?.git && `Git: ${describeAccount(worker.worktree.git)}`,
    usageLine("Used", worker.usage),
    unread.count && `Unread: ${unreadLine(unread)}`,
    handoff && renderHandoff(handoff),
    ...earlierHandoffs
      .filter(({ mechanical }) => !mechanical)
      .slice(0, 1)
      .map((earlier) => renderHandoff(earlier, "Earlier handoff")),
    screen && `Screen:\n${quote(screen)}`,
    mail.length && lines("Recent mail:", ...historyBlocks(mail)),
  );
}
