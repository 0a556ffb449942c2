import { IntercomError } from "../base/errors.ts";
import { formatBytes, LIMITS } from "../base/limits.ts";
import { stringifyExact } from "../core-client/exact-json.ts";
import { assertLayout } from "./check.ts";
import type { Layout, Space, Tab } from "./shape.ts";
import { type Survey, survey, type TabSurvey } from "./survey.ts";

/**
 * herdr-app's layout as raw JSON. It never changes: an edit gives a new document, which shares what it didn't touch.
 * It is checked on first use, so that a malformed layout doesn't fail a command that never needs it.
 */
export class LayoutDocument {
  /** Exact JSON, as `doc.get` gives it and `doc.set` takes it. Null is a layout without spaces. */
  readonly value: unknown;
  #survey: Survey | undefined;

  constructor(value: unknown) {
    this.value = value;
  }

  /** Throws `malformed_layout`, `unsupported_layout` or `limit_exceeded` if the layout can't be trusted. */
  get survey(): Survey {
    if (this.#survey === undefined) {
      const layout = this.value ?? {};
      assertLayout(layout);
      this.#survey = survey(layout);
    }
    return this.#survey;
  }

  /** The document with a tab replaced. Without a replacement the tab goes, and its space too if it was the last. */
  withTab({ space, tab }: TabSurvey, replacement: Tab | undefined): LayoutDocument {
    const tabs = replaced(space.tabs, tab, replacement);
    const { layout } = this.survey;
    const spaces = replaced(layout.spaces, space, tabs.length > 0 ? { ...space, tabs } : undefined);
    return checked({ ...layout, spaces }, replacement);
  }

  /** The document with one more tab, at the end of the space with that id. If there is none, `space` is added. */
  withTabIn(space: Space, tab: Tab): LayoutDocument {
    const { layout } = this.survey;
    const found = layout.spaces?.find(({ id }) => id === space.id);
    const filled = { ...(found ?? space), tabs: [...(found?.tabs ?? []), tab] };
    const spaces = found ? replaced(layout.spaces, found, filled) : [...(layout.spaces ?? []), filled];
    return checked({ ...layout, spaces }, tab);
  }

  /** The document with one more tab, at the end of another tab's space. */
  withTabBeside({ space }: TabSurvey, tab: Tab): LayoutDocument {
    const { layout } = this.survey;
    const spaces = replaced(layout.spaces, space, { ...space, tabs: [...(space.tabs ?? []), tab] });
    return checked({ ...layout, spaces }, tab);
  }
}

function replaced<T>(items: readonly T[] | undefined, old: T, replacement: T | undefined): T[] {
  return (items ?? []).map((item) => (item === old ? replacement : item)).filter((item) => item !== undefined);
}

/** Throws if the app couldn't read the edited layout or core wouldn't store it. Only `newTab` is not yet checked. */
function checked(layout: Layout, newTab: Tab | undefined): LayoutDocument {
  if (newTab) assertLayout({ spaces: [{ tabs: [newTab] }] });
  if (Buffer.byteLength(stringifyExact(layout)) > LIMITS.documentBytes) {
    const message = `The layout would be over core's limit of ${formatBytes(LIMITS.documentBytes)}.`;
    throw new IntercomError("limit_exceeded", message, { hint: "Close some tabs or panes." });
  }
  return new LayoutDocument(layout);
}
