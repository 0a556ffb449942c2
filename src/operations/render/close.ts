import { plural, printableLine } from "../../base/text.ts";
import { describeAccount, describeBranch, describeState } from "../../git/account.ts";
import type { ClosedWorker } from "../../worker/close/close.ts";
import type { Proof } from "../../worker/close/proofs.ts";
import type { HandoffView } from "../../worker/show.ts";
import { ago, joined, lines, on, quote } from "./text.ts";

/** Null for a proof that only supports another. `--json` lists them all. */
const PROOF_WORDS: Readonly<Record<Proof, string | null>> = {
  process_identity: "it was the right process",
  process_identity_by_ps: "it was the right process (by ps, the weaker proof: exact only to the second)",
  transcript_identity: null,
  no_live_descendant: "no terminal ran under it",
  handoff_saved: null,
  result_in_transcript: null,
  settled: null,
  same_epoch_commit: "its handoff was up to date",
  process_gone: "it has ended",
  daemon_gone: "so has its daemon",
};

/** First what the reader may have to act on, then the handoff, and last how sure the close is. */
export function renderClosed(closed: ClosedWorker): string {
  const { name, terminal, stopped, note, handoff, proofs, unproven, waived, survivors, unread } = closed;
  const git = closed.worktree?.git;
  const verb = closed.abandoned ? "Did not close" : "Closed";
  const proven = joined(", ", ...proofs.map((proof) => PROOF_WORDS[proof]));
  return lines(
    joined(" ", `${verb} ${name}${terminal ? ` (${terminal})` : ""}.`, note ?? (!stopped && "It had already ended.")),
    git && `Git: ${joined(", ", git.known && describeBranch(git.branch), describeAccount(git))}.`,
    ...survivors.map(
      ({ pid, command }) => `Still running: process ${pid}${on(closed.machine)} (${printableLine(command)}).`,
    ),
    unread && `It never read ${plural(unread, "message")}, which a resume would give it.`,
    handoff && renderHandoff({ ...handoff, git: undefined }),
    proven && `Proven: ${proven}.`,
    ...unproven.map((sentence) => `Not proven: ${sentence}`),
    waived.length && `Not checked for descendants: ${waived.join(", ")}.`,
  );
}

export function renderHandoff({ summary, mechanical, ageMs, git }: HandoffView, title = "Handoff"): string {
  return lines(
    `${title}, ${ago(ageMs)}${mechanical ? " (mechanical: its last screen, not its own words)" : ""}:`,
    quote(summary),
    git && `Git at that time: ${describeState(git)}.`,
  );
}
