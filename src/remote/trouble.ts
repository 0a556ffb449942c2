// A machine that can't be used. Its workers are then unknown, and whoever waits for them is told why.

import { elapsedSince, thisMoment } from "../base/clock.ts";
import { outsideJournals } from "../base/journal.ts";
import { ifLedgerAllows } from "../ledger/faults.ts";
import type { Machine, Trouble } from "../ledger/machines.ts";
import { notifyCoordinator } from "../mail/post.ts";
import type { TeamScope } from "../team/scope.ts";
import { announce } from "../team/scope.ts";

/** A line often comes back within seconds, and that is no news. */
export const OUTAGE_MS = 25_000;

export function noteTrouble(scope: TeamScope, { id }: Machine, text: string): void {
  const { ledger, runtime, team } = scope;
  const save = (): void => {
    const machine = ledger.machines.find(id);
    if (machine === undefined) return;
    const trouble = { text, sinceMs: machine.trouble?.sinceMs ?? runtime.now() };
    ledger.machines.update(machine, { trouble, missed: thisMoment(runtime) });
    for (const worker of ledger.workers.onMachine(team.id, id)) {
      if (worker.remote) ledger.workers.update(worker, { remote: { ...worker.remote, trouble } });
    }
    if (elapsedSince(runtime, trouble) >= OUTAGE_MS) tell(scope, machine, trouble);
    if (machine.trouble?.text !== text) announce(scope);
  };
  outsideJournals(() => ifLedgerAllows(() => ledger.transaction(save)));
}

/** For a call that was given up because its caller could wait no longer. That proves nothing of the machine. */
export function noteLate({ ledger, runtime }: TeamScope, machine: Machine): void {
  outsideJournals(() => ifLedgerAllows(() => void ledger.machines.update(machine, { missed: thisMoment(runtime) })));
}

/** A sentence for each machine with open workers whose news may be missing. */
export function machineWarnings({ ledger, team }: TeamScope): string[] {
  return ledger.machines
    .withOpenWorkers(team.id)
    .filter(({ missed }) => missed !== null)
    .map(({ name, trouble }) => `${trouble?.text ?? `${name} has not answered in time.`} Mail to and from it waits.`);
}

/** Once for each worker and outage, as a wait takes only the news of the workers that it names. */
function tell(scope: TeamScope, { id, name }: Machine, { text, sinceMs }: Trouble): void {
  for (const worker of scope.ledger.workers.openOn(scope.team.id, id)) {
    notifyCoordinator(scope, {
      about: worker.id,
      reason: "machine",
      key: `machine ${worker.id} ${sinceMs}`,
      text: `${worker.name} is out of reach. ${text} It may still be at work, and its mail moves once ${name} answers.`,
    });
  }
}
