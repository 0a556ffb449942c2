import { commandLine, step } from "../../base/next-step.ts";
import { plural, shortId } from "../../base/text.ts";
import { tokensOf } from "../../hosts/usage.ts";
import type { WorkerStatus } from "../../status/snapshot.ts";
import type { Status } from "../../status/status.ts";
import type { TaskStatus } from "../../tasks/view.ts";
import { contextFill, formatTokens } from "../../worker/usage-words.ts";
import { type Row, rowsOf } from "./rows.ts";
import { ageIn, PHASE_STYLES, reportLabel, type Scene } from "./scene.ts";
import { cell, clip, gap, type Line, spaced, span, widthOf } from "./spans.ts";

interface Column {
  readonly heading: string;
  readonly align?: "right";
  readonly show: (row: Row, scene: Scene) => Line;
}

type Layout = readonly (readonly [column: Column, width: number])[];

export interface Table {
  readonly heading: Line;
  readonly rows: readonly Line[];
}

const GUTTER = 2;
const PLAIN_COLUMNS = 160;
/** From this width, git's account is given in more than a word or two. */
const WIDE_COLUMNS = 110;
/** The room that the last column keeps, where the screen allows, and the room in which it becomes two. */
const LATEST_COLUMNS = 20;
const SPLIT_COLUMNS = 60;
/** From this percentage, an agent will soon compact its conversation. */
const NEARLY_FULL = 80;

const NAME: Column = {
  heading: "NAME",
  show: ({ name, phase }) => [span(name, PHASE_STYLES[phase].isQuiet ? "dim" : "bold")],
};
const MACHINE: Column = { heading: "ON", show: ({ machine }) => (machine ? [span(machine, "dim")] : []) };
const AGENT: Column = { heading: "AGENT", show: ({ worker }) => [span(worker?.agent ?? "", "dim")] };
const STATE: Column = {
  heading: "STATE",
  show: ({ phase }) => [span(`${PHASE_STYLES[phase].mark} ${phase}`, ...PHASE_STYLES[phase].styles)],
};
const AGE: Column = { heading: "AGE", align: "right", show: (row, scene) => [span(ageIn(scene, row.ageMs), "dim")] };
const UNREAD: Column = {
  heading: "UNREAD",
  align: "right",
  show: ({ worker }) => (worker?.unread.count ? [span(String(worker.unread.count), "magenta", "bold")] : []),
};
const GIT: Column = { heading: "GIT", show: ({ worker }) => spaced(1, ...gitParts(worker, ",")) };
const SHORT_GIT: Column = { heading: "GIT", show: ({ worker }) => gitParts(worker, "").slice(0, 1) };
const TOKENS: Column = {
  heading: "TOKENS",
  align: "right",
  show: ({ usage }) => (tokensOf(usage) === null ? [] : [span(formatTokens(tokensOf(usage) ?? 0))]),
};
const CONTEXT: Column = { heading: "CTX", align: "right", show: contextCell };
const ACTIVITY: Column = { heading: "ACTIVITY", show: activityCell };
const REPORT: Column = { heading: "REPORT", show: reportCell };
/** Replaces ACTIVITY and REPORT when there is room for only one column. */
const LATEST: Column = {
  heading: "LATEST",
  show: (row, scene) =>
    row.worker?.report && currentActivity(row, scene).length === 0 ? reportCell(row) : activityCell(row, scene),
};

const LEFT_TO_RIGHT = [NAME, MACHINE, AGENT, STATE, AGE, UNREAD, GIT, SHORT_GIT, TOKENS, CONTEXT];

/** Most frames only move the ages on, so the columns are sized once for each reading of the rows. */
const layouts = new WeakMap<readonly Row[], { readonly width: number; readonly columns: Layout }>();

/** A line for each of `shown`. The columns are sized for all of the scene's rows, so that scrolling doesn't move them. */
export function drawTable(scene: Scene, shown: readonly Row[], width: number, longestName?: number): Table {
  const known = layouts.get(scene.rows);
  const name = longestName ?? Math.max(8, Math.floor(width / (width < 60 ? 2.5 : 5)));
  const columns = known?.width === width ? known.columns : layOut(scene, width, name);
  layouts.set(scene.rows, { width, columns });
  const line = (content: (column: Column) => Line): Line =>
    clip(
      columns.flatMap(([column, room], index) => [
        gap(index === 0 ? 0 : GUTTER),
        ...cell(content(column), room, column.align),
      ]),
      width,
    );
  return {
    heading: line(({ heading }) => [span(heading, "dim")]),
    rows: shown.map((row) => line(({ show }) => show(row, scene))),
  };
}

/** The table as text, for a pipe or a file. Names are never cut. */
export function plainTable(status: Status): string {
  const { usage, board } = status;
  const rows = rowsOf(status, board.tasks);
  const scene: Scene = {
    status,
    rows,
    unlisted: 0,
    usage,
    home: "",
    elapsedMs: 0,
    activity: new Map(),
    trouble: undefined,
  };
  const table = drawTable(scene, rows, PLAIN_COLUMNS + widest(scene, NAME), Infinity);
  const textOf = (line: Line): string => line.reduce((text, part) => text + part.text, "").trimEnd();
  return [table.heading, ...table.rows].map(textOf).join("\n");
}

