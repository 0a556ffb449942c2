import { mkdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { currentRuntime } from "../../src/base/runtime.ts";
import { withoutHooks } from "../../src/git/git.ts";
import { filesThatRunCode } from "../../src/project/code-files.ts";
import { commit, git, makeRepository } from "../support/git.ts";

async function expectOnly(root, flagged, harmless, runtime = currentRuntime()) {
  expect(await filesThatRunCode({ runtime, team: { root } }, [...harmless, ...flagged])).toEqual(flagged);
}

function link(root, path, target) {
  mkdirSync(dirname(join(root, path)), { recursive: true });
  symlinkSync(target, join(root, path));
}

test("tools' settings count at any depth, and in any spelling that a file system takes for them", async () => {
  await expectOnly(
    makeRepository(),
    [
      ...[".intercom/config.json", ".envrc", ".claude/settings.json", ".mcp.json", ".codex/config.toml"],
      ...[".pi/extensions/x.ts", ".agents/skills/a/SKILL.md", "apps/web/.envrc", "apps/web/.claude", ".intercom"],
      ...[".Claude/settings.json", ".ENVRC", ".mcp.jſon", ".env\u200crc", ".codex. /config.toml"],
    ],
    ["src/a.txt", ".envrc.example", "docs/claude/x", "my.claude/x", ".pixi/x", "apps", ".github/x", "hooks/pre-commit"],
  );
});

test.each([
  ["tools/hooks", ["tools/hooks/pre-commit", "Tools/HOOKS/x", "tools/hooks", "tools"], ["tools/x", "tools/hooks2/x"]],
  ["./tools/../h/", ["h/pre-push"], ["tools/x"]],
  ["ROOT/h", ["h/pre-push"], ["x"]],
  [".husky/_", [".husky/pre-commit", ".husky/_/h"], ["x"]],
  ["/dev/null", [], ["dev/null", "x"]],
])("the folder of core.hooksPath %s counts, and a link in place of its parent", async (path, flagged, harmless) => {
  const root = makeRepository();
  git(root, "config", "core.hooksPath", path.replace("ROOT", root));
  await expectOnly(root, flagged, harmless);
  await expectOnly(root, flagged, harmless, withoutHooks(currentRuntime()));
});

test("a team in a subfolder counts a link in place of that folder", async () => {
  await expectOnly(join(makeRepository(), "src"), ["src", "src/.intercom/config.json"], ["src/a.txt"]);
});

test("what a link leads to counts as the link does", async () => {
  const root = makeRepository();
  link(root, ".claude", "config/agent");
  link(root, "config/agent/hooks/stop", "../../../bin/stop");
  link(root, "apps/web/.envrc", "../../env/current/rc");
  link(root, "env/current", "dev");
  link(root, "loop/.envrc", ".envrc");
  link(root, "docs/link", "../README.md");
  commit(root);
  link(root, ".git/hooks/pre-commit", "../../scripts/pre-commit");
  await expectOnly(
    root,
    ["config/agent/settings.json", "config", "bin/stop", "env/current", "env/dev/rc", "scripts/pre-commit"],
    ["config/other", "bin/start", "env/dev/other", "scripts/build", "README.md", "loop/x"],
  );
});
