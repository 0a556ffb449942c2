import { parseJson } from "../settings/json.ts";
import type { Source } from "../settings/source.ts";
import { readTable } from "../settings/toml-edit.ts";

/** One value of a file. Each item of a list is a setting of its own, under the list's key. */
interface Setting {
  readonly key: string;
  readonly line: string;
}

/**
 * What an update takes out and puts in, as lines such as `mcp_servers.intercom.args: "codex"`. A value that stays is
 * never listed, even if it shares a list or a line of the file with one that changes.
 */
export function changedSettings(before: Source, after: Source): { removed: string[]; added: string[] } {
  const [old, updated] = [settingsOf(before), settingsOf(after)];
  // A key that goes altogether may be one that the user had put into Intercom's entry, so its value isn't shown.
  const showOld = ({ key, line }: Setting): string => (updated.some((other) => other.key === key) ? line : key);
  return { removed: without(old, updated).map(showOld), added: without(updated, old).map(({ line }) => line) };
}

function settingsOf(source: Source): Setting[] {
  return flatten(source.path.endsWith(".toml") ? readTable(source, []) : parseJson(source).value, []);
}

function flatten(value: unknown, path: readonly string[]): Setting[] {
  if (Array.isArray(value)) return value.flatMap((item) => flatten(item, path));
  if (typeof value === "object" && value !== null) {
    return Object.entries(value).flatMap(([key, inner]) => flatten(inner, [...path, key]));
  }
  const key = path.join(".");
  return [{ key, line: `${key}: ${JSON.stringify(value)}` }];
}

/** Each of `others` cancels one equal setting. */
function without(settings: readonly Setting[], others: readonly Setting[]): Setting[] {
  const counts = new Map<string, number>();
  for (const { line } of others) counts.set(line, (counts.get(line) ?? 0) + 1);
  return settings.filter(({ line }) => {
    const count = counts.get(line) ?? 0;
    counts.set(line, count - 1);
    return count <= 0;
  });
}
