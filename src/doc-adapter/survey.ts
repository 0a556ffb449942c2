import { isText } from "../core-client/exact-json.ts";
import { floatingPanesOf } from "./check.ts";
import { type Content, isOfKnownKind, type Layout, type LayoutNode, type Space, shownBy, type Tab } from "./shape.ts";

/** What a tab may hold besides rows, columns and plain panes. */
export type Feature =
  "a stack" | "a floating terminal" | "a floating mod" | "dynamic content" | "a pane of an unknown kind";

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
  /** It is hidden, or lies inside something that is. */
  readonly hidden: boolean;
  readonly within: TabSurvey;
}

/** The app looks up each kind separately, so an id need be unique only within its kind. */
export type IdKind = "space" | "tab" | "pane";

/** What one walk over a layout finds. */
export interface Survey {
  readonly layout: Layout;
  readonly slots: ReadonlyMap<string, readonly Slot[]>;
  /** The ids of each kind, with repeats. */
  readonly ids: Readonly<Record<IdKind, readonly string[]>>;
  /** Each word inside a pane of an unknown kind, with that pane's tab. Such a pane may show any terminal that it names. */
  readonly unknownWords: ReadonlyMap<string, TabSurvey>;
}

type Setting = Pick<Slot, "within" | "floating" | "hidden">;

export function survey(layout: Layout): Survey {
  const slots = new Map<string, Slot[]>();
  const ids: Record<IdKind, string[]> = { space: [], tab: [], pane: [] };
  const unknownWords = new Map<string, TabSurvey>();

  function visitUnknown(within: TabSurvey, value: object): void {
    within.features.add("a pane of an unknown kind");
    for (const word of wordsIn(value)) unknownWords.set(word, within);
  }

  function visitContent(setting: Setting, id: string, content: Content): void {
    const { within, floating } = setting;
    const shown = shownBy(content);
    ids.pane.push(id);
    if (shown.type === "terminal") {
      const slot = { terminal: shown.terminal, id, ...setting };
      const others = slots.get(slot.terminal);
      if (others) others.push(slot);
      else slots.set(slot.terminal, [slot]);
      within.slots.push(slot);
      if (floating) within.features.add("a floating terminal");
    } else if (shown.type === "unknown") visitUnknown(within, content);
    else if (shown.type !== "mod") within.features.add("dynamic content");
    else if (floating) within.features.add("a floating mod");
  }

  function visit(outer: Setting, node: LayoutNode): void {
    if (!isOfKnownKind(node)) {
      visitUnknown(outer.within, node);
      return;
    }
    const setting = node.hidden ? { ...outer, hidden: true } : outer;
    if (node.type === "stack") setting.within.features.add("a stack");
    if (node.type === "block") visitContent(setting, node.id ?? "", node.content);
    else for (const child of node.children) visit(setting, child);
    for (const float of node.floating ?? []) visitContent({ ...setting, floating: true }, float.id, float.content);
  }

  for (const space of layout.spaces ?? []) {
    ids.space.push(space.id ?? "");
    for (const tab of space.tabs ?? []) {
      const within: TabSurvey = { space, tab, slots: [], features: new Set() };
      ids.tab.push(tab.id ?? "");
      if (tab.root) visit({ within, floating: false, hidden: false }, tab.root);
      for (const pane of floatingPanesOf(tab)) visit({ within, floating: true, hidden: false }, pane);
    }
  }
  return { layout, slots, ids, unknownWords };
}

/** The runs of letters and digits in a JSON value's keys and texts. */
function wordsIn(value: unknown): string[] {
  if (isText(value)) return value.match(/[a-z0-9]+/gi) ?? [];
  return typeof value === "object" && value !== null ? Object.entries(value).flat().flatMap(wordsIn) : [];
}
