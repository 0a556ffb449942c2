/** A program's own account of its state. Core has no method for it, and reads it from the terminal's output. */
export interface StatusReport {
  readonly state: "idle" | "working" | "done" | "blocked" | "error" | "clear";
  /** For `blocked`. */
  readonly kind?: "permission" | "question";
  readonly app?: string;
  /** One line, without control characters. */
  readonly msg?: string | undefined;
}

/** The OSC 7501 sequence that makes the report. */
export function statusSequence({ state, kind, app, msg }: StatusReport): string {
  const pairs = Object.entries({ state, kind, app, msg: msg && Buffer.from(msg).toString("base64") });
  return `\x1b]7501;${pairs.flatMap(([key, value]) => (value ? `${key}=${value}` : [])).join(":")}\x1b\\`;
}
