// Intercom's own kills and writes, each from a process of its own, against an app with the real one's timing.
import { expect, test } from "vitest";
import { writeFiles } from "../support/files.ts";
import { tabsOf } from "../support/layout.ts";
import { DEAF, testTeam } from "../support/team.ts";

/** `npm run test:sweeps` and `npm run test:crash` give these modes. */
const ROUNDS = ["sampled", "full"].includes(import.meta.env.MODE) ? 100 : 3;

test(`${ROUNDS} rounds of overlapping starts, renames and closes give no conflict and no toast`, {
  timeout: 90_000 + ROUNDS * 30_000,
}, async () => {
  const { sandbox, lead } = await testTeam({ app: { tickMs: 500, flushMs: 400 } });
  // Room for a tick on a busy machine. Each wait ends as soon as the app has caught up.
  writeFiles(sandbox.root, { ".intercom/config.json": { layout: { appGraceMs: 10_000 } } });
  await Promise.all(["stays", "a0", "b0"].map((name) => lead.library.startWorker({ name, argv: DEAF })));
  const failures = [];
  for (let round = 0; round < ROUNDS; round++) {
    const ends = await Promise.all([
      ...["a", "b"].flatMap((name) => [
        lead.cli("worker", "close", `${name}${round}`, "--no-handoff"),
        lead.cli("worker", "start", `${name}${round + 1}`, "--", ...DEAF),
      ]),
      lead.cli("tab", "rename", "stays", `title ${round}`),
      lead.cli("monitor", round % 2 === 0 ? "open" : "close"),
    ]);
    failures.push(...ends.flatMap(({ error }) => error?.message ?? []));
  }
  await sandbox.app.sync();
  expect({ failures, toasts: sandbox.app.toasts }).toEqual({ failures: [], toasts: [] });
  expect(sandbox.calls.filter(({ method, outcome }) => method === "doc.set" && outcome !== "ok")).toEqual([]);
  expect(
    tabsOf(sandbox)
      .map(([name]) => name)
      .sort(),
  ).toEqual([`a${ROUNDS}`, `b${ROUNDS}`, "lead", `title ${ROUNDS - 1}`]);
});
