import { describe, expect, it } from "vitest";
import { commit, git } from "../support/git.ts";
import { BEFORE_THE_TIMER_MS, teamWithMachines } from "../support/machines.ts";
import { inTerminal } from "../support/monitor.ts";
import { DEAF } from "../support/team.ts";

const ESCAPE = "\x1b";

async function openMonitor({ sandbox, lead }, cols = 132) {
  const env = { XDG_CONFIG_HOME: lead.env.XDG_CONFIG_HOME };
  const monitor = await inTerminal(sandbox, ["monitor", "watch"], { size: { cols, rows: 30 }, env });
  const soon = (text) => expect.poll(monitor.screen, { timeout: BEFORE_THE_TIMER_MS }).toMatch(text);
  return { ...monitor, soon };
}

describe("the monitor, with workers on another machine", () => {
  it.each([80, 132])("names their machine, follows them, and says why it is down, at %i columns", async (cols) => {
    const team = await teamWithMachines();
    const { lead, box, puppet } = team;
    const api = await puppet("api", { worktree: true, task: "Add paging" });
    await lead.library.startWorker({ name: "here", argv: DEAF });
    await lead.library.addTask({ name: "later", text: "Write the page.", on: "box", argv: DEAF });
    const monitor = await openMonitor(team, cols);
    await monitor.shows(/NAME +ON [\s\S]*❯ api +box .*no commits[\s\S]*later +box .*waiting[\s\S]*api · box\/t1/);
    await monitor.shows(/Branch +intercom\/api +box:\//);
    expect(await monitor.screen()).not.toMatch(/here +box/);

    await api.print("Reading the code\n");
    await api.signal("working");
    await monitor.soon(/api +box .*● working[\s\S]*│ Reading the code/);
    for (const question of ["Allow this?", "And that?"]) {
      await api.print(`${question}\n`);
      await api.signal("working");
      await api.signal("blocked");
      await monitor.soon(new RegExp(`api +box .*▲ blocked[\\s\\S]*│ ${question}`));
    }
    await api.signal("idle");
    commit(api.worktree.path, { "api.txt": "paged\n" });
    await api.ok("report", "done", "It pages.");
    await monitor.soon(/api +box .*✓ finished .*1 commit/);
    await monitor.press("\r", /Git +1 commit[\s\S]*Diff .*1 file changed[\s\S]*\+paged/);
    await monitor.press(ESCAPE, "NAME");

    box.line.cut();
    await monitor.soon(
      /box +machine .*box is not connected[\s\S]*api +box .*\? unknown .*unknown[\s\S]*Now +box is not connected/,
    );
    box.line.restore();
    await monitor.soon(/api +box .*✓ finished .*1 commit/);
    expect(await monitor.screen()).not.toContain("not connected");

    await monitor.press("jj", "later · task · on box");
  });

  it("notices a line that drops while nothing is asked of its machine", async () => {
    const team = await teamWithMachines();
    const api = await team.puppet("api");
    await api.signal("idle");
    const monitor = await openMonitor(team);
    await monitor.shows("○ idle");
    team.box.line.cut();
    await monitor.soon(/api +box .*\? unknown .*box is not connected/);
  });

  it("shows a commit that is made there in the middle of a turn", async () => {
    const team = await teamWithMachines();
    const api = await team.puppet("api", { worktree: true });
    await api.signal("working");
    const monitor = await openMonitor(team);
    await monitor.shows(/working .*no commits/);
    commit(api.worktree.path, { "api.txt": "x\n" });
    await monitor.shows(/working .*1 commit/);
  });

  it("shows a screen that takes longer to come than it stays fresh", async () => {
    const team = await teamWithMachines();
    const api = await team.puppet("api");
    await api.print("From afar\n");
    const monitor = await openMonitor(team);
    await monitor.shows("❯ api");
    team.box.line.slow(4000);
    await monitor.press("\r", "│ From afar");
  });

  it("sends, replies, interrupts, merges and closes with its keys", async () => {
    const team = await teamWithMachines(undefined, { config: { check: "test -f api.txt" } });
    const { lead, box, root, puppet } = team;
    const api = await puppet("api", { worktree: true });
    const monitor = await openMonitor(team);
    await monitor.shows("❯ api");
    await monitor.press("s", "Send to api");
    await monitor.press("Hello\r", "is queued for api.");
    expect((await api.ok("inbox", "--wait")).messages).toMatchObject([{ from: "user", text: "Hello" }]);

    const asked = api.ok("ask", "coordinator", "Cents or euros?");
    await monitor.soon("▲ asking");
    await monitor.press("r", /Reply to api[\s\S]*Cents or euros\?/);
    await monitor.press("Cents\r");
    expect((await asked).answer).toMatchObject({ from: "user", text: "Cents" });

    const head = commit(api.worktree.path, { "api.txt": "x\n" });
    await api.signal("working");
    await monitor.soon(/● working .*1 commit/);
    await monitor.press("i", "Interrupt api?");
    await monitor.press("y", /Pressed .* in box\/t1/);
    expect(box.clientCalls("terminal.interrupt")).toHaveLength(1);
    await api.signal("idle");
    await monitor.soon("○ idle");

    await monitor.press("m", `Merge api at ${head.slice(0, 12)} into main?`);
    await monitor.press("y", /Merged api into main/);
    expect(git(root, "show", "HEAD:api.txt")).toBe("x");
    await monitor.soon(/api +box .*merged/);

    await monitor.press("x", "Close api (box/t1)?");
    await monitor.press("y");
    await api.awaitRequest();
    await api.cli("handoff", "all done");
    await monitor.shows("Closed api (box/t1)");
    await monitor.press(ESCAPE, /api +box .*· closed[\s\S]*api · on box/);
    expect((await lead.library.showWorker({ name: "api" })).handoff.summary).toBe("all done");
  });
});
