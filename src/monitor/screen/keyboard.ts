// Turns a terminal's input into keys and pastes, and edits one line of text. pi-tui does the work of both.
import { Input } from "@earendil-works/pi-tui/dist/components/input.js";
import { parseKey } from "@earendil-works/pi-tui/dist/keys.js";
import { StdinBuffer } from "@earendil-works/pi-tui/dist/stdin-buffer.js";
import { CURSOR_MARKER, FAKE_CURSOR_END, FAKE_CURSOR_START } from "@earendil-works/pi-tui/dist/tui.js";
import { printable } from "../../base/text.ts";
import { exact, type Line, widthOf } from "./spans.ts";

export interface Key {
  /** Such as `a`, `G`, `?`, `pageUp` or `ctrl+c`. Pasted text is `paste`, so that it never acts as keys. */
  readonly name: string;
  /** What the terminal sent. */
  readonly data: string;
}

/** Calls `onKey` until the returned function is called. `onEnd` means that the terminal has hung up. */
export function listenForKeys(stdin: NodeJS.ReadStream, onKey: (key: Key) => void, onEnd: () => void): () => void {
  if (!stdin.isTTY) return () => undefined;
  const buffer = new StdinBuffer();
  buffer.on("data", (data) => onKey({ name: parseKey(data) ?? data, data }));
  buffer.on("paste", (data) => onKey({ name: "paste", data }));
  // The error listener is never removed, because restoring a terminal that has hung up also raises an error.
  stdin.on("error", onEnd).on("end", onEnd).setEncoding("utf8").setRawMode(true);
  stdin.on("data", (data) => buffer.process(data));
  return () => {
    buffer.destroy();
    stdin.setRawMode(false).pause();
  };
}

export class LineEditor {
  readonly #input = new Input({ prompt: "" });

  constructor(text = "") {
    this.#input.focused = true;
    this.#input.setValue(text);
  }

  get text(): string {
    return this.#input.getValue();
  }

  press({ name, data }: Key): void {
    // The library would join the lines of a paste with nothing between them.
    const pasted = `\x1b[200~${printable(data.replace(/[\r\n]+/g, " "))}\x1b[201~`;
    this.#input.handleInput(name === "paste" ? pasted : data);
  }

  /** The part of the text that is around the cursor, and the cursor's column in it. */
  draw(width: number): { line: Line; cursor: number } {
    const [drawn = ""] = this.#input.render(width);
    const [before = "", after = ""] = drawn
      .replace(FAKE_CURSOR_START, "")
      .replace(FAKE_CURSOR_END, "")
      .split(CURSOR_MARKER);
    return { line: [exact(before), exact(after.trimEnd())], cursor: widthOf([exact(before)]) };
  }
}
