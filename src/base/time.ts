import { IntercomError } from "./errors.ts";
import { shorten } from "./text.ts";

const UNIT_MS: Readonly<Record<string, number>> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

const AGE = /^(\d+(?:\.\d+)?)([smhd])$/;
const TIME_OF_DAY = /^\d\d?:\d\d(:\d\d)?$/;
const DATE_AND_TIME = /^(\d{4}-\d\d-\d\d)(?:[ T](\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:\d\d)?))?$/;

/** Such as `2026-03-01 14:30:05`, in this machine's time zone. */
export function localTime(ms: number): string {
  const shifted = new Date(ms - new Date(ms).getTimezoneOffset() * 60_000);
  return shifted.toISOString().slice(0, 19).replace("T", " ");
}

/** Reads an age, a time of day or a date. One without a zone is local, and a time of day is the last one that passed. */
export function parseSince(text: string, nowMs: number): number {
  const [, amount, unit = ""] = AGE.exec(text) ?? [];
  const unitMs = UNIT_MS[unit];
  if (unitMs) return nowMs - Number(amount) * unitMs;
  const daysBack = ["today", "yesterday"].indexOf(text.toLowerCase());
  if (daysBack >= 0) return new Date(nowMs).setHours(-24 * daysBack, 0, 0, 0);
  const ms = TIME_OF_DAY.test(text) ? lastTimeOfDay(text, nowMs) : parseDate(text);
  if (!Number.isNaN(ms)) return ms;
  throw new IntercomError("invalid_input", `"${shorten(text, 40)}" is neither an age nor a time.`, {
    hint: 'Give an age such as 10m, 2h or 1d, or a time such as 14:30, yesterday, 2026-03-01 or "2026-03-01 14:30".',
  });
}

function lastTimeOfDay(time: string, nowMs: number): number {
  const moment = new Date(`${localTime(nowMs).slice(0, 10)}T${time.replace(/^\d:/, "0$&")}`);
  return moment.getTime() > nowMs ? moment.setDate(moment.getDate() - 1) : moment.getTime();
}

function parseDate(text: string): number {
  // `Date.parse` alone would take almost any text, a date without a time as UTC, and February 30 as a day in March.
  const [, date = "", time = "00:00"] = DATE_AND_TIME.exec(text) ?? [];
  return new Date(date).toJSON()?.startsWith(date) ? Date.parse(`${date}T${time}`) : Number.NaN;
}
