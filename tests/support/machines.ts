// A team whose home has joined other machines, each with a core, a ledger, an Intercom and a clone of its own.
import { chmodSync } from "node:fs";
import { delimiter, join } from "node:path";
import { expect } from "vitest";
import { Ledger } from "../../src/ledger/ledger.ts";
import { POLL_MS } from "../../src/remote/sync.ts";
import { writeFiles } from "./files.ts";
import { tempFolder } from "./folders.ts";
import { git, makeRepository } from "./git.ts";
import { startPuppet } from "./puppet.ts";
import { actor, CLI, testTeam } from "./team.ts";

/** News that comes within this time of the last call was not brought by home's timer. */
export const BEFORE_THE_TIMER_MS = POLL_MS / 2;

/** A folder for PATH, whose `intercom` runs these shell lines. */
export function installed(lines = `exec '${process.execPath}' '${CLI}' "$@"`, folder = tempFolder()) {
  chmodSync(join(writeFiles(folder, { intercom: `#!/bin/sh\n${lines}\n` }), "intercom"), 0o755);
  return folder;
}

/**
 * Adds a machine with a clone of the sandbox's repository. Its `person` acts there, and `install` replaces its
 * `intercom`, which comes before `path` on its PATH.
 */
export async function joinMachine(sandbox, name, { path = process.env.PATH, ...options } = {}) {
  const bin = installed();
  const machine = await sandbox.addMachine(name, {
    app: { tickMs: 50, flushMs: 40 },
    ...options,
    env: { PATH: `${bin}${delimiter}${path}`, ...options.env },
  });
  git(sandbox.root, "clone", "--quiet", "--no-local", sandbox.root, machine.root);
  return {
    ...machine,
    home: machine.environment().HOME,
    install: (lines) => installed(lines, bin),
    person: actor(machine, undefined),
    /** The actions that home has asked for, oldest first. */
    actions: () => requestsTo(machine).map(({ exchange }) => exchange?.action ?? "greet"),
  };
}

/** `machines` gives each one's settings in the user's configuration, and `config` the rest of that file. */
export async function teamWithMachines(machines = { box: {} }, { config = {}, env = {}, options = {} } = {}) {
  const { sandbox, lead: plain } = await testTeam();
  const root = makeRepository(sandbox.root);
  const joined = {};
  for (const name of Object.keys(machines)) joined[name] = await joinMachine(sandbox, name, options);
  const folder = tempFolder();
  const configure = (more = {}) => {
    const listed = Object.entries(machines).map(([name, own]) => [name, { root: joined[name].root, ...own }]);
    writeFiles(folder, {
      "herdr-intercom/config.json": JSON.stringify({ machines: Object.fromEntries(listed), ...config, ...more }),
    });
  };
  configure();
  const lead = actor(sandbox, plain.address, { env: { XDG_CONFIG_HOME: folder, ...env } });
  return {
    ...joined,
    sandbox,
    root,
    lead,
    configure,
    puppet: (name, request = {}) => startPuppet(lead, name, { on: Object.keys(machines)[0], ...request }),
    /** Waits for a state, as `status` gives a machine only a second and the tests share few cores. */
    async inState(name, state) {
      const find = async () => (await lead.library.status()).workers.find((worker) => worker.name === name);
      let found: unknown;
      await expect
        .poll(async () => {
          found = await find();
          return found?.state;
        })
        .toBe(state);
      return found;
    },
  };
}

export const requestOf = ({ params }) => JSON.parse(Buffer.from(params.input, "base64").toString());

export const requestsTo = (machine) => machine.calls.filter(({ method }) => method === "machine.exec").map(requestOf);

/** Matches the calls of one action, for `line.cutAt`. */
export const ofAction = (action) => (call) =>
  call.method === "machine.exec" && requestOf(call).exchange?.action === action;

/** Runs SQL on the ledger of home or of a machine, with no call between the two. */
export function rowsOf({ stateDir }, sql, ...values) {
  const ledger = new Ledger(stateDir);
  try {
    return ledger.database.all(sql, ...values);
  } finally {
    ledger.close();
  }
}
