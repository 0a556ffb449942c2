// A worker on another machine, whatever state the clone there is in.
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { writeFiles } from "../support/files.ts";
import { commit, git } from "../support/git.ts";
import { installed, ofAction, teamWithMachines } from "../support/machines.ts";
import { DEAF } from "../support/team.ts";

const start = (lead, more = {}) =>
  lead.library.startWorker({ name: "api", on: "box", worktree: true, argv: DEAF, ...more });

function cloneAgain(root, box, ...flags) {
  rmSync(box.root, { recursive: true });
  git(root, "clone", "--quiet", ...flags, `file://${root}`, box.root);
}

function emptyClone(root, box) {
  rmSync(box.root, { recursive: true });
  git(root, "init", "--quiet", box.root);
}

const STATES = {
  "is unrelated": (root, box) => {
    emptyClone(root, box);
    commit(box.root, { "other.txt": "x\n" });
  },
  "is ahead, detached and dirty": (_root, box) => {
    commit(box.root, { "ahead.txt": "x\n" });
    git(box.root, "switch", "--quiet", "--detach");
    writeFiles(box.root, { "src/a.txt": "edited\n" });
  },
  "is shallow and behind": (root, box) => {
    commit(root, { "one.txt": "x\n" });
    cloneAgain(root, box, "--depth=1");
    commit(root, { "two.txt": "x\n" });
  },
};

describe("a clone on another machine", () => {
  test.each(Object.keys(STATES))("that %s serves a worker from its start to its removal", async (state) => {
    const { lead, root, box } = await teamWithMachines();
    STATES[state](root, box);
    const before = git(box.root, "status", "--porcelain", "--branch");
    const { worktree, warnings } = await start(lead);
    expect([worktree.base, warnings]).toEqual([git(root, "rev-parse", "HEAD"), []]);
    commit(worktree.path, { "api.txt": "x\n" });
    await lead.ok("worker", "close", "api", "--no-handoff");

    const [{ files, forgotten }] = (await lead.ok("merge", "api", "--close")).workers;
    expect([files, forgotten.worktree]).toMatchObject([["api.txt"], { removed: true, branchDeleted: true }]);
    expect(git(box.root, "status", "--porcelain", "--branch")).toBe(before);
  });

  test("that is shallow, and lacks history that a start needs, is named with the way to get it", async () => {
    const { lead, root, box } = await teamWithMachines();
    const base = git(root, "rev-parse", "HEAD");
    commit(root, { "later.txt": "x\n" });
    cloneAgain(root, box, "--depth=1");
    await expect(start(lead, { base })).rejects.toMatchObject({
      hint: expect.stringContaining(`\`git fetch --unshallow\` in box:${box.root}`),
    });

    git(box.root, "fetch", "--quiet", "--unshallow");
    expect((await start(lead, { base })).worktree.base).toBe(base);
  });

  test("that is empty is told what a shallow home can't send", async () => {
    const { lead, root, box } = await teamWithMachines();
    const head = commit(root, { "later.txt": "x\n" });
    writeFiles(root, { ".git/shallow": `${head}\n` });
    emptyClone(root, box);
    await expect(start(lead)).rejects.toMatchObject({ hint: expect.stringContaining("git fetch --unshallow") });
  });

  test("that is behind still lets a worker start in a folder that only its base has", async () => {
    const { lead, root } = await teamWithMachines();
    commit(root, { "packages/new/index.txt": "x\n" });
    const { cwd, worktree, warnings } = await start(lead, { cwd: "packages/new" });
    expect([cwd, warnings]).toEqual([join(worktree.path, "packages/new"), []]);

    for (const wrong of ["packages/typo", "packages/new/index.txt", "../outside"]) {
      await expect(start(lead, { name: "ui", cwd: wrong })).rejects.toMatchObject({ code: "invalid_input" });
    }
  });

  test("keeps no ref of a start that is cut, and neither does home", async () => {
    const { lead, root, box } = await teamWithMachines();
    commit(root, { "local.txt": "x\n" });
    box.line.cutAt(ofAction("put"), "after");
    await expect(start(lead)).rejects.toMatchObject({ code: "machine_unavailable" });
    expect([root, box.root].map((each) => git(each, "for-each-ref", "refs/intercom"))).toEqual(["", ""]);
  });

  test("is found under ~/, as are the program and a working folder", async () => {
    const { lead, root, box, configure } = await teamWithMachines();
    git(root, "clone", "--quiet", root, join(box.home, "shop"));
    installed(undefined, join(box.home, "bin"));
    configure({ machines: { box: { root: "~/shop", program: "~/bin/intercom" } } });
    expect((await start(lead, { cwd: "~/shop/src" })).cwd).toBe(join(box.home, "shop.worktrees/api/src"));
  });

  test("has its own set-up and copies, and a start that the set-up failed can be given again", async () => {
    const { lead, root, box } = await teamWithMachines();
    writeFiles(root, { ".env": "home\n", ".git/info/exclude": ".env\n" });
    writeFiles(box.root, { ".env": "box\n", ".git/info/exclude": ".env\n" });
    const settings = (setup) =>
      writeFiles(box.home, {
        ".config/herdr-intercom/config.json": JSON.stringify({ worktree: { setup } }),
      });
    settings("echo broken; exit 3");
    commit(root, { "local.txt": "x\n" });
    await expect(start(lead)).rejects.toMatchObject({ code: "setup_failed", message: /^On box: .*broken/s });
    expect([root, box.root].map((each) => git(each, "for-each-ref", "refs/intercom"))).toEqual(["", ""]);

    settings("true");
    expect(readFileSync(join((await start(lead)).worktree.path, ".env"), "utf8")).toBe("box\n");
  });
});
