import { step } from "../../base/next-step.ts";
import { describeAccount } from "../../git/account.ts";
import type { Mail } from "../../mail/view.ts";
import { located } from "../../operations/render/text.ts";
import { describeUsage } from "../../worker/usage-words.ts";
import type { Dossier } from "./dossier.ts";
import type { Row } from "./rows.ts";
import { ageIn, reportLabel, type Scene, shortPath } from "./scene.ts";
import { cell, clip, gap, type Line, paragraph, rule, type Style, spaced, span, verbatim, widthOf } from "./spans.ts";
import { currentActivity } from "./table.ts";

interface Section {
  readonly label: string;
  readonly lines: readonly Line[];
  /** If the section must be cut, keep its last lines instead of its first. */
  readonly keepEnd?: true;
}

const LABEL_WIDTH = 9;
/** The most lines shown of a task, a report, a handoff or a log. `intercom worker show` and `task show` have the rest. */
const TEXT_LINES = 200;
const DIFF_LINES = 3000;
const MESSAGE_LINES = 12;
const DIFF_STYLES: readonly (readonly [RegExp, Style])[] = [
  [/^(diff |Warning: )/, "bold"],
  [/^(index |--- |\+\+\+ )/, "dim"],
  [/^@@/, "cyan"],
  [/^\+/, "green"],
  [/^-/, "red"],
];

/** A horizontal line with the row's name in it. */
export function drawTitle({ name, machine, task, worker }: Row, width: number): Line {
  const { terminal, agent, role, tab, state } = worker ?? {};
  // The address of another machine's terminal begins with that machine's name.
  const where = (state !== "closed" && terminal) || (machine && `on ${machine}`);
  const facts = [task && "task", where, agent, role, tab && tab !== name && `tab ${tab}`];
  return rule(spaced(1, span(name, "bold"), span(`· ${facts.filter(Boolean).join(" · ")}`, "dim")), width);
}

/**
 * Draws the details in at most `height` lines, divided evenly among the sections. By default there is no limit.
 * `starts` has the line at which each section begins.
 */
export function drawDetails(
  scene: Scene,
  row: Row,
  dossier: Dossier,
  width: number,
  height = Infinity,
): { lines: Line[]; starts: number[] } {
  const sections = sectionsOf(scene, row, dossier, Math.max(2, width - LABEL_WIDTH), height);
  const needs = sections.map(({ lines }) => lines.length);
  const roomForBlankLines = needs.reduce((sum, need) => sum + need + 1, -1) <= height;
  const shares = roomForBlankLines ? needs : divideLines(needs, height);
  const drawn: Line[] = [];
  const starts = sections.map(({ label, lines, keepEnd }, index) => {
    const count = shares[index] ?? 0;
    const kept = keepEnd ? lines.slice(lines.length - count) : lines.slice(0, count);
    if (roomForBlankLines && index > 0) drawn.push([]);
    const labelled = kept.map((line, at) => {
      const more = count < lines.length && at === (keepEnd ? 0 : count - 1);
      const margin = spaced(1, at === 0 && span(label, "cyan"), more && span("…", "dim"));
      return clip([...cell(margin, LABEL_WIDTH), ...line], width);
    });
    return drawn.push(...labelled) - labelled.length;
  });
  return { lines: drawn, starts };
}

