// Keeps mail moving to and from the team's other machines, for as long as something here waits.

import { elapsedSince } from "../base/clock.ts";
import { Wakeup } from "../base/wait.ts";
import { statusOf } from "../core-client/terminal.ts";
import { ifLedgerAllows } from "../ledger/faults.ts";
import type { Machine } from "../ledger/machines.ts";
import { counterName } from "../ledger/teams.ts";
import { REREAD_MS } from "../mail/waiting.ts";
import type { Context } from "../team/context.ts";
import { teamTopic } from "../team/scope.ts";
import { digestOfRoster, rosterFor } from "./request.ts";
import { lacksRoster, POLL_MS, syncMachine } from "./sync.ts";

/** What this process last did for one machine. */
interface Followed {
  /** What core's events had shown of it, and when that last changed. */
  events: string;
  eventsMs: number;
  /** All that was due at the last try. The same is not tried again before the timer. */
  tried: string | undefined;
  triedMs: number;
  syncing: Promise<void> | undefined;
}

/** Follows until the context's signal aborts. `onCaughtUp` is called once every machine has been tried. */
export async function follow(context: Context, onCaughtUp: () => void): Promise<void> {
  const { ledger, team, client, runtime } = context;
  const followed = new Map<string, Followed>();

  const look = (machine: Machine): Promise<void> | undefined => {
    const state = followed.get(machine.id) ?? {
      events: "",
      eventsMs: 0,
      tried: undefined,
      triedMs: 0,
      syncing: undefined,
    };
    followed.set(machine.id, state);
    const events = eventsOf(context, machine);
    if (events !== state.events) Object.assign(state, { events, eventsMs: runtime.steadyNow() });
    if (state.syncing) return state.syncing;

    const due = dueOn(context, machine, state);
    if (due === undefined || (due === state.tried && runtime.steadyNow() - state.triedMs < POLL_MS)) return undefined;
    Object.assign(state, { tried: due, triedMs: runtime.steadyNow() });
    state.syncing = syncMachine(context.afresh(context.signal), machine, {
      isDue: (now) => dueOn(context, now, state) !== undefined,
    })
      // A call saves why its machine can't be used, and that is shown with its workers.
      .catch(() => undefined)
      .finally(() => {
        state.syncing = undefined;
        wakeup.notify();
      });
    return state.syncing;
  };

  const wakeup = new Wakeup();
  const events = client.watch.listen(wakeup.notify);
  const signals = await context.link.listen([teamTopic(team)], wakeup.notify);
  try {
    // Without the subscription, news that came just after a pull would wait for the timer.
    while (!client.watch.hasHeard) await wakeup.wait(REREAD_MS, context.signal);
    void Promise.all(ledger.machines.withOpenWorkers(team.id).map(look)).then(onCaughtUp);
    for (;;) {
      await wakeup.wait(REREAD_MS, context.signal);
      ifLedgerAllows(() => ledger.machines.withOpenWorkers(team.id).forEach(look));
    }
  } finally {
    signals.close();
    events.close();
    await Promise.all([...followed.values()].map(({ syncing }) => syncing));
  }
}

/** What a call would do for the machine now, as a text that changes with it. Undefined if there is nothing. */
function dueOn(context: Context, machine: Machine, { events, eventsMs }: Followed): string | undefined {
  const { ledger, team, client, runtime } = context;
  const { tag, counter, heard, missed } = machine;
  const version = client.watch.remoteVersions.get(counterName(tag ?? "")) ?? 0;
  const last = missed ?? heard;
  const due = [
    // A time that lies ahead is from before a reboot.
    (!heard || heard.askedMs < eventsMs || heard.askedMs > runtime.steadyNow()) && events,
    version > counter && version,
    ledger.crossings.unsent(team.id, machine.id).at(-1)?.id,
    lacksRoster(context, machine) && digestOfRoster(rosterFor(context, machine)),
  ];
  const isPollDue = last === null || elapsedSince(runtime, last) >= POLL_MS;
  return due.some(Boolean) || isPollDue ? JSON.stringify(due) : undefined;
}

/** A worker's end or its dialog is no mail until its machine is asked, so core's events for its terminal count too. */
function eventsOf({ ledger, team, client }: Context, { id }: Machine): string {
  const terminals = client.watch.terminalsOf(team.coreId);
  const sql =
    "SELECT terminal ->> 'address' AS address FROM records WHERE teamId = ? AND stage = 'submitted' AND remote ->> 'machine' = ?";
  const shown = ledger.database.all<{ address: string }>(sql, team.id, id).flatMap(({ address }) => {
    const terminal = terminals?.get(address);
    const isPlain = terminal?.state === "live" && terminal.turn === 0 && !statusOf(terminal);
    return isPlain ? [] : [[address, terminal?.state, terminal?.turn, terminal && statusOf(terminal)?.state]];
  });
  return JSON.stringify([client.watch.gaps, shown]);
}
