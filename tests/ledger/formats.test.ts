import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { packagePath } from "../../src/base/package.ts";
import { currentRuntime } from "../../src/base/runtime.ts";
import { connectCore } from "../../src/core-client/connection.ts";
import { resolveEndpoint } from "../../src/core-client/endpoint.ts";
import { Database } from "../../src/ledger/database.ts";
import { ledgerPath } from "../../src/ledger/place.ts";
import { MIGRATIONS } from "../../src/ledger/schema.ts";
import { openSqlite } from "../../src/ledger/sqlite.ts";
import { teamKey } from "../../src/ledger/teams.ts";
import { tempFolder } from "../support/folders.ts";
import { testTeam } from "../support/team.ts";

const fixture = (format) => readFileSync(packagePath("fixtures", "ledgers", `v${format}.sql`), "utf8");

function restore(sql, path) {
  const handle = openSqlite(path);
  handle.exec(sql);
  handle.close();
  return path;
}

function schemaOf(path, format) {
  const database = new Database(path, MIGRATIONS.slice(0, format));
  onTestFinished(() => database.close());
  return database
    .all("SELECT sql FROM sqlite_schema WHERE sql IS NOT NULL ORDER BY name")
    .map(({ sql }) => sql.replace(/\s+/g, " "));
}

describe.each(MIGRATIONS.map((_, index) => index + 1))("a ledger of format %i", (format) => {
  test("has the schema that its migrations make: add a migration, then `npm run fixture:ledger`", () => {
    const saved = restore(fixture(format), join(tempFolder(), "saved.db"));
    expect(schemaOf(join(tempFolder(), "fresh.db"), format)).toEqual(schemaOf(saved, format));
  });

  test("opens whole, and its team carries on", async () => {
    const { sandbox, lead } = await testTeam();
    const connection = await connectCore(currentRuntime(), resolveEndpoint(currentRuntime(), sandbox.socket));
    connection.close();
    const { id, coreId } = teamKey(sandbox.root, connection.core.id);
    const moved = fixture(format)
      .replaceAll("/home/user", dirname(sandbox.root))
      .replaceAll("TEAM_ID", id)
      .replaceAll("CORE_ID", coreId);
    restore(moved, ledgerPath(sandbox.stateDir));
    const { library } = lead;

    const status = await library.status();
    expect(Object.fromEntries(status.workers.map(({ name, state }) => [name, state]))).toEqual({
      Prüfer: "closed",
      api: "closed",
      tests: "lost",
      docs: "unknown",
    });
    expect(status).toMatchObject({ monitor: { placement: "panel" }, coordinator: { live: false }, fences: [{}] });
    expect(await library.showWorker({ name: "api" })).toMatchObject({
      task: "Add paging",
      report: { status: "ready_for_review", summary: "Paging works" },
      worktree: { branch: "intercom/api" },
      handoff: { summary: "Left: the rate limit", git: { commitsAhead: 0, uncommitted: ["draft.txt"] } },
    });
    expect(await library.showWorker({ name: "prüfer" })).toMatchObject({
      conversation: "old-1",
      handoff: { summary: "Half done" },
    });
    expect((await library.log()).entries.map(({ action }) => action)).toEqual(
      expect.arrayContaining(["import", "worker close"]),
    );

    await library.takeover();
    expect((await library.inbox()).messages).toMatchObject([
      { from: "api", text: "Paging works" },
      { about: "tests", reason: "lost" },
    ]);
    await library.recover({ id: status.fences[0].id, abandon: true });
    await library.resumeWorkers({ all: true });
    await library.send({ to: "tests", text: "Cover 日本語 and \0 too", key: "once" });
    const { state, mail } = await library.showWorker({ name: "tests" });
    expect(state).not.toBe("lost");
    expect(mail.filter(({ kind }) => kind === "message")).toMatchObject([{ text: "Cover 日本語 and \0 too" }]);
  });
});
