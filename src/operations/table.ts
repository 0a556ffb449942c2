import type { Operations } from "../api.ts";
import { clean } from "./clean.ts";
import { workerDiff } from "./diff.ts";
import { importWorkers, up } from "./files.ts";
import { ask, handoff, history, inbox, reply, report, send, withdraw } from "./mail.ts";
import { merge } from "./merge.ts";
import { monitorClose, monitorOpen } from "./monitor.ts";
import type { Declaration, Operation } from "./operation.ts";
import { workerPurge } from "./purge.ts";
import { fences, recover } from "./recover.ts";
import { status } from "./status.ts";
import { tabRename } from "./tab.ts";
import { run, taskAdd, taskApprove, taskDrop, taskList, taskRetry, taskRevise, taskShow, tasksAdd } from "./tasks.ts";
import { layout, log, resumeTeam, summary, takeover } from "./team.ts";
import { wait } from "./wait.ts";
import {
  workerClose,
  workerForget,
  workerInterrupt,
  workerRead,
  workerResume,
  workerShow,
  workerStart,
} from "./worker.ts";

/** Every operation by the name of its method. The help and the list of tools follow this order. */
const TABLE: { readonly [Name in keyof Operations]: Operation<Name> } = {
  startWorker: workerStart,
  status,
  send,
  ask,
  reply,
  inbox,
  wait,
  history,
  withdraw,
  report,
  handoff,
  closeWorkers: workerClose,
  resumeWorkers: workerResume,
  showWorker: workerShow,
  diffWorker: workerDiff,
  readWorker: workerRead,
  interruptWorker: workerInterrupt,
  forgetWorker: workerForget,
  purgeWorker: workerPurge,
  clean,
  merge,
  run,
  addTask: taskAdd,
  addTasks: tasksAdd,
  listTasks: taskList,
  showTask: taskShow,
  approveTask: taskApprove,
  reviseTask: taskRevise,
  retryTask: taskRetry,
  dropTask: taskDrop,
  renameTab: tabRename,
  openMonitor: monitorOpen,
  closeMonitor: monitorClose,
  layout,
  log,
  summary,
  takeover,
  resumeTeam,
  fences,
  recover,
  up,
  importWorkers,
};

/** An operation as a front end sees it. `runOperation` checks whatever input the front end has put together. */
export type AnyOperation = Declaration<Record<string, unknown>, unknown>;

export const OPERATIONS = TABLE as unknown as Readonly<Record<keyof Operations, AnyOperation>>;

/** The help for each first word that several commands share. */
export const COMMAND_GROUPS: Readonly<Record<string, string>> = {
  worker: "start, inspect, close and resume workers",
  task: "add, inspect and decide on tasks",
  tab: "name a worker's tab",
  monitor: "open, close or watch the team's monitor",
};
