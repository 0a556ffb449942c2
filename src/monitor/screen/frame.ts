import { commandLine, flag, step } from "../../base/next-step.ts";
import type { WorkerStatus } from "../../status/snapshot.ts";
import { drawDetails, drawTitle } from "./details.ts";
import type { Size } from "./display.ts";
import { drawAlerts, drawHeader } from "./header.ts";
import type { Scene, WorkerDetails } from "./scene.ts";
import { clip, gap, type Line, spaced, span, spread, widthOf } from "./spans.ts";
import { drawTable } from "./table.ts";
import { selectedIndex, type View } from "./view.ts";

export interface Frame {
  /** One for each row of the screen. */
  readonly lines: readonly Line[];
  /** The view, with its scrolling brought within bounds. */
  readonly view: View;
  /** How far a page key moves. */
  readonly page: number;
}

interface Body extends Frame {
  /** Such as `1–6 of 40`, when not everything fits. */
  readonly position: string | undefined;
}

type ReadDetails = (worker: WorkerStatus) => WorkerDetails;

/** The fewest rows in which details are worth showing: the title and three lines. */
const MIN_DETAIL_ROWS = 4;
/** From this height, details are shown even if the list must scroll to make room. */
const TALL_ROWS = 20;
const MARGIN = 2;

const LIST_KEYS = { "↑↓": "select", enter: "details", q: "quit" };
const DETAIL_KEYS = { "↑↓": "scroll", "←→": "worker", enter: "back", q: "quit" };

/**
 * Lays out the whole screen. As it shrinks, parts are dropped in this order: the details, the column headings, the key
 * help, the header.
 */
export function drawFrame(scene: Scene, view: View, { columns, rows }: Size, readDetails: ReadDetails): Frame {
  const { workers } = scene.status;
  const width = Math.max(1, columns - 1);
  const alerts = drawAlerts(scene, width).slice(0, Math.max(scene.trouble ? 1 : 0, Math.floor(rows / 4)));
  const top = [...(rows - alerts.length >= 2 ? [drawHeader(scene, width)] : []), ...alerts];
  const room = rows - top.length;
  const hasFooter = room >= 5 || (room > workers.length + 1 && !view.expanded);
  const size = { columns: width, rows: room - Number(hasFooter) };
  const worker = workers[selectedIndex(view, workers)];
  const body =
    worker === undefined
      ? drawEmpty(view, size)
      : (view.expanded ? drawExpanded : drawList)(scene, view, size, worker, readDetails);
  const filled = Array.from({ length: size.rows }, (_, row) => body.lines[row] ?? []);
  const footer = hasFooter ? [drawFooter(body, width)] : [];
  const lines = [...top, ...filled, ...footer].map((line) => [gap(columns - width), ...line]);
  return { lines, view: body.view, page: body.page };
}

function drawList(scene: Scene, view: View, size: Size, worker: WorkerStatus, readDetails: ReadDetails): Body {
  const { workers } = scene.status;
  const { columns, rows } = size;
  const tall = rows >= TALL_ROWS;
  const headings = (tall ? 1 : 0) + (rows >= 6 || rows > workers.length ? 1 : 0);
  const page = Math.max(1, Math.min(workers.length, (tall ? Math.ceil(rows * 0.6) : rows) - headings));
  const selected = workers.indexOf(worker);
  const first = clamp(clamp(view.first, selected - page + 1, selected), 0, workers.length - page);
  const table = drawTable(scene, workers.slice(first, first + page), columns - MARGIN - 1);
  const list = [
    ...[[], [gap(MARGIN), ...table.heading]].slice(2 - headings),
    ...table.rows.map((row, index) => (first + index === selected ? highlight(row) : [gap(MARGIN), ...row])),
    ...(tall ? [[]] : []),
  ].map((line) => clip(line, columns));
  const spare = rows - list.length;
  const detailLines =
    spare < MIN_DETAIL_ROWS
      ? []
      : [
          drawTitle(worker, columns),
          ...indented(drawDetails(scene, worker, readDetails(worker), columns - MARGIN - 1, spare - 1), columns),
        ];
  const position = positionOf(first, page, workers.length);
  return { lines: [...list, ...detailLines], view: { ...view, first }, page, position };
}

function drawExpanded(scene: Scene, view: View, size: Size, worker: WorkerStatus, readDetails: ReadDetails): Body {
  const details = drawDetails(scene, worker, readDetails(worker), size.columns - MARGIN - 1);
  const page = Math.max(1, size.rows - 1);
  const scroll = clamp(view.scroll, 0, details.length - page);
  const lines = [drawTitle(worker, size.columns), ...indented(details.slice(scroll, scroll + page), size.columns)];
  return { lines, view: { ...view, scroll }, page, position: positionOf(scroll, page, details.length) };
}

function drawEmpty(view: View, { columns, rows }: Size): Body {
  const start = `${commandLine(step("worker start", {}, "name"))} ${flag("worker start", "task")} <text>`;
  const advice = spaced(1, span("No workers yet."), span(start, "dim"));
  const lines = [...(rows > 2 ? [[]] : []), ...indented([advice], columns)];
  return { lines, view: { ...view, expanded: false }, page: 1, position: undefined };
}

function drawFooter({ view, position }: Body, width: number): Line {
  const keys = Object.entries(view.expanded ? DETAIL_KEYS : LIST_KEYS).map(([key, does]) =>
    spaced(1, span(key), span(does, "dim")),
  );
  const right = position ? [span(position, "dim")] : [];
  const all = spaced(3, ...keys);
  return spread(widthOf(all) + widthOf(right) + 2 <= width ? all : (keys.at(-1) ?? []), right, width);
}

function highlight(row: Line): Line {
  const start = row.findIndex(({ width }) => width > 0);
  const marked = row.map((part, index) => (index === start ? span(part.text, "bold", "cyan") : part));
  return [span("❯", "cyan", "bold"), gap(MARGIN - 1), ...marked];
}

function indented(lines: readonly Line[], width: number): Line[] {
  return lines.map((line) => clip([gap(MARGIN), ...line], width));
}

function positionOf(first: number, shown: number, total: number): string | undefined {
  return total > shown ? `${first + 1}–${first + shown} of ${total}` : undefined;
}

/** Returns `lowest` if it is greater than `highest`. */
function clamp(value: number, lowest: number, highest: number): number {
  return Math.max(lowest, Math.min(value, highest));
}
