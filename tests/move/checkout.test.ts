import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { git } from "../support/git.ts";
import { locksIn, read, rig, sh, snapshot, statusOf, WORK } from "./rig.ts";

const MERGED = { kind: "merged", warnings: [] };
const SUBMODULE =
  "mkdir lib; cd lib; git init -q; echo x > x; git add x; git -c user.name=T -c user.email=t@t commit -qm x";
const pointLibAt = (digit: string) => `mkdir -p lib; git update-index --add --cacheinfo 160000,${digit.repeat(40)},lib`;

test("unrelated staged, changed and untracked files survive exactly", async () => {
  const { root, build, move, states } = await rig("for f in a b c d e f; do echo $f > $f; done");
  const request = build();
  sh(
    root,
    `echo staged > a; git add a; echo later >> a; printf 'b\\r\\n\\0' > b; chmod 700 b; rm c; git rm -q --cached d
    git update-index --assume-unchanged e; git update-index --skip-worktree f; echo mine | tee e f .env untracked planned
    git add -N planned; mkdir new; echo beside > new/mine.txt; ln -s nowhere link; touch -t 202001010000 one.txt`,
  );
  const [before, status, written] = [snapshot(root), statusOf(root), statSync(join(root, "a")).mtimeMs];

  expect(await move(request)).toEqual(MERGED);

  const isWork = (text: string) => /(one|two|old|file)\.txt$/.test(text);
  const unrelated = ({ files, index }) => [
    Object.entries(files).filter(([path]) => !isWork(path)),
    index.filter((line) => !isWork(line)),
  ];
  expect(unrelated(snapshot(root))).toEqual(unrelated(before));
  expect([statusOf(root), statSync(join(root, "a")).mtimeMs]).toEqual([status, written]);
  expect([read(root, "one.txt"), read(root, "new/file.txt"), existsSync(join(root, "old.txt"))]).toEqual([
    "ONE\n",
    "new\n",
    false,
  ]);
  expect(git(root, "reflog", "-1", "--format=%H %gs")).toBe(`${request.commit} intercom: merge api`);
  expect([states(), locksIn(root)]).toEqual([["merged"], []]);
});

test.for([
  { what: "an edited file", person: "echo mine > one.txt", files: ["one.txt"] },
  { what: "an unstaged edit that equals the work", person: "echo ONE > one.txt", files: ["one.txt"] },
  { what: "a staged edit", person: "echo mine > one.txt; git add one.txt; echo one > one.txt", files: ["one.txt"] },
  { what: "a changed mode", person: "chmod +x two.txt", files: ["two.txt"] },
  { what: "a deleted file", person: "rm one.txt", files: ["one.txt"] },
  { what: "an edited file that the work removes", person: "echo mine > old.txt", files: ["old.txt"] },
  { what: "a file that was only untracked", person: "git rm -q --cached old.txt", files: ["old.txt"] },
  {
    what: "an edit under assume-unchanged",
    person: "git update-index --assume-unchanged one.txt; echo x > one.txt",
    files: ["one.txt"],
  },
  {
    what: "an edit under skip-worktree",
    person: "git update-index --skip-worktree one.txt; echo x > one.txt",
    files: ["one.txt"],
  },
  { what: "an untracked file", person: "mkdir new; echo mine > new/file.txt", files: ["new/file.txt"] },
  { what: "an ignored file", work: "echo work > .env", person: "echo secret > .env", files: [".env"] },
  {
    what: "an ignored file under a new file's path",
    work: "echo work > out",
    person: "mkdir -p out/a; echo x > out/a/.env",
    files: ["out"],
  },
  {
    what: "an ignored file at a new folder's path",
    work: "mkdir .env; echo x > .env/x",
    person: "echo secret > .env",
    files: [".env"],
  },
  {
    what: "an ignored file in a folder that becomes a file",
    work: "rm -r docs; echo x > docs",
    person: "echo x > docs/.env",
    files: ["docs"],
  },
  { what: "a link at a new folder's path", person: "ln -s docs new", files: ["new"] },
  {
    what: "a link in place of a tracked folder",
    work: "echo x > docs/guide.md",
    person: "mv docs real; ln -s real docs",
    files: ["docs"],
  },
  { what: "a staged file at a new folder's path", person: "echo mine > new; git add new; rm new", files: ["new"] },
  {
    what: "a filled submodule that becomes a file",
    prepare: SUBMODULE,
    work: "rmdir lib; git rm -q --cached lib; echo x > lib",
    person: ":",
    files: ["lib"],
  },
  {
    what: "a file with an odd name",
    work: "echo w > '-ü \"*\".txt'",
    person: "echo x > '-ü \"*\".txt'",
    files: ['-ü "*".txt'],
  },
])("$what in the way refuses the move, with nothing changed", async ({ prepare, work, person, files }) => {
  const { root, build, move, states } = await rig(prepare);
  const request = build(work);
  sh(root, person);
  const [before, index] = [snapshot(root), readFileSync(join(root, ".git/index"))];

  expect(await move(request)).toMatchObject({ kind: "busy", files });

  expect([snapshot(root), states(), locksIn(root)]).toEqual([before, [], []]);
  expect(readFileSync(join(root, ".git/index"))).toEqual(index);
});

