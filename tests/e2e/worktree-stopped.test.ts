import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { currentRuntime } from "../../src/base/runtime.ts";
import { identify } from "../../src/process/identity.ts";
import { Toolbox } from "../../src/tools/toolbox.ts";
import { writeFiles } from "../support/files.ts";
import { commit, git, makeRepository } from "../support/git.ts";
import { DEAF } from "../support/team.ts";
import { slowCheckout, worktreeTeam, writeScript } from "../support/worktrees.ts";

const isRunning = (pid) => identify(currentRuntime(), Number(pid)) !== undefined;

/** Kills a start in the middle of its checkout. Its git is still running. */
async function killedStart() {
  const team = await worktreeTeam({ worktree: { setup: 'echo ran >> "$MARKS/setup"' } });
  const release = slowCheckout(team);
  writeFiles(team.root, { ".env": "KEY=1" });
  const { child, ended } = team.lead.start(["worker", "start", "api", "--worktree", "--task", "Do it", "--", ...DEAF]);
  const pid = Number(await team.marked("git"));
  const { unfinished, workers } = await team.library.status();
  expect(unfinished, "while the start is at work").toEqual([]);
  child.kill("SIGKILL");
  await ended;
  const killGit = () => {
    process.kill(pid, "SIGKILL");
    release();
  };
  return { ...team, pid, killGit, id: workers[0].id };
}

test.each(["recover", "start", "resume"])("a start that was killed in the checkout is finished by %s", async (how) => {
  const { library, lead, start, resume, marked, killGit, id, path } = await killedStart();
  killGit();
  expect(existsSync(join(path, "z.txt"))).toBe(false);
  expect((await lead.text("status")).stdout).toContain(
    `Its worktree was not fully checked out, so it was not started.\n    next: intercom recover ${id}`,
  );
  await { recover: () => library.recover({ id }), start: () => start("api", { task: "Do it" }), resume }[how]();
  expect(git(path, "status", "--porcelain", "--ignored")).toBe("!! .env");
  expect(await marked("setup")).toBe("ran");
  expect(await library.status()).toMatchObject({ unfinished: [], workers: [{ id, stage: "submitted" }] });
  expect((await library.history({ with: "api" })).messages.map(({ text }) => text)).toEqual(["Do it"]);
});

test("it waits for a git that outlived its command, refuses another start, and saves an edit", async () => {
  const { library, start, killGit, pid, id, path } = await killedStart();
  expect((await library.fences()).unfinished[0].evidence).toContain(`Git, process ${pid}, is still writing to it.`);
  await expect(library.recover({ id })).rejects.toMatchObject({ code: "busy", changed: "nothing" });
  killGit();
  for (const [other, what] of [
    [{ task: "Other" }, "task"],
    [{ base: "HEAD~" }, "base"],
    [{ cwd: "src" }, "folder"],
    [{ worktree: false }, "folder"],
  ]) {
    await expect(start("api", other)).rejects.toThrow(`api has an unfinished start with another ${what}.`);
  }
  writeFiles(path, { "a.txt": "mine", "notes.txt": "mine too" });
  const { note } = await library.recover({ id });
  const saved = /replaced 1 half-written or edited file\. See (.*\/replaced-\w+)\./.exec(note)[1];
  expect(readFileSync(join(saved, "a.txt"), "utf8")).toBe("mine");
  expect(git(path, "status", "--porcelain")).toBe("?? notes.txt");
});

test("half a checkout is finished by a resume even when the ledger has no record of it", async () => {
  const { library, resume, killGit, id, path } = await killedStart();
  killGit();
  expect((await library.recover({ id, abandon: true })).outcome).toBe("abandoned");
  expect((await library.status()).unfinished).toEqual([]);
  await resume();
  expect(git(path, "status", "--porcelain", "--ignored")).toBe("!! .env");
});

test("what half a checkout or an emptied folder lacks is never merged as deletions", async () => {
  const { library, killGit, root, id, path } = await killedStart();
  killGit();
  const tip = git(root, "rev-parse", "main");
  const merge = () => library.merge({ names: ["api"], commitAll: true });
  await expect(merge()).rejects.toThrow("The worktree of api is not whole.");
  await library.recover({ id, abandon: true });
  await expect(merge()).rejects.toThrow("The worktree of api is not whole.");
  rmSync(join(root, ".git/worktrees/api/index.lock"));
  git(path, "read-tree", "HEAD");
  for (const name of readdirSync(path)) rmSync(join(path, name), { recursive: true });
  await expect(merge()).rejects.toMatchObject({ code: "nothing_to_merge" });
  expect(git(root, "rev-parse", "main", "intercom/api")).toBe(`${tip}\n${tip}`);
});

