import type { ProgramStatus } from "./record.ts";

const STATES = ["idle", "working", "done", "blocked", "error"];
const KINDS = ["permission", "question", "auth"];
const SEQUENCE_LIMIT = 4096;

export interface Report {
  /** Absent for the terminal's own status. */
  readonly id: string | undefined;
  /** Null clears the status. */
  readonly status: ProgramStatus | null;
}

/** Parses the body of an OSC 7501 sequence. Returns undefined if it is not a status report. */
export function parseReport(body: string): Report | undefined {
  if (body.length > SEQUENCE_LIMIT) return undefined;
  const pairs = new Map(body.split(":").map((pair) => [pair.split("=", 1)[0], pair.slice(pair.indexOf("=") + 1)]));
  const id = pairs.get("id") || undefined;
  const state = pairs.get("state") ?? "";
  if (state === "clear") return { id, status: null };
  if (!STATES.includes(state)) return undefined;

  const status: ProgramStatus = { state };
  const kind = pairs.get("kind") ?? "";
  if (state === "blocked" && KINDS.includes(kind)) status.kind = kind;
  const progress = pairs.get("progress") ?? "";
  if (/^(100|\d\d?)$/.test(progress)) status.progress = Number(progress);
  const app = pairs.get("app");
  if (app) status.app = app;
  for (const key of ["title", "msg"] as const) {
    const text = Buffer.from(pairs.get(key) ?? "", "base64").toString();
    if (text !== "") status[key] = text;
  }
  return { id, status };
}
