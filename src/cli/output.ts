import { fstatSync, writeFile, writeFileSync } from "node:fs";
import { IntercomError, messageOf } from "../base/errors.ts";
import type { Runtime } from "../base/runtime.ts";

/** After an interrupt, a reader has this long to take what is being written. */
export const READER_GRACE_MS = 1000;

export interface Writer {
  readonly runtime: Runtime;
  /** Aborts at the first interrupt. */
  readonly signal: AbortSignal;
}

/** Writes the pieces and a line break. Resolves once the system has taken them all, and otherwise throws `cancelled`. */
export async function writeLine(writer: Writer, stream: NodeJS.WriteStream, pieces: Iterable<string>): Promise<void> {
  const grace = graceAfter(writer.signal);
  const write = (text: string): Promise<void> => Promise.race([writeWhole(writer.runtime, stream, text), grace.over]);
  try {
    // The last piece is held back for the line break, so that a short line is a single write.
    let held = "";
    for (const piece of pieces) {
      if (held !== "") await write(held);
      held = piece;
    }
    await write(`${held}\n`);
  } catch (cause) {
    const hint = "The command itself ran, and any mail in its result is still queued.";
    throw new IntercomError("cancelled", `The result could not be written: ${messageOf(cause)}.`, { hint, cause });
  } finally {
    grace.cancel();
  }
}

/** `over` rejects once the signal has aborted and the grace has passed. */
function graceAfter(signal: AbortSignal): { readonly over: Promise<never>; cancel(): void } {
  let timer: NodeJS.Timeout | undefined;
  let giveUp: (error: Error) => void;
  const over = new Promise<never>((_, reject) => {
    giveUp = reject;
  });
  const begin = (): void => {
    timer = setTimeout(() => giveUp(new Error("it was interrupted before all of it had been read")), READER_GRACE_MS);
  };
  if (signal.aborted) begin();
  else signal.addEventListener("abort", begin);
  return {
    over,
    cancel(): void {
      clearTimeout(timer);
      signal.removeEventListener("abort", begin);
    },
  };
}

async function writeWhole({ platform }: Runtime, stream: NodeJS.WriteStream, text: string): Promise<void> {
  const fd = "fd" in stream && typeof stream.fd === "number" ? stream.fd : undefined;
  // Node's stream for a file reports success after a short write, as on a full disk.
  if (fd !== undefined && fstatSync(fd).isFile()) return writeFileSync(fd, text);
  // The callback gets the error. The stream also emits it, which would end the process if nothing listened.
  if (stream.listenerCount("error") === 0) stream.on("error", () => undefined);
  return new Promise((resolve, reject) => {
    const done = (cause?: Error | null): void => (cause ? reject(cause) : resolve());
    // Node's stream for a Unix terminal blocks the process, which could then handle no signal while output is stopped.
    if (fd !== undefined && stream.isTTY && platform !== "win32") writeFile(fd, text, done);
    else stream.write(text, done);
  });
}
