// Edits of a JSON text that leave every other byte alone. jsonc-parser's own `modify` reformats the lines around an
// edit, and drops the comments beside a removal.
import { isDeepStrictEqual } from "node:util";
import { createScanner, findNodeAtLocation, getNodeValue, type Node, parseTree } from "jsonc-parser";
import { parseJson } from "./json.ts";
import { lineEndOf } from "./settings-file.ts";
import { faultAt, type Source } from "./source.ts";

export type JsonPath = readonly (string | number)[];

/** Throws, with the place, unless the text is JSON in which each step of `path` is absent or of the right kind. */
export function readJson(source: Source, path: readonly string[], kind: "object" | "array"): unknown {
  parseJson(source);
  for (let depth = 0; depth <= path.length; depth++) {
    const node = nodeAt(source.text, path.slice(0, depth));
    const wanted = depth === path.length ? kind : "object";
    if (node && node.type !== wanted) {
      const name = path.slice(0, depth).join(".") || "the file";
      throw faultAt(source, node.offset, `${name} is not an ${wanted}.`, "Correct it, then run the set-up again.");
    }
  }
  return valueAt(source.text, path);
}

/** Sets a key, or an array's item: an index past the end appends. Missing containers are made. */
export function setJson(text: string, path: JsonPath, value: unknown): string {
  if (isDeepStrictEqual(valueAt(text, path), value)) return text;
  const old = nodeAt(text, path);
  if (old) {
    // A line break here would put later members on lines of their own, and an undo could not restore the user's line.
    const staysOnOneLine = old.children?.length && !/[\r\n]/.test(text.slice(old.offset, endOf(old)));
    const put = staysOnOneLine ? JSON.stringify(value) : render(text, value, indentAt(text, old.offset));
    return splice(text, old.offset, endOf(old), put);
  }
  const step = path.at(-1);
  const end = lineEndOf(text);
  if (step === undefined) return `${text}${/[^\r\n]$/.test(text) ? end : ""}${render(text, value, "")}${end}`;
  const parent = nodeAt(text, path.slice(0, -1));
  if (parent) return append(text, parent, typeof step === "string" ? `${JSON.stringify(step)}: ` : "", value);
  return setJson(text, path.slice(0, -1), typeof step === "string" ? { [step]: value } : [value]);
}

/** Removes a key or item, and then each container that this leaves empty and that is not in `keep`. */
export function removeJson(text: string, path: JsonPath, keep: readonly JsonPath[] = []): string {
  const value = nodeAt(text, path);
  const member = value?.parent?.type === "property" ? value.parent : value;
  const parent = member?.parent;
  if (!member || !parent) return text;
  const siblings = parent.children ?? [];
  const previous = siblings[siblings.indexOf(member) - 1];
  const ownComma = commaAfter(text, member);
  const comma = ownComma ?? (previous && commaAfter(text, previous));
  const start = text.slice(0, member.offset).trimEnd().length;
  // The line break before a member also ends a line comment, so it stays if something follows on the member's line.
  const alone =
    /^[ \t]*,?[ \t]*[\r\n]/.test(text.slice(endOf(member))) || !/[\r\n]/.test(text.slice(start, member.offset));
  const cuts = [[alone ? start : member.offset, endOf(member)], ...(comma === undefined ? [] : [[comma, comma + 1]])];
  const rest = cuts
    .sort(([a = 0], [b = 0]) => b - a)
    .reduce((left, [from = 0, to = 0]) => splice(left, from, to, ""), text);
  return siblings.length === 1 ? removeIfBlank(rest, path.slice(0, -1), keep) : rest;
}

function removeIfBlank(text: string, path: JsonPath, keep: readonly JsonPath[]): string {
  const node = nodeAt(text, path);
  if (!node || text.slice(node.offset + 1, endOf(node) - 1).trim() !== "") return text;
  const stays = path.length === 0 || keep.some((kept) => isDeepStrictEqual(kept, path));
  return stays ? splice(text, node.offset + 1, endOf(node) - 1, "") : removeJson(text, path, keep);
}

function append(text: string, parent: Node, label: string, value: unknown): string {
  const end = lineEndOf(text);
  const last = parent.children?.at(-1);
  const close = endOf(parent) - 1;
  const at = text.slice(0, close).trimEnd().length;
  const outer = indentAt(text, parent.offset);
  const oneLine = !/[\r\n]/.test(text.slice(parent.offset, close));
  const indent = last && indentAt(text, last.offset) !== outer ? indentAt(text, last.offset) : outer + indentUnit(text);
  const member =
    last && oneLine ? ` ${label}${JSON.stringify(value)}` : end + indent + label + render(text, value, indent);
  if (!last) return splice(text, at, oneLine ? close : at, oneLine ? member + end + outer : member);
  if (commaAfter(text, last) !== undefined) return splice(text, at, at, `${member},`);
  return splice(splice(text, at, at, member), endOf(last), endOf(last), ",");
}

function commaAfter(text: string, node: Node): number | undefined {
  const scanner = createScanner(text, true);
  scanner.setPosition(endOf(node));
  scanner.scan();
  return text[scanner.getTokenOffset()] === "," ? scanner.getTokenOffset() : undefined;
}

function render(text: string, value: unknown, indent: string): string {
  return JSON.stringify(value, null, indentUnit(text)).replaceAll("\n", lineEndOf(text) + indent);
}

function indentUnit(text: string): string {
  return text.match(/^[ \t]+(?=")/m)?.[0] ?? "  ";
}

function indentAt(text: string, offset: number): string {
  const lineStart = Math.max(text.lastIndexOf("\n", offset), text.lastIndexOf("\r", offset)) + 1;
  return text.slice(lineStart, offset).match(/^[ \t]*/)?.[0] ?? "";
}

function valueAt(text: string, path: JsonPath): unknown {
  const node = nodeAt(text, path);
  // jsonc-parser's objects have no prototype, and would never equal ours.
  return node && structuredClone(getNodeValue(node));
}

function nodeAt(text: string, path: JsonPath): Node | undefined {
  const tree = parseTree(text, [], { allowTrailingComma: true, allowEmptyContent: true });
  return tree && findNodeAtLocation(tree, [...path]);
}

const endOf = (node: Node): number => node.offset + node.length;

const splice = (text: string, from: number, to: number, put: string): string =>
  text.slice(0, from) + put + text.slice(to);
