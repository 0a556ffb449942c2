import type { Row } from "./rows.ts";
import { Scroller, stepOf } from "./scroller.ts";

/** The selection and the scroll positions. */
export class View {
  /** A row's id, so that the selection follows it as rows move. Undefined selects the most urgent row. */
  selected: string | undefined;
  /** The selected row's details fill the screen. */
  expanded = false;
  readonly list = new Scroller();
  readonly details = new Scroller();
  /** The line at which each section of the details began, when they were last drawn. */
  sections: readonly number[] = [];

  rowIn(rows: readonly Row[]): Row | undefined {
    return rows.find(({ id }) => id === this.selected) ?? rows[0];
  }

  /** `rows` are those that were last drawn. */
  press(key: string, rows: readonly Row[]): void {
    if (key === "enter" || key === "space") {
      this.#select(rows, 0);
      this.expanded = !this.expanded;
    } else if (key === "escape") {
      if (!this.expanded) this.selected = undefined;
      this.expanded = false;
    } else if (key === "left" || key === "right") this.#select(rows, key === "left" ? -1 : 1);
    else if (key === "tab" && this.expanded) this.#toNextSection();
    else if (this.expanded) this.details.press(key);
    else if (stepOf(key, 1) !== 0) this.#select(rows, stepOf(key, this.list.page));
  }

  #select(rows: readonly Row[], step: number): void {
    const row = this.rowIn(rows);
    const index = (row ? rows.indexOf(row) : 0) + step;
    this.selected = rows[Math.max(0, Math.min(index, rows.length - 1))]?.id;
    this.details.scrollTo(0);
  }

  #toNextSection(): void {
    const { details } = this;
    details.scrollTo(details.isAtEnd ? 0 : (this.sections.find((start) => start > details.first) ?? 0));
  }
}
