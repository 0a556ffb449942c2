import { IntercomError } from "../base/errors.ts";
import { hint, step } from "../base/next-step.ts";
import { printableLine, shorten } from "../base/text.ts";
import type { LayoutDocument } from "./document.ts";
import type { Slot, TabSurvey } from "./survey.ts";

export interface Whereabouts {
  readonly spaceId: string;
  readonly tabId: string;
  readonly paneId: string;
  /** Empty when the app names the tab by itself. */
  readonly tabName: string;
  /** Every terminal that the tab shows, this one too. */
  readonly tabTerminals: readonly string[];
}

/** Where a terminal is. Throws unless it has exactly one pane, and the ids of its space, tab and pane are unique. */
export function locate(document: LayoutDocument, terminal: string): Whereabouts {
  const { id, within } = soleSlot(document, terminal);
  return {
    spaceId: within.space.id ?? "",
    tabId: within.tab.id ?? "",
    paneId: id,
    tabName: within.tab.name ?? "",
    tabTerminals: [...new Set(within.slots.map((slot) => slot.terminal))],
  };
}

/** Whether any block or float shows the terminal. A layout that can't be read proves nothing, and throws. */
export function isReferenced(document: LayoutDocument, terminal: string): boolean {
  return document.survey.slots.has(terminal);
}

/** The name of the first tab that shows each terminal. It is for display: a layout that can't be read has none. */
export function tabNames(document: LayoutDocument): ReadonlyMap<string, string> {
  try {
    return new Map([...document.survey.slots].map(([terminal, [first]]) => [terminal, first?.within.tab.name ?? ""]));
  } catch (error) {
    if (error instanceof IntercomError) return new Map();
    throw error;
  }
}

export function soleSlot(document: LayoutDocument, terminal: string): Slot {
  const { slots, ids } = document.survey;
  const [slot, ...others] = slots.get(terminal) ?? [];
  if (slot === undefined) {
    throw new IntercomError("not_placed", `${terminal} has no pane in herdr's layout.`, {
      hint: hint`Use a terminal that herdr-app shows in a tab. ${step("layout")} lists them.`,
    });
  }
  if (others.length > 0) {
    throw new IntercomError("ambiguous_placement", `${terminal} is shown in ${others.length + 1} places.`, {
      hint: hint`Intercom can't tell which is meant. ${step("layout")} shows them; leave the terminal in one.`,
    });
  }
  if (slot.floating) {
    throw new IntercomError("unsupported_layout", `${terminal} floats over ${describeTab(slot.within)}.`, {
      hint: "Give it an ordinary pane.",
    });
  }
  const own = { space: slot.within.space.id ?? "", tab: slot.within.tab.id ?? "", pane: slot.id };
  for (const [part, id] of Object.entries(own)) {
    if (ids.indexOf(id) === ids.lastIndexOf(id)) continue;
    const message = `The id of ${terminal}'s ${part}, "${printableLine(shorten(id, 64))}", is used twice in the layout.`;
    throw new IntercomError("ambiguous_placement", message, {
      hint: "herdr-app can't tell the two apart either. Close the other one, then give the command again.",
    });
  }
  return slot;
}

export function describeTab({ space, tab }: TabSurvey): string {
  return tab.name ? `tab "${printableLine(shorten(tab.name, 64))}"` : `tab ${(space.tabs ?? []).indexOf(tab) + 1}`;
}
