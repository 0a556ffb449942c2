// One case's two machines, and a record of what was sent and read on each.
import { existsSync, readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { writeFiles } from "../../support/files.ts";
import { git } from "../../support/git.ts";
import { teamWithMachines } from "../../support/machines.ts";
import { HANDOFF, query } from "../world.ts";

/** Both apps are paused, so that a run's steps are the same each time. */
export async function newWorld() {
  const env = { NODE_COMPILE_CACHE: join(tmpdir(), "compiled") };
  const { sandbox, box, lead, root } = await teamWithMachines({ box: {} }, { env, options: { app: false, env } });
  sandbox.app.pause();
  writeFiles(box.environment().HOME, { ".config/herdr-intercom/config.json": '{"layout":{"appGraceMs":0}}' });
  for (const clone of [root, box.root]) {
    git(clone, "config", "user.name", "Pat");
    git(clone, "config", "user.email", "pat@example.invalid");
  }
  const journal = join(dirname(box.root), "journal");
  const linesOf = (path: string) => (existsSync(path) ? readFileSync(path, "utf8").split("\n").slice(0, -1) : []);
  return {
    sandbox,
    box,
    lead,
    root,
    library: lead.library,
    worktree: `${box.root}.worktrees/api`,
    worker: [process.execPath, fileURLToPath(new URL("worker.mjs", import.meta.url)), journal, HANDOFF],
    /** The texts that the coordinator has had accepted for `api`, in order. */
    accepted: [] as string[],
    /** What the coordinator has read. */
    read: [],
    /** What the worker has read, and answered if it is the coordinator's. */
    received: () => linesOf(journal).map((line) => JSON.parse(line)),
    atHome: (sql: string) => query(join(sandbox.stateDir, "ledger.db"), sql),
    onBox: (sql: string) => query(join(box.stateDir, "ledger.db"), sql),
    async close() {
      await Promise.all([lead.library.close(), box.person.library.close()]);
      await sandbox.close();
    },
  };
}

export type World = Awaited<ReturnType<typeof newWorld>>;
