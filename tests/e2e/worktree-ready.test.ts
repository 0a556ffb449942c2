import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runOperation } from "../../src/operations/run.ts";
import { workerStart } from "../../src/operations/worker.ts";
import { Toolbox } from "../../src/tools/toolbox.ts";
import { startWorker } from "../../src/worker/start.ts";
import { writeFiles } from "../support/files.ts";
import { commit, git } from "../support/git.ts";
import { actor, DEAF } from "../support/team.ts";
import { worktreeTeam, writeScript } from "../support/worktrees.ts";

const marking = (name, text) => ["sh", "-c", `echo "${text}" > "$MARKS/${name}"; exec cat`];

test("the set-up runs after the copies and before the worker, which gets the same port and never its caller's", async () => {
  const setup = 'echo "$(cat .env) $INTERCOM_PORT" > ready';
  const { root, library, start, marked } = await worktreeTeam({ worktree: { setup } }, { INTERCOM_PORT: "7" });
  writeFiles(root, { ".env": "KEY=1" });
  await start("api", { task: "Do it", argv: marking("api", "$(cat ready) $INTERCOM_PORT") });
  await start("web", { argv: marking("web", "$INTERCOM_PORT") });
  await start("plain", { worktree: false, argv: marking("plain", "<$INTERCOM_PORT>") });
  expect(await Promise.all(["api", "web", "plain"].map(marked))).toEqual(["KEY=1 21000 21000", "21010", "<>"]);
  expect((await library.history({ with: "api" })).messages.map(({ text }) => text)).toEqual(["Do it"]);
});

test("a set-up that leaves files which git doesn't ignore is warned of", async () => {
  const { start } = await worktreeTeam({ worktree: { setup: "touch .env; case $PWD in */api) touch made;; esac" } });
  expect((await start("api")).warnings).toEqual([expect.stringContaining("has 1 uncommitted file (made)")]);
  expect((await start("web")).warnings).toEqual([]);
});

test("a long set-up holds up no other start", async () => {
  const setup = 'case $PWD in */api) echo > "$MARKS/in"; until [ -e "$MARKS/go" ]; do sleep 0.02; done;; esac';
  const { start, marked, marks } = await worktreeTeam({ worktree: { setup } });
  const slow = start();
  await marked("in");
  expect((await start("web")).stage).toBe("submitted");
  writeFiles(marks, { go: "" });
  expect((await slow).stage).toBe("submitted");
});

