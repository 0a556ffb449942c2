import { isObject } from "../../../core-client/exact-json.ts";

/**
 * The ids of the mail in a transcript's entries, whether it was delivered unasked or in a tool's result.
 * They are read from `details`, which no text can set.
 */
export function mailIn(entries: readonly unknown[]): Set<unknown> {
  return new Set(
    entries.flatMap((entry) => {
      const details = detailsOf(entry);
      return isObject(details) && Array.isArray(details.intercomMail) ? details.intercomMail : [];
    }),
  );
}

function detailsOf(entry: unknown): unknown {
  if (!isObject(entry)) return undefined;
  if (entry.type === "custom_message") return entry.details;
  return isObject(entry.message) && entry.message.role === "toolResult" ? entry.message.details : undefined;
}
