import { CoreError } from "./errors.ts";
import type { Events } from "./events.ts";
import { Encoded, encode } from "./json.ts";
import { assertName } from "./names.ts";

const SIZE_LIMIT = 1_048_576;

interface Stored {
  readonly value: Encoded;
  readonly version: number;
}

/** Named JSON values with compare-and-swap. Core doesn't interpret them. */
export class Documents {
  readonly #stored = new Map<string, Stored>();
  readonly #events: Events;

  constructor(events: Events) {
    this.#events = events;
  }

  get(name: string): Stored {
    assertName(name);
    return this.#stored.get(name) ?? { value: new Encoded("null"), version: 0 };
  }

  set(name: string, value: unknown, expected: number): { version: number } {
    const current = this.get(name).version;
    const text = encode(value);
    if (Buffer.byteLength(text) > SIZE_LIMIT) {
      throw new CoreError("invalid_params", `document "${name}" is over ${SIZE_LIMIT} bytes`);
    }
    if (current !== expected) {
      const message = `document "${name}" is at version ${current}, not ${expected}`;
      throw new CoreError("conflict", message, "read doc.get and retry with its version");
    }
    const version = current + 1;
    this.#stored.set(name, { value: new Encoded(text), version });
    this.#events.emitForDocument({ name, version });
    return { version };
  }

  clear(): void {
    this.#stored.clear();
  }
}
