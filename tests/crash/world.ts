// One case's sandbox: a coordinator, things that are not the operation's to touch, and a record of what happened.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { fileURLToPath } from "node:url";
import { createIntercom } from "../../src/index.ts";
import { checkedSandbox } from "../support/sandbox.ts";

export const HANDOFF = "my own last words";

/** The app is paused, so that a run's steps are the same each time. The sweep lets it catch up at chosen moments. */
export async function newWorld({ withTeam }) {
  const sandbox = await checkedSandbox({ app: false });
  const folder = dirname(sandbox.root);
  mkdirSync(join(folder, "herdr-intercom"));
  writeFileSync(join(folder, "herdr-intercom", "config.json"), '{"layout":{"appGraceMs":0}}');
  const lead = (await sandbox.openTerminal({ tab: "lead" })).address;
  await sandbox.app.split(lead);
  await sandbox.openTerminal({ tab: "api" });
  await sandbox.openTerminal({ parent: lead, place: false });
  const env = {
    ...sandbox.environment(lead),
    HOME: folder,
    XDG_CONFIG_HOME: folder,
    PATH: `${folder}:${process.env.PATH}`,
    NODE_COMPILE_CACHE: join(tmpdir(), "compiled"),
  };
  const library = createIntercom({ env, cwd: sandbox.root });
  if (withTeam) await library.startWorker({ name: "api-two", argv: ["cat"] });

  const journal = join(folder, "journal");
  const world = {
    sandbox,
    folder,
    env,
    lead,
    library,
    others: sandbox.terminals(),
    layout: sandbox.document(),
    worker: [process.execPath, fileURLToPath(new URL("worker.mjs", import.meta.url)), journal, HANDOFF],
    /** The texts of messages to `api` that Intercom said it had stored. */
    accepted: [] as string[],
    /** Calls that core has yet to run, although their sender is dead. */
    delayed: [],
    /** The terminals that the operation and its set-up have started. */
    own: () => sandbox.terminals().slice(world.others.length),
    received: (): string[] =>
      existsSync(journal) ? readFileSync(journal, "utf8").split("\n").slice(0, -1).map(parse) : [],
    query: (sql: string) => query(join(sandbox.stateDir, "ledger.db"), sql),
    async close() {
      await library.close();
      await sandbox.close();
    },
  };
  return world;
}

export type World = Awaited<ReturnType<typeof newWorld>>;

const parse = (line: string) => JSON.parse(line);

/** Reads the ledger without Intercom's code. Before its first write, there is nothing in it. */
export function query(path: string, sql: string) {
  if (!existsSync(path)) return [];
  const database = new DatabaseSync(path, { timeout: 30_000 });
  try {
    return database.prepare("SELECT 1 FROM sqlite_schema").get() ? database.prepare(sql).all() : [];
  } finally {
    database.close();
  }
}

/** Each tab's name and terminals. */
export function tabsOf({ sandbox }: World) {
  const terminalsOf = (node) => node.children?.flatMap(terminalsOf) ?? [node.content.terminal];
  return sandbox
    .document()
    .spaces.flatMap(({ tabs }) => tabs.map(({ name, root }) => ({ name, terminals: terminalsOf(root) })));
}

/** As when a window opens: it reads the layout before it removes dead panes and adopts. */
export async function letAppCatchUp({ sandbox, lead }: World) {
  // A person's action begins with that read, and this one changes nothing.
  await sandbox.app.retitlePane(lead, "");
  await sandbox.app.sync();
}
