import type { Core } from "./core/core.ts";
import type { ArmedFault, Call, CallMatch, Fault } from "./core/faults.ts";
import type { Machine } from "./core/machines.ts";
import { PARAMS, readParams } from "./core/params.ts";
import type { TerminalRecord } from "./core/record.ts";
import type { Server } from "./core/server.ts";

/** Injects failures. Faults on calls apply to clients only, never to calls by the app or the sandbox. */
export interface Faults {
  /** Applies a fault to one future call that matches. */
  next(match: CallMatch, fault: Fault): ArmedFault;
  /** Pauses the next matching call, before or after it takes effect, until `release` is called. */
  hold(match: CallMatch, when?: "before" | "after"): { readonly reached: Promise<Call>; release(): void };
  /** Core accepts calls and runs none, until the returned function is called. */
  stopAnswering(): () => void;
  /** Drops all connections, and resets core's pid and event numbers. Programs survive. */
  restartCore(): Promise<void>;
  /** A restart that deletes core's socket, as an update does. Core stays away until the returned function is called. */
  updateCore(): Promise<() => Promise<void>>;
  /** Ends every program with `host_shutdown`. Kept terminals get a shell. */
  reboot(): Promise<void>;
  /** Ends every program, and addresses start again at `t1`. With `keepId`, core's id and documents stay. */
  wipe(options?: { readonly keepId?: boolean }): Promise<void>;
  /** Deletes a finished terminal's record, as core does after a day. */
  prune(address: string): void;
  setMachines(machines: readonly Machine[]): void;
  /** Starts a program as another core does that has added this one. `parent` is its terminal, such as `laptop/t3`. */
  runFromPeer(parent: string, argv: readonly string[]): TerminalRecord;
  /** From now on, reading the history of a full-screen program that is at rest takes this long. */
  slowReads(ms: number): void;
  /** Sends `missed` to every subscriber. */
  missEvents(): void;
  /** Skips addresses, as if that many terminals had been created and removed. */
  skipAddresses(count: number): void;
}

export function createFaults(core: Core, server: Server): Faults {
  return {
    next: (match, fault) => server.faults.arm(match, fault),
    hold(match, when = "before") {
      const released = deferred();
      const reached = new Promise<Call>((resolve) => {
        const wait = (call: Call): Promise<void> => {
          resolve(call);
          return released.promise;
        };
        server.faults.arm(match, { [when]: wait });
      });
      return { reached, release: released.resolve };
    },
    stopAnswering() {
      const { promise, resolve } = deferred();
      server.stall = promise;
      return resolve;
    },
    restartCore: () => server.restart(),
    updateCore: () => server.beginUpdate(),
    reboot: () => server.restart(() => core.killAllPrograms("host_shutdown")),
    wipe: ({ keepId = false } = {}) => server.restart(() => core.wipe(keepId)),
    prune: (address) => core.remove(core.find(address)),
    setMachines(machines) {
      core.machines = machines;
      if (machines.some(({ state }) => state === "connected")) core.events.miss();
    },
    runFromPeer: (parent, argv) => core.run(readParams(PARAMS.run, { argv }), parent).snapshot(),
    slowReads(ms) {
      core.scrollMs = ms;
    },
    missEvents: () => core.events.miss(),
    skipAddresses(count) {
      core.counter += count;
    },
  };
}

function deferred(): { promise: Promise<void>; resolve: () => void } {
  let settle: () => void;
  const promise = new Promise<void>((resolve) => {
    settle = resolve;
  });
  return { promise, resolve: () => settle() };
}
