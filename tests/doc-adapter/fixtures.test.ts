import { expect, test } from "vitest";
import { drawLayout } from "../../src/doc-adapter/draw.ts";
import { appendTab, openPanel, removePane, renameTab } from "../../src/doc-adapter/edits.ts";
import { locate } from "../../src/doc-adapter/locate.ts";
import { outline } from "../../src/doc-adapter/outline.ts";
import { appReads, block, codeOf, fixture, fixtureNames, layoutOf } from "./layouts.ts";

// In every sample t1 is the coordinator, t2 a worker, and t9 is unused.
const EDITS = [
  (document) => renameTab(document, "t2", "api"),
  (document) => appendTab(document, { beside: "t1", terminal: "t9", name: "api" }),
  (document) => openPanel(document, { above: "t1", terminal: "t9", title: "Intercom" }),
  (document) => removePane(document, "t2"),
];
const [AMBIGUOUS, UNSUPPORTED] = ["ambiguous_placement", "unsupported_layout"];
const REFUSALS = {
  "duplicate-ids": [AMBIGUOUS, "ok", AMBIGUOUS, "ok"],
  "mod-float": ["ok", "ok", UNSUPPORTED, "ok"],
  "stack-holds-target": [UNSUPPORTED, "ok", UNSUPPORTED, UNSUPPORTED],
  "terminal-float": ["ok", "ok", UNSUPPORTED, "ok"],
  "terminal-twice": [AMBIGUOUS, "ok", "ok", AMBIGUOUS],
};

test.each(fixtureNames)("%s: each edit is refused for its reason, or is readable and done once", (name) => {
  const document = fixture(name);
  const codes = EDITS.map((edit) => codeOf(() => edit(document)));
  expect(codes).toEqual(REFUSALS[name] ?? ["ok", "ok", "ok", "ok"]);
  for (const [index, edit] of EDITS.entries()) {
    if (codes[index] !== "ok") continue;
    const edited = edit(document);
    expect(edited).not.toBe(document);
    expect(appReads(edited)).toBeDefined();
    expect(edit(edited)).toBe(edited);
    if (index === 1 || index === 2) expect(removePane(edited, "t9").value).toEqual(document.value);
  }
  expect(document.value).toEqual(fixture(name).value);
});

test("a placement tells who shares the tab", () => {
  expect(locate(fixture("single-tab"), "t2").tabTerminals).toEqual(["t1", "t2"]);
  expect(locate(fixture("terminal-float"), "t1").tabTerminals).toEqual(["t1", "t3"]);
  expect(locate(fixture("sidebar-mods"), "t2")).toMatchObject({
    tabName: "Intercom (anonymous)",
    tabTerminals: ["t2"],
  });
});

test("the drawing shows splits, sizes, labels, floats and what is hidden", () => {
  const withPanel = openPanel(fixture("sidebar-mods"), { above: "t1", terminal: "t9", title: "Intercom" });
  expect(drawLayout(outline(withPanel), { t1: "coordinator" })).toBe(`space "shop"  /home/dev/src/shop
├─ tab 1: side by side
│  ├─ mod files  260 px
│  ├─ top to bottom  100%
│  │  ├─ t9 "Intercom"  25%
│  │  └─ t1 coordinator  75%
│  └─ mod changes  hidden
├─ tab "Intercom (anonymous)": side by side
│  ├─ t2  50%
│  └─ mod markdown  50%
└─ tab "board": mod board`);
  expect(drawLayout(outline(fixture("terminal-float")))).toContain("├─ tab 1: t1\n│  └─ t3  floating");
});

test.each(fixtureNames)("%s: the outline is plain JSON, and the drawing has all its terminals", (name) => {
  const document = fixture(name);
  const plain = outline(document);
  expect(JSON.parse(JSON.stringify(plain))).toStrictEqual(plain);
  expect(drawLayout(plain).split(/\s+/)).toEqual(expect.arrayContaining([...document.survey.slots.keys()]));
});

test("names can't act on the screen or forge a line", () => {
  const evil = "a\x1b[2J\n└─ b\u202e";
  const document = layoutOf({ id: "tb", name: evil, root: block(evil, { title: evil }) });
  const drawing = drawLayout(outline(document), { [evil]: `${evil}!` });
  expect(drawing.split("\n")).toHaveLength(2);
  expect(drawing.replace("\n", "")).not.toMatch(/[\p{Cc}\u202e]/u);
});