test("a start that was killed in the checkout can be dropped, which frees its name and its folder", async () => {
  const { library, start, killGit, path } = await killedStart();
  killGit();
  expect((await library.forgetWorker({ name: "api" })).worktree).toMatchObject({ removed: true, branchDeleted: true });
  expect((await start("api", { task: "Other" })).worktree.path).toBe(path);
  expect((await library.status()).unfinished).toEqual([]);
});

test.each(["library", "tool"])("a start cancelled through the %s ends git, and leaves nothing", async (way) => {
  const team = await worktreeTeam({ agents: { pi: { program: "cat" } } });
  const { library, root, start, marked } = team;
  slowCheckout(team);
  const cancel = new AbortController();
  const input = { name: "api", worktree: true };
  const outcome =
    way === "tool"
      ? new Toolbox(team.agentsClient(), "coordinator").call("intercom_create_worker", input, cancel.signal)
      : start("api", {}, { signal: cancel.signal }).catch((error) => error);
  const pid = await marked("git");
  cancel.abort();
  expect(await outcome).toMatchObject(
    way === "tool"
      ? { text: expect.stringContaining("Cancelled.\nNothing changed.") }
      : { code: "cancelled", changed: "nothing" },
  );
  expect([isRunning(pid), existsSync(`${root}.worktrees`)]).toEqual([false, false]);
  expect(git(root, "branch", "--list", "intercom/*")).toBe("");
  expect(await library.status()).toMatchObject({ workers: [], unfinished: [] });
});

test.each([
  ["deleted", ({ path }) => rmSync(path, { recursive: true })],
  ["removed with git", ({ root, path }) => git(root, "worktree", "remove", path)],
])("a worktree that was %s is made again from the branch's new name", async (_, remove) => {
  const team = await worktreeTeam();
  const { root, start, close, resume, path } = team;
  await start();
  const tip = commit(path, { "b.txt": "b" });
  git(path, "branch", "-m", "first");
  git(path, "branch", "-m", "fix/größe");
  await close();
  remove(team);
  expect((await start("web", { base: "api" })).worktree.base).toBe(tip);
  expect(await resume()).toMatchObject({
    worktree: { branch: "fix/größe" },
    warnings: ["Its worktree was missing, and was made again from fix/größe."],
  });
  expect([git(path, "rev-parse", "HEAD"), git(root, "branch", "--list", "intercom/api")]).toEqual([tip, ""]);
});

test("a deleted worktree comes back at its detached HEAD, and its submodules' commits are kept", async () => {
  const { root, start, close, resume, path } = await worktreeTeam();
  const local = ["-c", "protocol.file.allow=always", "submodule"];
  git(root, ...local, "add", makeRepository(), "lib");
  commit(root);
  await start();
  git(path, ...local, "update", "--init");
  const inner = commit(join(path, "lib"));
  git(path, "switch", "--detach");
  const tip = commit(path);
  await close();
  rmSync(path, { recursive: true });
  const { warnings } = await resume();
  expect(git(path, "rev-parse", "HEAD")).toBe(tip);
  const saved = /were moved to (.*), with/.exec(warnings[1])[1];
  expect(git(root, `--git-dir=${saved}/modules/lib`, `--work-tree=${root}`, "rev-parse", "HEAD")).toBe(inner);
});

test("a resume enters no folder that isn't the worktree, and each refusal's way on works", async () => {
  const { root, start, close, resume, path } = await worktreeTeam();
  await start();
  await close();
  rmSync(join(path, ".git"));
  await expect(resume()).rejects.toThrow(/\.git file of .* is missing/);
  git(root, "worktree", "repair");
  expect((await resume()).warnings).toEqual([]);
  await close();

  git(root, "worktree", "lock", path);
  rmSync(path, { recursive: true });
  await expect(resume()).rejects.toThrow(/locked in git/);
  git(root, "worktree", "unlock", path);
  git(root, "worktree", "prune");
  writeScript(path, "mine.sh", "true");
  await expect(resume()).rejects.toMatchObject({
    message: expect.stringMatching(/not a worktree/),
    changed: "nothing",
  });
  rmSync(join(path, "mine.sh"));
  await resume();
  expect(existsSync(join(path, "src/a.txt"))).toBe(true);
});
