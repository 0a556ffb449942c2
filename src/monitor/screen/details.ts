import { describeAccount } from "../../git/account.ts";
import type { Mail } from "../../mail/view.ts";
import type { WorkerStatus } from "../../status/snapshot.ts";
import { ageIn, reportLabel, type Scene, type WorkerDetails } from "./scene.ts";
import { cell, clip, gap, type Line, paragraph, repeated, spaced, span, widthOf } from "./spans.ts";
import { currentActivity } from "./table.ts";

interface Section {
  readonly label: string;
  readonly lines: readonly Line[];
  /** If the section must be cut, keep its last lines instead of its first. */
  readonly keepEnd?: true;
}

const LABEL_WIDTH = 9;
/** The most lines shown of a task, report or handoff. `intercom worker show` has the rest. */
const TEXT_LINES = 200;
const MESSAGE_LINES = 12;

/** A horizontal line with the worker's name in it. */
export function drawTitle({ name, terminal, agent, role, tab, state }: WorkerStatus, width: number): Line {
  const facts = [state !== "closed" && terminal, agent, role, tab && tab !== name && `tab ${tab}`].filter(Boolean);
  const title = clip(
    spaced(1, repeated("─", 1, "dim"), span(name, "bold"), span(`· ${facts.join(" · ")}`, "dim")),
    width,
  );
  return clip(
    [...title, gap(Math.min(1, width - widthOf(title))), repeated("─", width - widthOf(title) - 1, "dim")],
    width,
  );
}

/** Draws the details in at most `height` lines, divided evenly among the sections. By default there is no limit. */
export function drawDetails(
  scene: Scene,
  worker: WorkerStatus,
  details: WorkerDetails,
  width: number,
  height = Infinity,
): Line[] {
  const sections = sectionsOf(scene, worker, details, Math.max(2, width - LABEL_WIDTH), height);
  const needs = sections.map(({ lines }) => lines.length);
  const roomForBlankLines = needs.reduce((sum, need) => sum + need + 1, -1) <= height;
  const shares = roomForBlankLines ? needs : divideLines(needs, height);
  return sections.flatMap(({ label, lines, keepEnd }, index) => {
    const count = shares[index] ?? 0;
    const kept = keepEnd ? lines.slice(lines.length - count) : lines.slice(0, count);
    const labelled = kept.map((line, row) => {
      const more = count < lines.length && row === (keepEnd ? 0 : count - 1);
      const margin = spaced(1, row === 0 && span(label, "cyan"), more && span("…", "dim"));
      return clip([...cell(margin, LABEL_WIDTH), ...line], width);
    });
    return roomForBlankLines && index > 0 ? [[], ...labelled] : labelled;
  });
}

function sectionsOf(
  scene: Scene,
  worker: WorkerStatus,
  details: WorkerDetails,
  width: number,
  height: number,
): Section[] {
  const { report, handoff, worktree } = worker;
  const text = (body: string | null | undefined): Line[] =>
    body ? paragraph(body, width, Math.min(height, TEXT_LINES)) : [];
  const ago = (ageMs: number): Line => [span(`${ageIn(scene, ageMs)} ago`, "dim")];
  /** Puts the text on the same line as its heading if it fits there, and otherwise below. */
  const withHeading = (heading: Line, body: string | null): Line[] => {
    const lines = text(body);
    const together = spaced(2, heading, lines[0]);
    return lines.length <= 1 && widthOf(together) <= width ? [together] : [heading, ...lines];
  };
  const mail = details.mail.flatMap((message) => {
    const heading = mailHeading(scene, worker, message);
    if (height !== Infinity) return [spaced(2, heading, span(message.text))];
    return [heading, ...paragraph(message.text, width - 5, MESSAGE_LINES).map((line) => [gap(5), ...line])];
  });
  const screen = details.screen?.split("\n").map((line) => [span("│", "dim"), gap(1), ...(text(line)[0] ?? [])]);
  const mechanical = handoff?.mechanical && span("only its last screen", "yellow");
  const sections: Section[] = [
    { label: "Now", lines: [currentActivity(worker, scene)].filter((line) => line.length > 0) },
    { label: "Task", lines: text(details.task) },
    { label: "Screen", lines: details.screen && screen ? screen : [], keepEnd: true },
    {
      label: "Report",
      lines: report
        ? withHeading(spaced(2, reportLabel(report.status, report.outdated), ago(report.ageMs)), details.report)
        : [],
    },
    { label: "Git", lines: text(worktree?.git && describeAccount(worktree.git)) },
    { label: "Handoff", lines: handoff ? withHeading(spaced(2, ago(handoff.ageMs), mechanical), details.handoff) : [] },
    { label: "Mail", lines: mail, keepEnd: true },
    { label: "Branch", lines: worktree ? [spaced(2, span(worktree.branch), span(worktree.path, "dim"))] : [] },
  ];
  const shown = sections.filter(({ lines }) => lines.length > 0);
  return shown.length > 0 ? shown : [{ label: "Task", lines: [[span("none given", "dim")]] }];
}

function mailHeading(scene: Scene, { name }: WorkerStatus, { from, to, kind, status, state, ageMs }: Mail): Line {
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
