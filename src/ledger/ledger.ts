import { mkdirSync } from "node:fs";
import { currentRuntime, type Runtime } from "../base/runtime.ts";
import { Checks } from "./checks.ts";
import { Conversations } from "./conversations.ts";
import { Crossings } from "./crossings.ts";
import { Database } from "./database.ts";
import { Events } from "./events.ts";
import { ledgerFault } from "./faults.ts";
import { Handoffs } from "./handoffs.ts";
import { HomeCalls } from "./home-calls.ts";
import { LayoutWrites } from "./layout-writes.ts";
import { Listeners } from "./listeners.ts";
import { Locks } from "./locks.ts";
import { Machines } from "./machines.ts";
import { Merges } from "./merges.ts";
import { Messages } from "./messages.ts";
import { Permissions } from "./permissions.ts";
import { ledgerPath } from "./place.ts";
import { Ports } from "./ports.ts";
import { Records } from "./records.ts";
import { MIGRATIONS } from "./schema.ts";
import { Sightings } from "./sightings.ts";
import { TaskEntries } from "./task-entries.ts";
import { Tasks } from "./tasks.ts";
import { Teams } from "./teams.ts";
import { Trusts } from "./trusts.ts";
import { Usages } from "./usages.ts";
import { Workers } from "./workers.ts";

/** Everything that Intercom remembers, for every team of one user. */
export class Ledger {
  readonly stateDir: string;
  readonly database: Database;
  readonly locks: Locks;
  readonly teams: Teams;
  readonly records: Records;
  readonly workers: Workers;
  readonly handoffs: Handoffs;
  readonly messages: Messages;
  readonly merges: Merges;
  readonly checks: Checks;
  readonly events: Events;
  readonly conversations: Conversations;
  readonly listeners: Listeners;
  readonly layoutWrites: LayoutWrites;
  readonly tasks: Tasks;
  readonly taskEntries: TaskEntries;
  readonly trusts: Trusts;
  readonly ports: Ports;
  readonly permissions: Permissions;
  readonly sightings: Sightings;
  readonly usages: Usages;
  readonly machines: Machines;
  readonly crossings: Crossings;
  readonly homeCalls: HomeCalls;

  constructor(stateDir: string, runtime: Runtime = currentRuntime()) {
    const path = ledgerPath(stateDir);
    try {
      mkdirSync(stateDir, { recursive: true, mode: 0o700 });
    } catch (error) {
      throw ledgerFault(path, error);
    }
    const database = new Database(path, MIGRATIONS, runtime);
    this.stateDir = stateDir;
    this.database = database;
    this.locks = new Locks(stateDir, runtime);
    this.teams = new Teams(database);
    this.records = new Records(database);
    this.workers = new Workers(database);
    this.handoffs = new Handoffs(database);
    this.messages = new Messages(database);
    this.merges = new Merges(database);
    this.checks = new Checks(database);
    this.events = new Events(database);
    this.conversations = new Conversations(database);
    this.layoutWrites = new LayoutWrites(database);
    this.tasks = new Tasks(database);
    this.taskEntries = new TaskEntries(database);
    this.trusts = new Trusts(database);
    this.ports = new Ports(database);
    this.usages = new Usages(database);
    this.sightings = new Sightings(database);
    this.permissions = new Permissions(database);
    this.listeners = new Listeners(database);
    this.machines = new Machines(database);
    this.crossings = new Crossings(database);
    this.homeCalls = new HomeCalls(database);
  }

  transaction<T>(work: () => T): T {
    return this.database.transaction(work);
  }

  durably<T>(work: () => T): T {
    return this.database.durably(work);
  }

  close(): void {
    this.locks.close();
    this.database.close();
  }
}
