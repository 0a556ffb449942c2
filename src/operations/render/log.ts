import { printableLine, shorten } from "../../base/text.ts";
import { localTime } from "../../base/time.ts";
import type { LogEntry } from "../../status/log.ts";
import { joined } from "./text.ts";

export function renderLog(entries: readonly LogEntry[]): string {
  return entries
    .map(({ at, actor, action, subject, outcome, overrides, detail }) => {
      const entry = joined(" ", `${actor}:`, action, subject, ...overrides, outcome !== "ok" && `[${outcome}]`);
      return printableLine(joined(" - ", `${localTime(Date.parse(at))} ${entry}`, detail && shorten(detail, 200)));
    })
    .join("\n");
}
