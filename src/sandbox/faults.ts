import type { Core } from "./core/core.ts";
import type { ArmedFault, Call, CallMatch, Fault } from "./core/faults.ts";
import type { Machine } from "./core/machines.ts";
import type { Server } from "./core/server.ts";

/** What can go wrong, on demand. Faults on calls apply to clients only, never to the app or the sandbox. */
export interface Faults {
  /** Arms a fault for one call. */
  next(match: CallMatch, fault: Fault): ArmedFault;
  /** Holds the next matching call before or after its effect, until `release`. */
  hold(match: CallMatch, when?: "before" | "after"): { readonly reached: Promise<Call>; release(): void };
  /** Core accepts calls and runs none, until the returned function is called. */
  stopAnswering(): () => void;
  /** Drops all connections, and resets core's pid and event numbers. Programs survive. */
  restartCore(): Promise<void>;
  /** Ends every program with `host_shutdown`. Kept terminals get a shell. */
  reboot(): Promise<void>;
  /** Ends every program, and addresses start again at `t1`. With `keepId`, core's id and documents stay. */
  wipe(options?: { readonly keepId?: boolean }): Promise<void>;
  /** Deletes a finished terminal's record, as core does after a day. */
  prune(address: string): void;
  setMachines(machines: readonly Machine[]): void;
  /** Sends `missed` to every subscriber. */
  missEvents(): void;
  /** Uses up addresses, as if that many terminals had come and gone. */
  skipAddresses(count: number): void;
}

export function createFaults(core: Core, server: Server): Faults {
  return {
    next: (match, fault) => server.faults.arm(match, fault),
    hold(match, when = "before") {
      const released = gate();
      const reached = new Promise<Call>((resolve) => {
        const wait = (call: Call): Promise<void> => {
          resolve(call);
          return released.opened;
        };
        server.faults.arm(match, { [when]: wait });
      });
      return { reached, release: released.open };
    },
    stopAnswering() {
      const { opened, open } = gate();
      server.stall = opened;
      return open;
    },
    restartCore: () => server.restart(),
    reboot: () => server.restart(() => core.cutPower("host_shutdown")),
    wipe: ({ keepId = false } = {}) => server.restart(() => core.wipe(keepId)),
    prune: (address) => core.remove(core.find(address)),
    setMachines(machines) {
      core.machines = machines;
      if (machines.some(({ state }) => state === "connected")) core.events.miss();
    },
    missEvents: () => core.events.miss(),
    skipAddresses(count) {
      core.counter += count;
    },
  };
}

function gate(): { opened: Promise<void>; open: () => void } {
  let open: () => void;
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { opened, open: () => open() };
}
