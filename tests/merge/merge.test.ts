import { chmodSync, existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { findProgram } from "../../src/base/programs.ts";
import { currentRuntime } from "../../src/base/runtime.ts";
import { writeFiles } from "../support/files.ts";
import { tempFolder } from "../support/folders.ts";
import { commit, git } from "../support/git.ts";
import { actor, DEAF, OBEDIENT } from "../support/team.ts";
import { ENDED, failureOf, read, workshop } from "./workshop.ts";

test("the command merges workers in order, into the person's checkout, and says what it checked", async () => {
  const { lead, root, worker, tip } = await workshop();
  const [api, web] = [await worker("api", { "api.txt": "1" }), await worker("web", { "web.txt": "2" })];
  const before = tip();
  const { workers } = await lead.ok("merge", "web", "api", "web");
  expect(workers).toMatchObject([
    { name: "web", commit: git(root, "rev-parse", "main^"), checked: false, files: ["web.txt"] },
    { name: "api", commit: tip(), checked: false, target: "main", head: api.head },
  ]);
  expect(git(root, "rev-parse", "main^^1", "main^^2", "main^2").split("\n")).toEqual([before, web.head, api.head]);
  expect([read(root, "api.txt"), git(root, "status", "--porcelain")]).toEqual(["1", ""]);
  expect(git(root, "for-each-ref", "--format=%(objectname)", `refs/intercom/${api.id}`)).toBe(api.head);

  commit(api.path, { "api.txt": "3" });
  const { stdout } = await lead.text("merge", "api", "--check", "grep -q 3 api.txt");
  expect(stdout).toBe(
    `Merged api into main as ${tip().slice(0, 12)}, changing 1 file. The check passed: grep -q 3 api.txt\n`,
  );
});

test("what can't be merged is refused by its own code, with nothing changed", async () => {
  const { lead, root, worker, tip, refusal } = await workshop();
  const [idle, api] = [await worker("idle"), await worker("api", { "src/a.txt": "api" })];
  await lead.library.startWorker({ name: "plain", argv: DEAF });
  const before = tip();
  const refuses = async (code, ...args) => expect(await refusal(...args)).toMatchObject({ code, changed: "nothing" });

  await refuses("nothing_to_merge", "idle");
  await refuses("nothing_to_merge", ["api", "plain"]);
  await refuses("not_found", ["api", "nobody"]);
  await refuses("usage", []);
  await refuses("invalid_input", "api", { check: " " });
  for (const into of ["gone", "main^", "ma*", "--all", "HEAD"]) await refuses("not_found", "api", { into });

  writeFiles(idle.path, { "forgotten.txt": "" });
  await refuses("not_found", "idle", { into: "gone", commitAll: true });
  const { code, error } = await lead.cli("merge", "idle");
  expect([code, error.code, error.details.files]).toEqual([4, "uncommitted_work", ["forgotten.txt"]]);
  expect(error.hint).toContain("`intercom merge idle --commit-all`");

  writeFiles(root, { "src/a.txt": "mine" });
  expect(await refusal("api")).toMatchObject({ code: "checkout_busy", details: { files: ["src/a.txt"] } });
  writeFiles(root, { ".intercom/config.json": { check: "touch ran" } });
  await refuses("untrusted", "api");
  await refuses("untrusted", "api", { check: "true" });
  expect([tip(), read(root, "src/a.txt"), git(api.path, "rev-parse", "HEAD")]).toEqual([before, "mine", api.head]);
});

test("a worker with nothing to merge is refused with the cause", async () => {
  const { root, worker, refusal } = await workshop();
  const api = await worker("api");
  const refuses = async (cause, advice) =>
    expect(await refusal("api")).toMatchObject({
      code: "nothing_to_merge",
      message: `api has no change that main lacks: ${cause}.`,
      hint: expect.stringContaining(advice),
    });
  await refuses("it has made no commit, and has no uncommitted file", "intercom send api");
  commit(api.path);
  await refuses("merging its commits would change no file", "intercom send api");
  commit(api.path, { a: "" });
  git(api.path, "switch", "--detach", "main");
  await refuses(`its worktree has left its branch ${api.branch}, whose commits are not merged`, "switch back");
  git(api.path, "switch", api.branch);
  git(root, "merge", "--ff-only", api.branch);
  await refuses("main already holds its last commit", "intercom worker close api");
});

test("a failure of git's names the worker that it stopped", async () => {
  const { worker, refusal } = await workshop();
  const api = await worker("api");
  git(api.path, "switch", "--orphan", "fresh");
  commit(api.path, { a: "" });
  expect((await refusal("api")).message).toMatch(/^api was not merged\. git merge-tree failed: .*unrelated histories/);
});

test.each([false, true])("commits that a person has dropped come back with a warning (squash: %s)", async (squash) => {
  const { root, worker, merge } = await workshop();
  commit(root, { secret: "" });
  const dropped = commit(root, { more: "" });
  const api = await worker("api", { a: "" });
  git(root, "reset", "--hard", "HEAD~2");
  expect((await merge("api", { squash }))[0].warnings).toEqual([
    `The merge includes 2 commits that api began from and main lacked, up to ${dropped.slice(0, 12)} (Change).`,
  ]);
  commit(api.path, { b: "" });
  expect(await merge("api", { squash })).toMatchObject([{ warnings: [] }]);
});

test("when a later worker fails, the error says what was merged, and the same command goes on", async () => {
  const { root, worker, merge, refusal } = await workshop({ check: "test ! -e bad" });
  await worker("a", { a: "" });
  const b = await worker("b", { bad: "" });
  await worker("c", { c: "" });
  const error = await refusal(["a", "b", "c"]);
  expect(error).toMatchObject({ code: "check_failed", changed: "partly", done: [{ kind: "target_moved" }] });
  expect(error.details).toMatchObject({
    outcomes: [
      { name: "a", ok: true, result: { checked: true } },
      { name: "b", ok: false, error: { code: "check_failed", changed: "nothing" } },
    ],
    untried: ["c"],
  });
  expect(error.message).toMatch(/^Merged a into main .*\nb was not merged.*\nNot tried: c\.$/s);

  git(b.path, "mv", "bad", "good");
  commit(b.path);
  expect((await merge(["a", "b", "c"])).map(({ alreadyMerged }) => alreadyMerged)).toEqual([true, false, false]);
  expect(git(root, "rev-list", "--count", "--merges", "main")).toBe("3");
});

describe("giving a merge again", () => {
  test.each([false, true])("merges nothing twice (squash: %s)", async (squash) => {
    const { root, worker, merge, refusal, tip } = await workshop();
    const api = await worker("api", { "kept.txt": "1\n", "reverted.txt": "" });
    const [first] = await merge("api", { squash });
    expect(git(root, "log", "-1", "--format=%P").split(" ")).toHaveLength(squash ? 1 : 2);
    git(root, "rm", "reverted.txt");
    const reverted = commit(root);
    const again = await refusal("api", { squash });
    expect([again.code, tip()]).toEqual(["nothing_to_merge", reverted]);
    expect(again.message).toContain(`already merged into main as ${first.commit.slice(0, 12)}`);

    for (const text of ["2\n", "3\n"]) {
      commit(api.path, { "kept.txt": text });
      expect(await merge("api", { squash })).toMatchObject([{ files: ["kept.txt"] }]);
      expect([read(root, "kept.txt"), existsSync(join(root, "reverted.txt"))]).toEqual([text, false]);
    }
  });

  test("merges again what a person has taken off the target, and not what they merged by hand", async () => {
    const { root, worker, merge, refusal, tip } = await workshop();
    const api = await worker("api", { a: "" });
    await merge("api", { squash: true });
    git(root, "reset", "--hard", "HEAD^");
    expect(await merge("api")).toMatchObject([{ alreadyMerged: false, commit: tip() }]);

    commit(api.path, { b: "" });
    git(root, "merge", "--no-ff", "-m", "By hand", api.branch);
    expect((await refusal("api")).details.workers).toMatchObject([{ commit: tip(), checked: false }]);
    commit(api.path, { c: "" });
    const squashed = commit(root, { c: "" });
    expect([(await refusal("api")).code, tip()]).toEqual(["nothing_to_merge", squashed]);
  });
});

test("--close closes and forgets each merged worker, also one that was merged before", async () => {
  const { lead, worker, merge, refusal } = await workshop();
  const api = await worker("api", { a: "" }, { argv: OBEDIENT });
  const web = await worker("web", { w: "" }, { argv: ENDED });
  await worker("idle");
  await merge("web");
  const { code, details } = await refusal(["api", "web", "idle"], { close: true, squash: true });
  expect(code).toBe("nothing_to_merge");
  expect(details.outcomes[0].result).toMatchObject({ closed: { handoff: { summary: "all done" } } });
  expect([existsSync(api.path), existsSync(web.path)]).toEqual([false, false]);
  expect((await lead.library.status()).workers.map(({ name }) => name)).toEqual(["idle"]);
});

test("a closed worker whose folder is gone is merged from its branch, under whatever name", async () => {
  const { lead, root, worker, merge, refusal } = await workshop();
  const workers = [];
  for (const name of ["a", "b", "c"]) workers.push(await worker(name, { [name]: "" }, { argv: ENDED }));
  const [renamed, removed, lost] = workers;
  await lead.library.closeWorkers({ all: true });
  git(renamed.path, "branch", "-m", "other");
  rmSync(renamed.path, { recursive: true });
  for (const { path } of [removed, lost]) git(root, "worktree", "remove", path);
  git(root, "branch", "-D", lost.branch);
  expect(await merge(["a", "b"])).toMatchObject([{ head: renamed.head }, { head: removed.head }]);
  expect(await refusal("c")).toMatchObject({ code: "nothing_to_merge", message: expect.stringContaining(lost.branch) });
});

test("names stay text in refs, paths and messages", async () => {
  const { root, worker, merge, tip } = await workshop();
  const name = `-é "x" $(y) 'z'`;
  const into = `-rél/"$x"'`;
  const files = ["--all", ":(glob)*", `a "b" 'c'.txt`, "line\nbreak", "日本語 x"];
  git(root, "update-ref", `refs/heads/${into}`, "HEAD");
  git(root, "config", "i18n.commitEncoding", "ISO-8859-1");
  writeFiles((await worker(name)).path, Object.fromEntries(files.map((file) => [file, file])));
  const before = tip();
  const check = "test -e ./--all\n# Intercom-Reviewer: nobody";
  const [merged] = await merge(name, { into, check, commitAll: true });
  expect(merged).toMatchObject({ name, target: into, commit: tip(into), files, committed: files, checked: true });
  expect(git(root, "log", "-1", "--encoding=UTF-8", "--format=%B", merged.commit)).toBe(
    `Merge ${name} into ${into}\n\nIntercom-Worker: ${name}\nIntercom-Check: test -e ./--all # Intercom-Reviewer: nobody`,
  );
  expect([tip(), git(root, "status", "--porcelain")]).toEqual([before, ""]);
});

describe("commits", () => {
  const script = (text) => {
    const path = join(writeFiles(tempFolder(), { git: `#!/bin/sh\n${text}\n` }), "git");
    chmodSync(path, 0o755);
    return path;
  };

  test("are signed if the user's are, and a failure to sign merges nothing", async () => {
    const { root, worker, merge, refusal, tip } = await workshop();
    const api = await worker("api", { a: "" });
    const before = tip();
    git(root, "config", "commit.gpgSign", "yes");
    git(root, "config", "gpg.program", script("cat >/dev/null; exit 2"));
    expect([(await refusal("api")).message, tip()]).toEqual([expect.stringContaining("sign"), before]);

    const signature = "-----BEGIN PGP SIGNATURE-----\n\nx\n-----END PGP SIGNATURE-----";
    const signer = `cat >/dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; echo '${signature}'`;
    git(root, "config", "gpg.program", script(signer));
    writeFiles(api.path, { b: "" });
    await merge("api", { commitAll: true });
    for (const each of ["main", "main^2"]) expect(git(root, "cat-file", "commit", each)).toContain("gpgsig");
  });

  test("bear the user's identity, or Intercom's if git knows none", async () => {
    const { root, worker, merge } = await workshop();
    const api = await worker("api", { a: "" });
    await merge("api");
    expect(git(root, "log", "-1", "--format=%an %cn")).toBe("Pat Pat");
    git(root, "config", "--remove-section", "user");
    git(root, "config", "user.useConfigOnly", "true");
    writeFiles(api.path, { b: "" });
    await merge("api", { commitAll: true });
    expect(git(root, "show", "-s", "--format=%an %cn", "main", "main^2")).toBe("Intercom Intercom\nIntercom Intercom");
  });

  test("for a worker leave out ignored files and a sandbox's placeholders, and run no hook", async () => {
    const { root, notes, worker, merge } = await workshop({ check: "true" });
    const api = await worker("api");
    for (const hook of ["pre-commit", "post-commit", "post-checkout", "post-merge", "reference-transaction"]) {
      writeFileSync(join(root, ".git/hooks", hook), `#!/bin/sh\ntouch "${notes}/hook"\n`, { mode: 0o755 });
    }
    writeFiles(api.path, { ".env": "secret", "empty.py": "", ".git": "gitdir: /nowhere\n" });
    writeFileSync(join(api.path, ".mcp.json"), "", { mode: 0o444 });
    rmSync(join(api.path, "src/a.txt"));
    const [{ committed, files }] = await merge("api", { commitAll: true });
    expect([committed, existsSync(join(notes, "hook"))]).toEqual([["empty.py", "src/a.txt"], false]);
    expect(files).toEqual(committed);
  });

  test("never hold the user's copied files, even if the worker has stopped ignoring them", async () => {
    const { root, worker, merge, refusal } = await workshop();
    writeFiles(root, { ".env": "secret" });
    const api = await worker("api");
    writeFiles(api.path, { ".gitignore": "dist\n", a: "" });
    for (const commitAll of [false, true]) {
      const { code, changed, details, hint } = await refusal("api", { commitAll });
      expect([code, changed, details.files]).toEqual(["uncommitted_work", "nothing", [".env"]]);
      expect(hint).not.toContain("--commit-all");
    }
    writeFiles(api.path, { ".gitignore": "dist\n.env\n" });
    expect(await merge("api", { commitAll: true })).toMatchObject([{ files: [".gitignore", "a"] }]);
  });

  test("are refused if they would hold only a part of the work", async () => {
    const { worker, refusal } = await workshop();
    const api = await worker("api", { a: "" });
    git(writeFiles(join(api.path, "lib"), { x: "" }), "init");
    const refused = { code: "uncommitted_work", changed: "nothing" };
    expect(await refusal("api", { commitAll: true })).toMatchObject({ ...refused, details: { files: ["lib/"] } });
    rmSync(join(api.path, "lib"), { recursive: true });
    commit(api.path, { b: "" });
    expect(() => git(api.path, "rebase", "--exec", "false", "main")).toThrow();
    expect(await refusal("api")).toMatchObject({ ...refused, message: "api is in the middle of a rebase." });
  });

  test("need git 2.38", async () => {
    const { sandbox, lead, root, worker } = await workshop();
    writeFiles((await worker("api")).path, { a: "" });
    const real = findProgram(currentRuntime(), "git");
    const old = script(`[ "$3" = version ] && exec echo git version 2.37.9\nexec ${real} "$@"`);
    const { library } = actor(sandbox, lead.address, {
      cwd: root,
      env: { PATH: `${join(old, "..")}:${lead.env.PATH}` },
    });
    expect(await failureOf(library.merge({ names: ["api"], commitAll: true }))).toMatchObject({
      message: "Merging needs git 2.38 or later, and this is git 2.37.9.",
      changed: "nothing",
    });
  });
});
