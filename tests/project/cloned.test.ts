import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { failureOf, read, workshop } from "../merge/workshop.ts";
import { writeFiles } from "../support/files.ts";
import { tempFolder } from "../support/folders.ts";
import { commit, git, makeRepository } from "../support/git.ts";
import { trustProject } from "../support/trust.ts";

const noting = (word) => `echo ${word} >> "$NOTES/ran"`;
const settings = (setup, check) => ({
  ".intercom/config.json": { worktree: { setup: noting(setup) }, check: check && noting(check) },
});

test("a cloned repository's commands run only while their text is trusted, and never as a worker has changed them", async () => {
  const shop = await workshop();
  const [origin, root] = [makeRepository(), join(tempFolder(), "clone")];
  commit(origin, settings("setup", "check"));
  git(origin, "clone", "--config", "user.name=Pat", "--config", "user.email=pat@example.invalid", ".", root);
  const by = await shop.terminal(root);
  const ran = () => (existsSync(join(shop.notes, "ran")) ? read(shop.notes, "ran").trim().split("\n") : []);
  const merge = () => by.library.merge({ names: ["api"] });

  expect(await failureOf(shop.worker("api", undefined, { by }))).toMatchObject({
    code: "untrusted",
    changed: "nothing",
  });
  expect(ran()).toEqual([]);

  trustProject(root, by.env);
  await shop.worker("api", settings("theirs", "theirs"), { by });
  expect(ran()).toEqual(["setup"]);

  const tip = git(root, "rev-parse", "main");
  for (const changed of [settings("setup", "other"), settings("other", "check"), settings("setup")]) {
    writeFiles(root, changed);
    expect(await failureOf(merge())).toMatchObject({ code: "untrusted", changed: "nothing" });
    expect(await failureOf(shop.worker("web", undefined, { by }))).toMatchObject({ code: "untrusted" });
  }
  expect([ran(), git(root, "rev-parse", "main")]).toEqual([["setup"], tip]);

  git(root, "restore", ".");
  expect((await merge()).workers).toMatchObject([{ checked: true, runsCode: [".intercom/config.json"] }]);
  expect(await failureOf(shop.worker("web", undefined, { by }))).toMatchObject({ code: "untrusted" });
  expect(ran()).toEqual(["setup", "setup", "check"]);
});
