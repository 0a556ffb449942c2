import { describe, expect, test } from "vitest";
import { writeFiles } from "../support/files.ts";
import { homeWithIdleAgent } from "../support/idle-agent.ts";
import { conflictOnce, tabsOf } from "../support/layout.ts";
import { actor, DEAF, testTeam } from "../support/team.ts";

const REAL_TIMING = { tickMs: 500, flushMs: 400 };
/** Room for a tick on a busy machine. Each wait ends as soon as the app has caught up. */
const LONG_GRACE = { layout: { appGraceMs: 20_000 } };

async function teamWithApp(app = REAL_TIMING) {
  const team = await testTeam({ app });
  writeFiles(team.sandbox.root, { ".intercom/config.json": LONG_GRACE });
  return { ...team, start: (name) => team.lead.library.startWorker({ name, argv: DEAF }) };
}

test("a close just after a rename raises no toast", async () => {
  const { sandbox, lead, start } = await teamWithApp();
  await Promise.all(["api", "web"].map(start));
  await lead.library.renameTab({ target: "api", title: "new" });
  await lead.library.closeWorkers({ names: ["web"], noHandoff: true });
  expect(sandbox.app.toasts).toEqual([]);
});

describe("an app that has stopped is given the grace, and no more,", () => {
  const GRACE_MS = 1500;

  async function teamWithStoppedApp() {
    const { sandbox, lead, start } = await teamWithApp({});
    const [, web] = await Promise.all(["api", "web"].map(start));
    writeFiles(sandbox.root, { ".intercom/config.json": { layout: { appGraceMs: GRACE_MS } } });
    sandbox.app.pause();
    return {
      rename: (title) => lead.library.renameTab({ target: "api", title }),
      close: () => lead.library.closeWorkers({ names: ["web"], noHandoff: true }),
      killedAtMs: async () => (await sandbox.finished(web.terminal)).finished_ms,
    };
  }

  test.each([[["new"]], [["new", "api"]]])("between the renames %j and a kill", async (titles) => {
    const { rename, close, killedAtMs } = await teamWithStoppedApp();
    const began = Date.now();
    for (const title of titles) await rename(title);
    await close();
    expect((await killedAtMs()) - began).toBeGreaterThanOrEqual(GRACE_MS);
  });

  test("between a kill and a rename", async () => {
    const { rename, close, killedAtMs } = await teamWithStoppedApp();
    const closing = close();
    const killed = await killedAtMs();
    await rename("new");
    expect(Date.now() - killed).toBeGreaterThanOrEqual(GRACE_MS);
    await closing;
  });
});

test("a core that has no app is never waited for", { timeout: 50_000 }, async () => {
  const { sandbox, lead } = await testTeam({ app: false });
  await sandbox.call("terminal.label", { terminal: lead.address, labels: { "herdr.seen": "" } });
  // One wait of this length would outlast the test.
  writeFiles(sandbox.root, { ".intercom/config.json": { layout: { appGraceMs: 60_000 } } });
  await lead.library.startWorker({ name: "api", argv: DEAF });
  await lead.library.renameTab({ target: "api", title: "new" });
  await lead.library.closeWorkers({ names: ["api"], noHandoff: true });
  expect(tabsOf(sandbox)).toEqual([["lead", lead.address]]);
});

test("a start from a tab that the app has yet to label leaves keep off", async () => {
  const { sandbox } = await teamWithApp();
  sandbox.app.pause();
  const { address } = await sandbox.openTerminal({ tab: "new" });
  const starting = actor(sandbox, address).library.startWorker({ name: "api", argv: DEAF });
  // The app's next tick comes only when the start has begun to wait for it, or has labelled the worker.
  await expect
    .poll(() =>
      sandbox
        .clientCalls("terminal.run", "events.subscribe", "terminal.label")
        .map(({ method }) => method)
        .join(),
    )
    .toContain("terminal.run,");
  sandbox.app.resume();
  const { terminal } = await starting;
  await sandbox.app.sync();
  expect([sandbox.terminal(terminal).keep, sandbox.app.toasts]).toEqual([false, []]);
});

test("up starts every agent, in the file's order, before the app has read the first tab", async () => {
  const { sandbox, lead } = await teamWithApp();
  const names = ["c", "a", "d", "b"];
  writeFiles(sandbox.root, { "team.json": { monitor: false, workers: names.map((name) => ({ name, agent: "pi" })) } });
  sandbox.app.pause();
  const up = actor(sandbox, lead.address, { env: homeWithIdleAgent() }).library.up({ file: "team.json" });
  await expect.poll(() => tabsOf(sandbox).map(([name]) => name)).toEqual(["lead", ...names]);
  expect(sandbox.clientCalls("terminal.label")).toEqual([]);
  sandbox.app.resume();
  await up;
});

test("a conflict names the worker, and says that it is running", async () => {
  const { sandbox, lead, start } = await teamWithApp({});
  conflictOnce(sandbox);
  const conflict = { code: "conflict", message: expect.stringContaining("api (t2), which is running") };
  await expect(start("api")).rejects.toMatchObject(conflict);
  expect(sandbox.clientCalls("doc.set")).toHaveLength(1);
  await start("api");
  conflictOnce(sandbox);
  await expect(lead.library.renameTab({ target: "api", title: "new" })).rejects.toMatchObject(conflict);
});
