import { mkdirSync, mkdtempSync, realpathSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { IntercomError, messageOf } from "../base/errors.ts";
import { type CoreConnection, connectCore } from "../core-client/connection.ts";
import type { TerminalRef } from "../ledger/teams.ts";
import { withLayoutLock } from "../lifecycle/layout.ts";
import { type Action, runOperation } from "../operations/run.ts";
import { Client } from "../team/client.ts";
import type { Context } from "../team/context.ts";

export const WORKER = "doctor-check";

/** How long the app gets for each thing that it should do. It normally takes under a second. */
export const APP_WAIT_MS = 3000;

/** Outranks the user's own settings, where those would change what the check does. */
const CONFIG = { monitor: { autoOpen: false }, maxWorkers: null, layout: { appGraceMs: APP_WAIT_MS } };

export interface Herdr {
  readonly version: string;
  /** The check starts nothing on these, so its closes needn't depend on reaching them. */
  readonly machines: readonly string[];
}

/**
 * The check's own team. One temporary folder is both its root and its state folder, so it shares no row with the user's
 * teams, and deleting the folder removes all that it has stored.
 */
export class Trial {
  readonly folder: string;
  readonly client: Client;
  readonly herdr: Herdr;
  /** The one terminal that is started outside an operation, and so isn't in the ledger. */
  child: TerminalRef | undefined;
  readonly #usersTeam: Context | undefined;

  constructor({ runtime, options }: Client, herdr: Herdr, usersTeam: Context | undefined) {
    this.folder = makeFolder(runtime.temp);
    const env = { ...runtime.env, INTERCOM_STATE_DIR: this.folder };
    this.client = new Client({ ...runtime, env }, { root: this.folder, socket: options.socket });
    this.herdr = herdr;
    this.#usersTeam = usersTeam;
  }

  /**
   * Runs an ordinary operation to its end: an interrupt in the middle could leave a fence. It holds the layout's lock in
   * the user's state folder too, so that none of the user's commands meets a conflict because of it.
   */
  run<Input, Result>(operation: Action<Input, Result>, input: NoInfer<Input>): Promise<Result> {
    const work = (): Promise<Result> => runOperation(this.client, operation, input);
    return this.#usersTeam ? withLayoutLock(this.#usersTeam, work) : work();
  }

  async withCore<T>(work: (core: CoreConnection) => Promise<T>): Promise<T> {
    const core = await connectCore(this.client.runtime, this.client.endpoint);
    try {
      return await work(core);
    } finally {
      core.close();
    }
  }
}

function makeFolder(temp: string): string {
  try {
    const folder = realpathSync.native(mkdtempSync(join(temp, "intercom-doctor-")));
    mkdirSync(join(folder, ".intercom"));
    writeFileSync(join(folder, ".intercom", "config.json"), JSON.stringify(CONFIG));
    return folder;
  } catch (cause) {
    throw new IntercomError("ledger_unavailable", `The live check can't make its folder: ${messageOf(cause)}.`, {
      hint: "Set TMPDIR to a folder that you can write to.",
      cause,
    });
  }
}
