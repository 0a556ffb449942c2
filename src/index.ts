import type {
  DoctorResult,
  ForgetWorkerResult,
  ForgetWorkersInput,
  ForgetWorkersResult,
  Operations,
  WorkerInput,
} from "./api.ts";
import { currentRuntime, type Environment } from "./base/runtime.ts";
import { doctor } from "./operations/doctor.ts";
import { runOperation } from "./operations/run.ts";
import { OPERATIONS } from "./operations/table.ts";
import { Client } from "./team/client.ts";

export type * from "./api.ts";
export type { Attention } from "./attention/entry.ts";
export { type Change, type Changed, type ErrorCode, type ErrorKind, IntercomError } from "./base/errors.ts";
export type { NextStep } from "./base/next-step.ts";
export type { Usage } from "./hosts/usage.ts";
export type { Mail } from "./mail/view.ts";
export type { WorkerStatus } from "./status/snapshot.ts";
export type { TaskStatus } from "./tasks/view.ts";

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

/** The input may be left out if all of its fields are optional. */
type Method<Input, Result> =
  Record<never, never> extends Input
    ? (input?: Input, options?: CallOptions) => Promise<Result>
    : (input: Input, options?: CallOptions) => Promise<Result>;

/** Each method gives what its command gives as `result` with `--json`, or throws an `IntercomError`. */
export type Intercom = {
  readonly [Name in Exclude<keyof Operations, "forgetWorker">]: Method<
    Operations[Name]["input"],
    Operations[Name]["result"]
  >;
} & {
  /** `name` gives that worker's result, and `names` or `all` give `workers`. */
  readonly forgetWorker: {
    // `Parameters` and `ReturnType` read the last overload, which must stay the one for one worker.
    (input: ForgetWorkersInput & { name?: never }, options?: CallOptions): Promise<ForgetWorkersResult>;
    (input: WorkerInput, options?: CallOptions): Promise<ForgetWorkerResult>;
  };
  doctor(): Promise<DoctorResult>;
  /** Sends any notifications that are still queued, and closes the ledger. Call it once no other call is running. */
  close(): Promise<void>;
};

/** Nothing is opened until the first call. */
export function createIntercom({ env, cwd, root, socket, session }: IntercomOptions = {}): Intercom {
  const runtime = currentRuntime({ ...(env && { env }), ...(cwd && { cwd }) });
  const client = new Client(runtime, { root, socket, session });
  const methods = Object.entries(OPERATIONS).map(([name, operation]) => [
    name,
    (input: unknown, options?: CallOptions) => runOperation(client, operation, input, { signal: options?.signal }),
  ]);
  return { ...Object.fromEntries(methods), doctor: () => doctor(client), close: () => client.close() };
}
