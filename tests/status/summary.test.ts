import { expect, onTestFinished, test } from "vitest";
import { currentRuntime } from "../../src/base/runtime.ts";
import { runOperation } from "../../src/operations/run.ts";
import { summary } from "../../src/operations/team.ts";
import { Client } from "../../src/team/client.ts";
import { writeFiles } from "../support/files.ts";
import { actor, DEAF } from "../support/team.ts";
import { testBoard } from "../tasks/board.ts";

const HOUR_MS = 3_600_000;

test("a summary says what was merged and what is left, without core", async () => {
  const board = await testBoard({ review: "scripted" });
  const { sandbox, library } = board;
  await board.add("api", "web", { name: "docs", after: ["web"] });
  const driver = board.drive({ wait: true });
  const api = await board.worker("api");
  await api.submit({ "api.txt": "1\n" });
  const reviewer = await board.worker("api-review");
  await reviewer.report("changes_requested", "Two.");
  await api.mail();
  await api.submit({ "api.txt": "2\n" }, "# Adds <b>two</b>\n[x](http://x) @all");
  await reviewer.mail();
  await reviewer.report("approved");
  await board.held("api", "approval");
  await library.approveTask({ name: "api" });
  await expect.poll(() => board.kindsIn("api")).toContain("closed");
  await (await board.worker("web")).submit({ "web.txt": "web\n" });
  await (await board.worker("web-review")).report("approved");
  await board.held("web", "approval");
  await driver.stop();
  const { worktree } = await library.startWorker({ name: "spike", worktree: true, argv: DEAF });
  writeFiles(worktree.path, { "notes.txt": "x" });
  await library.closeWorkers({ names: ["spike"], noHandoff: true });
  await library.status();

  const offline = actor(sandbox, undefined, { env: { HC_SOCKET: `${sandbox.socket}.gone` } });
  const result = await offline.ok("summary");
  expect(result).toMatchObject({
    since: null,
    merged: [{ name: "api", target: "main", commit: (await board.task("api")).commit, reviewRounds: 2 }],
    left: [
      { name: "web", held: { reason: "approval" }, worktree: { branch: "intercom/web", git: { ahead: 1 } } },
      { name: "docs", state: "waiting", worktree: null },
      { name: "spike", state: "closed", worktree: { path: worktree.path, git: { uncommitted: 1 } } },
    ],
    reviewRounds: 3,
    usage: { inputTokens: null, costUsd: null },
  });
  expect((await offline.text("summary")).stdout).toMatch(
    /Merged \(1\):\n {2}api: into main as \w{12}; 2 review rounds\n[\s\S]*Left \(3\):[\s\S]*next: intercom task approve web[\s\S]*Used: unknown/,
  );
  const { stdout: markdown } = await offline.text("summary", "--markdown");
  expect(markdown).toContain("## Merged (1)\n\n- api: into `main`");
  expect(markdown).toContain(String.raw`  - > \# Adds \<b\>two\</b\> \[x\](http://x) \@all`);

  // Nobody is looking during the night, and the hold is still there in the morning.
  const morning = new Client(
    currentRuntime({ env: offline.env, cwd: sandbox.root, now: () => Date.now() + 9 * HOUR_MS }),
  );
  onTestFinished(() => morning.close());
  expect((await runOperation(morning, summary, {})).waitedForPersonMs / HOUR_MS).toBeCloseTo(9, 1);
  expect(await runOperation(morning, summary, { since: "2h" })).toMatchObject({
    merged: [],
    left: { length: 3 },
    reviewRounds: 0,
    waitedForPersonMs: expect.closeTo(2 * HOUR_MS, -4),
  });
  await library.dropTask({ name: "web" });
  const afterDrop = await runOperation(morning, summary, {});
  expect(afterDrop.ended).toMatchObject([{ name: "web", state: "dropped" }]);
  expect(afterDrop.waitedForPersonMs).toBeLessThan(HOUR_MS);
  expect((await offline.ok("summary", "--since", "99999999999d")).merged).toHaveLength(1);
  expect((await offline.cli("summary", "--since", "last week")).error.code).toBe("invalid_input");
});

test("a hold's wait goes on when its worker is closed to make room for another", async () => {
  const board = await testBoard({ maxWorkers: 1 });
  await board.add("api", "web");
  const driver = board.drive({ wait: true });
  await (await board.worker("api")).submit({ "api.txt": "1\n" });
  await board.held("api", "approval");
  await board.worker("web");
  await board.library.status();
  await driver.stop();
  expect(await board.kindsIn("api")).toContain("parked");

  const morning = new Client(
    currentRuntime({ env: board.lead.env, cwd: board.sandbox.root, now: () => Date.now() + 9 * HOUR_MS }),
  );
  onTestFinished(() => morning.close());
  expect((await runOperation(morning, summary, {})).waitedForPersonMs / HOUR_MS).toBeCloseTo(9, 1);
});
