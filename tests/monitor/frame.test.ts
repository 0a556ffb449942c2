import xterm from "@xterm/headless";
import fc from "fast-check";
import stringWidth from "string-width";
import { describe, expect, it } from "vitest";
import { Display } from "../../src/monitor/screen/display.ts";
import { drawFrame } from "../../src/monitor/screen/frame.ts";
import { FIRST_VIEW, navigate } from "../../src/monitor/screen/view.ts";

const NONE = { count: 0, oldestAgeMs: null };

const worker = (name, changes = {}) => ({
  id: `id-${name}`,
  name,
  agent: "pi",
  role: null,
  terminal: "t2",
  stage: "submitted",
  tab: name,
  state: "working",
  stateAgeMs: 240_000,
  detail: null,
  closing: false,
  task: `Task of ${name}`,
  report: null,
  unread: NONE,
  handoff: null,
  worktree: null,
  fence: null,
  ...changes,
});

const sceneOf = (workers, changes = {}) => ({
  status: { root: "/shop", coordinator: null, unread: NONE, questions: [], workers, fences: [], unfinished: [] },
  title: "/shop",
  elapsedMs: 0,
  activity: new Map(),
  trouble: undefined,
  ...changes,
});

const dossierOf = ({ name, task, report, handoff }) => ({
  task,
  report: report?.summary ?? null,
  handoff: handoff?.summary ?? null,
  screen: undefined,
  mail: [{ from: "coordinator", to: name, kind: "message", state: "queued", ageMs: 5000, text: `Mail: ${task}` }],
});

/** The real display on a headless terminal. `draw` takes keys by name, and gives the lines on the screen. */
function screen(columns, rows) {
  const terminal = new xterm.Terminal({ cols: columns, rows, allowProposedApi: true });
  const written = [];
  const display = new Display({ columns, rows, write: (text) => written.push(text) && terminal.write(text) }, true);
  let frame = { view: FIRST_VIEW, page: 1 };
  async function draw(scene, ...keys) {
    for (const name of [...keys, "none"]) {
      const view = navigate(frame.view, { name }, scene.status.workers, frame.page);
      frame = drawFrame(scene, view, display.size, dossierOf);
    }
    display.show(frame.lines);
    await new Promise((resolve) => terminal.write("", resolve));
    return Array.from({ length: rows }, (_, row) => lineAt(row).translateToString(true).trimEnd());
  }
  const lineAt = (row) => terminal.buffer.active.getLine(row);
  const columnOf = (row, mark) =>
    Array.from({ length: columns }, (_, column) => lineAt(row).getCell(column).getChars()).indexOf(mark);
  return { draw, columnOf, written };
}

const TEAM = sceneOf([
  worker("db", { state: "blocked", detail: "permission: drop table", tab: "schema" }),
  worker("api", { detail: "Edit a.ts", unread: { count: 2, oldestAgeMs: 1 } }),
  worker("docs", { state: "idle", report: { status: "ready_for_review", summary: "Two pages", ageMs: 9000 } }),
]);
const CROWD = sceneOf(Array.from({ length: 200 }, (_, index) => worker(`w${index + 1}`)));
const picture = (lines) => `\n${lines.join("\n")}\n`;

