import { chmodSync, existsSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { currentRuntime } from "../../src/base/runtime.ts";
import { runOperation } from "../../src/operations/run.ts";
import { workerClose, workerForget, workerResume, workerStart } from "../../src/operations/worker.ts";
import { identifySelf } from "../../src/process/identity.ts";
import { Client } from "../../src/team/client.ts";
import { writeFiles } from "../support/files.ts";
import { tempFolder } from "../support/folders.ts";
import { commit, git, makeRepository } from "../support/git.ts";
import { actor, DEAF, OBEDIENT, testTeam } from "../support/team.ts";

async function repositoryTeam() {
  const { sandbox, lead } = await testTeam();
  const root = makeRepository(sandbox.root);
  const start = (name = "api", more = {}) => lead.library.startWorker({ name, worktree: true, argv: DEAF, ...more });
  const close = async (name = "api") =>
    (await lead.library.closeWorkers({ names: [name], noHandoff: true })).workers[0];
  return { sandbox, lead, root, start, close, path: `${root}.worktrees/api` };
}

test("a worker works in its worktree, hands off with git's state, and the worktree goes once it is merged", async () => {
  const { sandbox, lead, root, path } = await repositoryTeam();
  writeFiles(root, { ".env": "KEY=1", "draft.txt": "" });
  const started = await lead.text("worker", "start", "API", "--worktree", "--", ...OBEDIENT);
  expect(started.stdout).toContain(
    `Worktree: ${path} (branch intercom/api)\nWarning: The worktree lacks 1 uncommitted file (draft.txt)`,
  );
  expect(sandbox.clientCalls("terminal.run")[0].params.cwd).toBe(path);
  expect(readFileSync(join(path, ".env"), "utf8")).toBe("KEY=1");
  expect((await lead.text("status")).stdout).toContain(`  worktree: ${path} (branch intercom/api)`);
  expect((await actor(sandbox, lead.address, { cwd: join(path, "src") }).ok("status")).root).toBe(root);

  commit(path, { "b.txt": "b" });
  writeFiles(path, { "c.txt": "c" });
  const closed = await lead.text("worker", "close", "api");
  expect(closed.stdout).toMatch(
    /^Closed API \(t2\)\.\nGit: branch intercom\/api, 1 commit ahead of main \(\+1 -0\), 1 uncommitted file \(c\.txt\), not merged, no conflicts\.\nHandoff, .*:\n {2}\| all done\nProven: [^_\n]+\.\n$/,
  );

  const { id, worktree } = await lead.ok("worker", "forget", "api");
  expect(worktree).toMatchObject({ removed: false, reason: "It has 1 uncommitted file (c.txt)." });
  commit(path);
  expect((await lead.text("worker", "forget", id)).stdout).toMatch(/Left its worktree .* neither merged nor pushed/);
  git(root, "merge", "intercom/api");
  expect((await lead.text("worker", "forget", id)).stdout).toMatch(/Removed its worktree .* its merged branch/);
  expect(existsSync(path)).toBe(false);
});

test("--base and --cwd place the worker, and a project chooses what is copied", async () => {
  const { lead, root, path } = await repositoryTeam();
  const base = commit(root, { ".gitignore": ".env\nkey\n" });
  commit(root, { ".intercom/config.json": '{"worktree": {"copy": ["key"]}}', ".env": "", key: "" });
  const started = await lead.ok(
    "worker",
    "start",
    "api",
    "--worktree",
    "--base",
    "HEAD~",
    "--cwd",
    "src",
    "--",
    ...DEAF,
  );
  expect(started).toMatchObject({ cwd: join(path, "src"), worktree: { path, base }, warnings: [] });
  expect([".env", "key"].map((file) => existsSync(join(path, file)))).toEqual([false, true]);
  expect((await lead.cli("worker", "start", "b", "--base", "main", "--", ...DEAF)).code).toBe(2);
});

test("eight starts at once, whose names share a slug, each get a worktree of their own", async () => {
  const { lead } = await repositoryTeam();
  const starts = [..."!?#$%&+="].map((mark) => lead.ok("worker", "start", `api${mark}`, "--worktree", "--", ...DEAF));
  const trees = (await Promise.all(starts)).map(({ worktree }) => worktree);
  expect(new Set(trees.map(({ path }) => path)).size).toBe(8);
  for (const { path, branch } of trees) expect(git(path, "branch", "--show-current")).toBe(branch);
});

test("a closed worker keeps its worktree from a new one of its name, until it is forgotten", async () => {
  const { lead, start, close, path } = await repositoryTeam();
  const first = await start();
  await close();
  expect((await start()).worktree.path).toBe(`${path}-2`);
  await close();
  await lead.library.forgetWorker({ name: first.id });
  expect((await start()).worktree.path).toBe(path);
  await close();
  expect((await lead.library.forgetWorker({ name: first.id })).worktree).toBeNull();
  expect(existsSync(path)).toBe(true);
});

test("a worktree that was removed by hand counts as gone, and its unmerged branch stays", async () => {
  const { lead, root, start, close, path } = await repositoryTeam();
  const { id } = await start();
  const tip = commit(path, { "b.txt": "b" });
  await close();
  git(root, "worktree", "remove", path);
  expect((await lead.text("worker", "forget", id)).stdout).toContain(
    `Its worktree ${path} was already gone. No branch was deleted.`,
  );
  expect(git(root, "rev-parse", "intercom/api")).toBe(tip);
  git(root, "branch", "-D", "intercom/api");
  expect((await start()).worktree.path).toBe(path);
});

test("a worker whose worktree was removed is not resumed in a later worker's", async () => {
  const { lead, start, close } = await repositoryTeam();
  const { id } = await start();
  await close();
  await lead.library.forgetWorker({ name: id });
  const resume = () => lead.library.resumeWorkers({ names: [id] });
  await expect(resume()).rejects.toMatchObject({ hint: expect.stringContaining("Make that folder again") });
  await start("API!");
  await expect(resume()).rejects.toThrow(/is now the worktree of API!/);
});

test("forget leaves a worktree that a live terminal began in or has moved to", async () => {
  const { sandbox, lead, start, close, path } = await repositoryTeam();
  const { id } = await start();
  await close();
  const alias = join(tempFolder(), "alias");
  symlinkSync(path, alias);
  for (const options of [{ cwd: alias }, { argv: ["sh", "-c", 'cd "$0/src" && echo moved && exec cat', path] }]) {
    const { address } = await sandbox.openTerminal({ ...options, keep: false });
    if (options.argv) await expect.poll(() => sandbox.screen(address)).toContain("moved");
    expect((await lead.library.forgetWorker({ name: id })).worktree.reason).toBe(`Terminal ${address} works in it.`);
    await sandbox.call("terminal.kill", { terminal: address });
  }
  sandbox.faults.next("events.subscribe", { refuse: "internal" });
  await expect(lead.library.forgetWorker({ name: id })).rejects.toMatchObject({ changed: "nothing" });
  expect((await lead.library.forgetWorker({ name: id })).worktree.removed).toBe(true);
});

test("a handoff says so when git's state is unknown, and a resume makes a missing worktree again", async () => {
  const { lead, start, close, path } = await repositoryTeam();
  await start();
  commit(path, { "b.txt": "b" });
  rmSync(path, { recursive: true });
  expect((await close()).handoff.git).toEqual({ known: false, why: `Its folder ${path} is gone.` });
  const { workers } = await lead.library.resumeWorkers({ names: ["api"] });
  expect(workers[0].warnings).toEqual(["Its worktree was missing, and was made again from intercom/api."]);
  expect(existsSync(join(path, "b.txt"))).toBe(true);
});

test("a resume says so when the branch has gone too, and is made anew", async () => {
  const { lead, root, start, close, path } = await repositoryTeam();
  const { base } = (await start()).worktree;
  commit(path, { "b.txt": "b" });
  await close();
  git(root, "worktree", "remove", path);
  git(root, "branch", "-D", "intercom/api");
  expect((await lead.library.resumeWorkers({ names: ["api"] })).workers[0].warnings).toEqual([
    `Its worktree and its branch intercom/api were missing. Both were made anew at its base, ${base.slice(0, 12)}, without any later commits.`,
  ]);
  expect(git(path, "rev-parse", "HEAD")).toBe(base);
});

test("a start that fails takes its worktree back", async () => {
  const { sandbox, lead, root, start } = await repositoryTeam();
  sandbox.faults.next("terminal.run", { refuse: "spawn_failed" });
  await expect(start()).rejects.toMatchObject({ code: "core_refused", changed: "nothing" });
  await expect(start("api", { base: "none" })).rejects.toMatchObject({ code: "invalid_input", changed: "nothing" });
  expect([existsSync(`${root}.worktrees`), git(root, "branch", "--list", "intercom/*")]).toEqual([false, ""]);
  expect((await lead.library.status()).workers).toEqual([]);
});

test("a start that is killed during the checkout leaves a closed worker that can be resumed", async () => {
  const { lead, root, path } = await repositoryTeam();
  const hook = join(root, ".git/hooks/post-checkout");
  const { child, ended } = lead.start(["worker", "start", "api", "--worktree", "--task", "-", "--", ...DEAF], {
    input: "Do it",
  });
  writeFiles(root, { ".git/hooks/post-checkout": `#!/bin/sh\nkill -9 ${child.pid}` });
  chmodSync(hook, 0o755);
  expect((await ended).signal).toBe("SIGKILL");
  rmSync(hook);
  expect((await lead.library.status()).workers).toMatchObject([{ stage: "closed", task: "Do it", worktree: { path } }]);
  expect((await lead.library.resumeWorkers({ names: ["api"] })).workers).toMatchObject([{ cwd: path }]);
});

test("git's hooks run for a person's worktree, and not for one that an agent asks for", async () => {
  const { lead, root, start } = await repositoryTeam();
  const ran = join(tempFolder(), "ran");
  writeFiles(root, { ".git/hooks/post-checkout": `#!/bin/sh\ntouch ${ran}` });
  chmodSync(join(root, ".git/hooks/post-checkout"), 0o755);
  const runtime = currentRuntime({ env: lead.env, cwd: root });
  const client = new Client(runtime, { agent: { process: identifySelf(runtime), conversation: () => "c1" } });
  await runOperation(client, workerStart, { name: "web", worktree: true, argv: DEAF }).finally(() => client.close());
  expect([existsSync(`${root}.worktrees/web/.git`), existsSync(ran)]).toEqual([true, false]);
  await start();
  expect(existsSync(ran)).toBe(true);
});

test("nor does one run when an agent's start is taken back, or its worker is closed, resumed or forgotten", async () => {
  const { sandbox, lead, root, path } = await repositoryTeam();
  const ran = join(writeFiles(tempFolder(), { ran: "" }), "ran");
  for (const name of ["reference-transaction", "post-checkout", "post-index-change", "fsmonitor-watchman"]) {
    writeFiles(root, { [`.git/hooks/${name}`]: `#!/bin/sh\necho ${name} >> ${ran}` });
    chmodSync(join(root, ".git/hooks", name), 0o755);
  }
  git(root, "config", "core.fsmonitor", join(root, ".git/hooks/fsmonitor-watchman"));
  const runtime = currentRuntime({ env: lead.env, cwd: root });
  const client = new Client(runtime, { agent: { process: identifySelf(runtime), conversation: () => "c1" } });
  onTestFinished(() => client.close());
  const start = () => runOperation(client, workerStart, { name: "api", worktree: true, argv: DEAF });
  const close = () => runOperation(client, workerClose, { names: ["api"], noHandoff: true });

  sandbox.faults.next("terminal.run", { refuse: "spawn_failed" });
  await expect(start()).rejects.toMatchObject({ code: "core_refused", changed: "nothing" });
  await start();
  await close();
  rmSync(path, { recursive: true });
  await runOperation(client, workerResume, { names: ["api"] });
  await close();
  expect((await runOperation(client, workerForget, { name: "api" })).worktree.branchDeleted).toBe(true);
  expect(readFileSync(ran, "utf8")).toBe("");
});
