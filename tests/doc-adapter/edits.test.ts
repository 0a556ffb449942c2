import { describe, expect, test } from "vitest";
import { parseExact, stringifyExact } from "../../src/core-client/exact-json.ts";
import { LayoutDocument } from "../../src/doc-adapter/document.ts";
import { drawLayout } from "../../src/doc-adapter/draw.ts";
import { appendTab, openPanel, removePane, renameTab } from "../../src/doc-adapter/edits.ts";
import { isReferenced, locate, tabNames } from "../../src/doc-adapter/locate.ts";
import { outline } from "../../src/doc-adapter/outline.ts";
import { appReads, block, codeOf, layoutOf, split, tabOf } from "./layouts.ts";

const panel = (document) => openPanel(document, { above: "t1", terminal: "t9", title: "Intercom" });
const newTab = (document) => appendTab(document, { beside: "t1", terminal: "t9", name: "api" });
const rootOf = (document) => document.value.spaces[0].tabs[0].root;
const besideOurs = (node) => layoutOf(tabOf("a", [block("t1")]), tabOf("b", [node]));
const clock = { id: "f", content: { mod: "clock" } };

describe("reading", () => {
  test("a document never written places nothing", () => {
    const empty = new LayoutDocument(null);
    expect(codeOf(() => locate(empty, "t1"))).toBe("not_placed");
    expect(removePane(empty, "t1")).toBe(empty);
  });

  test("a mod's props and a longer address place nothing, while a float does", () => {
    const viewer = { id: "m", type: "block", content: { mod: "viewer", props: { terminal: "t1" } } };
    expect(locate(besideOurs(split("row", [viewer, block("t10"), block("far/t1")])), "t1").paneId).toBe("p-t1");
    const floated = besideOurs(block("t2", { floating: [{ id: "f", content: { terminal: "t1" } }] }));
    expect(codeOf(() => locate(floated, "t1"))).toBe("ambiguous_placement");
  });

  test("a pane that floats on the tab itself counts as a placement", () => {
    const document = layoutOf({ ...tabOf("a", [block("t1")]), floating: [{ pane: block("t2"), rect: [0, 0, 1, 1] }] });
    expect(isReferenced(document, "t2")).toBe(true);
    expect(codeOf(() => removePane(document, "t1"))).toBe("unsupported_layout");
  });

  test.each([
    [{ type: "block" }, "malformed_layout", "content is missing"],
    [block("t2", { size: {} }), "malformed_layout", "size is not a weight or a px"],
    [block("t2", { id: parseExact("1.0") }), "malformed_layout", "id is not text"],
  ])("%j in another tab stops every edit", (node, code, reason) => {
    const document = besideOurs(node);
    for (const edit of [panel, newTab, (each) => renameTab(each, "t1", "x"), (each) => removePane(each, "t5")]) {
      expect(() => edit(document)).toThrow(expect.objectContaining({ code, message: expect.stringContaining(reason) }));
    }
    expect(tabNames(document).size).toBe(0);
  });
});

describe("a pane of an unknown kind", () => {
  const kinds = (text) => [
    { type: "grid", id: 7, cells: [{ shows: text }] },
    { type: "grid", cells: { [text]: 1 } },
    { id: "web", type: "block", content: { url: `https://localhost/${text}?x` } },
    block("t2", { floating: [{ id: "f", content: { url: text } }] }),
  ];
  const edits = [panel, newTab, (each) => renameTab(each, "t1", "x"), (each) => removePane(each, "t1")];

  test.each(kinds("t10"))("in another tab is kept as it is: %j", (node) => {
    for (const edit of edits) expect(edit(besideOurs(node)).value.spaces[0].tabs).toContainEqual(tabOf("b", [node]));
    expect(drawLayout(outline(besideOurs(node)))).toContain("unknown");
  });

  test.each(kinds("t1"))("stops every edit of a terminal that it mentions: %j", (node) => {
    for (const edit of edits) expect(() => edit(besideOurs(node))).toThrow("unknown kind, in tab 2, mentions t1");
  });

  test.each(kinds("t10"))("stops edits of its own tab, but not a new tab: %j", (node) => {
    const document = layoutOf(tabOf("a", [block("t1"), node]));
    const refused = "unsupported_layout";
    expect(edits.map((edit) => codeOf(() => edit(document)))).toEqual([refused, "ok", refused, refused]);
  });
});

test("a new tab is refused in a space that has another space's id", () => {
  const spaces = ["t1", "t2"].map((terminal) => ({ id: "same", tabs: [tabOf(terminal, [block(terminal)])] }));
  const document = new LayoutDocument({ spaces });
  expect([newTab, panel].map((edit) => codeOf(() => edit(document)))).toEqual(["ambiguous_placement", "ok"]);
});

