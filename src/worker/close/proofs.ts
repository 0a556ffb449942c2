import type { TerminalRun } from "../../ledger/records.ts";
import type { ProcessIdentity } from "../../process/identity.ts";

/** docs/closing.md says what each one means. */
export const PROOFS = [
  "process_identity",
  "process_identity_by_ps",
  "transcript_identity",
  "no_live_descendant",
  "handoff_saved",
  "result_in_transcript",
  "settled",
  "same_epoch_commit",
  "process_gone",
  "daemon_gone",
] as const;
export type Proof = (typeof PROOFS)[number];

/** What a close saw of its worker just before the kill. */
export interface Observed {
  readonly proofs: readonly Proof[];
  readonly subprocesses: readonly (ProcessIdentity & { readonly command: string })[];
}

/** For a worker that ended without a kill. */
export const NOTHING_OBSERVED: Observed = { proofs: [], subprocesses: [] };

export function proofsOfCommit(
  run: TerminalRun,
  { hasTranscript, hasHandoff }: { readonly hasTranscript: boolean; readonly hasHandoff: boolean },
): Proof[] {
  const proofs: Proof[] = [run.process?.source === "ps" ? "process_identity_by_ps" : "process_identity"];
  proofs.push("no_live_descendant");
  if (hasTranscript) proofs.push("transcript_identity");
  if (!hasHandoff) return proofs;
  proofs.push("handoff_saved");
  if (hasTranscript) proofs.push("result_in_transcript");
  return [...proofs, "settled", "same_epoch_commit"];
}
