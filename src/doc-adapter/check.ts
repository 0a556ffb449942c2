// herdr-app's rules for reading a layout. One fault makes the app reject the whole document.
import { IntercomError } from "../base/errors.ts";
import { shorten } from "../base/text.ts";
import { assertDocumentDepth, isObject, isText, numberOf } from "../core-client/exact-json.ts";
import type { Layout, LayoutNode } from "./shape.ts";

type Fields = Readonly<Record<string, unknown>>;
/** Throws a Fault. Its path is built as it is thrown, so that a valid layout's many nodes need none. */
type Rule = (value: unknown) => void;

class Fault extends Error {
  readonly path: (string | number)[] = [];
}

/** Throws unless the app could read `value`. Styling keys are not checked, nor are kinds that another build may know. */
export function assertLayout(value: unknown): asserts value is Layout {
  assertDocumentDepth(value);
  try {
    layout(value);
  } catch (fault) {
    throw fault instanceof Fault ? explain(fault) : fault;
  }
}

/** Some builds of the app keep floating panes on the tab, outside its root. Other builds ignore the key. */
export function floatingPanesOf(tab: object): LayoutNode[] {
  if (!("floating" in tab) || !Array.isArray(tab.floating)) return [];
  return tab.floating.flatMap((entry: unknown) => (isObject(entry) && isNode(entry.pane) ? [entry.pane] : []));
}

function explain({ path, message }: Fault): IntercomError {
  const place = path.map((step) => (typeof step === "number" ? `[${step}]` : `.${step}`)).join("");
  const problem = `${shorten(place.slice(1), 200) || "the document"} ${message}`;
  return new IntercomError("malformed_layout", `herdr's layout is malformed: ${problem}.`, {
    hint: "herdr-app can't read it either. Repair core's document herdr-app, then give the command again.",
  });
}

function is(what: string, test: (value: unknown) => boolean): Rule {
  return (value) => {
    if (!test(value)) throw new Fault(value === undefined ? "is missing" : `is not ${what}`);
  };
}

function oneOf(...words: string[]): Rule {
  return is(`one of ${words.join(", ")}`, (value) => isText(value) && words.includes(value));
}

function optional(rule: Rule): Rule {
  return (value) => value === undefined || rule(value);
}

function nullable(rule: Rule): Rule {
  return (value) => value === undefined || value === null || rule(value);
}

function at(step: string | number, value: unknown, rule: Rule): void {
  try {
    rule(value);
  } catch (fault) {
    if (fault instanceof Fault) fault.path.unshift(step);
    throw fault;
  }
}

function listOf(rule: Rule): Rule {
  return (value) => {
    if (!Array.isArray(value)) throw new Fault(value === undefined ? "is missing" : "is not a list");
    for (let index = 0; index < value.length; index++) at(index, value[index], rule);
  };
}

function fieldsOf(value: unknown): Fields {
  if (!isObject(value)) throw new Fault(value === undefined ? "is missing" : "is not an object");
  return value;
}

function objectOf(rules: Readonly<Record<string, Rule>>): Rule {
  const entries = Object.entries(rules);
  return (value) => {
    const fields = fieldsOf(value);
    for (const [key, rule] of entries) at(key, fields[key], rule);
  };
}

const isNumber = (value: unknown): boolean => numberOf(value) !== undefined;
const text = is("text", isText);
const number = is("a number", isNumber);
const flag = is("true or false", (value) => typeof value === "boolean");
const size = is("a weight or a px", (value) => isObject(value) && (isNumber(value.px) || isNumber(value.weight)));

const content = objectOf({});

const float = objectOf({
  id: text,
  content,
  edge: optional(oneOf("top", "right", "bottom", "left")),
  align: optional(oneOf("start", "center", "end")),
  peek: nullable(number),
  hidden: optional(flag),
});

const header = objectOf({
  content: is("a word or a mod", (value) => isText(value) || (isObject(value) && isText(value.mod))),
  height: nullable(number),
});

const ANY_NODE = {
  id: optional(text),
  size: nullable(size),
  min: nullable(number),
  max: nullable(number),
  hidden: optional(flag),
  title: nullable(text),
  floating: optional(listOf(float)),
  movable: nullable(flag),
  closable: nullable(flag),
  resizable: nullable(flag),
};

const split = objectOf({ ...ANY_NODE, children: listOf(node) });
const NODE_KINDS: ReadonlyMap<string, Rule> = new Map([
  ["block", objectOf({ ...ANY_NODE, content })],
  ["row", split],
  ["column", split],
  ["stack", objectOf({ ...ANY_NODE, children: listOf(node), active: nullable(text), header: nullable(header) })],
]);

function node(value: unknown): void {
  const { type } = fieldsOf(value);
  if (!isText(type)) throw new Fault("has no type");
  NODE_KINDS.get(type)?.(value);
}

/** For panes that `floatingPanes` has checked. */
function isNode(value: unknown): value is LayoutNode {
  return isObject(value);
}

function floatingPanes(value: unknown): void {
  if (Array.isArray(value))
    listOf((entry) => isObject(entry) && isNode(entry.pane) && at("pane", entry.pane, node))(value);
}

const tab = objectOf({ id: optional(text), name: optional(text), root: optional(node), floating: floatingPanes });
const space = objectOf({
  id: optional(text),
  name: optional(text),
  folder: optional(text),
  tabs: optional(listOf(tab)),
});
const layout = objectOf({ spaces: optional(listOf(space)) });
