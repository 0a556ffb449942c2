import { createHash, randomUUID } from "node:crypto";
import { closeSync, existsSync, openSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { accessDenied, hasCode, isDenial, systemCodeOf } from "../base/errors.ts";
import { recordPresence } from "../base/journal.ts";
import { printableLine, shorten } from "../base/text.ts";
import type { Terminal } from "../core-client/terminal.ts";
import { parseJson } from "../settings/json.ts";
import { readSource } from "../settings/source.ts";

const COMPLETED_STAGES = ["submitted", "observed", "closed"];
const TOKEN_LABEL = "pi-intercom.monitor.token";

/** The state of pi-intercom's monitor record for one session. No such record makes a terminal Intercom's own. */
export type OldRecord =
  | { readonly kind: "none" | "completed" }
  | { readonly kind: "unfinished"; readonly problem: string }
  | ({ readonly kind: "version2" } & Version2);

interface Version2 {
  readonly core?: string;
  readonly terminal?: string;
  readonly created?: number;
  readonly token?: string;
}

/** The hash of a session's id that pi-intercom puts in the record's file name. */
export function keyOf(session: string): string {
  return createHash("sha256").update(session).digest("hex").slice(0, 24);
}

export function oldRecordPath(root: string, key: string): string {
  return join(root, ".pi-intercom", `monitor-${key}.json`);
}

export function lockPathOf(path: string): string {
  return `${path}.lock`;
}

export function isLocked(path: string): boolean {
  return existsSync(lockPathOf(path));
}

export function readOldRecord(root: string, key: string): OldRecord {
  try {
    const source = readSource(oldRecordPath(root, key));
    return source ? classify(parseJson(source).value, key) : { kind: "none" };
  } catch (error) {
    if (!hasCode(error, "invalid_config", "invalid_input", "limit_exceeded")) throw error;
    return { kind: "unfinished", problem: "is damaged" };
  }
}

function classify(value: unknown, key: string): OldRecord {
  const [text, filled] = [z.optional(z.string()), z.string().check(z.minLength(1))];
  const head = z.safeParse(z.object({ version: z.literal([1, 2]), sessionId: z.string(), stage: z.string() }), value);
  if (!head.success) return { kind: "unfinished", problem: "is in no known format" };
  const { version, sessionId, stage } = head.data;
  if (keyOf(sessionId) !== key) return { kind: "none" };
  if (version === 2) {
    const body = z.object({ core: text, terminal: text, created: z.optional(z.number()), token: text });
    const { data } = z.safeParse(body, value);
    return data ? { kind: "version2", ...data } : { kind: "unfinished", problem: "is in no known format" };
  }
  if (!COMPLETED_STAGES.includes(stage))
    return { kind: "unfinished", problem: `stopped at stage ${shorten(printableLine(stage), 40)}` };
  const placement = z.optional(z.enum(["coordinator-tab", "new-tab"]));
  const whole = z.safeParse(z.object({ workspace: filled, caller: filled, pane: filled, placement }), value).success;
  return whole ? { kind: "completed" } : { kind: "unfinished", problem: "is incomplete" };
}

/** The live terminal of a version-2 record. One whose run was never confirmed is known by its token. */
export function liveTerminalOf(
  record: Version2,
  coreId: string,
  terminals: ReadonlyMap<string, Terminal>,
): Terminal | undefined {
  const isIts = ({ address, created_ms, labels }: Terminal): boolean =>
    (record.core === coreId && address === record.terminal && created_ms === record.created) ||
    (record.token !== undefined && labels[TOKEN_LABEL] === record.token);
  return [...terminals.values()].find((terminal) => terminal.state === "live" && isIts(terminal));
}

/** Takes pi-intercom's own lock, a file that only one can create. If it is held, `work` doesn't run. */
export function underOldLock<T>(path: string, work: () => T): T | undefined {
  try {
    closeSync(openSync(lockPathOf(path), "wx", 0o600));
  } catch (error) {
    if (systemCodeOf(error) === "EEXIST") return undefined;
    throw isDenial(error) ? accessDenied(lockPathOf(path), error) : error;
  }
  try {
    return work();
  } finally {
    rmSync(lockPathOf(path), { force: true });
  }
}

/** Renames a file aside, as pi-intercom archives its records, and gives its new path. */
export function retire(path: string): string {
  const aside = `${path}.retired-${randomUUID()}`;
  try {
    renameSync(path, aside);
  } catch (error) {
    throw isDenial(error) ? accessDenied(path, error) : error;
  }
  recordPresence("file", path, true, false);
  recordPresence("file", aside, false, true);
  return aside;
}
