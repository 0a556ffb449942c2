// Each edit is pure, returns the same document when there is nothing to do, and throws rather than guess.

import { randomBytes } from "node:crypto";
import { IntercomError } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";
import { flags, hint } from "../base/next-step.ts";
import { cleanLabel } from "../base/text.ts";
import { floatingPanesOf } from "./check.ts";
import type { LayoutDocument } from "./document.ts";
import { assertUniqueId, describeTab, isReferenced, soleSlot } from "./locate.ts";
import type { Space, Tab } from "./shape.ts";
import { type Block, type Container, type LayoutNode, resized } from "./shape.ts";
import type { Feature, IdKind, Slot, TabSurvey } from "./survey.ts";
import { holdsAnything, replaceBlock, withoutBlock } from "./tree.ts";

export interface NewTab {
  /** The new tab goes to the end of this terminal's space. */
  readonly beside: string;
  readonly terminal: string;
  readonly name: string;
}

export interface NewPanel {
  /** The terminal whose pane gives up its top quarter. */
  readonly above: string;
  readonly terminal: string;
  readonly title: string;
}

/** Names the tab that shows a terminal, whatever else it shows: see `tabTerminals` of `locate`. */
export function renameTab(document: LayoutDocument, terminal: string, title: string): LayoutDocument {
  const name = cleanTitle(title);
  const { within } = editableSlot(document, terminal, "tab", "a floating mod");
  return within.tab.name === name ? document : document.withTab(within, { ...within.tab, name });
}

export function appendTab(document: LayoutDocument, { beside, terminal, name }: NewTab): LayoutDocument {
  if (isPlacedOnce(document, terminal)) return document;
  const anchor = soleSlot(document, beside);
  assertUniqueId(document, anchor, "space");
  return document.withTabBeside(anchor.within, tabFor(terminal, name));
}

/** Adds the tab to the space with that id, which is made if the layout lacks it. */
export function appendTabToSpace(
  document: LayoutDocument,
  space: Space,
  { terminal, name }: Omit<NewTab, "beside">,
): LayoutDocument {
  return isPlacedOnce(document, terminal) ? document : document.withTabIn(space, tabFor(terminal, name));
}

/** Wraps a pane in a column that takes its size, so that the layout is restored even if the app removes the panel. */
export function openPanel(document: LayoutDocument, { above, terminal, title }: NewPanel): LayoutDocument {
  if (isPlacedOnce(document, terminal)) return document;
  const { within, hidden } = editableSlot(document, above, "pane");
  if (hidden) {
    throw new IntercomError("unsupported_layout", `The pane of ${above} is hidden, so it has no room for a panel.`, {
      hint: hint`Open the monitor in a tab of its own, with ${flags("monitor open", { placement: "tab" })}.`,
    });
  }
  const { tab } = within;
  const panel: Block = { ...paneFor(terminal), title: cleanTitle(title), size: { weight: 1 } };
  const wrap = (block: Block): Container =>
    resized({ id: freshId("s"), type: "column", children: [panel, resized(block, { weight: 3 })] }, block.size);
  return document.withTab(within, { ...tab, root: replaceBlock(containerRoot(within), above, wrap) });
}

/** Removes a terminal's pane wherever it now is, and its tab and space if nothing else is left in them. */
export function removePane(document: LayoutDocument, terminal: string): LayoutDocument {
  if (!isReferenced(document, terminal)) return document;
  const { within } = editableSlot(document, terminal, "pane", "a floating mod");
  const root = withoutBlock(containerRoot(within), terminal);
  const stays = holdsAnything(root) || floatingPanesOf(within.tab).length > 0;
  return document.withTab(within, stays ? { ...within.tab, root } : undefined);
}

/** The terminal's one pane, in a tab that Intercom may edit. `edited` is the part that will change. */
function editableSlot(document: LayoutDocument, terminal: string, edited: IdKind, tolerated?: Feature): Slot {
  const slot = soleSlot(document, terminal);
  assertUniqueId(document, slot, edited);
  const { within } = slot;
  const obstacle = [...within.features].find((feature) => feature !== tolerated);
  if (obstacle === undefined) return slot;
  throw new IntercomError("unsupported_layout", `${terminal} is in ${describeTab(within)}, which holds ${obstacle}.`, {
    hint: hint`Intercom edits only tabs of plain splits. Take that out of the tab, or for the monitor use ${flags("monitor open", { placement: "tab" })}.`,
  });
}

function isPlacedOnce(document: LayoutDocument, terminal: string): boolean {
  return isReferenced(document, terminal) && soleSlot(document, terminal) !== undefined;
}

/** The app never replaces a root, so a block that is one gets the usual row around it before it is edited. */
function containerRoot({ tab: { id = "", root } }: TabSurvey): Container {
  if (root !== undefined && root.type !== "block") return root;
  const children: LayoutNode[] = root ? [(root.id ?? "") === id ? { ...root, id: freshId("p") } : root] : [];
  return { id, type: "row", children };
}

function tabFor(terminal: string, name: string): Tab {
  const id = freshId("tb");
  return { id, name: cleanTitle(name), root: { id, type: "row", children: [paneFor(terminal)] } };
}

function paneFor(terminal: string): Block {
  return { id: freshId("p"), type: "block", content: { terminal } };
}

function cleanTitle(title: string): string {
  return cleanLabel("title", title, LIMITS.titleCharacters);
}

function freshId(prefix: "tb" | "p" | "s"): string {
  return prefix + randomBytes(16).toString("hex");
}
