import { numberOf } from "../core-client/exact-json.ts";
import { floatingPanesOf } from "./check.ts";
import type { LayoutDocument } from "./document.ts";
import { type Content, isOfKnownKind, type LayoutNode, shownBy, type Tab, weightOf } from "./shape.ts";

export interface Outline {
  readonly spaces: readonly SpaceOutline[];
}

export interface SpaceOutline {
  readonly id: string;
  readonly name: string;
  readonly folder: string;
  readonly tabs: readonly TabOutline[];
}

export interface TabOutline {
  readonly id: string;
  /** Empty when the app names the tab by itself. */
  readonly name: string;
  /** Every terminal that the tab shows, floating ones too. */
  readonly terminals: readonly string[];
  readonly root: PaneOutline;
}

export interface PaneOutline {
  readonly id: string;
  /** `tab` and `agent` draw whichever one is selected. */
  readonly type: "row" | "column" | "stack" | "terminal" | "mod" | "tab" | "agent" | "unknown";
  readonly terminal?: string;
  readonly mod?: string;
  readonly title?: string;
  /** Its part, from 0 to 1, of what its row or column has left after the fixed sizes. */
  readonly share?: number;
  readonly px?: number;
  readonly hidden?: true;
  readonly children?: readonly PaneOutline[];
  readonly floating?: readonly PaneOutline[];
}

/** The layout as plain JSON, without styling or anything else private to the app. */
export function outline(document: LayoutDocument): Outline {
  const { spaces = [] } = document.survey.layout;
  return {
    spaces: spaces.map(({ id = "", name = "", folder = "", tabs = [] }) => ({
      id,
      name,
      folder,
      tabs: tabs.map(outlineTab),
    })),
  };
}

function outlineTab(tab: Tab): TabOutline {
  const { id = "", name = "" } = tab;
  const tree = outlineNode(tab.root ?? { type: "row", children: [] });
  const floating = [...(tree.floating ?? []), ...floatingPanesOf(tab).map((pane) => outlineNode(pane))];
  const root = floating.length > 0 ? { ...tree, floating } : tree;
  return { id, name, terminals: terminalsOf(root), root };
}

function outlineNode(node: LayoutNode, share?: number): PaneOutline {
  if (!isOfKnownKind(node)) return { id: "", type: "unknown", ...(share !== undefined && { share }) };
  const px = numberOf(node.size?.px);
  return {
    id: node.id ?? "",
    ...(node.type === "block" ? shownBy(node.content) : { type: node.type }),
    ...(node.title ? { title: node.title } : {}),
    ...(share !== undefined && { share }),
    ...(px !== undefined && { px }),
    ...(node.hidden && { hidden: true }),
    ...(node.type !== "block" && { children: outlineChildren(node.children, node.type !== "stack") }),
    ...(node.floating?.length ? { floating: node.floating.map(outlineFloat) } : {}),
  };
}

function outlineChildren(children: readonly LayoutNode[], sideBySide: boolean): PaneOutline[] {
  const weights = children.map((child) => (sideBySide && !child.hidden ? weightOf(child) : undefined));
  const total = weights.reduce((sum: number, weight) => sum + (weight ?? 0), 0);
  return children.map((child, index) => {
    const share = Math.round(((weights[index] ?? Number.NaN) / total) * 1000) / 1000;
    return outlineNode(child, Number.isFinite(share) ? share : undefined);
  });
}

function outlineFloat({ id, content }: { readonly id: string; readonly content: Content }): PaneOutline {
  return { id, ...shownBy(content) };
}

function terminalsOf({ terminal, children = [], floating = [] }: PaneOutline): string[] {
  return [...(terminal === undefined ? [] : [terminal]), ...[...children, ...floating].flatMap(terminalsOf)];
}
