// A sandbox with a coordinator on the library. Its programs only idle: the workers' side is played in this process,
// through the real operations, so that a scenario runs the same way each time.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { currentRuntime } from "../../src/base/runtime.ts";
import { admitInput } from "../../src/delivery/activity.ts";
import { createIntercom } from "../../src/index.ts";
import { Ledger } from "../../src/ledger/ledger.ts";
import * as mail from "../../src/operations/mail.ts";
import { runOperation } from "../../src/operations/run.ts";
import { Client } from "../../src/team/client.ts";
import { checkedSandbox } from "../support/sandbox.ts";
import { Judge, tabsOf, terminalsIn } from "./judge.ts";
import { Liveness } from "./liveness.ts";

export class World {
  judge = new Judge(this);
  liveness = new Liveness(this);
  machine = { connected: true, parent: undefined };
  /** The text of every message that was accepted, and of every one that a worker has read. */
  accepted = [];
  received = [];
  workerSessions = new Set();
  sandbox;
  lead;
  ledger;
  #libraries = [];
  #serial = 0;

  constructor(tally) {
    this.count = (what) => tally.set(what, (tally.get(what) ?? 0) + 1);
  }

  async open({ appGraceMs, usedAddresses }, env = undefined) {
    this.sandbox = await checkedSandbox({ app: false, onReply: this.judge.onReply, env });
    const { root, stateDir, faults } = this.sandbox;
    mkdirSync(join(root, ".intercom"));
    writeFileSync(join(root, ".intercom", "config.json"), JSON.stringify({ layout: { appGraceMs } }));
    writeFileSync(join(root, "idle"), "#!/bin/sh\nexec cat\n", { mode: 0o755 });
    faults.skipAddresses(usedAddresses);
    this.ledger = new Ledger(stateDir);
    await this.seatCoordinator();
  }

  async close() {
    for (const each of [...this.#libraries, ...this.workerSessions, this.ledger]) await each?.close();
    await this.sandbox?.close();
  }

  unique(what) {
    return `${what} ${++this.#serial}`;
  }

  placed() {
    return tabsOf(this.sandbox.document()).flatMap(terminalsIn);
  }

  /** When the coordinator's terminal has gone, the person opens another and goes on from there. */
  async seatCoordinator() {
    const { sandbox, lead } = this;
    const isLead = ({ address, created_ms, state }) =>
      address === lead?.address && created_ms === lead.createdMs && state === "live";
    if (sandbox.terminals().some(isLead)) return;
    const { address, created_ms: createdMs } = await sandbox.openTerminal({ tab: "lead" });
    // The monitor is run by the library's own Node. A real one would make calls at times of its own.
    const { execPath } = process;
    process.execPath = join(sandbox.root, "idle");
    const library = createIntercom({ env: sandbox.environment(address), cwd: sandbox.root });
    process.execPath = execPath;
    this.#libraries.push(library);
    this.lead = { address, createdMs, library };
    await library.takeover();
  }

  recordOf({ token }) {
    return this.ledger.records.withToken(token ?? "");
  }

  handoffsOf(worker) {
    return this.ledger.handoffs.allOf(this.recordOf(worker).workerId).map(({ summary }) => summary);
  }

  /** The running workers that Intercom would recognise. */
  workers() {
    const isKnown = (worker) => ![undefined, "run_pending", "closed"].includes(this.recordOf(worker)?.stage);
    return this.judge.running().filter((worker) => !worker.pidReused && isKnown(worker));
  }

  async readMail(worker, signal) {
    const { messages } = await runOperation(this.sessionOf(worker), mail.inbox, { wait: Boolean(signal) }, { signal });
    worker.inputs += messages.length;
    this.received.push(...messages.map(({ text }) => text));
    this.liveness.noteRead(worker, messages);
    return messages;
  }

  async handOff(worker) {
    const handoff = { summary: this.unique("handoff"), inputs: worker.inputs };
    await runOperation(this.sessionOf(worker), mail.handoff, { summary: handoff.summary });
    worker.handoff = handoff;
  }

  /** A person types to the worker. It is synchronous, so it fits between any two of the coordinator's writes. */
  type(worker) {
    const { runtime, ledger, link } = this.sessionOf(worker);
    const { teamId, workerId } = this.recordOf(worker);
    const text = this.unique("typed");
    if (admitInput({ runtime, ledger, link, team: ledger.teams.find(teamId) }, workerId, text)) worker.inputs++;
    else {
      this.count("input held by a commit");
      this.accepted.push(text);
    }
  }

  /** Answers every request for a handoff, until the signal aborts. */
  async attend(worker, signal) {
    try {
      for (;;) {
        const messages = await this.readMail(worker, signal);
        if (messages.some(({ kind }) => kind === "handoff_request")) await this.handOff(worker);
      }
    } catch (error) {
      if (!signal.aborted && this.workers().includes(worker)) throw error;
    }
  }

  sessionOf(worker) {
    const env = { ...this.sandbox.environment(worker.address), INTERCOM_TOKEN: worker.token };
    worker.session ??= new Client(currentRuntime({ env, cwd: this.sandbox.root, pid: worker.pid }));
    this.workerSessions.add(worker.session);
    return worker.session;
  }
}
