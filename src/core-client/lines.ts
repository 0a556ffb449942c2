import { isUtf8 } from "node:buffer";
import { formatBytes, LIMITS } from "../base/limits.ts";
import { protocolFault } from "./failures.ts";

const NEWLINE = 0x0a;

/** Cuts a byte stream into lines. Each byte is searched once and copied at most once, however the stream is split. */
export class LineSplitter {
  readonly #limit: number;
  #parts: Buffer[] = [];
  #bytes = 0;

  constructor(limit: number = LIMITS.coreReplyBytes) {
    this.#limit = limit;
  }

  /** The non-blank lines that `chunk` completes. Throws `core_protocol` if a line is too long or is not UTF-8. */
  *push(chunk: Buffer): Generator<string> {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      this.#keep(chunk.subarray(start, end));
      start = end + 1;
      const line = this.#take();
      if (/\S/.test(line)) yield line;
    }
    if (start < chunk.length) this.#keep(chunk.subarray(start));
  }

  #keep(part: Buffer): void {
    this.#bytes += part.length;
    if (this.#bytes > this.#limit) {
      this.#parts = [];
      throw protocolFault(`a reply over the limit of ${formatBytes(this.#limit)}`);
    }
    this.#parts.push(part);
  }

  #take(): string {
    const [first] = this.#parts;
    const bytes = first && this.#parts.length === 1 ? first : Buffer.concat(this.#parts);
    this.#parts = [];
    this.#bytes = 0;
    if (!isUtf8(bytes)) throw protocolFault("a reply that is not UTF-8");
    return bytes.toString();
  }
}
