import { IntercomError } from "../base/errors.ts";
import { hint, step } from "../base/next-step.ts";
import { printableLine, shorten } from "../base/text.ts";
import type { LayoutDocument } from "./document.ts";
import type { IdKind, Slot, TabSurvey } from "./survey.ts";

export interface Whereabouts {
  readonly spaceId: string;
  readonly tabId: string;
  readonly paneId: string;
  /** Empty when the app names the tab by itself. */
  readonly tabName: string;
  /** Every terminal that the tab shows, this one too. */
  readonly tabTerminals: readonly string[];
}

/** Where a terminal is. Throws unless it has exactly one pane. */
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
  return slotsOf(document, terminal).length > 0;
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
  const [slot, ...others] = slotsOf(document, terminal);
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
  return slot;
}

/** Refuses an edit to a space, tab or pane that the app can't tell from another one. */
export function assertUniqueId(document: LayoutDocument, { terminal, id: pane, within }: Slot, kind: IdKind): void {
  const id = { space: within.space.id, tab: within.tab.id, pane }[kind] ?? "";
  const ids = document.survey.ids[kind];
  if (ids.indexOf(id) === ids.lastIndexOf(id)) return;
  const message = `The id of ${terminal}'s ${kind}, "${printableLine(shorten(id, 64))}", is also another ${kind}'s.`;
  throw new IntercomError("ambiguous_placement", message, {
    hint: "herdr-app can't tell the two apart either. Close the other one, then give the command again.",
  });
}

function slotsOf({ survey }: LayoutDocument, terminal: string): readonly Slot[] {
  const doubtful = survey.unknownWords.get(terminal);
  if (doubtful === undefined) return survey.slots.get(terminal) ?? [];
  const message = `A pane of an unknown kind, in ${describeTab(doubtful)}, mentions ${terminal}.`;
  throw new IntercomError("unsupported_layout", message, {
    hint: "It might show that terminal, so Intercom leaves the terminal alone. Close that pane, or update Intercom.",
  });
}

export function describeTab({ space, tab }: TabSurvey): string {
  return tab.name ? `tab "${printableLine(shorten(tab.name, 64))}"` : `tab ${(space.tabs ?? []).indexOf(tab) + 1}`;
}
