// Edits of one table in a TOML text that leave every other byte alone.

import { isDeepStrictEqual } from "node:util";
import { type AST, getStaticTOMLValue, ParseError, parseTOML } from "toml-eslint-parser";
import { IntercomError } from "../base/errors.ts";
import { lineEndOf } from "./settings-file.ts";
import { faultAt, type Source } from "./source.ts";
import { tomlValue } from "./toml-value.ts";

type Table = Readonly<Record<string, unknown>>;

/** Throws, with the place, unless the text is TOML. */
export function readTable(source: Source, path: readonly string[]): Table | undefined {
  let value: unknown = getStaticTOMLValue(parse(source));
  for (const key of path) value = isTable(value) ? value[key] : undefined;
  return isTable(value) ? structuredClone(value) : undefined;
}

/** Sets the given keys of a table, and keeps its others. */
export function setKeys(source: Source, path: readonly string[], keys: Table): string {
  let { text } = source;
  for (const [key, value] of Object.entries(keys)) {
    const current = { ...source, text };
    if (!isDeepStrictEqual(readTable(current, path)?.[key], value)) text = setKey(current, path, key, value);
    if (!isToml(text)) throw notEditable(source, path);
  }
  return text;
}

/** Removes a table with the tables under it. */
export function removeTable(source: Source, path: readonly string[]): string {
  let { text } = source;
  for (const { range } of tablesUnder(source, path).reverse()) {
    const before = text.slice(0, range[0]).replace(/[ \t]*$/, "");
    const after = text.slice(range[1]).replace(/^[ \t]*(#.*)?(\r?\n)?/, "");
    const endsUnbroken = range[1] === text.length;
    text = before.replace(/(\r?\n)\r?\n$/, endsUnbroken ? "" : "$1") + after;
  }
  if (readTable({ ...source, text }, path)) throw notEditable(source, path);
  return text;
}

function setKey(source: Source, path: readonly string[], key: string, value: unknown): string {
  const { text } = source;
  const end = lineEndOf(text);
  const line = `${key} = ${tomlValue(value)}`;
  const table = tablesUnder(source, path).find(({ resolvedKey }) => resolvedKey.length === path.length);
  if (!table) {
    const fresh = `[${path.join(".")}]${end}${line}`;
    return /[^\n]$/.test(text) ? text + end + end + fresh : text + (text && end) + fresh + end;
  }
  const old = table.body.find((pair) => getStaticTOMLValue(pair.key).join(".") === key)?.value;
  if (old) return text.slice(0, old.range[0]) + tomlValue(value) + text.slice(old.range[1]);
  const at = table.range[1] + text.slice(table.range[1]).search(/\r?\n|$/);
  return text.slice(0, at) + end + line + text.slice(at);
}

function tablesUnder(source: Source, path: readonly string[]): AST.TOMLTable[] {
  const tables = parse(source).body[0].body.filter((node) => node.type === "TOMLTable");
  return tables.filter(({ resolvedKey }) => path.every((key, depth) => resolvedKey[depth] === key));
}

function parse(source: Source): AST.TOMLProgram {
  try {
    return parseTOML(source.text, { tomlVersion: "1.1" });
  } catch (error) {
    if (!(error instanceof ParseError)) throw error;
    throw faultAt(source, error.index, `${error.message}.`, "Correct the TOML, then run the set-up again.");
  }
}

function isToml(text: string): boolean {
  try {
    parse({ path: "", text });
    return true;
  } catch {
    return false;
  }
}

function isTable(value: unknown): value is Table {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function notEditable(source: Source, path: readonly string[]): IntercomError {
  return new IntercomError("invalid_config", `${source.path} gives ${path[0]} inline or with dotted keys.`, {
    hint: `Give each server a table of its own, like [${path.join(".")}], then run the set-up again.`,
  });
}
