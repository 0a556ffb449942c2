// Real signals to `intercom merge` and to git, while a filter holds git in the middle of writing the person's files.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { workshop } from "../merge/workshop.ts";
import { writeFiles } from "../support/files.ts";
import { git } from "../support/git.ts";
import { CLI } from "../support/team.ts";
import { interceptGit, locksIn, read, statusOf } from "./rig.ts";

const WORK = { "a.txt": "new a\n", "b.txt": "new b\n", "c.txt": "new c\n" };

async function heldMerge() {
  const shop = await workshop({}, { ".gitattributes": "b.txt filter=slow\n", "a.txt": "a\n", "b.txt": "b\n" });
  const { lead, root, notes, worker } = shop;
  await worker("api", WORK);
  writeFiles(root, { "src/a.txt": "mine\n" });
  const wait = 'touch "$NOTES/held"; while [ -d "$NOTES" ] && [ ! -e "$NOTES/go" ]; do sleep 0.02; done; cat';
  git(root, "config", "filter.slow.smudge", wait);
  const go = () => writeFiles(notes, { go: "" });
  onTestFinished(() => void go());

  const child = spawn(process.execPath, [CLI, "merge", "api"], { env: lead.env, cwd: root, detached: true });
  const ended = once(child, "exit");
  await expect.poll(() => existsSync(join(notes, "held"))).toBe(true);
  expect(read(root, "a.txt"), "half a checkout").toBe("new a\n");
  const expectMergedOnce = () => {
    expect(git(root, "rev-list", "--count", "--merges", "main")).toBe("1");
    expect(Object.keys(WORK).map((path) => read(root, path))).toEqual(Object.values(WORK));
    expect([statusOf(root), locksIn(root)]).toEqual([" M src/a.txt\n", []]);
  };
  return { ...shop, go, ended, expectMergedOnce, signalGroup: (signal) => process.kill(-child.pid, signal) };
}

test("Ctrl-C while files are being written lets the move finish", async () => {
  const { lead, go, ended, signalGroup, expectMergedOnce } = await heldMerge();
  signalGroup("SIGINT");
  go();
  expect(await ended).toEqual([0, null]);
  expectMergedOnce();
  expect((await lead.library.status()).unfinished).toEqual([]);
});

test("if the command is killed there, git frees its locks, and the next merge doesn't blame the person", async () => {
  const { lead, root, go, ended, signalGroup, merge, refusal, expectMergedOnce } = await heldMerge();
  signalGroup("SIGKILL");
  await ended;
  await expect.poll(() => locksIn(root)).toEqual(["index.lock"]);
  expect(await refusal("api"), "while git still writes").toMatchObject({ code: "checkout_busy", changed: "nothing" });
  go();
  await expect.poll(() => locksIn(root)).toEqual([]);
  expect((await lead.library.status()).unfinished).toMatchObject([{ subject: "the merge of api into main" }]);

  expect(await merge("api")).toMatchObject([{ warnings: [] }]);
  expectMergedOnce();
  expect((await lead.library.status()).unfinished).toEqual([]);
});

test("if the git that holds the branch is killed, nothing is called merged, and recover names its locks", async () => {
  const { lead, root, notes, worker, tip, refusal } = await workshop();
  await worker("api", WORK);
  const before = tip();
  const intercepted = interceptGit();
  intercepted.before("update-ref -m", notes, "echo $PPID > pid");
  intercepted.before("read-tree", notes, "kill -KILL $(cat pid)");
  const { error } = await lead.start(["merge", "api"], { env: { ...lead.env, PATH: intercepted.path } }).ended;
  expect(error).toMatchObject({ code: "checkout_busy", changed: "partly" });
  expect([tip(), locksIn(root)]).toEqual([before, ["HEAD.lock", "refs/heads/main.lock"]]);

  const locks = ["refs/heads/main.lock", "HEAD.lock"].map((lock) => join(root, ".git", lock));
  expect((await lead.text("recover")).stdout).toContain(locks.join(", "));
  expect((await refusal("api")).details.files).toEqual(locks);
  for (const lock of locks) rmSync(lock);
  const [{ id }] = (await lead.library.fences()).unfinished;
  expect((await lead.text("recover", id)).stdout).toBe("Finished the merge of api into main.\n");
  expect([git(root, "show", "main:c.txt"), statusOf(root)]).toEqual(["new c", ""]);
});

test("a tree that fails its check never reaches the target", async () => {
  const { root, worker, tip, refusal } = await workshop({ check: "test ! -e c.txt" });
  await worker("api", WORK);
  const before = tip();
  expect(await refusal("api")).toMatchObject({ code: "check_failed" });
  expect([tip(), statusOf(root)]).toEqual([before, ""]);
});
