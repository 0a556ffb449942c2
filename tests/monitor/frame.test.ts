import xterm from "@xterm/headless";
import fc from "fast-check";
import stringWidth from "string-width";
import { describe, expect, it } from "vitest";
import { UNKNOWN_USAGE } from "../../src/hosts/usage.ts";
import { Display } from "../../src/monitor/screen/display.ts";
import { drawFrame } from "../../src/monitor/screen/frame.ts";
import { rowsOf } from "../../src/monitor/screen/rows.ts";
import { View } from "../../src/monitor/screen/view.ts";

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
  usage: UNKNOWN_USAGE,
  ...changes,
});

function sceneOf(workers, { tasks = [], attention = [], ...changes } = {}) {
  const status = { root: "/shop", coordinator: null, unread: NONE, questions: [], workers, attention };
  const rest = { unlisted: 0, usage: UNKNOWN_USAGE, home: "/home/me", elapsedMs: 0, activity: new Map() };
  return { status, rows: rowsOf(status, tasks), trouble: undefined, ...rest, ...changes };
}

const dossierOf = ({ name, worker: { task, report, handoff } = {} }) => ({
  task,
  report: report?.summary,
  handoff: handoff?.summary,
  mail: [{ from: "coordinator", to: name, kind: "message", state: "queued", ageMs: 5000, text: `Mail: ${task}` }],
});

/** The real display on a headless terminal. `draw` takes keys by name, and gives the lines on the screen. */
function screen(columns, rows) {
  const terminal = new xterm.Terminal({ cols: columns, rows, allowProposedApi: true });
  const written = [];
  const display = new Display({ columns, rows, write: (text) => written.push(text) && terminal.write(text) }, true);
  const view = new View();
  async function draw(scene, ...keys) {
    for (const key of keys) {
      drawFrame(scene, view, display.size, dossierOf);
      view.press(key, scene.rows);
    }
    display.show(drawFrame(scene, view, display.size, dossierOf));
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
const entry = (reason, subject, text, more = {}) => ({
  ...{ id: `${subject} ${reason}`, reason, subject, text, ageMs: 30_000, needsPerson: true },
  ...{ worker: null, task: null, message: null, command: `intercom deal with ${subject}`, ...more },
});
const CROWD = sceneOf(Array.from({ length: 200 }, (_, index) => worker(`w${index + 1}`)));
const picture = (lines) => `\n${lines.join("\n")}\n`;

describe("the layout", () => {
  it("fits a quarter-height panel", async () => {
    expect(picture(await screen(80, 6).draw(TEAM))).toMatchInlineSnapshot(`
      "
       Intercom  /shop                            ▲ 1 blocked   ● 1 working   ○ 1 idle
         NAME  STATE       AGE  UNREAD  LATEST
       ❯ db    ▲ blocked    4m          in tab schema: permission: drop table
         api   ● working    4m       2  Edit a.ts
         docs  ○ idle       4m          ready for review  Two pages
       enter details   q quit   ? keys
      "
    `);
  });

  it("adds details where there is room", async () => {
    expect(picture(await screen(110, 12).draw(TEAM, "end"))).toMatchInlineSnapshot(`
      "
       Intercom  /shop                                                          ▲ 1 blocked   ● 1 working   ○ 1 idle
         NAME  AGENT  STATE       AGE  UNREAD  ACTIVITY                         REPORT
         db    pi     ▲ blocked    4m          in tab schema: permission: dro…
         api   pi     ● working    4m       2  Edit a.ts
       ❯ docs  pi     ○ idle       4m          Task of docs                     ready for review  Two pages
       ─ docs · t2 · pi ────────────────────────────────────────────────────────────────────────────────────────────
         Task     Task of docs

         Report   ready for review  9s ago  Two pages

         Mail      5s  ← coordinator  unread  Mail: Task of docs
       enter details   q quit   ? keys
      "
    `);
  });

  it("tells apart in words what JSON calls idle, with tasks and workers in one table", async () => {
    const idle = (name, more = {}) => worker(name, { state: "idle", ...more });
    const task = (name, state, more = {}) => ({ id: name, name, state, after: [], usage: UNKNOWN_USAGE, ...more });
    const usage = {
      ...UNKNOWN_USAGE,
      inputTokens: 1_200_000,
      outputTokens: 9000,
      contextTokens: 170,
      contextWindow: 200,
    };
    const workers = [
      idle("rests"),
      idle("ends", { report: { status: "done", summary: "Two pages", outdated: false }, usage }),
      idle("fails", { failed: true, detail: "error: 429" }),
      idle("asks"),
      idle("api"),
      worker("api-review"),
    ];
    const tasks = [
      task("later", "waiting", { after: ["api"] }),
      task("api", "reviewing", { author: "id-api", reviewer: "id-api-review", head: "0123456789abcdef" }),
    ];
    const attention = [
      entry("question", "asks", "In cents?", { worker: "id-asks", message: "m1" }),
      entry("no_driver", "The board", "Nothing drives."),
    ];
    expect(picture(await screen(80, 12).draw(sceneOf(workers, { tasks, attention, usage })))).toMatchInlineSnapshot(`
      "
       Intercom  /shop                            ▲ 1  ✕ 1  ● 2  ✓ 1  ○ 1  1.2M tokens
       ▲ asks      question 30s  In cents?                     intercom deal with asks
       ▲ The board no driver 30s  Nothing drives.         intercom deal with The board
         NAME        STATE        AGE  TOKENS  CTX  LATEST
       ❯ asks        ▲ asking     30s               In cents?
         api         ● reviewing                    commit 0123456789ab
         rests       ○ idle        4m               Task of rests
         ends        ✓ finished    4m    1.2M  85%  done  Two pages
         fails       ✕ failed      4m               error: 429
         api-review  ● reviewing   4m               Task of api-review
         later       ◌ waiting                      after api
       enter details   q quit   ? keys
      "
    `);
    const [, alert] = await screen(80, 8).draw(sceneOf(workers, { tasks, attention }));
    expect(alert).toMatch(/^ ▲ The board no driver 30s .*intercom deal with The board {2}\+1$/);
  });

  it("keeps names and states on a tiny screen", async () => {
    expect(picture(await screen(24, 3).draw(TEAM))).toMatchInlineSnapshot(`
      "
       Intercom  ▲ 1  ● 1  ○ 1
       ❯ db    ▲ blocked
         api   ● working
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
      const attention = team.map(({ id, name, task }) => entry("error", name, task, { worker: id }));
      const view = Object.assign(new View(), { expanded });
      const lines = drawFrame(sceneOf(team, { trouble, attention }), view, size, dossierOf);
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
    expect(selected(await draw(CROWD, "pageDown", "j", "down", "up"))).toBe("w23");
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
    expect(picture(await draw(scene, "enter"))).toContain("Task     step 1.");
    expect(picture(await draw(scene, ...Array(5).fill("pageDown")))).toContain("step 30.");
    expect(picture(await draw(scene, "right"))).toContain("Task of b");
    expect(selected(await draw(scene, "escape"))).toBe("b");
  });
});

it("marks a report that is older than an instruction", async () => {
  const report = { status: "done", summary: "Two pages", ageMs: 9000, outdated: true };
  const lines = await screen(120, 30).draw(sceneOf([worker("docs", { report })]));
  expect(lines.filter((line) => line.includes("earlier: done"))).toHaveLength(2);
});
