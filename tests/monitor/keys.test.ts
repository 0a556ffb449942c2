import { describe, expect, it, onTestFinished } from "vitest";
import { Ledger } from "../../src/ledger/ledger.ts";
import { writeFiles } from "../support/files.ts";
import { git, makeRepository } from "../support/git.ts";
import { inTerminal, watchTerminal } from "../support/monitor.ts";
import { startPuppet } from "../support/puppet.ts";
import { actor, CLI, DEAF, OBEDIENT, testTeam } from "../support/team.ts";
import { CHECK, testBoard } from "../tasks/board.ts";

const ESCAPE = "\x1b";
const UP = "\x1b[A";
const paste = (text) => `\x1b[200~${text}\x1b[201~`;
const openMonitor = async (sandbox, lead) =>
  watchTerminal(sandbox, (await lead.ok("monitor", "open", "--placement", "tab")).terminal);
const actorsOf = async ({ library }, action) =>
  (await library.log()).entries.filter((entry) => entry.action === action).map((entry) => entry.actor);

describe("the monitor's keys", () => {
  it("reply and send as the user, even from the coordinator's terminal, and keep a text that wasn't sent", async () => {
    const { sandbox } = await testTeam();
    const argv = ["sh", "-c", 'read go; exec "$@"', "sh", process.execPath, CLI, "monitor", "watch"];
    const lead = actor(sandbox, (await sandbox.openTerminal({ tab: "boss", argv })).address);
    const api = await startPuppet(lead, "api");
    const monitor = watchTerminal(sandbox, lead.address);
    const asked = api.ok("ask", "coordinator", "Cents or euros?");
    await monitor.press("\r", /▲ asking[\s\S]*r reply/);

    await monitor.press("r", /Reply to api[\s\S]*Cents or euros\?/);
    await monitor.press(`q: 円x\x7f${paste("\nand\tmore")}\x01A`, "❯ Aq: 円 and");
    await monitor.press(ESCAPE, "r reply");
    await monitor.press("r", "❯ Aq: 円 and");
    await monitor.press("\r");
    expect((await asked).answer).toMatchObject({ from: "user", text: "Aq: 円 and    more" });

    await monitor.press(`${paste("xyq")}s`, "Send to api");
    await monitor.press("--help\r", /Queued|queued/);
    expect((await api.ok("inbox")).messages).toMatchObject([{ from: "user", text: "--help" }]);
  });

  it("send no text that was typed and ended before its question showed", async () => {
    const { sandbox, lead } = await testTeam();
    const api = await startPuppet(lead, "api");
    const monitor = await openMonitor(sandbox, lead);
    await monitor.shows("❯ api");
    await monitor.press("ls -la\r", /Send to api[\s\S]*❯ +-la/);
    await monitor.press(ESCAPE, "❯ api");
    expect((await api.ok("inbox")).messages).toEqual([]);
  });

  it("go on when a row's details can't be read", async () => {
    const { sandbox, lead } = await testTeam();
    await startPuppet(lead, "api");
    await startPuppet(lead, "web");
    const monitor = await inTerminal(sandbox, ["monitor", "watch"]);
    await monitor.shows("❯ api");
    const ledger = new Ledger(sandbox.stateDir);
    onTestFinished(() => ledger.close());
    ledger.database.run("ALTER TABLE checks RENAME TO away");
    await monitor.press("j", /out of date[\s\S]*❯ web/);
    ledger.database.run("ALTER TABLE away RENAME TO checks");
    await expect.poll(monitor.screen).not.toContain("out of date");
  });

  it("ask before a close or an interrupt, and act on the row that was shown", async () => {
    const { sandbox, lead } = await testTeam();
    const { id } = await lead.library.startWorker({ name: "api", argv: OBEDIENT });
    const web = await startPuppet(lead, "web");
    const monitor = await openMonitor(sandbox, lead);
    await monitor.shows("❯ api");
    await monitor.press("xy", /Close api[\s\S]*y yes/);
    await monitor.press("n", "❯ api");
    await monitor.press("x", "Close api");
    await web.signal("blocked");
    await monitor.shows("▲ web dialog");
    await monitor.press("y", /Closed api/);
    expect(await lead.library.showWorker({ name: id })).toMatchObject({
      state: "closed",
      handoff: { summary: "all done" },
    });
    expect(await actorsOf(lead, "worker close")).toEqual(["user"]);

    await web.signal("working");
    await monitor.shows(/web +command +● working[\s\S]*api +command +· closed/);
    // Not Esc: web may be selected already, and an Esc that arrives together with the next key is read as Alt.
    await monitor.press(UP, "❯ web");
    await monitor.press("a", "a (approve) does not apply to web.");
    await monitor.press("i", "Interrupt web?");
    expect(sandbox.clientCalls("terminal.interrupt")).toEqual([]);
    await monitor.press("y", /Pressed/);
    expect(await actorsOf(lead, "worker interrupt")).toEqual(["user"]);
  });

  it("show a task's log, findings and diff, revise it, and approve only the commit that was shown", async () => {
    const board = await testBoard({ check: `echo checked it; ${CHECK}`, review: "scripted" });
    const { sandbox, lead } = board;
    await board.add("api");
    board.drive({ wait: true });
    const api = await board.worker("api");
    await api.submit({ "api.txt": "first\n" });
    const reviewer = await board.worker("api-review");
    await reviewer.report("approved", "Looks right.");
    const { head: first } = await board.held("api", "approval");
    const monitor = await openMonitor(sandbox, lead);
    await monitor.shows(/❯ api .*▲ held/);
    await monitor.press("\r", /Review .*Looks right\.[\s\S]*│ checked it[\s\S]*Diff .*1 file changed[\s\S]*\+first/);
    await monitor.press("a", `Approve api at ${first.slice(0, 12)}`);

    await api.submit({ "api.txt": "second\n" });
    await reviewer.mail();
    await reviewer.report("approved", "Still right.");
    await expect
      .poll(() => board.task("api"))
      .toMatchObject({ held: { reason: "approval" }, head: expect.not.stringMatching(first) });
    await monitor.press("y", /Failed: Approve api[\s\S]*that you have not been shown/);
    expect(board.merges()).toEqual([]);

    await monitor.press(ESCAPE, "+second");
    await monitor.press("v", "Revise api");
    await monitor.press("Say third.\r", "Revised api");
    expect(await api.mail()).toMatchObject({ from: "user", text: "Say third." });
    await api.submit({ "api.txt": "third\n" });
    await reviewer.mail();
    await reviewer.report("approved", "Good.");
    await monitor.press("\x1b[H", /Review .*Good\.[\s\S]*\+third[\s\S]*a approve/);
    await monitor.press("a", "y yes");
    await monitor.press("y", "Approved api");
    await board.reaches("api", "merged");
    expect(git(board.root, "show", "main:api.txt")).toBe("third");
    expect(await actorsOf(lead, "task approve")).toEqual(["user", "user"]);
  });

  it("retry and drop a task", async () => {
    const board = await testBoard();
    await board.add("api");
    board.drive();
    await (await board.worker("api")).order("exit", { code: 1 });
    const monitor = await openMonitor(board.sandbox, board.lead);
    await monitor.shows("t retry");
    await monitor.press("t", "Retry api?");
    await monitor.press("y", "Ended the hold on api");
    await board.resumed("api");
    await monitor.press("d", "Drop api?");
    await monitor.press("y", /api .*· dropped/);
  });

  it("don't retry a hold that has replaced the one that was shown", async () => {
    const board = await testBoard();
    await board.add("api");
    board.drive();
    await (await board.worker("api")).order("exit", { code: 1 });
    const monitor = await openMonitor(board.sandbox, board.lead);
    await monitor.shows("t retry");
    await monitor.press("t", "Retry api?");
    await board.lead.ok("task", "retry", "api");
    await (await board.resumed("api")).order("exit", { code: 2 });
    await board.held("api", "crashed");
    await monitor.press("y", "Not retried");
  });

  it("merge a worker's commit, and refuse one that has moved since it was shown", async () => {
    const { sandbox, lead } = await testTeam();
    const root = makeRepository(sandbox.root);
    git(root, "config", "user.name", "Test");
    git(root, "config", "user.email", "test@example.invalid");
    const { worktree } = await lead.library.startWorker({ name: "api", worktree: true, argv: DEAF });
    const commit = (name) => {
      writeFiles(worktree.path, { [name]: "x\n" });
      git(worktree.path, "add", name);
      git(worktree.path, "commit", "-m", name);
    };
    commit("a.txt");
    const before = git(root, "rev-parse", "main");
    const monitor = await openMonitor(sandbox, lead);
    await monitor.shows("m merge");
    await monitor.press("m", /Merge api at \w+ into main\?/);
    commit("b.txt");
    await monitor.press("y", /api was not merged\. It is now at/);
    expect(git(root, "rev-parse", "main")).toBe(before);
    await monitor.press(ESCAPE, "2 commits");
    await monitor.press("m", "y yes");
    await monitor.press("y", /Merged api/);
    expect(git(root, "show", "main:b.txt")).toBe("x");
    expect(await actorsOf(lead, "merge")).toEqual(["user", "user"]);
  });

  it("list themselves, and filter, also among closed workers that have no row", async () => {
    const { sandbox, lead } = await testTeam();
    const { id } = await lead.library.startWorker({ name: "api", argv: DEAF });
    const ledger = new Ledger(sandbox.stateDir);
    const api = ledger.workers.find(id);
    ledger.transaction(() => {
      for (let n = 0; n < 500; n++)
        ledger.workers.insert({ ...api, id: `old${n}`, name: `Old-${n}`, nameKey: `old-${n}` });
    });
    ledger.close();
    const monitor = await inTerminal(sandbox, ["monitor", "watch"]);
    await monitor.shows(/❯ api[\s\S]*Old-499[\s\S]*\+480 more/);
    await monitor.press("?", /r +reply to[\s\S]*x +close a worker[\s\S]*q +quit/);
    await monitor.press("q/OLD-7", /❯ Old-79[\s\S]*Old-7 .*closed/);
    expect(await monitor.screen()).not.toContain("api");
    await monitor.press("\r", /\/OLD-7\s*$/);
    await monitor.press(ESCAPE, /❯ api/);
  });

  it("show the end of a working agent's screen as it changes", async () => {
    const { sandbox, lead } = await testTeam();
    const api = await startPuppet(lead, "api");
    await api.signal("working");
    await api.print("compiling\n");
    const monitor = await inTerminal(sandbox, ["monitor", "watch"]);
    await monitor.shows("│ compiling");
    await monitor.press("\r", "enter back");
    await api.print("linking\n");
    await monitor.shows(/│ compiling\s+│ linking/);
  });
});
