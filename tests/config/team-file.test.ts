import { join } from "node:path";
import { expect, test } from "vitest";
import { readTeamFile } from "../../src/config/team-file.ts";
import { SAVED_FORMS, writeFiles } from "../support/files.ts";
import { tempFolder } from "../support/folders.ts";

const read = (content, name = "team.yaml") => readTeamFile(join(writeFiles(tempFolder(), { [name]: content }), name));

const YAML = `# Our team
monitor: tab
workers:
  - name: Prüfer
    agent: claude
    task: |
      Review it.
      Then report.
  - { name: api, cwd: packages/api, worktree: true, base: main, }
`;
const TEAM = {
  monitor: "tab",
  workers: [
    { name: "Prüfer", agent: "claude", task: "Review it.\nThen report.\n" },
    { name: "api", cwd: "packages/api", worktree: true, base: "main" },
  ],
};
const LOADED = { ...TEAM, placed: expect.any(Function) };
const JSONC = `// Our team\n${JSON.stringify(TEAM, null, 2).replace(/\n}$/, ",\n}")}`;

test.each(Object.entries(SAVED_FORMS))("YAML and JSON read the same with %s", async (_, save) => {
  expect(await read(save(YAML))).toEqual(LOADED);
  expect(await read(save(JSONC), "team.json")).toEqual(LOADED);
});

test("a file without an ending is told by its content", async () => {
  expect(await read(YAML, "team")).toEqual(LOADED);
  expect(await read(JSONC, "team")).toEqual(LOADED);
});

test("a comment may follow a value", async () => {
  const { workers } = await read("workers:\n  - name: a #first\n    task: Fix it # soon\n");
  expect(workers).toEqual([{ name: "a", task: "Fix it" }]);
});

test("workers can share settings through an anchor", async () => {
  const { workers } = await read("workers:\n  - &first {name: a, agent: codex}\n  - {<<: *first, name: b}\n");
  expect(workers[1]).toEqual({ name: "b", agent: "codex" });
});

test.each([
  ["workers:\n  - nme: a\n", '2:5: workers[0].nme is not a valid key. Did you mean "name"?'],
  ["workers:\n  - name: a\n    folder: x\n", '3:5: workers[0].folder is not a valid key. Did you mean "cwd"?'],
  ["workers:\n  - name: a\n    agent: codx\n", '3:12: workers[0].agent can\'t be "codx". Did you mean "codex"?'],
  ["workers:\n  - task: t\n", "2:5: workers[0].name is missing."],
  ["workers:\n  - name: 1\n", "2:11: workers[0].name can't be 1. Put it in quotes."],
  ["workers:\n  - name: a\n    worktree: yes\n", '3:15: workers[0].worktree can\'t be "yes". Give true or false.'],
  ["workers:\n  - name: a\n    base: main\n", "3:11: A base is for a worktree."],
  ["workers:\n  - name: a\n    args: [--yolo]\n", "3:5: workers[0].args is not a valid key. Only your own"],
  ["workers:\n  - name: a\n    program: sh\n", "3:5: workers[0].program is not a valid key. Only your own"],
  ["workers:\n  - name: a\n    model: --yolo\n", '3:12: workers[0].model can\'t be "--yolo".'],
  ["workers:\n  - name: a\n    name: b\n", "3:5: Map keys must be unique."],
  ["workers:\n  - name: a\n    task: Fix: this\n", "3:11: Nested mappings"],
  ["workers:\n  - name: a\n    task: !urgent fix\n", "3:11: Unresolved tag"],
  ["workers:\n  - name: a\n    task: Fix issue #12\n", "3:21: YAML reads the rest of this line as a comment."],
  ["workers:\n  - name: a\n    task: Style the #header\n", "3:21: YAML reads the rest of this line as a comment."],
  ["workers: []\n---\nworkers: []\n", "2:1: A second document starts here."],
  ["```yaml\nworkers: []\n```\n", "1:1: A Markdown fence is not YAML."],
  ["monitor:\u00a0tab\nworkers: []\n", "1:1: This line holds a no-break space"],
  ["workers: *none\n", "Unresolved alias"],
  ["# nothing\n", "1:1: workers is missing."],
])("%j is refused with its place and its fix", async (content, text) => {
  const error = await read(content).catch((error) => error);
  expect(error.code).toBe("invalid_config");
  expect(`${error.message} ${error.hint}`).toContain(text);
});

test("a missing file is named", async () => {
  await expect(readTeamFile(join(tempFolder(), "none.yaml"))).rejects.toThrow(/There is no file .*none\.yaml/);
});

test("an agent's name and the monitor's place are read in whatever case they were typed", async () => {
  const team = await read("monitor: Tab\nworkers:\n  - name: API\n    agent: PI\n");
  expect(team).toMatchObject({ monitor: "tab", workers: [{ name: "API", agent: "pi" }] });
});