test.runIf(process.platform === "linux")("an ignored file whose name is not UTF-8 is found too", async () => {
  const { root, build, move } = await rig("echo '*.log' > .gitignore");
  const request = build(`echo work > "$(printf 'caf\\351.log')"`);
  sh(root, `echo mine > "$(printf 'caf\\351.log')"`);
  expect(await move(request)).toMatchObject({ kind: "busy", files: ["caf\ufffd.log"] });
  expect(sh(root, "cat caf*")).toBe("mine\n");
});

test.for([
  { what: "a file that becomes a folder", work: "rm one.txt; mkdir one.txt; echo x > one.txt/x" },
  { what: "a folder that becomes a file", work: "rm -r docs; echo x > docs" },
  { what: "a folder that becomes a link", work: "rm -r docs; ln -s src docs" },
  {
    what: "a link that becomes a folder",
    prepare: "ln -s docs link",
    work: "rm link; mkdir link; echo x > link/guide.md",
  },
  { what: "a rename that changes only case", work: "git mv one.txt ONE.txt" },
  { what: "a new mode", work: "chmod +x one.txt" },
  {
    what: "a file with converted line ends",
    prepare:
      "echo 'one.txt eol=crlf' > .gitattributes; rm one.txt; git add .gitattributes; printf 'one\\r\\n' > one.txt",
    work: WORK,
  },
])("$what is merged, and can be taken back after a crash", async ({ prepare, work }) => {
  const { root, lead, build, move, died, tipOf } = await rig(prepare);
  const request = build(work);
  const before = snapshot(root);
  const id = died(request);
  git(root, "read-tree", "-mu", request.tip, request.commit);
  await lead.library.recover({ id, abandon: true });
  expect(snapshot(root)).toEqual(before);

  expect(await move(request)).toEqual(MERGED);
  expect([tipOf(), statusOf(root)]).toEqual([request.commit, ""]);
});

test("a change that the person has staged already is left as it is", async () => {
  const { root, build, move } = await rig();
  const request = build();
  sh(root, "echo ONE > one.txt; git add one.txt; echo mine >> one.txt");
  expect(await move(request)).toEqual(MERGED);
  expect([statusOf(root), read(root, "one.txt")]).toEqual([" M one.txt\n", "ONE\nmine\n"]);
});

test.for(["--no-sparse-index", "--sparse-index"])("a sparse checkout stays sparse (%s)", async (option) => {
  const { root, lead, build, move, died } = await rig();
  const request = build("echo x > docs/guide.md; echo x > docs/new.md; echo x > src/a.txt");
  git(root, "sparse-checkout", "set", option, "src");
  const before = snapshot(root);
  const id = died(request);
  git(root, "read-tree", "-mu", request.tip, request.commit);
  await lead.library.recover({ id, abandon: true });
  expect(snapshot(root)).toEqual(before);

  expect(await move(request)).toEqual(MERGED);
  expect([statusOf(root), read(root, "src/a.txt"), existsSync(join(root, "docs"))]).toEqual(["", "x\n", false]);
});

test("a submodule's own files are never touched, and the person is told to update it", async () => {
  const { root, build, move } = await rig(SUBMODULE);
  const request = build(pointLibAt("1"));
  sh(root, "git config submodule.recurse true; echo mine > lib/x");
  expect(await move(request)).toEqual({
    kind: "merged",
    warnings: [expect.stringMatching(/git submodule update.*: lib\.$/)],
  });
  expect([git(root, "rev-parse", ":lib"), read(root, "lib/x")]).toEqual(["1".repeat(40), "mine\n"]);

  const removal = await move(build("rmdir lib"));
  expect(removal).toEqual({ kind: "merged", warnings: [expect.stringMatching(/still in .*: lib\.$/)] });
  expect(read(root, "lib/x")).toBe("mine\n");
});

test("no hook runs, and the person's merge options don't count", async () => {
  const { root, build, move, tipOf } = await rig();
  const request = build();
  sh(
    root,
    `git config branch.main.mergeOptions --squash; mkdir -p .git/hooks
    for hook in reference-transaction post-index-change post-merge post-checkout monitor; do
      printf '#!/bin/sh\\ntouch "${root}/.git/ran"; exit 1' > .git/hooks/$hook; chmod +x .git/hooks/$hook
    done; git config core.fsmonitor .git/hooks/monitor`,
  );
  expect(await move(request)).toEqual(MERGED);
  expect([tipOf(), existsSync(join(root, ".git/ran"))]).toEqual([request.commit, false]);
});

test("if git fails half way, what it wrote is taken back", async () => {
  const { root, build, move, states } = await rig("echo 'two.txt filter=broken' > .gitattributes");
  const request = build();
  sh(
    root,
    "git config filter.broken.clean cat; git config filter.broken.smudge 'grep -v TWO'; git config filter.broken.required true",
  );
  const before = snapshot(root);
  expect(await move(request)).toMatchObject({ kind: "busy", reason: expect.stringContaining("filter") });
  expect([snapshot(root), states(), locksIn(root)]).toEqual([before, [], []]);
});
