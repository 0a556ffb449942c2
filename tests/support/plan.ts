// A plan of four tasks, and the scripted models that write and review it in real agents.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { writeFiles } from "./files.ts";
import { git } from "./git.ts";
import { call, type Reply, type Script, type Seen } from "./model.ts";

/** `api` and `ui` change the same line, and `api` forgets its test. */
export const FOUR_TASKS = [
  { name: "schema", task: "Write the schema." },
  { name: "api", task: "Write the API, with a test.", after: ["schema"] },
  { name: "ui", task: "Write the page.", after: ["schema"] },
  { name: "docs", task: "Document both.", after: ["api", "ui"] },
];

/** The worker that makes a request, by its standing instructions. Undefined for a coordinator. */
export const workerIn = ({ system, text }: Seen) =>
  /(?:Your name is|as the Intercom worker) "([^"]+)"/.exec(system + text)?.[1];

export const report = (status: string, summary = "") => call("intercom_report_work", { status, summary });

export const handOff = ({ news }: Seen) =>
  news.includes("kind=handoff_request") ? call("intercom_report_handoff", { summary: "all done" }) : undefined;

/** Gives the variable that makes this the user's configuration. */
export function userConfig(home: string, config: object) {
  writeFiles(home, { ".config/herdr-intercom/config.json": config });
  return { XDG_CONFIG_HOME: join(home, ".config") };
}

export const mergedTasks = (root: string) =>
  git(root, "log", "--first-parent", "--reverse", "--format=%(trailers:key=Intercom-Task,valueonly)")
    .split("\n")
    .filter(Boolean);

/** The requests that begin a run, and so don't follow a tool call. */
export const runsIn = (requests: Seen[]) =>
  requests.filter(({ turns }) => !turns.findLast(({ role }) => role === "assistant")?.calls?.length);

export const callsIn = ({ turns }: Seen) => turns.flatMap(({ calls = [] }) => calls.map(({ name }) => name));

/**
 * The workers of FOUR_TASKS. `shell` is a worker's call that runs a command. Each acts only on what it is shown.
 * `api` is merged after `ui` has begun and before it reports, so the conflict is always `ui`'s.
 */
export function fourWorkers(root: string, shell: (worker: string, command: string) => Reply): Script {
  const uiBegun = Promise.withResolvers<void>();
  const work: Record<string, [shown: string, command: string][]> = {
    schema: [["kind=task", "echo schema >schema.txt && git add schema.txt && git commit -m Schema"]],
    api: [
      ["kind=task", "cp schema.txt api.txt && echo api >src/a.txt"],
      ["The test is missing.", "echo tested >api-test.txt"],
    ],
    ui: [
      ["kind=task", "echo ui >src/a.txt; git commit -am Page"],
      ["The merge of main is begun", "grep -q '^<<<<<<<' src/a.txt && echo api and ui >src/a.txt; git commit -am Both"],
    ],
    docs: [["kind=task", "cat src/a.txt >docs.txt"]],
  };
  const hasRun = ({ fresh }: Seen) => fresh.some(({ tool }) => tool && !tool.startsWith("intercom_"));

  function reviewer(name: string, seen: Seen) {
    const diff = /`(git diff \S+)`/.exec(seen.news)?.[1];
    if (diff) return shell(name, `${diff} --name-only`);
    if (!hasRun(seen)) return undefined;
    const lacksTest = seen.news.includes("api.txt") && !seen.news.includes("api-test.txt");
    return lacksTest ? report("changes_requested", "The test is missing.") : report("approved");
  }

  async function author(name: string, seen: Seen) {
    if (name === "ui") uiBegun.resolve();
    const command = work[name].find(([shown]) => seen.news.includes(shown))?.[1];
    if (command) return shell(name, command);
    if (!hasRun(seen)) return undefined;
    if (name === "api") await uiBegun.promise;
    if (name === "ui") await expect.poll(() => mergedTasks(root), { timeout: 200_000, interval: 250 }).toContain("api");
    return report("done", `${name} is written`);
  }

  return (seen) => {
    const name = workerIn(seen) ?? "";
    return handOff(seen) ?? (name.endsWith("-review") ? reviewer : author)(name, seen);
  };
}

/** Checks the repository and the tasks' records after FOUR_TASKS. */
export async function expectFourMerged(root: string, library) {
  expect(mergedTasks(root)).toEqual(["schema", "api", "ui", "docs"]);
  const files = ["api.txt", "api-test.txt", "docs.txt"].map((file) => readFileSync(join(root, file), "utf8"));
  expect(files).toEqual(["schema\n", "tested\n", "api and ui\n"]);
  expect(git(root, "status", "--porcelain")).toBe("");
  const eventsOf = async ({ name }) =>
    (await library.showTask({ name })).record
      .filter(({ kind }) => ["verdict", "conflict", "nudge", "held"].includes(kind))
      .map(({ kind, status }) => status ?? kind);
  expect(await Promise.all(FOUR_TASKS.map(eventsOf))).toEqual([
    ["approved"],
    ["changes_requested", "approved"],
    ["conflict", "approved"],
    ["approved"],
  ]);
  expect((await library.status()).workers).toEqual([]);
}
