// What is read only for the selected row.
import { statSync } from "node:fs";
import { readRange } from "../../hosts/common/lines.ts";
import type { VerdictStatus } from "../../ledger/tasks.ts";
import { type Mail, viewMail } from "../../mail/view.ts";
import { logsOf, tailOf } from "../../project/logs.ts";
import { summaryOf, textOf } from "../../tasks/names.ts";
import { describeFacts } from "../../tasks/words.ts";
import type { TeamScope } from "../../team/scope.ts";
import { seenNow } from "../../worker/remote-state.ts";
import { wholeTask } from "../../worker/show.ts";
import type { Row } from "./rows.ts";

const RECENT_MAIL = 8;
/** Only this many of the latest messages are searched, so a long history doesn't slow down drawing. */
const MAIL_SEARCHED = 5000;
const LOG_BYTES = 32 * 1024;

export interface Dossier {
  readonly task?: string | null | undefined;
  readonly report?: string | null | undefined;
  readonly handoff?: string | null | undefined;
  /** Oldest first. */
  readonly mail?: readonly Mail[];
  /** The reviewer's last verdict. */
  readonly findings?: { readonly status: VerdictStatus; readonly heading: string; readonly text: string } | undefined;
  /** The last check, or the one that is running. */
  readonly check?: { readonly heading: string; readonly passed?: boolean; readonly log: string } | undefined;
  /** The end of its worker's screen. The ledger has it only for a worker that has stopped on another machine. */
  readonly screen?: string | undefined;
  /** Only while the details fill the screen. */
  readonly diff?: string | undefined;
}

export function readDossier(scope: TeamScope, row: Row): Dossier {
  const { ledger, team } = scope;
  const worker = ledger.workers.find(row.worker?.id ?? row.task?.author ?? "");
  const task = row.task && ledger.tasks.find(row.task.id);
  const verdict = task && ledger.taskEntries.latest(task.id, "verdict");
  const involving = { party: worker?.id, afterId: ledger.messages.lastId() - MAIL_SEARCHED };
  return {
    task: task ? textOf(scope, task) : worker && wholeTask(scope, worker),
    report: worker?.report?.summary ?? (task && summaryOf(scope, task)),
    handoff: worker && ledger.handoffs.latestOf(worker.id)?.summary,
    mail: worker
      ? ledger.messages.recentStarts(team.id, involving, RECENT_MAIL).map((each) => viewMail(scope, each))
      : [],
    findings: verdict && { status: verdict.facts.status, heading: describeFacts(verdict.facts), text: verdict.text },
    check: worker && checkOf(scope, row, worker.id),
    screen: (worker && seenNow(scope.runtime, worker)?.screen) ?? undefined,
  };
}

function checkOf(scope: TeamScope, { task }: Row, workerId: string): Dossier["check"] {
  const { ledger } = scope;
  if (task?.state === "checking" && !task.held) {
    const latest = logsOf(scope, workerId).at(-1);
    const since = ledger.taskEntries.latest(task.id, "submitted")?.atMs ?? 0;
    const isNew = latest && (statSync(latest, { throwIfNoEntry: false })?.mtimeMs ?? 0) >= since;
    if (isNew) return { heading: "under way", log: endOfLog(latest) };
  }
  if (task) {
    const facts = ledger.taskEntries.latest(task.id, "check")?.facts;
    return (
      facts && { heading: describeFacts(facts), passed: facts.passed, log: facts.run ? endOfLog(facts.run.log) : "" }
    );
  }
  const check = ledger.checks.one("workerId = ? ORDER BY atMs DESC", workerId);
  return check && { heading: `${check.line}: ${check.ending}`, passed: check.ok, log: endOfLog(check.log) };
}

function endOfLog(path: string): string {
  try {
    return tailOf(readRange(path, Math.max(0, statSync(path).size - LOG_BYTES), LOG_BYTES) ?? Buffer.alloc(0));
  } catch {
    return "(Its log is gone.)";
  }
}
