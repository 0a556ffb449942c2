import fc from "fast-check";
import { expect, test } from "vitest";
import { LayoutDocument } from "../../src/doc-adapter/document.ts";
import { drawLayout } from "../../src/doc-adapter/draw.ts";
import { appendTab, openPanel, removePane, renameTab } from "../../src/doc-adapter/edits.ts";
import { isReferenced, locate, soleSlot } from "../../src/doc-adapter/locate.ts";
import { outline } from "../../src/doc-adapter/outline.ts";
import * as app from "../../src/sandbox/app/layout.ts";
import { writeModel } from "../../src/sandbox/app/model.ts";
import { anyLayout, appReads, codeOf } from "./layouts.ts";

const NEW = "t9zz";
const panelOver = (document, above) => openPanel(document, { above, terminal: NEW, title: "Intercom" });
const tabsOf = ({ value }) => value.spaces.flatMap((space) => space.tabs);
const savedBy = (model) => JSON.parse(writeModel(model));

/** Runs `check(document, terminal, extra)`. It returns false for a case that it can't use. */
function forLayouts(options, check, extra = fc.constant(undefined)) {
  const property = fc.property(anyLayout(options), fc.nat(), extra, ({ document, terminals }, pick, extra) => {
    fc.pre(terminals.length > 0);
    const before = JSON.stringify(document.value);
    fc.pre(check(document, terminals[pick % terminals.length], extra) !== false);
    expect(JSON.stringify(document.value)).toBe(before);
  });
  fc.assert(property, { seed: 7501, numRuns: 300 });
}

function attempt(edit) {
  const code = codeOf(edit);
  expect(["ok", "unsupported_layout"]).toContain(code);
  if (code !== "ok") return undefined;
  const edited = edit();
  expect(appReads(edited)).toBeDefined();
  return edited;
}

/** Every block and float of a tab, less the sizes that a removal may change. */
function leavesOf({ root, children = [], floating = [], size: _, ...own }) {
  const inner = [...(root ? [root] : []), ...children, ...floating].flatMap(leavesOf);
  return [...(own.content ? [own] : []), ...inner].sort((a, b) => a.id.localeCompare(b.id));
}

test("a rename changes one name and nothing else", () => {
  forLayouts({}, (document, terminal) => {
    const edited = attempt(() => renameTab(document, terminal, "計画"));
    if (!edited) return false;
    const expected = { value: JSON.parse(JSON.stringify(document.value)) };
    tabsOf(expected).find((tab) => leavesOf(tab).some(({ content }) => content.terminal === terminal)).name = "計画";
    expect(edited.value).toEqual(expected.value);
  });
});

test("a new tab is the last of the space, and removing its pane restores the layout", () => {
  forLayouts({}, (document, beside) => {
    const edited = attempt(() => appendTab(document, { beside, terminal: NEW, name: "api" }));
    if (!edited) return false;
    const { space, tab } = app.findPane(appReads(edited), NEW);
    expect([space.id, space.tabs.at(-1), tab.name]).toEqual([locate(document, beside).spaceId, tab, "api"]);
    expect(removePane(edited, NEW).value).toEqual(document.value);
  });
});

test("opening and then removing a panel restores the layout", () => {
  forLayouts({}, (document, above) => {
    const opened = attempt(() => panelOver(document, above));
    if (!opened) return false;
    expect(locate(opened, NEW).tabId).toBe(locate(document, above).tabId);
    expect(removePane(opened, NEW).value).toEqual(document.value);
  });
});

test("the app's own removal of the panel restores the layout too", () => {
  forLayouts({ tidy: true }, (document, above) => {
    if (soleSlot(document, above).hidden) return false;
    const model = appReads(panelOver(document, above));
    app.removePane(model, app.findPane(model, NEW));
    expect(savedBy(model)).toEqual(savedBy(appReads(document)));
  });
});

test("a removal keeps every other pane and float, and leaves other tabs as they were", () => {
  forLayouts({}, (document, terminal) => {
    const edited = attempt(() => removePane(document, terminal));
    if (!edited) return false;
    const { tabId } = locate(document, terminal);
    const others = (each) => tabsOf(each).filter(({ id }) => id !== tabId);
    expect(others(edited)).toEqual(others(document));
    const leaves = (each) => tabsOf(each).flatMap(leavesOf);
    expect(leaves(edited)).toEqual(leaves(document).filter(({ content }) => content.terminal !== terminal));
  });
});

test("after a person drags, retitles, splits and moves, our removal of the panel equals the app's", () => {
  const side = fc.constantFrom("left", "right", "up", "down");
  const gesture = fc.record({ kind: fc.constantFrom("drag", "retitle", "split", "move"), onPanel: fc.boolean(), side });
  const check = (document, above, gestures) => {
    if (soleSlot(document, above).hidden) return false;
    const model = appReads(panelOver(document, above));
    for (const [index, { kind, onPanel, side }] of gestures.entries()) {
      const [pane, other] = [app.findPane(model, onPanel ? NEW : above), onPanel ? above : NEW];
      if (kind === "drag") app.dragDivider(pane, 0.37);
      if (kind === "retitle") pane.block.title = "mine";
      if (kind === "split") app.split(pane, app.newBlock(`t8z${index}`), side);
      if (kind !== "move") continue;
      app.removePane(model, pane);
      app.split(app.findPane(model, other), pane.block, side);
    }
    const saved = new LayoutDocument(savedBy(model));
    const [ours, theirs] = [removePane(saved, NEW), appReads(saved)];
    app.removePane(theirs, app.findPane(theirs, NEW));
    expect(isReferenced(ours, NEW)).toBe(false);
    expect(savedBy(appReads(ours))).toEqual(savedBy(theirs));
  };
  forLayouts({ tidy: true }, check, fc.array(gesture, { maxLength: 5 }));
});

test("with any one value spoilt, we accept a layout exactly when the app does, or it holds an unknown kind", () => {
  const junk = fc.constantFrom(null, undefined, 1, "x", "stack", true, [], {}, [{}], { weight: "1" });
  const keys = ["id", "name", "root", "type", "children", "content", "size", "hidden", "floating", "title", "tabs"];
  const key = fc.constantFrom(...keys, "spaces", "folder", "min", "active", "header", "edge", "peek", "closable");
  const objectsIn = (value) =>
    typeof value === "object" && value ? [value, ...Object.values(value).flatMap(objectsIn)] : [];
  const property = fc.property(anyLayout(), fc.nat(), key, junk, ({ document }, pick, key, junk) => {
    const value = JSON.parse(JSON.stringify(document.value));
    const objects = objectsIn(value).filter((each) => !Array.isArray(each));
    objects[pick % objects.length][key] = junk;
    const spoilt = new LayoutDocument(value);
    const code = codeOf(() => spoilt.survey);
    const isKnown = code === "ok" && !drawLayout(outline(spoilt)).includes("unknown");
    expect(["ok", "malformed_layout"]).toContain(code);
    expect(isKnown).toBe(appReads(spoilt) !== undefined);
  });
  fc.assert(property, { seed: 7501, numRuns: 1500 });
});
