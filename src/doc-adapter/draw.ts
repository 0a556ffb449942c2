import { printableLine, shorten } from "../base/text.ts";
import type { Outline, PaneOutline, SpaceOutline, TabOutline } from "./outline.ts";

type Labels = Readonly<Record<string, string>>;

interface Branch {
  readonly text: string;
  readonly branches: readonly Branch[];
}

const CONTAINERS: Labels = { row: "side by side", column: "top to bottom", stack: "stacked" };
const DYNAMIC: Labels = { tab: "the selected tab", agent: "the selected agent" };

/**
 * The layout as a tree, without a final line break. `labels` says what each terminal is.
 *
 *     space "shop"
 *     ├─ tab 1: top to bottom
 *     │  ├─ t3 monitor  25%
 *     │  └─ t1 coordinator  75%
 *     └─ tab "api": t2 worker
 */
export function drawLayout({ spaces }: Outline, labels: Labels = {}): string {
  if (spaces.length === 0) return "The layout has no spaces.";
  return spaces.flatMap((space, index) => linesOf(spaceBranch(space, index, labels))).join("\n");
}

function spaceBranch({ name, folder, tabs }: SpaceOutline, index: number, labels: Labels): Branch {
  const where = folder === "" ? "" : `  ${safe(folder, 120)}`;
  return {
    text: `space ${nameOrPlace(name, index)}${where}`,
    branches: tabs.map((tab, place) => tabBranch(tab, place, labels)),
  };
}

function tabBranch({ name, root }: TabOutline, index: number, labels: Labels): Branch {
  const { text, branches } = paneBranch(root, labels);
  return { text: `tab ${nameOrPlace(name, index)}: ${text}`, branches };
}

function paneBranch(pane: PaneOutline, labels: Labels): Branch {
  const [only, ...others] = pane.children ?? [];
  const floats = (pane.floating ?? []).map((float) => annotate(paneBranch(float, labels), "floating"));
  const { text, branches } =
    only && others.length === 0 && pane.type !== "stack"
      ? paneBranch(only, labels)
      : { text: describe(pane, labels), branches: (pane.children ?? []).map((child) => sizedBranch(child, labels)) };
  return annotate({ text, branches: [...branches, ...floats] }, pane.hidden ? "hidden" : undefined);
}

function sizedBranch(pane: PaneOutline, labels: Labels): Branch {
  const share = pane.share === undefined ? undefined : `${Math.round(pane.share * 100)}%`;
  return annotate(paneBranch(pane, labels), pane.px === undefined ? share : `${Math.round(pane.px)} px`);
}

function describe({ type, terminal, mod, title, children }: PaneOutline, labels: Labels): string {
  if (children?.length === 0) return "empty";
  const what = terminal ?? (mod === undefined ? (CONTAINERS[type] ?? DYNAMIC[type] ?? type) : `mod ${mod}`);
  const label = terminal !== undefined && Object.hasOwn(labels, terminal) ? labels[terminal] : undefined;
  const words = [what, label, title === undefined || title === label ? undefined : `"${title}"`];
  return words.flatMap((word) => (word ? [safe(word, 80)] : [])).join(" ");
}

function annotate(branch: Branch, note: string | undefined): Branch {
  return note === undefined ? branch : { ...branch, text: `${branch.text}  ${note}` };
}

function nameOrPlace(name: string, index: number): string {
  return name === "" ? String(index + 1) : `"${safe(name, 80)}"`;
}

function safe(text: string, limit: number): string {
  return printableLine(shorten(text, limit));
}

function linesOf({ text, branches }: Branch): string[] {
  const below = branches.flatMap((branch, index) => {
    const [fork, trunk] = index === branches.length - 1 ? ["└─ ", "   "] : ["├─ ", "│  "];
    return linesOf(branch).map((line, row) => (row === 0 ? fork : trunk) + line);
  });
  return [text, ...below];
}
