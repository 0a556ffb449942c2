import cliTruncate from "cli-truncate";
import stringWidth from "string-width";

export interface PanePicture {
  readonly label: string;
  readonly screen: string;
}

interface Paint {
  readonly frame: (text: string) => string;
  readonly selected: (text: string) => string;
}

/** The columns that the frame takes from a pane. */
export const FRAME_COLUMNS = 4;

/** A window as the app would show it: its tabs, and the panes of the first one from top to bottom. */
export function drawWindow(
  tabs: readonly string[],
  panes: readonly PanePicture[],
  columns: number,
  { frame, selected }: Paint,
): string[] {
  const inner = columns - FRAME_COLUMNS;
  const row = (text: string): string => {
    const cut = cliTruncate(text, inner);
    return `${frame("│")} ${cut}${" ".repeat(inner - stringWidth(cut))} ${frame("│")}`;
  };
  const rule = (left: string, right: string, label = ""): string => {
    const title = label && cliTruncate(` ${label} `, inner);
    return frame(`${left}─`) + title + frame(`${"─".repeat(inner + 1 - stringWidth(title))}${right}`);
  };
  const bar = tabs.map((name, index) => (index === 0 ? selected(`[${name}]`) : name)).join(frame("  │  "));
  const body = panes.flatMap(({ label, screen }) => [rule("├", "┤", label), ...screen.split("\n").map(row)]);
  return [rule("╭", "╮"), row(bar), ...body, rule("╰", "╯")];
}
