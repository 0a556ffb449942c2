import { closeSync, constants, openSync, writeSync } from "node:fs";
import type { Runtime } from "../base/runtime.ts";
import { printableLine, shorten } from "../base/text.ts";
import { type StatusReport, statusSequence } from "../core-client/status-report.ts";
import { livenessOf, type ProcessIdentity, processTable } from "../process/identity.ts";

const MESSAGE_CHARACTERS = 300;

/** Tells core the state of an agent that doesn't report it, by writing to that agent's terminal. */
export class StatusReporter {
  readonly #runtime: Runtime;
  readonly #agent: ProcessIdentity;
  #reported = "";

  constructor(runtime: Runtime, agent: ProcessIdentity) {
    this.#runtime = runtime;
    this.#agent = agent;
  }

  /** A report that can't be written is tried again at the next call. */
  report(status: StatusReport): void {
    const msg = status.msg && shorten(printableLine(status.msg), MESSAGE_CHARACTERS);
    const sequence = statusSequence({ ...status, msg });
    const isInHerdr = Boolean(this.#runtime.env.HC_TERMINAL_ID);
    if (isInHerdr && sequence !== this.#reported && this.#write(sequence)) this.#reported = sequence;
  }

  /** Another process reports for the agent now, so what core has is no longer known. */
  forget(): void {
    this.#reported = "";
  }

  #write(sequence: string): boolean {
    try {
      // The device is looked up each time, because once the agent has ended it can be another terminal's.
      const isAlive = livenessOf(this.#runtime, this.#agent) === "alive";
      const device = isAlive && processTable(this.#runtime).terminal(this.#agent.pid);
      if (!device) return false;
      const file = openSync(device, constants.O_WRONLY | constants.O_NOCTTY);
      try {
        return writeSync(file, sequence) === sequence.length;
      } finally {
        closeSync(file);
      }
    } catch {
      return false;
    }
  }
}