function sectionsOf(scene: Scene, row: Row, dossier: Dossier, width: number, height: number): Section[] {
  const { report, handoff, worktree } = row.worker ?? {};
  const { findings, check } = dossier;
  const limit = Math.min(height, TEXT_LINES);
  const text = (body: string | null | undefined): Line[] => (body ? paragraph(body, width, limit) : []);
  const ago = (ageMs: number): Line => [span(`${ageIn(scene, ageMs)} ago`, "dim")];
  /** Puts the text on the same line as its heading if it fits there, and otherwise below. */
  const withHeading = (heading: Line, body: string | null | undefined): Line[] => {
    const lines = text(body);
    const together = spaced(2, heading, lines[0]);
    return lines.length <= 1 && widthOf(together) <= width ? [together] : [heading, ...lines];
  };
  const endOf = (output = ""): Line[] =>
    (output.trimEnd() ? output.trimEnd().split(/\r?\n/) : [])
      .slice(-limit)
      .flatMap((line) => verbatim(line, width - 2).slice(0, 5))
      .map((line) => [span("│", "dim"), gap(1), ...line]);
  const mail = (dossier.mail ?? []).flatMap((message) => {
    const heading = mailHeading(scene, row, message);
    if (height !== Infinity) return [spaced(2, heading, span(message.text))];
    return [heading, ...paragraph(message.text, width - 5, MESSAGE_LINES).map((line) => [gap(5), ...line])];
  });
  const needs = row.attention.flatMap((entry) => [
    ...text(entry.text),
    ...paragraph(entry.command, width, limit, "dim"),
  ]);
  const pathOf = (path: string): string => (row.machine ? located(row.machine, path) : shortPath(scene, path));
  const outcome = (good: boolean | undefined): Style => (good === undefined ? "cyan" : good ? "green" : "red");
  const mechanical = handoff?.mechanical && span("only its last screen", "yellow");
  const sections: Section[] = [
    { label: "Needs", lines: needs },
    { label: "Now", lines: needs.length > 0 ? [] : [currentActivity(row, scene)].filter((line) => line.length > 0) },
    { label: "Task", lines: text(dossier.task) },
    { label: "Screen", lines: endOf(dossier.screen), keepEnd: true },
    {
      label: "Report",
      lines: report
        ? withHeading(spaced(2, reportLabel(report.status, report.outdated), ago(report.ageMs)), dossier.report)
        : text(dossier.report),
    },
    {
      label: "Review",
      lines: findings
        ? withHeading([span(findings.heading, outcome(findings.status === "approved"))], findings.text)
        : [],
    },
    { label: "Check", lines: check ? [[span(check.heading, outcome(check.passed))]] : [] },
    { label: "Log", lines: endOf(check?.log), keepEnd: true },
    { label: "Git", lines: text(worktree?.git && describeAccount(worktree.git)) },
    { label: "Diff", lines: dossier.diff ? diffLines(dossier.diff, width) : [] },
    { label: "Used", lines: text(describeUsage(row.usage)) },
    { label: "Handoff", lines: handoff ? withHeading(spaced(2, ago(handoff.ageMs), mechanical), dossier.handoff) : [] },
    { label: "Mail", lines: mail, keepEnd: true },
    {
      label: "Branch",
      lines: worktree ? [spaced(2, span(worktree.branch), span(pathOf(worktree.path), "dim"))] : [],
    },
  ];
  const shown = sections.filter(({ lines }) => lines.length > 0);
  return shown.length > 0 ? shown : [{ label: "Task", lines: [[span("none given", "dim")]] }];
}

/** One diff is drawn again and again while it is scrolled. */
let lastDiff: { readonly diff: string; readonly width: number; readonly lines: Line[] } | undefined;

function diffLines(diff: string, width: number): Line[] {
  if (lastDiff?.diff === diff && lastDiff.width === width) return lastDiff.lines;
  const lines: Line[] = [];
  for (const line of diff.split("\n")) {
    if (lines.length > DIFF_LINES) break;
    const [, style] = DIFF_STYLES.find(([start]) => start.test(line)) ?? [];
    lines.push(...verbatim(line.slice(0, width * (DIFF_LINES + 1)), width, ...(style ? [style] : [])));
  }
  const cut = lines.splice(DIFF_LINES).length > 0;
  if (cut) lines.push([span(`The diff goes on, and ${step("worker diff", {}, "name")} has all of it.`, "yellow")]);
  lastDiff = { diff, width, lines };
  return lines;
}

function mailHeading(scene: Scene, { name }: Row, { from, to, kind, status, state, ageMs }: Mail): Line {
  const route = from === name ? `→ ${to}` : to === name ? `← ${from}` : `${from} → ${to}`;
  return spaced(
    2,
    cell([span(ageIn(scene, ageMs), "dim")], 3, "right"),
    cell([span(route)], Math.max(13, widthOf([span(route)]))),
    status ? reportLabel(status) : kind !== "message" && span(kind.replace("_", " "), "dim"),
    state === "queued" ? span("unread", "magenta") : state !== "delivered" && span(state, "dim"),
  );
}

/** Divides `height` lines among the sections, giving one in turn to each section that still needs more. */
function divideLines(needs: readonly number[], height: number): number[] {
  const shares = needs.map(() => 0);
  let left = height;
  for (let round = 0; left > 0 && needs.some((need) => need > round); round++) {
    needs.forEach((need, index) => {
      if (need <= round || left === 0) return;
      shares[index] = round + 1;
      left--;
    });
  }
  return shares;
}
