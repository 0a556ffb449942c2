import type { Choice, Proposal, Run } from "./actions.ts";
import type { Size } from "./display.ts";
import { drawHints, indented } from "./frame.ts";
import { type Key, LineEditor } from "./keyboard.ts";
import { Scroller } from "./scroller.ts";
import { gap, type Line, paragraph, rule, span, spread, verbatim } from "./spans.ts";

const MOST_LINES = 2000;

/** `text` is what the person had typed. */
export type Outcome =
  | { readonly kind: "cancelled"; readonly text: string }
  | { readonly kind: "chosen"; readonly text: string; readonly work: (run: Run) => Promise<string> };

/** A text that fills the screen, with a choice of keys or a line to type below it. */
export class Dialog {
  readonly proposal: Proposal;
  /** The cursor's column when the footer was last drawn, if there is a line to type. */
  cursor: number | undefined;
  readonly #editor: LineEditor;
  readonly #scroller = new Scroller();
  #wrapped: { readonly width: number; readonly lines: readonly Line[] } | undefined;
  #wasDrawn = false;
  /** How many lines, from the first on, have been on the screen. */
  #linesRead = 0;

  constructor(proposal: Proposal, draft = "") {
    this.proposal = proposal;
    this.#editor = new LineEditor(draft);
  }

  /** Undefined while the dialog stays open. */
  press(key: Key): Outcome | undefined {
    const { proposal } = this;
    const { text } = this.#editor;
    const cancelled = { kind: "cancelled", text } as const;
    if (key.name === "escape" || key.name === "ctrl+c") return cancelled;
    if ("submit" in proposal) {
      if (key.name === "enter") return text.trim() ? this.#chosen((run) => proposal.submit(run, text)) : undefined;
      if (/^(up|down|pageUp|pageDown)$/.test(key.name)) this.#scroller.press(key.name);
      else this.#editor.press(key);
      return undefined;
    }
    const choice = this.#choices().find((each) => each.key === key.name);
    if (choice) return this.#chosen(choice.run);
    if (key.name === "n" || key.name === "q" || (key.name === "enter" && proposal.choices.length === 0))
      return cancelled;
    this.#scroller.press(key.name === "space" ? "pageDown" : key.name);
    return undefined;
  }

  readonly body = ({ columns, rows }: Size): Line[] => {
    const lines = this.#linesAt(columns - 3);
    // Keys can come faster than frames. Lines that were skipped would have to be found again, to allow the request.
    if (this.proposal.isExact) this.#scroller.scrollTo(Math.min(this.#scroller.first, this.#linesRead));
    const shown = rows > 1 ? this.#scroller.window(lines, rows - 1) : [];
    const { first } = this.#scroller;
    if (first <= this.#linesRead) this.#linesRead = Math.max(this.#linesRead, first + shown.length);
    this.#wasDrawn = rows > 0;
    return [rule([span(this.proposal.title, "bold")], columns), ...indented(shown)];
  };

  readonly footer = (width: number): Line => {
    const { proposal } = this;
    if ("submit" in proposal) {
      const { line, cursor } = this.#editor.draw(width - 2);
      this.cursor = cursor + 3;
      return [span("❯", "cyan", "bold"), gap(1), ...line];
    }
    const offered = this.#choices().map(({ key, label }) => [key, label] as const);
    const unread = offered.length < proposal.choices.length ? [["↓", "read on, to allow it"] as const] : [];
    const leave = ["esc", proposal.choices.length > 0 ? "cancel" : "back"] as const;
    return spread(drawHints([...unread, ...offered, leave]), [span(this.#scroller.position ?? "", "dim")], width);
  };

  /** A key that was typed before the question showed is no answer to it. */
  #chosen(work: Choice["run"]): Outcome | undefined {
    return this.#wasDrawn ? { kind: "chosen", text: this.#editor.text, work } : undefined;
  }

  #choices(): readonly Choice[] {
    const isRead = this.#linesRead >= (this.#wrapped?.lines.length ?? Infinity);
    return "choices" in this.proposal
      ? this.proposal.choices.filter(({ needsReading }) => isRead || !needsReading)
      : [];
  }

  #linesAt(width: number): readonly Line[] {
    if (this.#wrapped?.width === width) return this.#wrapped.lines;
    const { text, isExact } = this.proposal;
    const lines = isExact
      ? text.split("\n").flatMap((line) => verbatim(line, width))
      : paragraph(text, width, MOST_LINES);
    this.#wrapped = { width, lines };
    this.#linesRead = 0;
    return lines;
  }
}