describe("the layout", () => {
  it("fits a quarter-height panel", async () => {
    expect(picture(await screen(80, 6).draw(TEAM))).toMatchInlineSnapshot(`
      "
       Intercom  /shop                            ▲ 1 blocked   ● 1 working   ○ 1 idle
         WORKER  STATE       AGE  UNREAD  LATEST
       ❯ db      ▲ blocked    4m          in tab schema: permission: drop table
         api     ● working    4m       2  Edit a.ts
         docs    ○ idle       4m          ready for review  Two pages
       ↑↓ select   enter details   q quit
      "
    `);
  });

  it("adds details where there is room", async () => {
    expect(picture(await screen(110, 12).draw(TEAM, "end"))).toMatchInlineSnapshot(`
      "
       Intercom  /shop                                                          ▲ 1 blocked   ● 1 working   ○ 1 idle
         WORKER  AGENT    STATE       AGE  UNREAD  ACTIVITY                       REPORT
         db      pi       ▲ blocked    4m          in tab schema: permission: d…
         api     pi       ● working    4m       2  Edit a.ts
       ❯ docs    pi       ○ idle       4m          Task of docs                   ready for review  Two pages
       ─ docs · t2 · pi ────────────────────────────────────────────────────────────────────────────────────────────
         Task     Task of docs

         Report   ready for review  9s ago  Two pages

         Mail      5s  ← coordinator  unread  Mail: Task of docs
       ↑↓ select   enter details   q quit
      "
    `);
  });

  it("keeps names and states on a tiny screen", async () => {
    expect(picture(await screen(24, 3).draw(TEAM))).toMatchInlineSnapshot(`
      "
       Intercom  ▲ 1  ● 1  ○ 1
       ❯ db      ▲ blocked
         api     ● working
      "
    `);
  });

  it("shows trouble even on one row", async () => {
    expect(await screen(40, 1).draw({ ...TEAM, trouble: "Core is lost" })).toEqual([" ! Core is lost"]);
  });

  it("lines up CJK and emoji, however wide the terminal takes them to be", async () => {
    const names = ["plain", "検査担当", "👩‍👩‍👧‍👦 family", "🇯🇵 ✅ ❤️", "é́ ｱｲ", "とても長い名前".repeat(9)];
    const { draw, columnOf } = screen(100, 9);
    await draw(sceneOf(names.map((name) => worker(name))));
    expect(names.map((_, index) => columnOf(index + 2, "●"))).toEqual(names.map(() => columnOf(1, "S")));
  });

  it("spells out escape sequences", async () => {
    const hostile = "\x1b[2J\x1b]0;owned\x07\x9b1m\u202e\r";
    const { draw, written } = screen(200, 20);
    const report = { status: "done", summary: hostile, ageMs: 0 };
    const lines = await draw(sceneOf([worker("a", { task: `${hostile}.`, detail: hostile, tab: hostile, report })]));
    expect(lines.join("\n")).toContain(String.raw`Task     \x1b[2J\x1b]0;owned\x07\x9b1m\u202e\x0d.`);
    for (const raw of ["\x1b[2J", "\x1b]", "\x07", "\x9b", "\u202e", "\r"]) expect(written.join("")).not.toContain(raw);
  });

  it("stays inside any screen, whatever the text", () => {
    const text = fc.string({
      unit: fc.constantFrom("a", "word ", "漢", "👩‍👧", "\n", "\t", "\x1b[1m", "é"),
      maxLength: 60,
    });
    const states = fc.constantFrom("blocked", "working", "idle", "exited", "closed", "unknown");
    const workers = fc.array(
      fc
        .tuple(text, text, states)
        .map(([name, summary, state]) =>
          worker(name, { state, task: summary, detail: summary, handoff: { summary, ageMs: 1 } }),
        ),
      { maxLength: 12 },
    );
    const size = fc.record({ columns: fc.integer({ min: 1, max: 200 }), rows: fc.integer({ min: 1, max: 50 }) });
    const property = fc.property(workers, size, fc.boolean(), fc.option(text), (team, size, expanded, trouble) => {
      const { lines } = drawFrame(sceneOf(team, { trouble }), { ...FIRST_VIEW, expanded }, size, dossierOf);
      const texts = lines.map((line) => line.map((part) => part.text).join(""));
      expect(texts).toHaveLength(size.rows);
      expect(texts.filter((line) => stringWidth(line) > size.columns || /\p{Cc}/u.test(line))).toEqual([]);
    });
    fc.assert(property, { seed: 11, numRuns: 150 });
  });

  it("writes only the lines that have changed", async () => {
    const { draw, written } = screen(100, 40);
    await draw(TEAM);
    written.length = 0;
    await draw(TEAM);
    expect(written).toEqual([]);
    await draw({ ...TEAM, activity: new Map([["id-api", "Bash npm test"]]) });
    expect(written).toEqual([expect.stringContaining("Bash npm test")]);
    expect(written[0]).not.toContain("docs");
  });
});

describe("the keys", () => {
  const selected = (lines) => lines.find((line) => line.includes("❯"))?.split(/ +/)[2];

  it("scroll through 200 workers, and keep the details in a tab", async () => {
    const { draw } = screen(100, 40);
    expect((await draw(CROWD)).at(-1)).toMatch(/1–21 of 200$/);
    expect(selected(await draw(CROWD, "pagedown", "j", "down", "up"))).toBe("w23");
    const last = await draw(CROWD, "end", "down");
    expect([selected(last), last.at(-1)]).toEqual(["w200", expect.stringMatching(/180–200 of 200$/)]);
    expect(last.join("\n")).toContain("Mail: Task of w200");
    expect(selected(await draw(CROWD, "home"))).toBe("w1");
  });

  it("keep a chosen worker as the rows move, and otherwise follow the most urgent", async () => {
    const { draw } = screen(80, 8);
    const reversed = sceneOf(TEAM.status.workers.toReversed());
    expect([selected(await draw(TEAM)), selected(await draw(reversed))]).toEqual(["db", "docs"]);
    expect([selected(await draw(TEAM, "up")), selected(await draw(reversed))]).toEqual(["db", "db"]);
    expect(selected(await draw(reversed, "escape"))).toBe("docs");
  });

  it("open a long task in a panel, and page to its end", async () => {
    const task = Array.from({ length: 30 }, (_, index) => `step ${index + 1}.`).join("\n");
    const scene = sceneOf([worker("a", { task }), worker("b")]);
    const { draw } = screen(80, 8);
    expect(picture(await draw(scene, "return"))).toContain("Task     step 1.");
    expect(picture(await draw(scene, ...Array(5).fill("pagedown")))).toContain("step 30.");
    expect(picture(await draw(scene, "right"))).toContain("Task of b");
    expect(selected(await draw(scene, "escape"))).toBe("b");
  });
});

it("marks a report that is older than an instruction", async () => {
  const report = { status: "done", summary: "Two pages", ageMs: 9000, outdated: true };
  const lines = await screen(120, 30).draw(sceneOf([worker("docs", { report })]));
  expect(lines.filter((line) => line.includes("earlier: done"))).toHaveLength(2);
});
