import { currentRuntime, type Environment } from "./base/runtime.ts";
import { type Diagnosis, doctor } from "./operations/doctor.ts";
import { importOld, up } from "./operations/files.ts";
import * as mail from "./operations/mail.ts";
import type { Operation, Rooted } from "./operations/operation.ts";
import { workerPurge } from "./operations/purge.ts";
import { fences, recover } from "./operations/recover.ts";
import { runOperation } from "./operations/run.ts";
import { status } from "./operations/status.ts";
import { tabRename } from "./operations/tab.ts";
import * as team from "./operations/team.ts";
import * as worker from "./operations/worker.ts";
import { Client } from "./team/client.ts";

export type { StartWorkerInput } from "./api.ts";
export { type Changed, type ErrorCode, type ErrorKind, IntercomError } from "./base/errors.ts";
export type { Mail } from "./mail/view.ts";
export type { WorkerStatus } from "./status/snapshot.ts";

const OPERATIONS = {
  status,
  layout: team.layout,
  log: team.log,
  takeover: team.takeover,
  fences,
  recover,
  renameTab: tabRename,
  openMonitor: team.monitorOpen,
  closeMonitor: team.monitorClose,
  startWorker: worker.workerStart,
  closeWorkers: worker.workerClose,
  resumeWorkers: worker.workerResume,
  showWorker: worker.workerShow,
  readWorker: worker.workerRead,
  interruptWorker: worker.workerInterrupt,
  forgetWorker: worker.workerForget,
  purgeWorker: workerPurge,
  up,
  importWorkers: importOld,
  send: mail.send,
  ask: mail.ask,
  reply: mail.reply,
  withdraw: mail.withdraw,
  inbox: mail.inbox,
  history: mail.history,
  wait: mail.wait,
  report: mail.report,
  handoff: mail.handoff,
};

export interface IntercomOptions {
  readonly root?: string | undefined;
  readonly socket?: string | undefined;
  readonly session?: string | undefined;
  /** In place of `process.env`. */
  readonly env?: Environment | undefined;
  /** In place of the working directory. */
  readonly cwd?: string | undefined;
}

export interface CallOptions {
  readonly signal?: AbortSignal | undefined;
}

type Method<Of> =
  Of extends Operation<infer Input, infer Result>
    ? Record<never, never> extends Input
      ? (input?: Input, options?: CallOptions) => Promise<Rooted<Result>>
      : (input: Input, options?: CallOptions) => Promise<Rooted<Result>>
    : never;

/** Each method gives what its command gives as `result` with `--json`, or throws an `IntercomError`. */
export type Intercom = { readonly [Name in keyof typeof OPERATIONS]: Method<(typeof OPERATIONS)[Name]> } & {
  doctor(): Promise<Diagnosis>;
  /** Flushes signals and closes the ledger. Call it once no other call is running. */
  close(): Promise<void>;
};

/** Nothing is opened until the first call. */
export function createIntercom({ env, cwd, root, socket, session: conversation }: IntercomOptions = {}): Intercom {
  const runtime = currentRuntime({ ...(env && { env }), ...(cwd && { cwd }) });
  const client = new Client(runtime, { root, socket, session: conversation });
  const methods = Object.entries<Operation<unknown, unknown>>(OPERATIONS).map(([name, operation]) => [
    name,
    (input: unknown, options?: CallOptions) => runOperation(client, operation, input, { signal: options?.signal }),
  ]);
  return { ...Object.fromEntries(methods), doctor: () => doctor(client), close: () => client.close() };
}
