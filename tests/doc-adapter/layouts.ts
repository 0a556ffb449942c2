import { readdirSync, readFileSync } from "node:fs";
import fc from "fast-check";
import { parseExact, stringifyExact } from "../../src/core-client/exact-json.ts";
import { LayoutDocument } from "../../src/doc-adapter/document.ts";
import { modelReader } from "../../src/sandbox/app/model.ts";

const FIXTURES = new URL("../../fixtures/documents/", import.meta.url);
const readModel = modelReader("0.1.18");

export const fixtureNames = readdirSync(FIXTURES).map((file) => file.replace(/\.json$/, ""));
export const fixture = (name) =>
  new LayoutDocument(parseExact(readFileSync(new URL(`${name}.json`, FIXTURES), "utf8")));

/** The stand-in app's reading of a document, or undefined if it rejects it. It shares no code with the adapter. */
export const appReads = (document) => readModel(JSON.parse(stringifyExact(document.value)));

export const block = (terminal, fields = {}) => ({
  id: `p-${terminal}`,
  type: "block",
  content: { terminal },
  ...fields,
});
export const split = (type, children, fields = {}) => ({ id: `s-${children[0]?.id}`, type, children, ...fields });
export const tabOf = (id, children, fields = {}) => ({ id, name: "", root: { id, type: "row", children, ...fields } });
export const layoutOf = (...tabs) => new LayoutDocument({ spaces: [{ id: "sp", tabs }] });

export function codeOf(action) {
  try {
    action();
    return "ok";
  } catch (error) {
    return error.code ?? error;
  }
}

const number = fc.constantFrom("1", "1.0", "3.0", "0.5", "0.10000000149011612", "2.5e0").map(parseExact);
const foreign = fc.constantFrom("9007199254740993", '{"__proto__":{"terminal":"t1"}}', '[1.0,"t1"]').map(parseExact);
const sized = { size: fc.oneof(fc.record({ weight: number }), fc.record({ px: number }), fc.constant(null)) };
const extras = fc.record(
  { ...sized, title: fc.string(), hidden: fc.boolean(), min: number, gap: foreign },
  { requiredKeys: [] },
);
const terminal = fc.record({ terminal: fc.constant("") });
const mod = fc.record({ mod: fc.constant("files"), props: foreign });
const rarely = (rare, usual) => fc.oneof({ arbitrary: usual, weight: 14 }, { arbitrary: rare, weight: 1 });
const content = rarely(
  fc.constantFrom({ agent: "focused" }, { tab: "active" }),
  fc.oneof(terminal, terminal, terminal, mod),
);

/** Layouts with unique ids and the terminals t1, t2 and so on. `tidy` ones are such as the app's commands leave. */
export function anyLayout({ tidy = false } = {}) {
  const floats = tidy
    ? fc.constant({})
    : rarely(fc.record({ floating: fc.tuple(fc.record({ content })) }), fc.constant({}));
  const merge = (...parts) => fc.tuple(...parts).map((fields) => Object.assign({}, ...fields));
  const leaf = merge(fc.record({ type: fc.constant("block"), content: tidy ? terminal : content }), extras, floats);
  const axis = fc.constantFrom("row", "column");
  const { node } = fc.letrec((tie) => ({
    node: fc.oneof(
      { maxDepth: 3 },
      leaf,
      merge(
        fc.record({
          type: tidy ? axis : rarely(fc.constant("stack"), axis),
          children: fc.array(tie("node"), { minLength: tidy ? 2 : 0, maxLength: 3 }),
        }),
        tidy ? fc.record(sized, { requiredKeys: [] }) : extras,
        floats,
      ),
    ),
  }));
  const root = fc.record({ type: fc.constant("row"), children: fc.array(node, { minLength: 1, maxLength: 3 }) });
  const tab = fc.record({ name: fc.string(), root, note: foreign });
  const space = fc.record({ tabs: fc.array(tab, { minLength: 1, maxLength: 3 }), color: foreign });
  return fc.record({ spaces: fc.array(space, { minLength: 1, maxLength: 2 }), icons: foreign }).map(numbered);
}

function numbered(generated) {
  const value = JSON.parse(JSON.stringify(generated));
  const terminals = [];
  let ids = 0;
  const visit = (item) => {
    item.id = `n${++ids}`;
    if (item.content?.terminal === "") {
      item.content.terminal = `t${terminals.length + 1}`;
      terminals.push(item.content.terminal);
    }
    for (const key of ["tabs", "children", "floating"]) item[key]?.forEach(visit);
    if (item.root) {
      visit(item.root);
      item.root.id = item.id;
    }
  };
  value.spaces.forEach(visit);
  return { document: new LayoutDocument(value), terminals };
}
