import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Ajv } from "ajv";
import { expect, test } from "vitest";
import { packagePath } from "../../src/base/package.ts";
import { listFiles } from "../support/files.ts";
import { tempFolder } from "../support/folders.ts";

const contents = (folder) => listFiles(folder).map((file) => [file, readFileSync(join(folder, file), "utf8")]);

test("the published schemas are current (`npm run schemas` writes them)", () => {
  const fresh = tempFolder();
  execFileSync(process.execPath, [packagePath("scripts/schemas.ts"), fresh]);
  expect(contents(packagePath("schemas"))).toEqual(contents(fresh));
});

test.each([
  ["config", { agents: { pi: { program: "pi", args: ["-x"] } }, maxWorkers: null }, true],
  ["config", { maxWorker: 2 }, false],
  ["project", { $schema: "x", roles: { qa: { model: "a/b:high" } }, worktree: { copy: ["a/.env"] } }, true],
  ["project", { agents: { pi: { program: "pi" } } }, false],
  ["project", { worktree: { copy: ["../.env"] } }, false],
  ["config", { roles: { lint: { command: ["eslint"] } }, commands: { wrapper: ["bwrap"] }, review: false }, true],
  ["project", { check: null, worktree: { setup: "npm ci" }, review: "qa", merge: { into: "a/b", auto: true } }, true],
  ["project", { check: " " }, false],
  ["project", { merge: { into: "--force" } }, false],
  ["project", { commands: { wrapper: ["env"] } }, false],
  ["team", { monitor: false, workers: [{ name: "a", worktree: true }] }, true],
  ["team", { workers: [{ agent: "pi" }] }, false],
])("another validator reads the %s schema as Intercom does: %j", (name, value, valid) => {
  const schema = JSON.parse(readFileSync(packagePath("schemas", `${name}.schema.json`), "utf8"));
  expect(new Ajv().validate(schema, value)).toBe(valid);
});
