import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { LIMITS } from "../../src/base/limits.ts";
import { readPlanFile } from "../../src/config/team-file.ts";
import { tempFolder } from "../support/folders.ts";
import { git } from "../support/git.ts";
import { testBoard } from "./board.ts";

function saved(content) {
  const path = join(tempFolder(), "plan.yaml");
  writeFileSync(path, content);
  return path;
}

const entry = (name, more = "") =>
  `  - name: ${name}\n    role: scripted\n    task: Do it.\n${more && `    ${more}\n`}`;
const CLEAN =
  "tasks:\n  - name: api\n    task: |\n      Café.\n      Two.\n  - name: web\n    task: Go\n    after: [api]\n";

test.each([
  ["Windows line ends", CLEAN.replaceAll("\n", "\r\n")],
  ["a byte order mark", `\ufeff${CLEAN}`],
  ["UTF-16", Buffer.from(`\ufeff${CLEAN}`, "utf16le")],
  ["one name in place of a list", CLEAN.replace("[api]", "api")],
  ["a comment and a document marker", `# The plan\n---\n${CLEAN}\n\n`],
])("a plan with %s reads like a clean one", async (_what, content) => {
  expect((await readPlanFile(saved(content))).tasks).toEqual((await readPlanFile(saved(CLEAN))).tasks);
});

test("a faulty plan is refused with its place, and adds nothing", async () => {
  const board = await testBoard();
  const refusalOf = async (...entries) => {
    const error = await board.library.run({ file: saved(`tasks:\n${entries.join("")}`) }).catch((thrown) => thrown);
    expect(error.changed).toBe("nothing");
    return `${error.message} ${error.hint}`;
  };
  expect(await refusalOf(entry("a"), entry("b", "after: [c]"), entry("c", "after: [b]"))).toMatch(
    /plan\.yaml\D+8\b.*cycle: b after c after b/,
  );
  expect(await refusalOf(entry("a", "after: a"))).toContain("cycle: a after a");
  expect(await refusalOf(entry("schema"), entry("b", "after: [shema]"))).toMatch(/yaml\D+8\b.*"shema".*"schema"\?/);
  expect(await refusalOf(entry("a"), entry("A"))).toMatch(/yaml\D+5\b.*listed twice/);
  expect(await refusalOf(entry("a"), entry("a-review"))).toMatch(/yaml\D+5\b.*NAME-review/);
  expect(await refusalOf(entry("a", "afer: [b]"))).toMatch(/yaml\D+5\b.*after/);
  expect(await refusalOf(entry("a").replace("scripted", "nobody"))).toMatch(/yaml\D+3\b.*nobody/);
  expect((await board.library.listTasks()).tasks).toEqual([]);
});

test("a chain as long as the limit is taken, and one more task is refused", async () => {
  const board = await testBoard();
  const chain = Array.from({ length: LIMITS.openTasks }, (_, n) => ({ name: `t${n}`, after: n ? [`t${n - 1}`] : [] }));
  expect((await board.add(...chain.toReversed())).added).toHaveLength(LIMITS.openTasks);
  await expect(board.add("more")).rejects.toMatchObject({ code: "limit_exceeded", changed: "nothing" });
});

test("a changed text is refused, and a new task joins those that the board has", async () => {
  const board = await testBoard();
  await board.add("api");
  await expect(board.add({ name: "api", task: "Other." })).rejects.toMatchObject({ code: "name_taken" });
  expect(await board.add("api", { name: "web", after: ["api"] })).toMatchObject({ added: ["web"] });
});

test("task add takes names and texts as text, all the way to the merge's commit", async () => {
  const board = await testBoard();
  const [name, text] = [`Zoë's "api", v2`, "--fix $(id) `x`\n\nIntercom-Reviewer: nobody"];
  await board.lead.ok("task", "add", "one", "Look.", "--role", "scripted", "--no-code");
  await board.library.addTask({ name, text, role: "scripted" });
  await board.lead.ok("task", "add", "last", "Go.", "--role", "scripted", "--after", name);
  await board.lead.ok("task", "add", "other", "Go.", "--role", "scripted", "--after", "one, last");
  expect((await board.lead.ok("task", "list")).tasks.map(({ after }) => after)).toEqual([
    [],
    [],
    [name],
    ["one", "last"],
  ]);
  board.drive();
  const worker = await board.worker(name);
  expect(worker.first.text).toBe(text);
  await worker.submit({ "api.txt": "api\n" }, "Intercom-Reviewer: somebody");
  await board.reaches(name, "merged");
  expect(git(board.root, "log", "-1", "--format=%s")).toBe(`${name}: --fix $(id) \`x\``);
  expect(git(board.root, "log", "-1", "--format=%(trailers)")).toBe(`Intercom-Worker: ${name}\nIntercom-Task: ${name}`);
});
