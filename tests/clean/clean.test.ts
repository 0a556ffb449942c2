import { execSync } from "node:child_process";
import { existsSync, rmSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { currentRuntime } from "../../src/base/runtime.ts";
import { Client } from "../../src/team/client.ts";
import { failureOf, HELD } from "../merge/workshop.ts";
import { writeFiles } from "../support/files.ts";
import { commit, git } from "../support/git.ts";
import { DEAF, testTeam } from "../support/team.ts";
import { closingTeam } from "./team.ts";

const DAY_MS = 86_400_000;

/** Moves all that the ledger knows of a worker's end into the past. */
function age({ database }, { id }, days) {
  const ms = days * DAY_MS;
  database.run("UPDATE workers SET forgottenMs = forgottenMs - ? WHERE id = ?", ms, id);
  database.run("UPDATE records SET closedMs = closedMs - ? WHERE workerId = ?", ms, id);
}

function addMail(ledger, { teamId }, sender, recipient, state, more = {}) {
  const sentMs = Date.now();
  return ledger.messages.insert({ teamId, sender, recipient, kind: "message", state, sentMs, text: "text", ...more });
}

test("forgets the workers whose work is merged, and lists the rest with a reason and a way on", async () => {
  const { closed, plain, worker, library, lead, root, squash, branches } = await closingTeam();
  const squashed = await closed("squashed", { "a.txt": "a" });
  const pushed = await closed("pushed", { "b.txt": "b" });
  const dirty = await closed("dirty");
  const [idle, unread] = [await plain("idle"), await plain("unread", { task: "Do it" })];
  const open = await worker("open");
  squash(squashed.branch);
  git(root, "update-ref", "refs/remotes/origin/b", pushed.head);
  writeFiles(dirty.path, { "new.txt": "" });
  git(root, "branch", "intercom/old");

  const before = [branches(), (await library.log()).entries];
  const listed = await library.clean({ dryRun: true });
  expect([branches(), (await library.log()).entries]).toEqual(before);
  expect(await library.clean()).toEqual({ ...listed, dryRun: false });
  expect(listed).toMatchObject({
    removed: [
      { id: squashed.id, forgotten: true, worktree: squashed.path, branch: squashed.branch },
      { id: idle.id, forgotten: true, worktree: null, branch: null },
    ],
    kept: [
      { name: "pushed", what: "worker", why: "unmerged", command: `intercom merge ${pushed.id}` },
      { name: "dirty", why: "unsaved", reason: "It has 1 uncommitted file (new.txt)." },
      { name: "unread", why: "unread", command: `intercom worker forget ${unread.id}` },
      { name: "open", why: "open", command: "intercom worker close open" },
      { name: null, what: "branch", subject: "intercom/old" },
    ],
    history: null,
  });
  expect([squashed, pushed, dirty, open].map(({ path }) => existsSync(path))).toEqual([false, true, true, true]);
  expect((await library.status()).workers.map(({ name }) => name)).toEqual(["open", "pushed", "dirty", "unread"]);
  expect((await lead.text("clean")).stdout).toContain(
    `Kept:\n  pushed: Branch intercom/pushed has commits that are not merged.\n    \`intercom merge ${pushed.id}\`\n`,
  );
});

test("lists what forgotten workers have left, and removes it once it is merged", async () => {
  const { closed, forget, library, merge, root, branches } = await closingTeam();
  const [api, web] = [await closed("api", { "a.txt": "a" }), await closed("web", { "b.txt": "b" })];
  git(root, "update-ref", "refs/remotes/origin/web", web.head);
  for (const each of [api, web]) await forget(each);
  expect((await library.clean({ olderThan: "0s" })).kept).toMatchObject([
    { id: api.id, what: "worktree", subject: api.path, why: "unmerged" },
    { id: web.id, what: "branch", subject: web.branch, command: "git merge intercom/web" },
  ]);
  expect((await library.log({ name: api.id })).entries).not.toEqual([]);
  await merge(api.id);
  git(root, "merge", "--no-edit", web.branch);
  expect(await library.clean()).toMatchObject({
    removed: [
      { id: api.id, forgotten: false, worktree: api.path, branch: api.branch },
      { id: web.id, forgotten: false, worktree: null, branch: web.branch },
    ],
    kept: [],
  });
  expect(branches()).toEqual(["main"]);
});

test("each way on leads somewhere: without a folder, without a target, and after a purge", async () => {
  const { closed, library, lead, root } = await closingTeam();
  const folderless = await closed("folderless", { "a.txt": "a" });
  rmSync(folderless.path, { recursive: true });
  git(root, "switch", "--create", "feature");
  const aimless = await closed("aimless", { "b.txt": "b" });
  git(root, "switch", "main");
  git(root, "branch", "--delete", "feature");
  const renamed = await closed("renamed");
  git(writeFiles(renamed.path, { "new.txt": "" }), "branch", "--move", "intercom/other");
  const purged = await closed("purged");
  await library.purgeWorker({ name: "purged", yes: true });
  const { kept } = await library.clean();
  expect(kept).toMatchObject([
    { id: folderless.id, command: `intercom merge ${folderless.id}` },
    { id: aimless.id, reason: expect.stringContaining("Its target, feature, no longer exists.") },
    { id: renamed.id, command: `intercom worker forget ${renamed.id}` },
    { what: "worktree", subject: purged.path, why: "no_worker" },
    { what: "branch", subject: purged.branch, why: "no_worker" },
  ]);
  for (const { command } of kept.slice(-2)) execSync(command, { cwd: root });
  const { stdout } = await lead.text("worker", "forget", "renamed");
  expect(stdout).toContain(`intercom merge ${renamed.id} --commit-all`);
  execSync(/`(git worktree remove .*)`/.exec(stdout)[1], { cwd: root });
  expect((await library.clean()).removed).toMatchObject([{ id: renamed.id, worktree: null, branch: "intercom/other" }]);
});

test("a forgotten worker's folder that was deleted by hand is not listed, and its branch is", async () => {
  const { closed, forget, library } = await closingTeam();
  const api = await closed("api", { "a.txt": "a" });
  await forget(api);
  rmSync(api.path, { recursive: true });
  expect((await library.clean()).kept).toMatchObject([{ what: "branch", subject: api.branch, why: "unmerged" }]);
});

test("a worker whose set-up is running is starting, and needs no recovery", async () => {
  const { worker, library, notes } = await closingTeam({ worktree: { setup: HELD } });
  const starting = worker("api");
  await expect.poll(() => existsSync(join(notes, "held"))).toBe(true);
  expect((await library.status()).workers).toMatchObject([{ state: "starting", detail: "setting up its worktree" }]);
  expect((await library.clean()).kept).toMatchObject([{ name: "api", why: "in_use" }]);
  writeFiles(notes, { go: "" });
  await starting;
});

test("keeps a worker whose merge is unfinished", async () => {
  const { closed, library, merge, ledger } = await closingTeam();
  const api = await closed("api", { "a.txt": "a" });
  await merge("api");
  const { merges } = await ledger();
  merges.update(merges.mergedOf(api.id)[0], { state: "moving" });
  expect(await library.clean()).toMatchObject({ removed: [], kept: [{ id: api.id, why: "unfinished" }] });
});

test("--older-than drops an old worker's logs and merged pins, and keeps a pin that alone holds a commit", async () => {
  const team = await closingTeam({ check: "test ! -e bad" });
  const { closed, forget, library, merge, refusal, root } = team;
  const api = await closed("api", { bad: "given up" });
  await refusal("api");
  git(api.path, "reset", "--hard", api.base);
  commit(api.path, { bad: "mended later" });
  await refusal("api");
  git(api.path, "rm", "bad");
  commit(api.path, { "a.txt": "a" });
  const [{ check }] = await merge("api", { squash: true });
  await forget(api);
  const pins = () => git(root, "for-each-ref", "--format=%(objectname)", `refs/intercom/${api.id}`).split("\n");
  age(await team.ledger(), api, 29);
  expect((await library.clean({ olderThan: "30d" })).history.workers).toEqual([]);
  age(await team.ledger(), api, 2);
  expect((await library.clean()).history).toBeNull();

  const listed = await library.clean({ olderThan: "30d", dryRun: true });
  expect([pins().length, existsSync(check.log)]).toEqual([3, true]);
  expect(await library.clean({ olderThan: "30d" })).toEqual({ ...listed, dryRun: false });
  expect(listed.history).toMatchObject({ workers: [{ id: api.id }], pins: 2 });
  expect(listed.kept).toContainEqual(expect.objectContaining({ what: "pin", why: "unmerged" }));
  expect([pins(), existsSync(check.log)]).toEqual([[api.head], false]);
  expect((await library.showWorker({ name: api.id })).handoff).not.toBeNull();
});

test("the worktree for checks stays while it may be needed, and is made again after it has gone", async () => {
  const { closed, library, lead, merge, root, notes } = await closingTeam({ check: HELD });
  await closed("api", { "a.txt": "a" });
  await closed("web", { "b.txt": "b" });
  const kept = async () => (await library.clean()).kept.find(({ what }) => what === "check_worktree");
  const merging = merge("api");
  await expect.poll(() => existsSync(join(notes, "held"))).toBe(true);
  const { subject: path, reason } = await kept();
  expect(reason).toBe("A merge is running.");
  writeFiles(notes, { go: "" });
  await merging;
  expect(await kept()).toMatchObject({ why: "in_use", reason: expect.stringContaining("next merge") });
  await merge("web");
  git(root, "worktree", "lock", path);
  expect((await kept()).command).toContain("git worktree unlock");
  git(root, "worktree", "unlock", path);

  expect((await lead.text("clean", "--dry-run")).stdout).toContain(`Would remove the worktree for checks, ${path}.`);
  expect(await library.clean()).toMatchObject({ checkWorktree: path, kept: [] });
  expect([existsSync(path), git(root, "worktree", "list").includes(path)]).toEqual([false, false]);
  await closed("docs", { "c.txt": "c" });
  expect(await merge("docs")).toMatchObject([{ checked: true }]);
});

test("a purged worker's pins are listed, and --older-than drops those that hold nothing", async () => {
  const { closed, library, merge, refusal, root } = await closingTeam({ check: "test ! -e bad" });
  const [api, web] = [await closed("api", { "a.txt": "a" }), await closed("web", { bad: "" })];
  await merge("api", { squash: true });
  await refusal("web");
  git(web.path, "reset", "--hard", web.base);
  git(root, "update-ref", "refs/intercom/mine/saved", "HEAD");
  await library.clean();
  for (const { id } of [api, web]) await library.purgeWorker({ name: id, yes: true });
  const [merged, lone] = [api, web].map(({ id, head }) => `refs/intercom/${id}/${head}`);
  expect((await library.clean()).kept.map(({ subject }) => subject).sort()).toEqual([merged, lone].sort());
  expect(await library.clean({ olderThan: "30d" })).toMatchObject({
    history: { pins: 1 },
    kept: [{ id: null, subject: lone, why: "unmerged" }],
  });
  expect(git(root, "for-each-ref", "--format=%(refname)", "refs/intercom")).toBe(`refs/intercom/mine/saved\n${lone}`);
});

test("--older-than drops the log of a start that failed that long ago", async () => {
  const { worker, library, lead } = await closingTeam({ worktree: { setup: "echo no; false" } });
  const logOf = async (name) => (await failureOf(worker(name))).details.log;
  const [old, recent] = [await logOf("old"), await logOf("recent")];
  utimesSync(old, 0, 0);
  expect((await library.clean({ olderThan: "1d", dryRun: true })).history.logs).toBe(1);
  expect((await lead.text("clean", "--older-than", "1d")).stdout).toContain("Dropped old history: 1 log file.");
  expect([existsSync(old), existsSync(recent)]).toEqual([false, true]);
});

test("--older-than drops only the mail that nobody else can still want", async () => {
  const team = await closingTeam();
  const [old, older, present] = [
    await team.plain("old"),
    await team.plain("older"),
    await team.plain("present", { task: "x" }),
  ];
  await team.library.forgetWorker({ names: ["old", "older"] });
  const ledger = await team.ledger();
  const add = (...fields) => addMail(ledger, ledger.workers.find(old.id), ...fields);
  const going = [
    add("coordinator", old.id, "delivered"),
    add(old.id, older.id, "answered"),
    add("intercom", "coordinator", "delivered", { about: old.id }),
  ];
  const question = add("coordinator", old.id, "answered", { kind: "question" });
  const staying = [
    question,
    add(old.id, "coordinator", "queued", { kind: "answer", replyTo: question }),
    add("coordinator", old.id, "queued"),
    add(old.id, present.id, "delivered"),
    add("user", "coordinator", "delivered"),
  ];
  const { history, kept } = await team.library.clean({ olderThan: "0s" });
  expect([...going, ...staying].filter((id) => ledger.messages.find(id))).toEqual(staying);
  expect([history.messages, ledger.events.many("workerId = ?", old.id)]).toEqual([3, []]);
  expect(kept).toContainEqual(
    expect.objectContaining({ id: old.id, what: "mail", reason: "Nobody has read 2 messages." }),
  );
});

test("a worker that an earlier version forgot is dated by the log, or else from now on", async () => {
  const team = await closingTeam();
  const ledger = await team.ledger();
  const workers = [await team.plain("Logged"), await team.plain("unlogged"), await team.plain("again")];
  for (const each of workers) {
    age(ledger, each, 50);
    ledger.workers.update(ledger.workers.find(each.id), { forgotten: true });
  }
  const again = ledger.workers.find(workers[2].id);
  ledger.workers.update(again, { forgottenMs: Date.now() - 60 * DAY_MS });
  const line = { teamId: again.teamId, actor: "user", action: "worker forget", outcome: "ok", overrides: [] };
  ledger.events.insert({ ...line, subject: "LOGGED", atMs: Date.now() - 40 * DAY_MS });
  ledger.events.insert({ ...line, subject: again.id, atMs: Date.now() - 10 * DAY_MS });
  const dropped = async (olderThan) =>
    (await team.library.clean({ olderThan })).history.workers.map(({ name }) => name);
  expect([await dropped("30d"), await dropped("5d"), await dropped("0s")]).toEqual([
    ["Logged"],
    ["again"],
    ["unlogged"],
  ]);
});

test("others can write while a large history is dropped, also outside a repository", async () => {
  const { sandbox, lead } = await testTeam();
  const { id } = await lead.library.startWorker({ name: "api", argv: DEAF });
  await lead.library.closeWorkers({ names: ["api"], noHandoff: true });
  await lead.library.forgetWorker({ name: "api" });
  const client = new Client(currentRuntime({ env: lead.env, cwd: sandbox.root }), {});
  onTestFinished(() => client.close());
  const { ledger } = client;
  const worker = ledger.workers.find(id);
  ledger.transaction(() => {
    for (let count = 0; count < 20_000; count++) addMail(ledger, worker, id, "coordinator", "delivered");
  });
  const left = () => ledger.database.get("SELECT count(*) AS count FROM messages WHERE sender = ?", id).count;
  const seen = new Set();
  const writer = setInterval(() => seen.add(ledger.transaction(left)), 5);
  const { history } = await lead.library.clean({ olderThan: "0s" }).finally(() => clearInterval(writer));
  expect([history.messages, left()]).toEqual([20_000, 0]);
  expect([...seen].some((count) => count > 0 && count < 20_000)).toBe(true);
});

test("a bad age changes nothing", async () => {
  const { plain, library } = await closingTeam();
  await plain("api");
  await expect(library.clean({ olderThan: "30" })).rejects.toMatchObject({ code: "invalid_input", changed: "nothing" });
  expect((await library.status()).workers).toHaveLength(1);
});
