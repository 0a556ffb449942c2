import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { commit, git, makeRepository } from "../support/git.ts";
import { call } from "../support/model.ts";
import { HOOKED, shell } from "./agents.ts";
import { CAN_SANDBOX, dutiful, inOrder, SANDBOXED, startRig } from "./rig.ts";

describe.each(HOOKED)("a %s worker in its own sandbox", (host) => {
  test.runIf(CAN_SANDBOX)("edits files in its worktree, resolves a conflict there, and is merged", async () => {
    const { sandbox, lead, startWorker, hears, rests, behaviour } = await startRig(SANDBOXED);
    const root = makeRepository(sandbox.root);
    const done = call("intercom_report_work", { status: "done" });
    behaviour.script = inOrder(
      [["kind=task"], shell(host, `echo api >src/a.txt; echo new >'ne w.txt'; touch ${root}/outside`)],
      [[], done],
      [["The merge of main is begun"], shell(host, "grep -c '^<<<<<<<' src/a.txt && echo both >src/a.txt")],
      [[], done],
      [["kind=handoff_request"], dutiful],
    );
    const terminal = await startWorker(host, "api", "--worktree", "--task", "Go");
    const reported = async () => {
      expect((await lead.ok("wait", "--timeout", "90")).messages).toMatchObject([{ status: "done" }]);
      await rests(terminal);
      await expect.poll(async () => (await lead.library.status()).workers[0].state).toBe("idle");
    };
    await hears("api", "Read-only file system");
    await reported();
    const { path } = (await lead.library.status()).workers[0].worktree;
    commit(root, { "src/a.txt": "main\n" });

    expect((await lead.cli("merge", "api")).error.details.files).toEqual(["src/a.txt", "ne w.txt"]);
    expect((await lead.cli("merge", "api", "--commit-all")).error).toMatchObject({
      code: "merge_conflict",
      details: { paths: ["src/a.txt"], begun: true },
    });
    await reported();
    const { workers } = await lead.ok("merge", "api", "--commit-all", "--close", "--check", "grep both src/a.txt");
    expect(workers).toMatchObject([{ checked: true, files: ["ne w.txt", "src/a.txt"] }]);
    expect([readFileSync(join(root, "src/a.txt"), "utf8"), git(root, "status", "--porcelain")]).toEqual(["both\n", ""]);
    expect(existsSync(path)).toBe(false);
  });
});
