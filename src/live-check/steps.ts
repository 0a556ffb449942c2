import { cancelled, hasCode } from "../base/errors.ts";
import { pollUntil } from "../base/wait.ts";
import type { Terminal } from "../core-client/terminal.ts";
import { tabNames } from "../doc-adapter/locate.ts";
import { readLayout } from "../doc-adapter/swap.ts";
import type { Closed } from "../lifecycle/close.ts";
import { monitorClose, monitorOpen } from "../operations/monitor.ts";
import { tabRename } from "../operations/tab.ts";
import { workerClose, workerStart } from "../operations/worker.ts";
import { refOf } from "../team/terminals.ts";
import type { ClosedWorker } from "../worker/close/close.ts";
import { endChild, PROGRAM_WAIT_MS } from "./clean-up.ts";
import { HANDOFF, workersOwnPid, writeProgram } from "./programs.ts";
import type { Findings } from "./report.ts";
import { APP_WAIT_MS, type Trial, WORKER } from "./trial.ts";

const NEW_TITLE = "doctor-renamed";

interface Check {
  readonly trial: Trial;
  readonly findings: Findings;
  readonly signal: AbortSignal;
  /** The address of the worker's terminal. */
  readonly worker: string;
}

/** Does the main job, and notes what it sees. It goes on after an assumption that doesn't hold, and stops at an error. */
export async function runSteps(trial: Trial, findings: Findings, signal: AbortSignal): Promise<void> {
  const begin = (stepName: string): void => {
    if (signal.aborted) throw cancelled();
    findings.step = stepName;
  };

  begin("starting the worker");
  const { terminal } = await trial.run(workerStart, { name: WORKER, argv: writeProgram(trial, "worker") });
  const check: Check = { trial, findings, signal, worker: terminal };
  await checkPid(check);
  await checkTab(check, "new_tab", "where_label", WORKER);

  begin("renaming its tab");
  await trial.run(tabRename, { target: WORKER, title: NEW_TITLE });
  await checkTab(check, "rename", "where_follows", NEW_TITLE);

  begin("opening the monitor");
  await checkMonitor(check, await openMonitor(trial));

  begin("closing the monitor");
  notePane(findings, await trial.run(monitorClose, { ignore: trial.herdr.machines }));

  begin("closing the worker over a child terminal");
  await checkKeep(check);
  const closedTooSoon = await closeOverChild(check);

  begin("closing the worker");
  const closed = closedTooSoon ?? (await closeWorker(trial));
  notePane(findings, closed);
  const handedOff = closed.handoff?.summary === HANDOFF && closed.proofs.includes("process_gone");
  findings.note("handoff", handedOff, closed.stopped ? "The handoff or the end was not proven." : "It had ended.");
}

async function checkPid({ trial, findings, signal, worker }: Check): Promise<void> {
  const ownPid = await pollUntil(() => workersOwnPid(trial), PROGRAM_WAIT_MS, signal);
  const { pid } = await terminalAt(trial, worker);
  if (ownPid === undefined) findings.skip("pid", "The worker never said what its pid is.");
  else findings.note("pid", pid === ownPid, pid === null ? "Core gives no pid." : "Core gives another pid.");
}

/** The tab is looked at after the label, so that the app has had its chance to undo the edit. */
async function checkTab(
  check: Check,
  tabFinding: "new_tab" | "rename",
  labelFinding: "where_label" | "where_follows",
  title: string,
): Promise<void> {
  const { trial, findings, signal, worker } = check;
  const readLabel = async (): Promise<string | undefined> => (await terminalAt(trial, worker)).labels.where;
  const namesTab = async (): Promise<true | undefined> => (await readLabel())?.endsWith(` / ${title}`) || undefined;
  const labelled = await pollUntil(namesTab, APP_WAIT_MS, signal);
  // The terminal is new, so only an app that is running can have labelled it.
  const hasLabel = (await readLabel()) !== undefined;
  findings.appSeen ||= hasLabel;
  findings.noteOfApp(labelFinding, !!labelled, hasLabel ? "The label says something else." : "It has no such label.");

  const name = tabNames((await trial.withCore(readLayout)).document).get(worker);
  findings.note(tabFinding, name === title, name === undefined ? "It has no pane." : "The tab has another name.");
}

/** It takes a tab where the layout has no room for a panel. */
async function openMonitor(trial: Trial): Promise<string> {
  const opened = await trial.run(monitorOpen, { placement: "panel" }).catch((error: unknown) => {
    if (!hasCode(error, "unsupported_layout")) throw error;
    return trial.run(monitorOpen, { placement: "tab" });
  });
  return opened.terminal;
}

async function checkMonitor({ trial, findings, signal }: Check, terminal: string): Promise<void> {
  const showsWorker = async (): Promise<true | undefined> =>
    (await trial.withCore((core) => core.query("terminal.read", { terminal }))).text.includes(WORKER) || undefined;
  const shown = await pollUntil(showsWorker, PROGRAM_WAIT_MS, signal);
  findings.note("monitor", !!shown, "The worker never appeared on its screen.");
}

/** It is the app that might turn `keep` on, so without one the flag's being off shows nothing. */
async function checkKeep({ trial, findings, worker }: Check): Promise<void> {
  const { keep } = await terminalAt(trial, worker);
  if (keep) findings.note("keep", false, "It is on.");
  else findings.noteOfApp("keep", true, "");
}

/** Returns the close's result if it wasn't refused. */
async function closeOverChild({ trial, findings, worker }: Check): Promise<ClosedWorker | undefined> {
  const run = { argv: writeProgram(trial, "child"), cwd: trial.folder, parent: worker, no_notify: true };
  trial.child = refOf(await trial.withCore((core) => core.mutate("terminal.run", run)));
  const closed = await closeWorker(trial).catch((error: unknown) => {
    if (!hasCode(error, "live_descendant")) throw error;
    return undefined;
  });
  if (closed?.stopped === false) findings.skip("child", "The worker had already ended.");
  else findings.note("child", closed === undefined, "The worker was closed.");
  await endChild(trial);
  return closed;
}

async function closeWorker(trial: Trial): Promise<ClosedWorker> {
  const request = { names: [WORKER], timeout: PROGRAM_WAIT_MS / 1000, ignore: trial.herdr.machines };
  const [closed] = (await trial.run(workerClose, request)).workers;
  if (closed === undefined) throw new Error("A close of one worker gave no result.");
  return closed;
}

function notePane(findings: Findings, { pane }: Pick<Closed, "pane">): void {
  if (pane === "left") return;
  findings.appSeen ||= pane === "already_gone";
  findings.noteOfApp("pane_removal", pane === "already_gone", "Intercom had to remove a pane itself.");
}

function terminalAt(trial: Trial, terminal: string): Promise<Terminal> {
  return trial.withCore((core) => core.query("terminal.get", { terminal }));
}
