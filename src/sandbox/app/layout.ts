import { randomBytes } from "node:crypto";
import type { LayoutNode, Model, Space, Tab } from "./model.ts";

export interface Pane {
  readonly space: Space;
  readonly tab: Tab;
  readonly block: LayoutNode;
  /** From the tab's root down to the block's parent. */
  readonly ancestors: readonly LayoutNode[];
}

export type Side = "left" | "right" | "up" | "down";

export function newId(prefix: "sp" | "tb" | "p" | "s"): string {
  return prefix + randomBytes(16).toString("hex");
}

export function newBlock(terminal: string): LayoutNode {
  return { type: "block", id: newId("p"), content: { terminal } };
}

export function newTab(id: string, name: string, terminal: string): Tab {
  return { id, name, root: { type: "row", id, children: [newBlock(terminal)] } };
}

/** All panes, depth first. It includes hidden nodes and all of a stack's children, but not floating panes. */
export function panesOf({ spaces }: Model): Pane[] {
  return spaces.flatMap((space) => space.tabs.flatMap((tab) => panesIn(space, tab)));
}

export function panesIn(space: Space, tab: Tab, node = tab.root, ancestors: LayoutNode[] = []): Pane[] {
  if (node.children) return node.children.flatMap((child) => panesIn(space, tab, child, [...ancestors, node]));
  const isPane = node.content?.terminal !== undefined || node.content?.mod !== undefined;
  return isPane ? [{ space, tab, block: node, ancestors }] : [];
}

export function findPane(model: Model, terminal: string): Pane | undefined {
  return panesOf(model).find(({ block }) => block.content?.terminal === terminal);
}

export function removePane(model: Model, { space, tab, block, ancestors }: Pane): void {
  const parent = ancestors.at(-1);
  if (!parent?.children) return;
  const siblings = parent.children;
  const index = siblings.indexOf(block);
  siblings.splice(index, 1);
  if (parent.type !== "stack") inheritWeight(siblings[Math.max(0, index - 1)], block);
  else if (parent.active === block.id) parent.active = (siblings[index] ?? siblings.at(-1))?.id;
  collapse(tab.root);
  if (panesIn(space, tab).length === 0) removeTab(model, space, tab);
}

export function removeTab(model: Model, space: Space, tab: Tab): void {
  space.tabs = space.tabs.filter((each) => each !== tab);
  if (space.tabs.length === 0) model.spaces = model.spaces.filter((each) => each !== space);
}

function inheritWeight(neighbour: LayoutNode | undefined, removed: LayoutNode): void {
  const [own, added] = [neighbour && weightOf(neighbour), weightOf(removed)];
  if (neighbour && own !== undefined && added !== undefined) neighbour.size = { weight: own + added };
}

/** Undefined for a size in pixels. */
export function weightOf({ size = { weight: 1 } }: LayoutNode): number | undefined {
  return "weight" in size ? size.weight : undefined;
}

/**
 * Drops empty rows and columns, and replaces one that has a single child by that child. A stack's direct children are
 * left in place.
 */
function collapse(node: LayoutNode): void {
  if (!node.children) return;
  node.children = node.children.flatMap((child) => {
    collapse(child);
    if (node.type === "stack" || child.type === "stack" || !child.children || child.children.length > 1) return [child];
    return child.children.map((only) => ({ ...only, size: child.size }));
  });
}

export function split({ tab, block, ancestors }: Pane, added: LayoutNode, side: Side): void {
  const axis = side === "left" || side === "right" ? "row" : "column";
  const pair = side === "left" || side === "up" ? [added, block] : [block, added];
  const parent = ancestors.at(-1);
  const siblings = parent?.children ?? [];
  if (parent?.type === axis) {
    const weight = weightOf(block);
    if (weight !== undefined) block.size = { weight: weight / 2 };
    added.size = { weight: (weight ?? 1) / 2 };
    siblings.splice(siblings.indexOf(block), 1, ...pair);
    return;
  }
  const container: LayoutNode = { type: axis, id: newId("s"), size: block.size, children: pair };
  for (const child of pair) child.size = undefined;
  if (parent) siblings.splice(siblings.indexOf(block), 1, container);
  else tab.root = container;
}

/** Moves the nearest divider so that the pane's side has this share of the two neighbours' weight. */
export function dragDivider({ block, ancestors }: Pane, share: number): boolean {
  let node = block;
  for (const parent of ancestors.toReversed()) {
    const siblings = parent.type === "stack" ? [] : (parent.children ?? []);
    const index = siblings.indexOf(node);
    const neighbour = siblings[index + 1] ?? siblings[index - 1];
    if (neighbour) {
      const sum = (weightOf(node) ?? 1) + (weightOf(neighbour) ?? 1);
      node.size = { weight: sum * share };
      neighbour.size = { weight: sum * (1 - share) };
      return true;
    }
    node = parent;
  }
  return false;
}

/** Gives a pane to a terminal whose labels ask for one. */
export function adopt(
  model: Model,
  terminal: string,
  spaceId: string,
  tabId: string | undefined,
  folder: string,
): void {
  const space = model.spaces.find(({ id }) => id === spaceId);
  const tab = newTab(tabId ?? newId("tb"), "", terminal);
  const last = panesOf(model).findLast((pane) => pane.tab.id === tabId);
  if (!space) model.spaces.push({ id: spaceId, name: "", folder, tabs: [tab] });
  else if (last) split(last, newBlock(terminal), "right");
  // The stand-in's selected tab is always the first.
  else space.tabs.splice(1, 0, tab);
}
