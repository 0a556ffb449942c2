// Writes fixtures/ledgers/v<format>.sql: the ledger that real operations leave, with this machine's paths replaced.
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { cliScript, packagePath } from "../src/base/package.ts";
import { currentRuntime } from "../src/base/runtime.ts";
import { pollUntil } from "../src/base/wait.ts";
import { createIntercom, type Intercom } from "../src/index.ts";
import type { Database } from "../src/ledger/database.ts";
import { Ledger } from "../src/ledger/ledger.ts";
import { MIGRATIONS } from "../src/ledger/schema.ts";
import { identifySelf } from "../src/process/identity.ts";
import { type Sandbox, startSandbox } from "../src/sandbox/index.ts";

const WORKER = `intercom() { "$NODE" "$CLI" "$@"; }
NODE=$0 CLI=$1; intercom inbox; echo draft > draft.txt; intercom report ready_for_review "Paging works"
while mail=$(intercom inbox --wait --json); do case $mail in *handoff_request*) intercom handoff "Left: the rate limit";; esac; done`;

const OLD_WORKER = { sessionId: "old-1", name: "Prüfer", description: "Reviews", handoff: { summary: "Half done" } };

const home = realpathSync(mkdtempSync(join(tmpdir(), "intercom-fixture-")));
const sandbox = await startSandbox({ env: { PATH: process.env.PATH, HOME: home, SHELL: "/bin/sh" } });
try {
  const { address } = await sandbox.openTerminal({ tab: "lead" });
  const intercom = createIntercom({ env: sandbox.environment(address), cwd: sandbox.root, session: "lead-1" });
  await liveALittle(sandbox, intercom).finally(intercom.close);
  const ledger = new Ledger(sandbox.stateDir);
  const self = identifySelf(currentRuntime());
  ledger.conversations.hold(currentRuntime(), "lead-1", self);
  const [team] = ledger.teams.many("1");
  const standIns: [string | null | undefined, string][] = [
    [process.execPath, "/usr/bin/node"],
    [packagePath(), "/opt/intercom"],
    [dirname(sandbox.root), "/home/user"],
    [self.boot, "00000000-0000-0000-0000-000000000000"],
    [team?.id, "TEAM_ID"],
    [team?.coreId, "CORE_ID"],
  ];
  const sql = standIns.reduce(
    (text, [real, standIn]) => (real ? text.replaceAll(real, standIn) : text),
    dump(ledger.database),
  );
  ledger.close();
  mkdirSync(packagePath("fixtures", "ledgers"), { recursive: true });
  writeFileSync(packagePath("fixtures", "ledgers", `v${MIGRATIONS.length}.sql`), sql);
} finally {
  await sandbox.close();
  rmSync(home, { recursive: true });
}

/** Leaves a closed worker with a worktree, an imported one, a running one with mail, a monitor and a fence. */
async function liveALittle({ root, faults, environment }: Sandbox, intercom: Intercom): Promise<void> {
  const git = (...args: string[]): unknown =>
    execFileSync("git", args, { cwd: root, env: environment(), stdio: "pipe" });
  git("init");
  git("-c", "user.name=Test", "-c", "user.email=test@example.invalid", "commit", "--allow-empty", "--message=Start");
  mkdirSync(join(root, ".pi-intercom"));
  writeFileSync(join(root, ".pi-intercom", "config.json"), JSON.stringify({ version: 1, agents: [OLD_WORKER] }));
  await intercom.importWorkers();

  const argv = ["/bin/sh", "-c", WORKER, process.execPath, cliScript()];
  await intercom.startWorker({ name: "api", task: "Add paging", worktree: true, argv });
  await pollUntil(async () => (await intercom.showWorker({ name: "api" })).report ?? undefined, 30_000);
  await intercom.closeWorkers({ names: ["api"] });
  await intercom.startWorker({ name: "tests", role: "tester", argv: ["/bin/cat"] });
  await intercom.send({ to: "tests", text: "Cover 日本語 and \0 too", key: "once" });
  await intercom.openMonitor();
  faults.next("terminal.run", { reply: "hang_up" });
  await intercom.startWorker({ name: "docs", argv: ["/bin/cat"] }).catch(() => "Its fence is what is wanted.");
}

function dump(database: Database): string {
  type Part = { type: string; name: string; sql: string };
  const parts = database.all<Part>("SELECT type, name, sql FROM sqlite_schema WHERE sql IS NOT NULL");
  // Listeners name live sockets, and SQLite keeps its own tables.
  const own = parts.filter(({ name }) => !name.startsWith("sqlite_"));
  const rows = own
    .filter(({ type, name }) => type === "table" && name !== "listeners")
    .flatMap(({ name }) => {
      const columns = database.all<{ name: string }>("SELECT name FROM pragma_table_info(?)", name);
      const values = columns.map((column) => `quote("${column.name}")`).join(" || ', ' || ");
      const quoted = database.all<{ row: string }>(`SELECT ${values} AS row FROM ${name}`);
      return quoted.map(({ row }) => `INSERT INTO ${name} VALUES (${row})`);
    });
  const pragmas = ["PRAGMA journal_mode = WAL", `PRAGMA user_version = ${MIGRATIONS.length}`];
  const statements = [...pragmas, ...own.map(({ sql }) => sql), ...rows].map((statement) => `${statement};\n`);
  return `-- Written by scripts/ledger-fixture.ts. Once its format is released, this file never changes.\n${statements.join("")}`;
}