/** A column is left out if it would be empty, or if those that matter more have taken its room. */
function layOut(scene: Scene, width: number, longestName: number): Layout {
  const state = Math.max(10, widest(scene, STATE));
  const name = Math.max(4, Math.min(widest(scene, NAME), longestName, width - state - GUTTER));
  const widths = new Map([
    [NAME, name],
    [STATE, state],
  ]);
  let rest = width - name - state - 2 * GUTTER;
  for (const column of [MACHINE, width < WIDE_COLUMNS ? SHORT_GIT : GIT, TOKENS, CONTEXT, UNREAD, AGE, AGENT]) {
    const needed = Math.min(widest(scene, column), Math.floor(width / (column === MACHINE ? 8 : 4)));
    const room = Math.max(needed, column.heading.length);
    const kept = column === AGENT ? 2 * LATEST_COLUMNS : Math.min(LATEST_COLUMNS, Math.floor(width / 5));
    if (needed === 0 || rest - room - GUTTER < kept) continue;
    widths.set(column, room);
    rest -= room + GUTTER;
  }
  const start = LEFT_TO_RIGHT.flatMap((column) =>
    widths.has(column) ? [[column, widths.get(column) ?? 0] as const] : [],
  );
  if (rest < 8) return start;
  if (rest < SPLIT_COLUMNS) return [...start, [LATEST, rest]];
  const activity = Math.floor((rest - GUTTER) * 0.47);
  return [...start, [ACTIVITY, activity], [REPORT, rest - GUTTER - activity]];
}

function widest(scene: Scene, { show }: Column): number {
  return scene.rows.reduce((most, row) => Math.max(most, widthOf(show(row, scene))), 0);
}

/** What needs attention comes first, as a narrow table shows nothing else. */
function gitParts(worker: WorkerStatus | undefined, comma: string): Line {
  const git = worker?.worktree?.git;
  if (git === undefined) return [];
  if (!git.known) return [span("unknown", "yellow")];
  // A reviewer's checkout is on no branch, and is worth a word only if it has changed.
  if (git.branch === null && !git.committed && git.uncommitted === 0) return [];
  const unmerged = git.committed && git.ahead > 0;
  return [
    git.conflicts && span(`conflicts${comma}`, "red"),
    git.uncommitted > 0 && span(`${git.uncommitted} uncommitted${comma}`, "yellow"),
    git.merged ? span("merged", "green") : span(unmerged ? plural(git.ahead, "commit") : "no commits"),
    unmerged && span(`+${git.added} -${git.removed}`, "dim"),
  ].flatMap((part) => part || []);
}

function contextCell({ usage, phase }: Row): Line {
  const fill = contextFill(usage);
  if (usage.contextTokens === null || PHASE_STYLES[phase].isQuiet) return [];
  if (fill === null) return [span(formatTokens(usage.contextTokens), "dim")];
  return [span(`${fill}%`, fill >= NEARLY_FULL ? "yellow" : "dim")];
}

function activityCell(row: Row, scene: Scene): Line {
  const doing = currentActivity(row, scene);
  if (doing.length > 0 || row.worker === undefined) return doing;
  const { state, handoff, task } = row.worker;
  if (state === "closed" && handoff && !handoff.mechanical) return [span(`handoff: ${handoff.summary}`, "dim")];
  return task ? [span(task, "dim")] : [];
}

/** The most urgent thing that is happening in the row now. Empty if nothing is known. */
export function currentActivity({ task, worker, phase, attention }: Row, scene: Scene): Line {
  if (worker?.fence) return [span(`fenced: ${commandLine(step("recover", { id: worker.fence }))}`, "red")];
  if (phase === "asking") {
    const asked = scene.status.questions.find(({ from }) => from === worker?.name);
    const toPeer = asked && !attention.some(({ message }) => message === asked.id);
    const text = asked?.text ?? attention.find(({ reason }) => reason === "question")?.text;
    return [span(toPeer ? `asks ${asked.to}: ${text}` : `${text}`, "magenta")];
  }
  if (task && phase !== "blocked" && (task.held || task.state !== "working")) return taskActivity(task);
  return worker ? workerActivity(worker, scene) : [];
}

function taskActivity({ held, state, after, head, commit, target }: TaskStatus): Line {
  if (held) return [span(`${held.reason.replaceAll("_", " ")}: ${held.text}`, "yellow")];
  if (commit) return [span(`into ${target} as ${shortId(commit)}`, "dim")];
  if (state === "waiting") return after.length > 0 ? [span(`after ${after.join(", ")}`, "dim")] : [];
  return head && state !== "dropped" ? [span(`commit ${shortId(head)}`)] : [];
}

function workerActivity(worker: WorkerStatus, { activity, trouble }: Scene): Line {
  const { id, name, state, detail, tab, closing, failed } = worker;
  if (state === "blocked") {
    return spaced(1, !!tab && tab !== name && span(`in tab ${tab}:`), span(detail ?? "waits for a person", "yellow"));
  }
  if (closing) return [span("being closed", "cyan")];
  if (state === "exited" || state === "lost" || failed) return detail ? [span(detail, "red")] : [];
  if (state === "closed") return [];
  const live = state === "idle" ? undefined : activity.get(id);
  if (live) return [span(live)];
  const worthShowing = detail && !worker.stateFromReport && !(state === "unknown" && trouble);
  return worthShowing ? [state === "unknown" ? span(detail, "dim") : span(detail)] : [];
}

function reportCell({ worker }: Row): Line {
  if (!worker?.report) return [];
  const { report, state } = worker;
  return spaced(
    2,
    reportLabel(report.status, report.outdated),
    state === "closed" || report.outdated ? span(report.summary, "dim") : span(report.summary),
  );
}
