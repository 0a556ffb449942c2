import { readdirSync, readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { testSandbox } from "../support/sandbox.ts";

const block = (terminal, extra = {}) => ({ type: "block", id: `p${terminal}`, content: { terminal }, ...extra });
const row = (...children) => ({ type: "row", id: "tb", children });
const documentOf = (root, extra = {}) => ({
  spaces: [{ id: "sp", name: "", folder: "/w", tabs: [{ id: "tb", name: "", root, ...extra }] }],
});
const rootOf = (sandbox) => sandbox.document().spaces[0].tabs[0].root;

/** A paused app, and live terminals t1 to t3 in this layout. */
async function setUp(root, options = {}) {
  const sandbox = await testSandbox({ app: options });
  sandbox.app.pause();
  for (let count = 0; count < 3; count++) await sandbox.openTerminal({ place: false });
  sandbox.setDocument(documentOf(root));
  return sandbox;
}

describe("reading", () => {
  test("every sample document parses, and one fault rejects a whole document", async () => {
    const { app } = await testSandbox({ app: false });
    const samples = new URL("../../fixtures/documents/", import.meta.url);
    const good = readdirSync(samples).map((name) => JSON.parse(readFileSync(new URL(name, samples), "utf8")));
    good.push(null, {}, { spaces: [{ tabs: [{}] }] }, documentOf(block("t1", { size: null, title: null, min: null })));
    expect(good.filter((document) => !app.parses(document))).toEqual([]);
    const faults = [
      { type: "grid" },
      { content: {} },
      { size: {} },
      { id: null },
      { hidden: null },
      { floating: [{}] },
    ];
    const bad = [...faults.map((fault) => documentOf(row(block("t1", fault)))), documentOf(row(), { name: null }), []];
    expect(bad.filter((document) => app.parses(document))).toEqual([]);
  });

  test("reading alone writes nothing, and a document that doesn't parse is left alone", async () => {
    const sandbox = await setUp(row(block("t1", { unknown: 1 })));
    await sandbox.app.sync();
    sandbox.setDocument(documentOf(row(block("t9"), { type: "grid" })));
    await sandbox.app.sync();
    await expect(sandbox.app.renameTab("t1", "x")).rejects.toThrow("Layout unavailable");
    expect(sandbox.calls.filter(({ method }) => method === "doc.set")).toEqual([]);
  });

  test.each([
    ["0.1.13", false],
    ["0.1.18", true],
  ])("a write by %s drops unknown keys of nodes (a tab's are kept: %s)", async (version, kept) => {
    const sandbox = await setUp(row(), { version });
    const mod = { type: "block", id: "m", content: { mod: "files", props: "BIG" }, size: { weight: 0.1 } };
    const document = documentOf(row(block("t1", { unknown: 1, size: { px: 2 } }), mod), { note: 1 });
    sandbox.setDocument(JSON.stringify(document).replace('"BIG"', "9007199254740993"));
    await sandbox.app.renameTab("t1", " named ");
    const text = sandbox.documentText();
    expect(text).toMatch(/"name":"named".*"px":2\.0.*"props":9007199254740993.*"weight":0\.10000000149011612/);
    expect([text.includes("unknown"), text.includes("note")]).toEqual([false, kept]);
  });
});

describe("unasked", () => {
  test("a dead pane's weight goes to its neighbour, and a container with one child gives way to it", async () => {
    const column = {
      type: "column",
      id: "s",
      size: { weight: 2 },
      children: [block("t2"), block("t1", { size: { weight: 3 } })],
    };
    const sandbox = await setUp(row(column, block("t3"), block("t9", { size: { weight: 4 } })));
    await sandbox.call("terminal.kill", { terminal: "t2" });
    await sandbox.app.sync();
    expect(rootOf(sandbox)).toEqual(row(block("t1", { size: { weight: 2 } }), block("t3", { size: { weight: 5 } })));
  });

  test("a stack stays, and shows the child that takes the dead one's place", async () => {
    const sandbox = await setUp(row({ type: "stack", id: "s", active: "pt9", children: [block("t9"), block("t1")] }));
    await sandbox.app.sync();
    expect(rootOf(sandbox)).toEqual(row({ type: "stack", id: "s", active: "pt1", children: [block("t1")] }));
  });

  test("the last pane takes its tab and space with it", async () => {
    const sandbox = await testSandbox();
    const { address } = await sandbox.openTerminal({ tab: "lead" });
    await expect.poll(() => sandbox.terminal(address).labels.where).toBe("project / lead");
    sandbox.type(address, "\x04");
    await expect.poll(() => sandbox.document()).toEqual({ spaces: [] });
  });

  test("a terminal with placement labels and no pane is adopted, with keep on", async () => {
    const sandbox = await setUp(row(block("t1")));
    await sandbox.call("terminal.label", { terminal: "t2", labels: { "herdr.space": "sp", "herdr.tab": "tb" } });
    await sandbox.call("terminal.label", { terminal: "t3", labels: { "herdr.space": "new" } });
    await sandbox.app.sync();
    expect(sandbox.document().spaces).toMatchObject([
      { tabs: [{ root: { children: [block("t1"), { content: { terminal: "t2" }, size: { weight: 0.5 } }] } }] },
      { id: "new", tabs: [{ name: "", root: { children: [{ content: { terminal: "t3" } }] } }] },
    ]);
    expect(sandbox.terminals().map(({ keep }) => keep)).toEqual([false, true, true]);
  });

  test("adopting on a stale model loses to the other writer, but leaves keep on", async () => {
    const sandbox = await setUp(row(block("t1")));
    await sandbox.app.sync();
    const theirs = documentOf(row(block("t1"), block("t2")));
    sandbox.setDocument(theirs);
    await sandbox.call("terminal.label", { terminal: "t2", labels: { "herdr.space": "sp" } });
    await sandbox.app.sync();
    expect(sandbox.document()).toEqual(theirs);
    expect([sandbox.app.lostEdits, sandbox.terminal("t2").keep]).toEqual([1, true]);
  });
});

describe("a person", () => {
  test("drags a divider, retitles a pane, splits and moves", async () => {
    const sandbox = await setUp(row(block("t1"), block("t2")));
    await sandbox.app.dragDivider("t1", 0.25);
    await sandbox.app.retitlePane("t1", "mine");
    const added = await sandbox.app.split("t2", "down");
    expect(rootOf(sandbox).children).toMatchObject([
      block("t1", { title: "mine", size: { weight: 0.5 } }),
      { type: "column", size: { weight: 1.5 }, children: [block("t2"), { content: { terminal: added } }] },
    ]);
    await sandbox.app.movePane("t2", "t1", "left");
    expect(rootOf(sandbox).children.map(({ content }) => content.terminal)).toEqual(["t2", "t1", added]);
  });

  test.each([
    ["0.1.13", "finished"],
    ["0.1.18", "live"],
  ])("closes a pane and a tab in %s, which leaves an unlabelled child %s", async (version, state) => {
    const sandbox = await setUp(row(block("t1"), block("t2"), block("t3")), { version });
    await sandbox.openTerminal({ parent: "t1", place: false });
    await sandbox.app.closePane("t1");
    expect(sandbox.terminals().map((each) => each.state)).toEqual(["finished", "live", "live", state]);
    await sandbox.app.closeTab("t2");
    expect([sandbox.document(), sandbox.terminal("t3").reason]).toEqual([{ spaces: [] }, "killed"]);
  });
});
