// How much mail one request or reply holds. A call that is cut off moves nothing, so a backlog goes in small calls,
// each of which can end on a slow line within the time that a command gives it.

const BATCH_BYTES = 1024 * 1024;
export const BATCH_ITEMS = 500;
/** Core carries 8 MiB each way. The rest is for the parts of a request or a reply that are not counted. */
const MOST_BYTES = 7 * 1024 * 1024;

export class Payload {
  readonly #presentBytes: number;
  #bytes = 0;
  #items = 0;
  /** Something did not fit. Nothing later is let in, so that the order is kept. */
  isFull = false;

  constructor(...present: unknown[]) {
    this.#presentBytes = bytesOf(present);
  }

  /** The first item may be larger than a batch. */
  admit(item: unknown): boolean {
    if (this.isFull) return false;
    this.#bytes += bytesOf(item);
    this.#items++;
    const isOverBatch = this.#items > BATCH_ITEMS || (this.#items > 1 && this.#bytes > BATCH_BYTES);
    this.isFull = isOverBatch || this.#presentBytes + this.#bytes > MOST_BYTES;
    return !this.isFull;
  }
}

function bytesOf(value: unknown): number {
  return Buffer.byteLength(JSON.stringify(value));
}
