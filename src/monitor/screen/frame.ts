import { commandLine, flag, step } from "../../base/next-step.ts";
import { drawDetails, drawTitle } from "./details.ts";
import type { Size } from "./display.ts";
import type { Dossier } from "./dossier.ts";
import { drawAlerts, drawHeader } from "./header.ts";
import type { Row } from "./rows.ts";
import type { Scene } from "./scene.ts";
import { clip, gap, type Line, spaced, span, spread, widthOf } from "./spans.ts";
import { drawTable } from "./table.ts";
import type { View } from "./view.ts";

/** What the person's doings add to the screen. */
export interface Overlay {
  /** Fills the screen in place of the table. */
  readonly body?: ((size: Size) => readonly Line[]) | undefined;
  /** Takes the last line, however small the screen. It is called after `body`. */
  readonly footer?: ((width: number) => Line) | undefined;
  /** The keys that apply to the selected row, the most useful first. */
  readonly hints?: readonly (readonly [key: string, does: string])[] | undefined;
  readonly filter?: string | undefined;
}

type ReadDossier = (row: Row) => Dossier;

/** The fewest rows in which details are worth showing: the title and three lines. */
const MIN_DETAIL_ROWS = 4;
/** From this height, details are shown even if the list must scroll to make room. */
const TALL_ROWS = 20;
const MARGIN = 2;

/**
 * Lays out the whole screen, a line for each of its rows, and brings the view's scrolling within bounds. As the screen
 * shrinks, parts are dropped in this order: the details, the column headings, the attention list, the keys, the header.
 */
export function drawFrame(
  scene: Scene,
  view: View,
  size: Size,
  readDossier: ReadDossier,
  overlay: Overlay = {},
): Line[] {
  const { columns, rows } = size;
  const width = Math.max(1, columns - 1);
  const row = view.rowIn(scene.rows);
  if (row === undefined) view.expanded = false;
  const isFull = view.expanded || overlay.body !== undefined;
  // A row's details, or a question to the person, need the room more.
  const alertRows = isFull && rows < TALL_ROWS ? 0 : Math.floor(rows / 5);
  const alerts = drawAlerts(scene, width, alertRows).slice(0, overlay.footer ? rows - 1 : rows);
  const top = [...(rows - alerts.length >= (overlay.footer ? 4 : 2) ? [drawHeader(scene, width)] : []), ...alerts];
  const room = rows - top.length;
  const hasFooter = overlay.footer !== undefined || room >= 5 || (room > scene.rows.length + 1 && !isFull);
  const inner = { columns: width, rows: room - Number(hasFooter) };
  const body =
    overlay.body?.(inner) ??
    (row ? (view.expanded ? drawExpanded : drawList)(scene, view, inner, row, readDossier) : drawEmpty(inner, overlay));
  const filled = Array.from({ length: inner.rows }, (_, at) => body[at] ?? []);
  const footer = hasFooter ? [overlay.footer?.(width) ?? drawKeys(scene, view, overlay, width)] : [];
  return [...top, ...filled, ...footer].map((line) => [gap(columns - width), ...clip(line, width)]);
}

function drawList(scene: Scene, view: View, { columns, rows }: Size, row: Row, readDossier: ReadDossier): Line[] {
  const tall = rows >= TALL_ROWS;
  const headings = (tall ? 1 : 0) + (rows >= 5 || rows > scene.rows.length ? 1 : 0);
  const height = Math.min(scene.rows.length, (tall ? Math.ceil(rows * 0.6) : rows) - headings);
  const shown = view.list.window(scene.rows, height, scene.rows.indexOf(row));
  const table = drawTable(scene, shown, columns - MARGIN - 1);
  const list = [
    ...[[], [gap(MARGIN), ...table.heading]].slice(2 - headings),
    ...table.rows.map((line, index) => (shown[index] === row ? highlight(line) : [gap(MARGIN), ...line])),
    ...(tall ? [[]] : []),
  ];
  const spare = rows - list.length;
  if (spare < MIN_DETAIL_ROWS) return list;
  const details = drawDetails(scene, row, readDossier(row), columns - MARGIN - 1, spare - 1);
  return [...list, drawTitle(row, columns), ...indented(details.lines)];
}

function drawExpanded(scene: Scene, view: View, { columns, rows }: Size, row: Row, readDossier: ReadDossier): Line[] {
  const { lines, starts } = drawDetails(scene, row, readDossier(row), columns - MARGIN - 1);
  view.sections = starts;
  return [drawTitle(row, columns), ...indented(view.details.window(lines, rows - 1))];
}

function drawEmpty({ rows }: Size, { filter }: Overlay): Line[] {
  const start = `${commandLine(step("worker start", {}, "name"))} ${flag("worker start", "task")} <text>`;
  const advice = filter ? [span("Nothing matches.")] : spaced(1, span("No workers yet."), span(start, "dim"));
  return [...(rows > 2 ? [[]] : []), ...indented([advice])];
}

/** As many keys as fit. The one that lists them all always shows. */
function drawKeys({ rows, unlisted }: Scene, view: View, { hints = [], filter }: Overlay, width: number): Line {
  const position = rows.length > 0 && (view.expanded ? view.details : view.list).position;
  const more = unlisted > 0 && !view.expanded && span(`+${unlisted} more: /`, "dim");
  const right = spaced(2, !!filter && span(`/${filter}`, "cyan"), !!position && span(position, "dim"), more);
  const moving = view.expanded
    ? { tab: "next part", enter: "back" }
    : { enter: "details", ...(filter && { esc: "all" }) };
  const keys = [...Object.entries(moving), ...hints, ["q", "quit"] as const];
  // What can be done to the row matters more than how to move.
  if (hints.length > 0) keys.unshift(...keys.splice(Object.keys(moving).length, 1));
  const fitting = (count: number): Line => drawHints([...keys.slice(0, count), ["?", "keys"]]);
  const count = keys.findLastIndex((_, last) => widthOf(fitting(last + 1)) + widthOf(right) + 2 <= width) + 1;
  return spread(fitting(count), right, width);
}

export function drawHints(hints: readonly (readonly [key: string, does: string])[]): Line {
  return spaced(3, ...hints.map(([key, does]) => spaced(1, span(key), span(does, "dim"))));
}

function highlight(line: Line): Line {
  const start = line.findIndex(({ width }) => width > 0);
  const marked = line.map((part, index) => (index === start ? span(part.text, "bold", "cyan") : part));
  return [span("❯", "cyan", "bold"), gap(MARGIN - 1), ...marked];
}

export function indented(lines: readonly Line[]): Line[] {
  return lines.map((line) => [gap(MARGIN), ...line]);
}
