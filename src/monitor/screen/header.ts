import { step } from "../../base/next-step.ts";
import { plural } from "../../base/text.ts";
import { ageIn, type Scene, STATE_STYLES } from "./scene.ts";
import { clip, type Line, spaced, span, spread, widthOf } from "./spans.ts";

/** Sums up the team in one line. As the screen narrows, the counts lose their labels, and then the root is dropped. */
export function drawHeader(scene: Scene, width: number): Line {
  const brand = [span("Intercom", "bold")];
  const title = spaced(2, brand, span(scene.title, "dim"));
  const [labelled, bare] = [counts(scene, true), counts(scene, false)];
  const fits = (right: Line): boolean => widthOf(right) + Math.min(widthOf(title), 24) + 2 <= width;
  if (fits(labelled)) return spread(title, labelled, width);
  return spread(fits(bare) ? title : brand, bare, width);
}

/** What is wrong with the team as a whole, the worst first. */
export function drawAlerts({ trouble, status, held = [] }: Scene, width: number): Line[] {
  const { fences, unfinished, coordinator } = status;
  const alerts = [
    trouble && span(`! ${trouble}`, "red", "bold"),
    fences.length > 0 &&
      span(`! Fenced: ${fences.map(({ subject }) => subject).join(", ")}. See ${step("recover")}.`, "red"),
    unfinished.length > 0 &&
      span(
        `! ${plural(unfinished.length, "unfinished operation")}. Continue with \`${unfinished[0]?.command}\`.`,
        "yellow",
      ),
    coordinator?.live === false &&
      span(`! The coordinator's terminal, ${coordinator.terminal}, is gone. Lead with ${step("takeover")}.`, "yellow"),
    held.length > 0 &&
      span(
        `! Held: ${held.map(({ name, hold }) => `${name} (${hold?.reason})`).join(", ")}. See ${step("task list")}.`,
        "yellow",
      ),
  ];
  return alerts.flatMap((alert) => (alert ? [clip([alert], width)] : []));
}

function counts(scene: Scene, labelled: boolean): Line {
  const { workers, unread } = scene.status;
  const states = Object.entries(STATE_STYLES).map(([state, { mark, styles }]) => {
    const count = workers.filter((worker) => worker.state === state).length;
    return (
      count > 0 && state !== "closed" && span(labelled ? `${mark} ${count} ${state}` : `${mark} ${count}`, ...styles)
    );
  });
  const mail = labelled
    ? `coordinator: ${unread.count} unread, ${ageIn(scene, unread.oldestAgeMs)}`
    : `${unread.count} unread`;
  return spaced(labelled ? 3 : 2, ...states, unread.count > 0 && span(mail, "magenta"));
}
