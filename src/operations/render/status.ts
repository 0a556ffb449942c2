import { type Reader, step } from "../../base/next-step.ts";
import { formatAge, plural, printableLine, shorten } from "../../base/text.ts";
import { describeAccount, describeBranch } from "../../git/account.ts";
import type { TeamStatus, UnreadView, WorkerStatus } from "../../status/snapshot.ts";
import type { Status, TeamInGit } from "../../status/status.ts";
import { describeNearby } from "../../team/nearby.ts";
import { renderAttention } from "./attention.ts";
import { renderLeftovers } from "./forget.ts";
import { renderBoard } from "./tasks.ts";
import { ago, joined, lines, located, quote, usageLine } from "./text.ts";

const LINE_CHARACTERS = 160;
/** Older closed workers are only named, so that the open ones stay easy to find. */
const CLOSED_SHOWN = 5;

export function renderStatus(status: Status, reader: Reader): string {
  const teams = status.teams?.length ? status.teams : [status];
  // A team on another core can have the same root. Its coordinator is never known to be live.
  const isYours = ({ root, coordinator }: TeamStatus): boolean =>
    status.you === "coordinator" && root === status.root && coordinator?.live === true;
  const nearby = status.teams ? [] : status.nearbyTeams.map((team) => describeNearby(team).wordFor(reader));
  const board = status.board.tasks.length > 0 && renderBoard(status.board, reader);
  const render = (team: TeamInGit): string =>
    lines(renderAttention(team.attention, reader), renderTeam(team, isYours(team), reader));
  return lines(teams.map(render).join("\n\n"), board, ...nearby);
}

/** Such as `api (t2, pi): working for 4m`. */
export function workerHeading(worker: WorkerStatus): string {
  const { name, terminal, agent, role, tab, state, stateAgeMs, detail, closing } = worker;
  const showTab = tab !== null && tab !== "" && (tab !== name || state === "blocked");
  const where = joined(
    ", ",
    (state !== "closed" && terminal) || (worker.machine && `on ${worker.machine}`),
    agent,
    role && `role ${role}`,
    showTab && `tab "${printableLine(tab)}"`,
  );
  const lasting = state !== "exited" && state !== "lost" && state !== "closed";
  const age = stateAgeMs !== null && (lasting ? `for ${formatAge(stateAgeMs)}` : ago(stateAgeMs));
  const what = joined(" ", state === "blocked" ? "blocked on a person" : state, age, detail && `(${oneLine(detail)})`);
  return `${name} (${where}): ${what}${closing ? ", being closed" : ""}`;
}

export function unreadLine({ count, oldestAgeMs }: UnreadView): string | undefined {
  return oldestAgeMs === null
    ? undefined
    : `${plural(count, "message")} queued, the oldest for ${formatAge(oldestAgeMs)}`;
}

export function reportAge({ ageMs, outdated }: NonNullable<WorkerStatus["report"]>): string {
  return outdated ? `${ago(ageMs)}, before its last instruction` : ago(ageMs);
}

export function worktreeLine(
  { path, branch, detached, git }: NonNullable<WorkerStatus["worktree"]>,
  machine: string | undefined,
): string {
  const planned = detached ? null : branch;
  return `${located(machine, path)} (${describeBranch(git?.known ? git.branch : planned)})`;
}

function renderTeam(
  { root, coordinator, ledFrom, monitor, unread, questions, workers, attention, leftovers, usage }: TeamInGit,
  yours: boolean,
  reader: Reader,
): string {
  const lead =
    coordinator &&
    joined(" ", `coordinator ${coordinator.terminal}`, yours && "(you)", coordinator.live === false && "(gone)");
  const panel = monitor && joined(" ", `monitor ${monitor.terminal ?? "starting"}`, monitor.live === false && "(gone)");
  const closed = workers.filter(({ state }) => state === "closed");
  const isDown = coordinator?.live === false && (closed.length < workers.length || monitor !== null);
  const hidden = closed.slice(0, -CLOSED_SHOWN);
  return lines(
    `Team ${root}: ${lead ?? (ledFrom ? `led from ${ledFrom}` : "no coordinator")}, ${panel ?? "no monitor"}`,
    isDown &&
      !attention.some(({ reason }) => reason === "lost") &&
      `${reader.step(step("resume"))} brings the team back.`,
    usageLine("Used by all workers", usage),
    unread.count && `Coordinator's mail: ${unreadLine(unread)}`,
    ...questions
      .filter(({ id }) => !attention.some(({ message }) => message === id))
      .map(
        ({ id, from, to, text, ageMs }) =>
          `${from} has waited ${formatAge(ageMs)} for ${to} to reply to ${id}: ${oneLine(text)}`,
      ),
    ...workers.filter((worker) => !hidden.includes(worker)).map(renderWorker),
    hidden.length &&
      `${plural(hidden.length, "older closed worker")}: ${oneLine(hidden.map(({ name }) => name).join(", "))}`,
    workers.length === 0 && `No workers. Start one with ${reader.step(step("worker start", {}, "name", "task"))}.`,
    renderLeftovers(leftovers, reader),
  );
}

function renderWorker(worker: WorkerStatus): string {
  const { state, task, report, unread, handoff, worktree, screen, usage } = worker;
  return lines(
    workerHeading(worker),
    task && `  task: ${oneLine(task)}`,
    worktree && `  worktree: ${worktreeLine(worktree, worker.machine)}`,
    report &&
      state !== "closed" &&
      `  report: ${joined(": ", `${report.status}, ${reportAge(report)}`, oneLine(report.summary))}`,
    worktree?.git && `  git: ${describeAccount(worktree.git)}`,
    usageLine("  used", usage),
    unread.count && `  unread: ${unreadLine(unread)}`,
    handoff &&
      `  handoff: ${ago(handoff.ageMs)}: ${handoff.mechanical ? "only its last screen" : oneLine(handoff.summary)}`,
    screen && `  screen:\n${quote(screen, "    ")}`,
  );
}

function oneLine(text: string): string {
  return shorten(printableLine(text), LINE_CHARACTERS);
}
