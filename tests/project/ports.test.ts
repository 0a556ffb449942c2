import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { portOf, releasePort } from "../../src/project/ports.ts";
import { tempFolder } from "../support/folders.ts";
import { testProject } from "./project.ts";

test("each worktree keeps ten ports, from before its folder is made until they are released", () => {
  const { root, scope } = testProject({ root: tempFolder() });
  const port = (name) => portOf(scope, join(root, name));
  expect([port("a"), port("b"), port("a")]).toEqual([21000, 21010, 21000]);
  mkdirSync(join(root, "b"));
  symlinkSync(root, join(root, "link"));
  expect(port("link/b")).toBe(21010);
  releasePort(scope, join(root, "a"));
  expect([port("c"), port("d")]).toEqual([21000, 21020]);
});

test("when all ports are taken, only those of a folder that has gone are given again", () => {
  const { root, scope } = testProject({ root: tempFolder() });
  scope.ledger.transaction(() => {
    for (let first = 21000; first < 32000; first += 10) {
      mkdirSync(join(root, `${first}`));
      scope.ledger.ports.assign({ first, path: join(root, `${first}`) });
    }
  });
  expect(() => portOf(scope, join(root, "new"))).toThrow(/Your 1100 worktrees have all the ports/);
  scope.ledger.ports.assign({ first: 25000, path: join(root, "gone") });
  expect(portOf(scope, join(root, "new"))).toBe(25000);
});
