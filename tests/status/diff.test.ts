import { execFileSync } from "node:child_process";
import { rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { writeFiles } from "../support/files.ts";
import { commit, git, makeRepository } from "../support/git.ts";
import { DEAF } from "../support/team.ts";
import { workTeam } from "./work.ts";

test("a diff is the whole change since the merge base, as a patch that applies", async () => {
  const { lead, root, start } = await workTeam();
  const base = commit(root, { old: "1\n2\n3\n", gone: "g\n", kept: "k\n", "dir/file": "f\n", flat: "flat\n" });
  const path = await start();
  expect((await lead.text("worker", "diff", "api")).stdout).toBe("api against main: no change.\n");
  git(path, "mv", "old", "new name");
  commit(path, { "src/a.txt": "a\ncommitted\n" });
  commit(root, { "later.txt": "not the worker's\n" });
  git(path, "rm", "--cached", "kept");
  for (const name of ["gone", "dir", "flat"]) rmSync(join(path, name), { recursive: true });
  symlinkSync("/nowhere", join(path, "dir"));
  writeFiles(path, { "-ü *.txt": "u\n", ":(top)x": "x\n", "flat/deep": "deep\n", ".env": "SECRET" });
  const status = git(path, "status", "--porcelain");

  expect((await lead.text("worker", "diff", "api", "--stat")).stdout).toBe(
    [
      "api against main: 9 files changed, +5 -3, 8 uncommitted.",
      "  +1 -0           -ü *.txt",
      "  +1 -0           :(top)x",
      "  +1 -0           dir",
      "  +0 -1           dir/file",
      "  +0 -1           flat",
      "  +1 -0           flat/deep",
      "  +0 -1           gone",
      "  +0 -0           old => new name",
      "  +1 -0           src/a.txt\n",
    ].join("\n"),
  );
  const { from, patch } = await lead.ok("worker", "diff", "api");
  expect(from).toBe(base);
  expect(git(path, "status", "--porcelain")).toBe(status);

  git(root, "switch", "--detach", base);
  execFileSync("git", ["-C", root, "apply", "--index"], { input: patch });
  git(path, "add", "--all");
  expect(git(root, "write-tree")).toBe(git(path, "write-tree"));
});

test("during a merge of the target, the diff leaves out what that merge has brought", async () => {
  const { lead, root, start } = await workTeam();
  const path = await start();
  commit(path, { "src/a.txt": "mine\n" });
  const tip = commit(root, { "src/a.txt": "theirs\n", "later.txt": "not the worker's\n" });
  expect(() => git(path, "merge", "main")).toThrow();
  writeFiles(path, { "src/a.txt": "theirs\nmine\n" });
  expect(await lead.library.diffWorker({ name: "api" })).toMatchObject({
    from: tip,
    files: [{ path: "src/a.txt", added: 1, removed: 0 }],
  });
});

test("control characters are escaped, and what is huge or binary is named or cut", async () => {
  const { lead, start } = await workTeam();
  const path = await start();
  const megabyte = "123456789\n".repeat(100_000);
  commit(path, { "committed.log": megabyte.repeat(2) });
  writeFiles(path, { "a\x1b]0;x\x07\n.txt": "\x1b[2J\x9b\r\n", "b.bin": "\0\x01", "huge.log": megabyte.repeat(2) });
  makeRepository(join(path, "clone"));
  for (const flags of [[], ["--stat"]]) {
    const { stdout } = await lead.text("worker", "diff", "api", ...flags);
    expect(stdout).toMatch(/^[\n\t -~]+$/);
    expect(stdout).toContain("Not shown (a repository of its own): clone/\nNot shown (over 1 MiB): huge.log\n");
    expect(stdout).toMatch(flags.length ? /binary or large b\.bin\n.* committed\.log/ : /\+\\x1b\[2J\\x9b\\x0d\n/);
    expect(stdout.length).toBeLessThan(1000);
  }

  writeFiles(path, { x: megabyte, y: megabyte, z: megabyte });
  const { patch, truncated, added } = await lead.library.diffWorker({ name: "api" });
  expect({ truncated, added, end: patch.slice(-11) }).toEqual({ truncated: true, added: 300_001, end: "+123456789\n" });
  expect(Buffer.byteLength(patch)).toBeLessThanOrEqual(2 * 1024 * 1024);
});

test("the status tool pages a diff as quoted text, and lists the roles", async () => {
  const { lead, root, start, tools } = await workTeam();
  const numbers = Array.from({ length: 3000 }, (_, index) => `line ${index}`);
  writeFiles(await start(), { "n.txt": `${numbers.join("\n")}\n` });
  await lead.library.startWorker({ name: "plain", argv: DEAF });
  const { use } = tools();
  let whole = "";
  let pages = 0;
  for (let offset = 0; !Number.isNaN(offset); pages++) {
    const page = await use("worker_status", { name: "api", diff: true, offset });
    const [text, next] = page.split(/\n\[\d+ more characters: call again with offset (\d+)\.\]$/);
    [whole, offset] = [whole + text, Number(next)];
  }
  expect(pages).toBe(3);
  expect(whole.match(/(?<=^\| \+)line \d+$/gm)).toEqual(numbers);
  expect(await use("worker_status", { name: "plain", diff: true })).toContain("plain has no worktree");
  expect(await use("worker_status", { diff: true })).toContain("Give its name.");

  const roles = { reviewer: { agent: "codex", model: "o9" }, writer: { instructions: "Write." } };
  writeFiles(root, { ".intercom/config.json": JSON.stringify({ roles }) });
  expect(await use("worker_status")).toMatch(/\nRoles: reviewer \(codex, o9\), writer$/);
  writeFiles(root, { ".intercom/config.json": "{" });
  expect(await use("worker_status")).toMatch(/^api \(.*\nRoles: unknown\. /ms);
});