test("a failed set-up starts nobody and leaves only its log, so the same command works once it is mended", async () => {
  const setup = "echo x >> src/a.txt; mkdir -p cache/x; chmod a-w cache; seq 5000; test -e mended || exit 3";
  const { sandbox, root, library, start, path } = await worktreeTeam({ worktree: { setup } });
  const error = await start().catch((thrown) => thrown);
  expect(error).toMatchObject({ code: "setup_failed", changed: "nothing", details: { exitCode: 3 } });
  expect(error.message).toMatch(/^api was not started: its worktree's set-up exited with 3\..*\n4999\n5000$/s);
  expect(error.hint).toContain(error.details.log);
  expect(readFileSync(error.details.log, "utf8")).toContain("\n1\n2\n");
  expect(sandbox.clientCalls("terminal.run")).toEqual([]);
  commit(root, { mended: "" });
  expect((await start()).worktree).toMatchObject({ path, branch: "intercom/api" });
  expect((await library.status()).workers).toHaveLength(1);
});

test("a resume runs the set-up only in a worktree that it made again, until it has passed", async () => {
  const setup = 'echo ran >> "$MARKS/runs"; test ! -e "$MARKS/broken"';
  const { library, start, close, resume, marked, marks, path } = await worktreeTeam({ worktree: { setup } });
  await start();
  await close();
  await resume();
  await close();
  expect(await marked("runs")).toBe("ran");
  rmSync(path, { recursive: true });
  writeFiles(marks, { broken: "" });
  await expect(resume()).rejects.toMatchObject({ code: "setup_failed", changed: "partly" });
  expect((await library.status()).unfinished).toMatchObject([{ subject: "api" }]);
  rmSync(join(marks, "broken"));
  await resume();
  expect([await marked("runs"), (await library.status()).unfinished]).toEqual(["ran\nran\nran", []]);
});

test("a project's set-up that is not trusted refuses a start, a team file and a remaking, with nothing made", async () => {
  const { root, library, start, close, resume, marks, path } = await worktreeTeam();
  await start();
  await close();
  rmSync(path, { recursive: true });
  const workers = [{ name: "web", worktree: true, agent: "pi" }];
  writeFiles(root, { ".intercom/config.json": '{"worktree": {"setup": "touch $MARKS/ran"}}' });
  writeFiles(marks, {
    "team.json": JSON.stringify({ workers }),
    "herdr-intercom/config.json": '{"agents": {"pi": {"program": "cat"}}}',
  });
  for (const refused of [() => start("web"), resume, () => library.up({ file: join(marks, "team.json") })]) {
    await expect(refused()).rejects.toMatchObject({ code: "untrusted", changed: "nothing" });
  }
  expect([join(marks, "ran"), path, `${root}.worktrees/web`].filter(existsSync)).toEqual([]);
  expect((await start("plain", { worktree: false })).stage).toBe("submitted");
});

test("a worker commits on its own branch whatever git variables its caller has, and other pointers are named", async () => {
  const { sandbox, lead, root, marked } = await worktreeTeam();
  const gitDir = join(root, ".git");
  const pointers = { GIT_DIR: gitDir, GIT_WORK_TREE: root, GIT_INDEX_FILE: join(gitDir, "index") };
  const env = { ...lead.env, ...pointers, VIRTUAL_ENV: join(root, ".venv"), PYTHONPATH: `/lib:${root}/src` };
  const commits = 'touch b; git add b; git -c user.name=W -c user.email=w@w commit -qm W; echo > "$MARKS/done"; cat';
  const request = { name: "api", worktree: true, argv: ["sh", "-c", commits] };
  const { warnings } = await actor(sandbox, lead.address, { env }).library.startWorker(request);
  await marked("done");
  expect([git(root, "log", "--format=%s", "main..intercom/api"), git(root, "status", "--porcelain")]).toEqual([
    "W",
    "",
  ]);
  expect(warnings).toEqual([expect.stringMatching(/another checkout than its worktree: PYTHONPATH, VIRTUAL_ENV\.$/)]);
});

test("a post-checkout hook is told of a new checkout, and one that fails or is skipped is a warning", async () => {
  const team = await worktreeTeam();
  const { root, start, marked, path } = team;
  writeScript(root, ".git/my hooks/post-checkout", 'echo "$PWD $* <$GIT_DIR>" > "$MARKS/hook"; echo no >&2; exit 2');
  git(root, "config", "core.hooksPath", ".git/my hooks");
  const hook = `The post-checkout hook, ${root}/.git/my hooks/post-checkout,`;
  const { warnings, worktree } = await start();
  expect(warnings).toEqual([`${hook} failed with exit code 2: no`]);
  const agents = await runOperation(team.agentsClient(), workerStart, { name: "web", worktree: true, argv: DEAF });
  expect(agents.warnings).toEqual([expect.stringContaining(`${hook} was not run`)]);
  expect(await marked("hook")).toBe(`${path} ${"0".repeat(40)} ${worktree.base} 1 <>`);
});

test("a worktree starts from another worker's commits, named by its folder or as the base", async () => {
  const team = await worktreeTeam({ agents: { pi: { program: "true" } } });
  const { root, library, start, path } = team;
  await start();
  const tip = commit(path, { "b.txt": "b" });
  writeFiles(path, { "draft.txt": "" });
  const lacking = [`The worktree lacks 1 uncommitted file (draft.txt) of ${path}.`];
  expect(await start("b", { cwd: join(path, "src") })).toMatchObject({
    cwd: `${root}.worktrees/b/src`,
    worktree: { base: tip, target: "main" },
    warnings: lacking,
  });
  expect(await start("c", { base: "API" })).toMatchObject({ worktree: { base: tip }, warnings: lacking });
  const input = { name: "d", worktree: true, base: "api" };
  await new Toolbox(team.agentsClient(), "coordinator").call("intercom_create_worker", input);
  expect((await library.showWorker({ name: "d" })).worktree.base).toBe(tip);

  git(root, "tag", "api");
  expect((await start("e", { base: "api" })).worktree.base).toBe(git(root, "rev-parse", "main"));
  await start("plain", { worktree: false });
  await expect(start("f", { base: "plain" })).rejects.toThrow('"plain" is a worker that has no worktree');
});

test("Intercom's own callers can ask for a detached worktree, a target, and a write beside the worker's", async () => {
  const { root, library, agentsClient, close, resume, path } = await worktreeTeam();
  const client = agentsClient();
  const base = git(root, "rev-parse", "HEAD");
  commit(root);
  const start = (alongside) => {
    const request = { name: "api", worktree: true, argv: DEAF, detached: true, base, target: "next", alongside };
    return runOperation(client, { ...workerStart, run: (context) => startWorker(context, request) }, { name: "api" });
  };
  await expect(start(() => expect.unreachable("taken"))).rejects.toThrow("taken");
  expect([(await library.status()).workers, existsSync(path)]).toEqual([[], false]);

  let seen = "";
  const { worktree } = await start(({ id }) => {
    seen = client.ledger.workers.find(id).name;
  });
  expect([seen, worktree]).toEqual(["api", { path, branch: "HEAD", detached: true, base, target: "next" }]);
  await close();
  git(root, "worktree", "remove", path);
  await resume();
  expect([git(path, "rev-parse", "HEAD"), git(root, "branch", "--list", "intercom/*")]).toEqual([base, ""]);
});

test("a role with a command makes a command worker, unless the start names a program", async () => {
  const { start, marked } = await worktreeTeam({ roles: { lint: { command: marking("lint", "role") } } });
  expect((await start("a", { role: "lint", argv: undefined })).agent).toBe("command");
  await start("b", { role: "lint", argv: marking("own", "given") });
  expect([await marked("lint"), await marked("own")]).toEqual(["role", "given"]);
});
