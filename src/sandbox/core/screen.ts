import type { Terminal as Emulator } from "@xterm/headless";
import type { Libraries } from "./libraries.ts";
import { parseReport, type Report } from "./status.ts";

const STATUS_OSC = 7501;
const COLOURS = { 10: "rgb:ffff/ffff/ffff", 11: "rgb:0000/0000/0000" };

interface Listeners {
  /** The terminal's answer to a program's query. */
  readonly answer: (text: string) => void;
  readonly report: (report: Report) => void;
  readonly title: (title: string) => void;
}

/** A terminal emulator: it holds the screen's text, and handles the program's escape sequences. */
export class Screen {
  /**
   * Whether a real terminal also shows the output. If so, only the OSC 7501 status query is answered here, and the real
   * terminal answers the rest.
   */
  mirrored = false;
  readonly #emulator: Emulator;

  constructor({ Emulator }: Libraries, cols: number, rows: number, listeners: Listeners) {
    this.#emulator = new Emulator({ cols, rows, scrollback: 1000, allowProposedApi: true, logLevel: "off" });
    const answerUnlessMirrored = (text: string): void => {
      if (!this.mirrored) listeners.answer(text);
    };
    this.#emulator.onData(answerUnlessMirrored);
    this.#emulator.onTitleChange(listeners.title);
    this.#emulator.parser.registerOscHandler(STATUS_OSC, (body) => {
      const report = parseReport(body);
      if (report) listeners.report(report);
      else if (body === "?") listeners.answer(`\x1b]${STATUS_OSC};?\x1b\\`);
      return true;
    });
    for (const [code, colour] of Object.entries(COLOURS)) {
      this.#emulator.parser.registerOscHandler(Number(code), (body) => {
        if (body === "?") answerUnlessMirrored(`\x1b]${code};${colour}\x1b\\`);
        return true;
      });
    }
  }

  get acceptsPaste(): boolean {
    return this.#emulator.modes.bracketedPasteMode;
  }

  get isFullScreen(): boolean {
    return this.#emulator.buffer.active.type === "alternate";
  }

  write(output: string, drawn?: () => void): void {
    this.#emulator.write(output, drawn);
  }

  resize(cols: number, rows: number): void {
    this.#emulator.resize(cols, rows);
  }

  /** Resolves once all output so far is on the screen. */
  drawn(): Promise<void> {
    return new Promise((resolve) => this.#emulator.write("", resolve));
  }

  /** The screen and up to `history` lines above it. */
  async read(history: number): Promise<{ text: string; complete: boolean }> {
    await this.drawn();
    const buffer = this.#emulator.buffer.active;
    const first = Math.max(0, buffer.baseY - history);
    const lines = Array.from({ length: buffer.length - first }, (_, row) =>
      buffer
        .getLine(first + row)
        // On the alternate screen, a line keeps its cells beyond the edge after a resize.
        ?.translateToString(true, 0, this.#emulator.cols)
        .trimEnd(),
    );
    return { text: lines.join("\n").trimEnd(), complete: first === 0 };
  }
}
