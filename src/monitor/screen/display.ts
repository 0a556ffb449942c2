import { styleText } from "node:util";
import ansi from "ansi-escapes";
import type { Line, Span } from "./spans.ts";

export interface Size {
  readonly columns: number;
  readonly rows: number;
}

/** Wrapping is off, so a line that the terminal draws wider than we measured can't push the other lines down. */
const WRAP_OFF = "\x1b[?7l";
const WRAP_ON = "\x1b[?7h";
/** With this on, a terminal marks what is pasted. */
const MARK_PASTES_ON = "\x1b[?2004h";
const MARK_PASTES_OFF = "\x1b[?2004l";
/** Terminals may disagree about the width of any character outside printable ASCII. */
const UNCERTAIN_WIDTH = /[^\x20-\x7e]/;

/** The terminal's alternate screen. Each frame rewrites only the lines that differ from the last one's. */
export class Display {
  readonly #output: NodeJS.WriteStream;
  readonly #styled: boolean;
  #shown: readonly string[] = [];
  #cursor: number | undefined;

  constructor(output: NodeJS.WriteStream, styled: boolean) {
    this.#output = output;
    this.#styled = styled;
    output.write(ansi.enterAlternativeScreen + ansi.cursorHide + WRAP_OFF + MARK_PASTES_ON);
  }

  get size(): Size {
    return { columns: this.#output.columns || 80, rows: this.#output.rows || 24 };
  }

  /** `cursor` is a column of the last line. Without it the cursor is hidden. */
  show(frame: readonly Line[], cursor?: number): void {
    const lines = frame.map((line) => this.#paint(line));
    const changes = lines.map((line, row) =>
      line === this.#shown[row] ? "" : ansi.cursorTo(0, row) + ansi.eraseLine + line,
    );
    this.#shown = lines;
    const patch = changes.join("");
    if (patch === "" && cursor === this.#cursor) return;
    this.#cursor = cursor;
    const placed = cursor === undefined ? ansi.cursorHide : ansi.cursorTo(cursor, lines.length - 1) + ansi.cursorShow;
    this.#output.write(ansi.synchronizedOutput(patch + placed));
  }

  /** Makes the next frame redraw every line. Call it when the screen may no longer show what was drawn. */
  invalidate(): void {
    this.#shown = [];
  }

  restore(): void {
    this.#output.write(MARK_PASTES_OFF + WRAP_ON + ansi.cursorShow + ansi.exitAlternativeScreen);
  }

  /**
   * Terminals disagree about some emoji's widths, so the cursor is repositioned after non-ASCII text to keep the
   * columns aligned.
   */
  #paint(line: Line): string {
    let painted = "";
    let column = 0;
    let cursorUncertain = false;
    for (const part of line) {
      if (part.width === 0) continue;
      painted += (cursorUncertain ? ansi.cursorTo(column) : "") + this.#style(part);
      column += part.width;
      cursorUncertain = UNCERTAIN_WIDTH.test(part.text);
    }
    return painted;
  }

  #style({ text, styles }: Span): string {
    return this.#styled && styles.length > 0 ? styleText([...styles], text, { validateStream: false }) : text;
  }
}
