// Saves what another machine has shown. The machine is trusted only with its own workers.

import { thisMoment } from "../base/clock.ts";
import { IntercomError } from "../base/errors.ts";
import { outsideJournals } from "../base/journal.ts";
import type { Machine } from "../ledger/machines.ts";
import { COORDINATOR } from "../ledger/messages.ts";
import type { Worker } from "../ledger/workers.ts";
import { withdrawIfUnread } from "../tasks/change.ts";
import type { TeamScope } from "../team/scope.ts";
import { announce } from "../team/scope.ts";
import { mirrorWorker } from "./mirror.ts";
import type { Exchange, Reading } from "./protocol.ts";
import { pullMail } from "./pull.ts";

/** A reply's time on its way looks like a difference of the clocks, and must not move every time at each call. */
const SKEW_SLACK_MS = 1000;

export interface Answer {
  readonly machineId: string;
  /** Core's name for the machine now. */
  readonly name: string;
  readonly askedMs: number;
  readonly asked: Exchange;
  readonly reading: Reading;
}

/** One transaction, which is on disk before the next call acknowledges it. Replies may come in any order. */
export function takeReading(scope: TeamScope, answer: Answer): void {
  const { ledger } = scope;
  const take = (): void => {
    const before = ledger.machines.find(answer.machineId);
    if (before === undefined) return;
    if (before.tag === null) assertIsNew(scope, answer);
    const machine = saveMachine(scope, before, answer);
    const own = new Map(
      answer.asked.workers.flatMap(({ id }) => {
        const worker = ledger.workers.find(id);
        return worker ? [[id, worker] as const] : [];
      }),
    );
    saveHandoffs(scope, machine, answer.reading, own);
    pullMail(scope, { machine, after: before.cursor, ...answer });
    for (const { id } of own.values()) mirrorWorker(scope, machine, id, answer.reading);
    if (before.trouble || before.name !== machine.name) refreshCopies(scope, machine);
  };
  // What was only observed is no change that an error should tell of.
  outsideJournals(() => ledger.durably(take));
}

/**
 * Refuses a first reading from a clone that home knows under another path. With two rows in `machines` for one clone,
 * each would pull and drop the other's mail.
 */
function assertIsNew({ ledger, team }: TeamScope, { name, reading }: Answer): void {
  const known = ledger.machines.one("teamId = ? AND tag = ?", team.id, reading.tag);
  if (known === undefined) return;
  throw new IntercomError("machine_changed", `That clone on ${name} is already in use as ${known.root}.`, {
    hint: "Give the command again.",
    details: { knownAs: known.id },
  });
}

function saveMachine({ ledger, runtime }: TeamScope, machine: Machine, { name, askedMs, reading }: Answer): Machine {
  const skewMs = Math.round(runtime.now() - reading.nowMs);
  return ledger.machines.update(machine, {
    name,
    tag: reading.tag,
    roster: reading.roster,
    cursor: Math.max(machine.cursor, reading.cursor),
    mark: Math.max(machine.mark, reading.mark),
    counter: reading.more ? machine.counter : reading.counter,
    skewMs: Math.abs(skewMs - machine.skewMs) > SKEW_SLACK_MS ? skewMs : machine.skewMs,
    heard: { ...thisMoment(runtime), askedMs },
    missed: null,
    trouble: null,
  });
}

/** Its epoch is null, as only its own machine can tell whether it is current. */
function saveHandoffs(
  scope: TeamScope,
  { skewMs }: Machine,
  { handoffs }: Reading,
  own: ReadonlyMap<string, Worker>,
): void {
  const { ledger } = scope;
  for (const handoff of handoffs.filter(({ id, workerId }) => own.has(workerId) && !ledger.handoffs.find(id))) {
    ledger.handoffs.insert({ ...handoff, savedMs: handoff.savedMs + skewMs, epoch: null, transcriptOffset: 0 });
    announce(scope, handoff.workerId);
  }
}

/** Also for the closed workers, which the reading leaves out. The notices of an outage are no longer true. */
function refreshCopies(scope: TeamScope, { id, name }: Machine): void {
  const { ledger, team } = scope;
  for (const worker of ledger.workers.onMachine(team.id, id)) {
    if (worker.remote) ledger.workers.update(worker, { remote: { ...worker.remote, name, trouble: null } });
    const unread = "teamId = ? AND recipient = ? AND state = 'queued' AND reason = 'machine' AND about = ?";
    for (const notice of ledger.messages.many(unread, team.id, COORDINATOR, worker.id))
      withdrawIfUnread(scope, notice.id);
  }
  announce(scope);
}
