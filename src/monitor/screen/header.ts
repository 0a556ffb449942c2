import type { Attention } from "../../attention/entry.ts";
import { step } from "../../base/next-step.ts";
import { tokensOf } from "../../hosts/usage.ts";
import { formatCost, formatTokens } from "../../worker/usage-words.ts";
import { ageIn, PHASE_STYLES, type Scene, shortPath } from "./scene.ts";
import { cell, clip, type Line, spaced, span, spread, widthOf } from "./spans.ts";

/** Sums up the team in one line. As the screen narrows, the counts lose their labels, and then the root is dropped. */
export function drawHeader(scene: Scene, width: number): Line {
  const brand = [span("Intercom", "bold")];
  const title = spaced(2, brand, span(shortPath(scene, scene.status.root), "dim"));
  const [labelled, bare] = [counts(scene, true), counts(scene, false)];
  const fits = (right: Line): boolean => widthOf(right) + Math.min(widthOf(title), 24) + 2 <= width;
  if (fits(labelled)) return spread(title, labelled, width);
  return spread(fits(bare) ? title : brand, bare, width);
}

/** What is wrong with the view, and then what needs someone, in at most `height` lines. */
export function drawAlerts(scene: Scene, width: number, height: number): Line[] {
  const { trouble, status, rows } = scene;
  const { attention, coordinator } = status;
  const isGone = coordinator?.live === false && !attention.some(({ reason }) => reason === "lost");
  const alerts = [
    trouble && span(`! ${trouble}`, "red", "bold"),
    isGone && span(`! The coordinator's terminal, ${coordinator.terminal}, is gone. Give ${step("resume")}.`, "yellow"),
  ].flatMap((alert) => (alert ? [clip([alert], width)] : []));
  const room = Math.max(0, height - alerts.length);
  // The table shows the others too, so an entry without a row must not be the one that is left out.
  const hasRow = (entry: Attention): number => Number(rows.some((row) => row.attention.includes(entry)));
  const shown =
    attention.length <= room ? attention : attention.toSorted((a, b) => hasRow(a) - hasRow(b)).slice(0, room);
  const nameWidth = Math.min(20, Math.max(...shown.map(({ subject }) => widthOf([span(subject)]))));
  const entries = shown.map((entry, index) => {
    const more = index === room - 1 && attention.length > room && span(`+${attention.length - room}`, "yellow", "bold");
    return drawEntry(scene, entry, { width, nameWidth, more });
  });
  return [...alerts, ...entries].slice(0, Math.max(trouble ? 1 : 0, height));
}

function drawEntry(
  scene: Scene,
  { subject, reason, ageMs, text, command, needsPerson }: Attention,
  { width, nameWidth, more }: { width: number; nameWidth: number; more: Line[number] | false },
): Line {
  const style = needsPerson ? "yellow" : "dim";
  const heading = spaced(
    1,
    span(needsPerson ? "▲" : "·", style),
    cell([span(subject, "bold")], nameWidth),
    span(`${reason.replace("_", " ")} ${ageIn(scene, ageMs)}`, style),
  );
  // A command that is cut is of no use, and the details have it too.
  const fits = widthOf(heading) + command.length + 16 <= width;
  return spread(spaced(2, heading, span(text)), spaced(2, fits && span(command, "dim"), more), width);
}

function counts(scene: Scene, labelled: boolean): Line {
  const { rows, usage, status } = scene;
  const groups = new Map<string, { count: number; mark: string; styles: Line[number]["styles"] }>();
  for (const [phase, { mark, styles, isQuiet }] of Object.entries(PHASE_STYLES)) {
    const count = isQuiet ? 0 : rows.filter((row) => row.phase === phase).length;
    const key = labelled ? phase : mark;
    if (count > 0) groups.set(key, { mark, styles, ...groups.get(key), count: count + (groups.get(key)?.count ?? 0) });
  }
  const phases = [...groups].map(([phase, { count, mark, styles }]) =>
    span(labelled ? `${mark} ${count} ${phase}` : `${mark} ${count}`, ...styles),
  );
  const { count: unread, oldestAgeMs } = status.unread;
  const mail = labelled ? `coordinator: ${unread} unread, ${ageIn(scene, oldestAgeMs)}` : `${unread} unread`;
  const tokens = tokensOf(usage);
  const cost =
    usage.costUsd === null ? "" : ` ${formatCost(usage.costUsd)}${usage.atLeast.includes("costUsd") ? "+" : ""}`;
  const used = tokens !== null && span(`${formatTokens(tokens)} tokens${cost}`, "dim");
  return spaced(labelled ? 3 : 2, ...phases, unread > 0 && span(mail, "magenta"), used);
}
