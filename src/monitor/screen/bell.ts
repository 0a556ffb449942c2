// herdr-app rings, and shows a toast, when a terminal without a parent reports `blocked`. Workers have a parent, so the
// monitor reports for them.
import type { Attention } from "../../attention/entry.ts";
import { printableLine, shorten } from "../../base/text.ts";
import { statusSequence } from "../../core-client/status-report.ts";

/** The app rings only as a terminal becomes blocked, so for a further entry the monitor is idle for this long first. */
const IDLE_MS = 300;
const MESSAGE_CHARACTERS = 200;

export class Bell {
  readonly #output: NodeJS.WriteStream;
  #rungFor: ReadonlySet<string> = new Set();
  #wanted = "";
  #reported = "";
  #pause: NodeJS.Timeout | undefined;

  constructor(output: NodeJS.WriteStream) {
    this.#output = output;
  }

  update(attention: readonly Attention[]): void {
    const calls = attention.filter(({ needsPerson }) => needsPerson);
    const isFurther = this.#rungFor.size > 0 && calls.some(({ id }) => !this.#rungFor.has(id));
    this.#rungFor = new Set(calls.map(({ id }) => id));
    this.#wanted = statusFor(calls);
    if (isFurther && this.#pause === undefined) {
      this.#report(statusFor([]));
      this.#pause = setTimeout(() => {
        this.#pause = undefined;
        this.#report(this.#wanted);
      }, IDLE_MS);
    }
    if (this.#pause === undefined) this.#report(this.#wanted);
  }

  close(): void {
    clearTimeout(this.#pause);
    if (this.#reported) this.#report(statusSequence({ state: "clear" }));
  }

  #report(status: string): void {
    if (status !== this.#reported) this.#output.write(status);
    this.#reported = status;
  }
}

function statusFor(calls: readonly Attention[]): string {
  const [newest] = calls.toSorted((a, b) => a.ageMs - b.ageMs);
  if (newest === undefined) return statusSequence({ state: "idle", app: "intercom" });
  const more = calls.length > 1 ? ` (and ${calls.length - 1} more)` : "";
  const message = shorten(printableLine(`${newest.subject}: ${newest.text}`), MESSAGE_CHARACTERS) + more;
  const kind = newest.reason === "dialog" ? "permission" : "question";
  return statusSequence({ state: "blocked", kind, app: "intercom", msg: message });
}
