import { ScrollView } from "@earendil-works/pi-tui/dist/components/scroll-view.js";

/** The monitor draws only the lines that show, so the view keeps the position and has no content of its own. */
const NO_CONTENT = { render: (): string[] => [], invalidate: (): void => undefined };

/** Which of many lines are on the screen. */
export class Scroller {
  readonly #view = new ScrollView(NO_CONTENT);
  #total = 0;

  get first(): number {
    return this.#view.scrollTop;
  }

  /** How many lines show. */
  get page(): number {
    return Math.max(1, this.#view.viewportHeight);
  }

  get isAtEnd(): boolean {
    return this.first + this.page >= this.#total;
  }

  /** Such as `1–6 of 40`. Undefined if everything shows. */
  get position(): string | undefined {
    return this.#total > this.page ? `${this.first + 1}–${this.first + this.page} of ${this.#total}` : undefined;
  }

  /** The items that show in `height` lines. With `keep`, it scrolls as little as it must to show that one. */
  window<Item>(items: readonly Item[], height: number, keep?: number): Item[] {
    this.#total = items.length;
    this.#view.updateLayout(items.length, Math.max(1, height), () => undefined);
    if (keep !== undefined) this.scrollTo(Math.min(keep, Math.max(this.first, keep - this.page + 1)));
    return items.slice(this.first, this.first + this.page);
  }

  scrollTo(line: number): void {
    this.#view.scrollTo(line);
  }

  /** Does nothing for a key that doesn't scroll. */
  press(key: string): void {
    this.#view.scrollBy(stepOf(key, this.page));
  }
}

/** How many lines a key moves by. */
export function stepOf(key: string, page: number): number {
  const far = Number.MAX_SAFE_INTEGER;
  const steps = { up: -1, k: -1, down: 1, j: 1, pageUp: -page, pageDown: page, home: -far, g: -far, end: far, G: far };
  return new Map(Object.entries(steps)).get(key) ?? 0;
}
