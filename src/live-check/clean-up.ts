import { rmSync } from "node:fs";
import type { IntercomError } from "../base/errors.ts";
import { commandLine, type NextStep, step } from "../base/next-step.ts";
import { shellWord } from "../base/shell-word.ts";
import { pollUntil } from "../base/wait.ts";
import type { TerminalRun } from "../ledger/records.ts";
import { sameTerminal, type TerminalRef } from "../ledger/teams.ts";
import { monitorClose } from "../operations/monitor.ts";
import { workerClose } from "../operations/worker.ts";
import { findTerminal, isLive, refOf } from "../team/terminals.ts";
import { dismissProgram } from "./programs.ts";
import type { Trial } from "./trial.ts";

/** How long a program gets to start, answer or end. */
export const PROGRAM_WAIT_MS = 20_000;

/** Removes all that the check has made, wherever it stopped. Throws whatever keeps it from that. */
export async function cleanUp(trial: Trial, failure: IntercomError | undefined): Promise<void> {
  dismissProgram(trial, "child");
  if (failure && mustStop(trial, failure)) throw failure;
  await endChild(trial);

  const ignore = trial.herdr.machines;
  const open = openRuns(trial);
  if (open.some(isMonitor)) await trial.run(monitorClose, { ignore });
  const worker = open.find((run) => !isMonitor(run));
  if (worker) {
    // A worker that has ended can be closed even if what stopped the check would keep a running one open.
    dismissProgram(trial, "worker");
    if (worker.terminal) await untilEnded(trial, worker.terminal);
    await trial.run(workerClose, { all: true, noHandoff: true, ignore });
  }

  const terminals = [
    trial.child,
    ...trial.client.ledger.records.many("terminal IS NOT NULL").map((run) => run.terminal),
  ];
  for (const terminal of terminals) if (terminal) await removeRecord(trial, terminal);
  await trial.client.close();
  rmSync(trial.folder, { recursive: true, force: true });
}

export async function endChild(trial: Trial): Promise<void> {
  dismissProgram(trial, "child");
  if (trial.child) await untilEnded(trial, trial.child);
}

/** The error with the commands that finish the clean-up. Its own hint would look in the user's ledger. */
export function withLeftovers(trial: Trial, error: IntercomError): IntercomError {
  const { folder, client, herdr } = trial;
  const open = openRuns(trial);
  const fence = open.find(({ inFlight }) => inFlight !== null)?.id;
  const ignore = herdr.machines;
  const steps: NextStep[] = [
    ...(fence ? [step("recover", { id: fence, ignore })] : []),
    ...(open.some(isMonitor) ? [step("monitor close", { ignore })] : []),
    ...(open.every(isMonitor) ? [] : [step("worker close", { all: true, noHandoff: true, ignore })]),
  ];
  const commands = [
    ...steps.map((next) => `INTERCOM_STATE_DIR=${shellWord(folder)} ${commandLine(next, client.options)}`),
    `rm -r ${shellWord(folder)}`,
  ];
  const stopped = `The check stopped there${fence ? `, at the fence ${fence}` : ""}, and repeated nothing.`;
  return error.with({
    hint: [`${stopped} To remove what is left, give these commands in this terminal:`, ...commands].join("\n  "),
    changed: error.changed === "unknown" ? "unknown" : "partly",
    done:
      error.changed === "unknown" ? [] : [{ kind: "file_written", subject: folder, text: `left a team in ${folder}` }],
    details: { ...(fence && { fence }), commands },
  });
}

/** After an unknown outcome nothing more is sent. Closing again after a close's conflict would repeat its edit. */
function mustStop(trial: Trial, { kind }: IntercomError): boolean {
  const isUnsafe = ({ inFlight, stage }: TerminalRun): boolean =>
    inFlight !== null || (kind === "conflict" && stage === "close_pending");
  return kind === "unknown_outcome" || openRuns(trial).some(isUnsafe);
}

function openRuns({ client }: Trial): TerminalRun[] {
  return client.ledger.records.many("stage <> 'closed'");
}

function isMonitor({ workerId }: TerminalRun): boolean {
  return workerId === null;
}

/** If the time runs out, the close that follows says what is still running. */
async function untilEnded(trial: Trial, terminal: TerminalRef): Promise<void> {
  await trial.withCore((core) => pollUntil(async () => !(await isLive(core, terminal)) || undefined, PROGRAM_WAIT_MS));
}

/** Core would list a finished terminal for another day. It refuses to remove a live one. */
function removeRecord(trial: Trial, terminal: TerminalRef): Promise<void> {
  return trial.withCore(async (core) => {
    const found = await findTerminal(core, terminal.address);
    if (found && sameTerminal(refOf(found), terminal)) await core.mutate("terminal.rm", { terminal: found.address });
  });
}
