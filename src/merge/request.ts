import type { MergeStyle } from "../config/config-schema.ts";
import type { Worker } from "../ledger/workers.ts";

/** One commit of one worker, to be checked or merged. */
export interface WorkRequest {
  readonly worker: Worker;
  /** The full id of the worker's commit. */
  readonly head: string;
  /** A local branch. If there is none of that name, the step throws `not_found`. */
  readonly target: string;
  readonly style: MergeStyle;
  /** In place of the configured check. */
  readonly check?: string | undefined;
  readonly subject?: string | undefined;
  readonly trailers?: { readonly task?: string | undefined; readonly reviewer?: string | undefined } | undefined;
  /** Runs a check again that has failed on an equal tree. Only an explicit command may ask for that. */
  readonly rerun?: boolean | undefined;
  /** Is given the files of each build before any of its code runs. It throws to refuse them. */
  readonly admit?: ((files: readonly string[]) => Promise<void>) | undefined;
  /** Is called once the move is saved, just before the target or its checkout is touched. It throws to call it off. */
  readonly confirm?: (() => void) | undefined;
}
