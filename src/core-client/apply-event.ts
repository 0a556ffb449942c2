import { isDeepStrictEqual } from "node:util";
import * as z from "zod/mini";
import { type Terminal, terminalFields, terminalSchema } from "./terminal.ts";
import { decodeAs } from "./wire.ts";

export interface TerminalEvent {
  readonly type: string;
  readonly terminal: string;
  readonly data: unknown;
}

const { status, records, reported, turn, labels, keep, foreground, reason, exit_code, signal, finished_ms } =
  terminalFields;
const statusSchema = z.object({ status, records, reported });
const turnSchema = z.object({ turn });
const labelsSchema = z.object({ labels });
const keepSchema = z.object({ keep });
const endSchema = z.object({ reason, exit_code, signal, finished_ms });

/** The terminals after an event: a new map, or the same one if nothing that we keep has changed. */
export function applyEvent(
  terminals: ReadonlyMap<string, Terminal>,
  event: TerminalEvent,
  now: number,
): ReadonlyMap<string, Terminal> {
  const before = terminals.get(event.terminal);
  const after = recordAfter(before, event, now);
  if (isDeepStrictEqual(before, after)) return terminals;
  const changed = new Map(terminals);
  if (after === undefined) changed.delete(event.terminal);
  else changed.set(event.terminal, after);
  return changed;
}

function recordAfter(before: Terminal | undefined, event: TerminalEvent, now: number): Terminal | undefined {
  if (event.type === "removed") return undefined;
  // The record of another machine's terminal may carry its bare address.
  if (event.type === "created" || event.type === "restarted") {
    return { ...dataOf(event, terminalSchema), address: event.terminal };
  }
  if (before === undefined) return undefined;
  // As in core's own records, it is left out when there is none.
  const { records: parts, ...after } = { ...before, ...changesOf(before, event, now) };
  return parts ? { ...after, records: parts } : after;
}

function changesOf(before: Terminal, event: TerminalEvent, now: number): Partial<Terminal> {
  switch (event.type) {
    case "status": {
      const { records: parts = {}, ...rest } = dataOf(event, statusSchema);
      const report = { ...rest, records: Object.keys(parts).length > 0 ? parts : undefined };
      return report.status?.state === before.status?.state ? report : { ...report, status_ms: now };
    }
    case "turn":
      return dataOf(event, turnSchema);
    case "labels":
      return dataOf(event, labelsSchema);
    case "keep":
      return dataOf(event, keepSchema);
    case "foreground":
      return { foreground: dataOf(event, foreground) };
    case "finished":
      return { ...dataOf(event, endSchema), state: "finished", status: null, records: undefined, foreground: null };
    case "lost":
      return { ...dataOf(event, endSchema), pid: null, status: null, records: undefined, foreground: null };
    default:
      return {};
  }
}

function dataOf<T>({ type, data }: TerminalEvent, schema: z.ZodMiniType<T>): T {
  return decodeAs(schema, data, `a ${type} event`);
}
