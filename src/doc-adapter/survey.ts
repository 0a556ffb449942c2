import { floatingPanesOf } from "./check.ts";
import { type Content, type Layout, type LayoutNode, type Space, shownBy, type Tab } from "./shape.ts";

/** What a tab may hold besides rows, columns and plain panes. */
export type Feature = "a stack" | "a floating terminal" | "a floating mod" | "dynamic content";

export interface TabSurvey {
  readonly space: Space;
  readonly tab: Tab;
  /** Wherever the tab shows a terminal, in the order of the document. */
  readonly slots: Slot[];
  readonly features: Set<Feature>;
}

export interface Slot {
  readonly terminal: string;
  readonly id: string;
  readonly floating: boolean;
  readonly within: TabSurvey;
}

/** What one walk over a layout finds. */
export interface Survey {
  readonly layout: Layout;
  readonly slots: ReadonlyMap<string, readonly Slot[]>;
  /** The id of every space, tab, node and float, with repeats. A root that has its tab's id adds none. */
  readonly ids: readonly string[];
}

export function survey(layout: Layout): Survey {
  const slots = new Map<string, Slot[]>();
  const ids: string[] = [];

  function visitContent(within: TabSurvey, id: string, content: Content, floating: boolean): void {
    const shown = shownBy(content);
    if (shown.type === "terminal") {
      const slot = { terminal: shown.terminal, id, floating, within };
      const others = slots.get(slot.terminal);
      if (others) others.push(slot);
      else slots.set(slot.terminal, [slot]);
      within.slots.push(slot);
      if (floating) within.features.add("a floating terminal");
    } else if (shown.type !== "mod") within.features.add("dynamic content");
    else if (floating) within.features.add("a floating mod");
  }

  function visit(within: TabSurvey, node: LayoutNode, floating: boolean): void {
    const { id = "" } = node;
    if (node !== within.tab.root || id !== (within.tab.id ?? "")) ids.push(id);
    if (node.type === "stack") within.features.add("a stack");
    if (node.type === "block") visitContent(within, id, node.content, floating);
    else for (const child of node.children) visit(within, child, floating);
    for (const float of node.floating ?? []) {
      ids.push(float.id);
      visitContent(within, float.id, float.content, true);
    }
  }

  for (const space of layout.spaces ?? []) {
    ids.push(space.id ?? "");
    for (const tab of space.tabs ?? []) {
      const within: TabSurvey = { space, tab, slots: [], features: new Set() };
      ids.push(tab.id ?? "");
      if (tab.root) visit(within, tab.root, false);
      for (const pane of floatingPanesOf(tab)) visit(within, pane, true);
    }
  }
  return { layout, slots, ids };
}
