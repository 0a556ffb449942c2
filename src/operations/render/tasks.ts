import type { AddTasksResult, DecisionResult } from "../../api.ts";
import { person, type Reader, step } from "../../base/next-step.ts";
import { plural, shortId } from "../../base/text.ts";
import { isFinished } from "../../ledger/tasks.ts";
import { listPaths } from "../../merge/paths.ts";
import type { Ran } from "../../tasks/run.ts";
import type { Board, TaskDetails, TaskRecordEntry, TaskStatus } from "../../tasks/view.ts";
import { countStates, describeFacts } from "../../tasks/words.ts";
import { joined, lines, quote, usageLine, withMachine } from "./text.ts";

/** A long plan is mostly tasks that wait or are finished. They are only counted, so that the rest stays easy to find. */
const QUIET_SHOWN = 30;

export function renderBoard({ tasks, driven }: Board, reader: Reader): string {
  if (tasks.length === 0) return `No tasks. Add one with ${reader.step(step("task add", {}, "name", "text"))}.`;
  const finished = tasks.filter((task) => isFinished(task) && !task.held);
  const waiting = tasks.filter(({ state, held }) => state === "waiting" && !held);
  const hidden = new Set([...finished.slice(0, -QUIET_SHOWN), ...waiting.slice(QUIET_SHOWN)]);
  return lines(
    `Tasks: ${countStates(tasks)}`,
    ...tasks.filter((task) => !hidden.has(task)).map((task) => renderTask(task, reader)),
    hidden.size && `Not listed: ${countStates([...hidden])}`,
    finished.length < tasks.length && !driven && undriven(reader),
  );
}

export function renderAdded({ tasks, added, driven, warnings }: AddTasksResult, reader: Reader): string {
  const there = tasks.filter(({ name }) => !added.includes(name));
  const named = added.map((name) => withMachine(name, tasks.find((task) => task.name === name)?.machine));
  const targets = new Set(tasks.flatMap(({ name, target }) => (added.includes(name) && target) || []));
  return lines(
    added.length &&
      `Added ${plural(added.length, "task")}${targets.size ? ` for ${[...targets].join()}` : ""}: ${listPaths(named)}.`,
    there.length &&
      `Already on the board, and not added again: ${listPaths(there.map(({ name, state }) => `${name} (${state})`))}.`,
    ...warnings.map((warning) => `Warning: ${warning}`),
    added.length && !driven && undriven(reader),
  );
}

export function renderDecided(verb: string, { name, head, state, driven }: DecisionResult, reader: Reader): string {
  const what = verb === "Approved" && head ? `${name} at ${shortId(head)}` : name;
  return lines(`${verb} ${what}.${state === "dropped" ? "" : ` It is ${state}.`}`, !driven && undriven(reader));
}

export function renderRan({ tasks, warnings }: Ran, reader: Reader): string {
  if (tasks.length === 0) return `No task is open. Give a plan with ${reader.step(step("run", {}, "file"))}.`;
  return lines(renderBoard({ tasks, driven: true }, reader), ...warnings.map((warning) => `Warning: ${warning}`));
}

export function renderTaskDetails(task: TaskDetails, reader: Reader): string {
  const { text, author, reviewer, record } = task;
  const workers = joined(", ", author && `author ${author}`, reviewer && `reviewer ${reviewer}`);
  return lines(
    renderTask(task, reader),
    workers && `  workers: ${workers}`,
    usageLine("  used", task.usage),
    "Task:",
    quote(text),
    "Record:",
    ...record.map(renderEntry),
  );
}

function renderTask({ name, machine, state, after, held, target, head, commit }: TaskStatus, reader: Reader): string {
  const detail = commit
    ? `into ${target} as ${shortId(commit)}`
    : state === "waiting"
      ? after.length > 0 && `(after ${after.join(", ")})`
      : head && state !== "working" && state !== "dropped" && shortId(head);
  const heading = joined(" ", `${withMachine(name, machine)}: ${state}`, detail);
  if (held === null) return heading;
  const next = held.needsPerson ? `a person gives ${person().step(held.next)}` : reader.step(held.next);
  return lines(`${heading}, held (${held.reason})`, quote(held.text), `  next: ${next}`);
}

function renderEntry(entry: TaskRecordEntry): string {
  const time = new Date(entry.at).toTimeString().slice(0, 8);
  const details = detailsOf(entry).map((detail) => `      ${detail}`);
  const text = entry.kind !== "added" && entry.text.trim() && quote(entry.text, "      ");
  return lines(`  ${time} ${describeFacts(entry)}`, ...details, text);
}

function detailsOf(entry: TaskRecordEntry): string[] {
  if (entry.kind === "verdict") return entry.clean ? ["its checkout stayed clean"] : [];
  if (entry.kind !== "check") return [];
  const { tree, run, files } = entry;
  return [
    `tree ${tree}`,
    ...(files ? [`files: ${listPaths(files)}`] : []),
    ...(run
      ? [
          `${JSON.stringify(run.line)}: ${run.exitCode === null ? "no exit code" : `exit ${run.exitCode}`}, log ${run.log}`,
        ]
      : []),
  ];
}

function undriven(reader: Reader): string {
  return `Nothing is driving the tasks. ${reader.step(step(reader.isPerson ? "run" : "wait"))} does.`;
}