describe("limits", () => {
  const nested = (levels) =>
    layoutOf(tabOf("a", [Array.from({ length: levels }).reduce((inner) => split("row", [inner]), block("t1"))]));

  test("a panel that would nest too deep is refused, and so is a layout that already does", () => {
    expect(codeOf(() => panel(nested(58)))).toBe("ok");
    expect(codeOf(() => renameTab(nested(59), "t1", "x"))).toBe("ok");
    expect(codeOf(() => panel(nested(59)))).toBe("limit_exceeded");
    const abyss = new LayoutDocument(parseExact(`{"x":${"[".repeat(100_000)}${"]".repeat(100_000)}}`));
    expect(codeOf(() => locate(abyss, "t1"))).toBe("limit_exceeded");
  });

  test("core's size limit holds to the byte", () => {
    const padded = (pad) => layoutOf({ ...tabOf("a", [block("t1")]), exact: parseExact("1.0"), pad });
    const room = 1024 * 1024 - stringifyExact(padded("").value).length;
    const nearlyFull = padded("x".repeat(room - 2));
    expect(codeOf(() => renameTab(nearlyFull, "t1", "é"))).toBe("ok");
    expect(codeOf(() => renameTab(nearlyFull, "t1", "é!"))).toBe("limit_exceeded");
    expect(codeOf(() => newTab(nearlyFull))).toBe("limit_exceeded");
  });

  test("a title is trimmed, and refused if empty, long or unprintable", () => {
    const document = layoutOf(tabOf("a", [block("t1")]));
    expect(tabNames(renameTab(document, "t1", "  api ")).get("t1")).toBe("api");
    const codes = [" ", "x".repeat(257), "a\x1b", "\udead1"].map((title) =>
      codeOf(() => renameTab(document, "t1", title)),
    );
    expect(codes).toEqual(["invalid_input", "limit_exceeded", "invalid_input", "invalid_input"]);
  });
});

describe("the panel", () => {
  test("takes a quarter of the pane, in a column that takes the pane's size", () => {
    const document = layoutOf(tabOf("a", [block("t1", { size: { px: 500 } }), block("t2")]));
    expect(rootOf(panel(document)).children).toEqual([
      {
        id: expect.stringMatching(/^s[0-9a-f]{32}$/),
        type: "column",
        size: { px: 500 },
        children: [
          block("t9", { id: expect.stringMatching(/^p[0-9a-f]{32}$/), title: "Intercom", size: { weight: 1 } }),
          block("t1", { size: { weight: 3 } }),
        ],
      },
      block("t2"),
    ]);
  });

  test.each([block("t1", { hidden: true }), split("column", [block("t1")], { hidden: true })])(
    "over a hidden pane is refused, with the tab placement as the way on",
    (node) => {
      expect(() => panel(layoutOf(tabOf("a", [block("t2"), node])))).toThrow(
        expect.objectContaining({ code: "unsupported_layout", hint: expect.stringContaining("--placement tab") }),
      );
    },
  );

  test("over a block that is the root gets a root row with the tab's id", () => {
    const opened = panel(layoutOf({ id: "a", root: block("t1", { id: "a" }) }));
    expect(rootOf(opened)).toMatchObject({ id: "a", type: "row" });
    expect(locate(opened, "t1").paneId).not.toBe("a");
    expect(appReads(opened)).toBeDefined();
  });
});

describe("removing a pane", () => {
  test("takes the tab and the space with it only when they are left empty", () => {
    expect(removePane(layoutOf(tabOf("a", [split("row", [block("t1")])])), "t1").value).toEqual({ spaces: [] });
    expect(removePane(layoutOf({ id: "a", root: block("t1") }), "t1").value).toEqual({ spaces: [] });
    expect(removePane(besideOurs(block("t2")), "t2").value).toEqual(layoutOf(tabOf("a", [block("t1")])).value);
  });

  test("keeps the floats of what goes, even if only they are left", () => {
    const document = layoutOf(tabOf("a", [split("column", [block("t1", { floating: [clock] })])]));
    expect(rootOf(removePane(document, "t1"))).toEqual({ id: "a", type: "row", children: [], floating: [clock] });
  });

  test("keeps a container that carries more than a size", () => {
    const document = layoutOf(tabOf("a", [split("column", [block("t1"), block("t2")], { id: "s", hidden: true })]));
    expect(rootOf(removePane(document, "t1")).children).toEqual([
      split("column", [block("t2", { size: { weight: 2 } })], { id: "s", hidden: true }),
    ]);
  });
});
