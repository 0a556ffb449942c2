import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { liveGrandchild, mutationsOf, tabsOf } from "../support/layout.ts";
import { actor, testTeam } from "../support/team.ts";

test.each(["panel", "tab"])("a monitor in a %s leaves the document exactly as it found it", async (placement) => {
  const { sandbox, lead } = await testTeam({ app: false });
  const before = sandbox.documentText();
  const { terminal } = await lead.ok("monitor", "open", "--placement", placement);
  expect(tabsOf(sandbox)).toEqual(
    placement === "panel"
      ? [["lead", terminal, lead.address]]
      : [
          ["lead", lead.address],
          ["Intercom monitor", terminal],
        ],
  );
  expect(sandbox.terminal(terminal)).toMatchObject({
    parent: null,
    keep: false,
    notify: false,
    die_with_parent: false,
  });
  expect(Object.keys(sandbox.terminal(terminal).labels)).toEqual(["intercom.token"]);

  expect(await lead.ok("monitor", "close")).toMatchObject({ terminal, stopped: true, pane: "removed" });
  expect(sandbox.documentText()).toBe(before);
  expect(await lead.ok("monitor", "close")).toMatchObject({ terminal: null });
});

test("two opens at once give one monitor", async () => {
  const { sandbox, lead } = await testTeam();
  const [first, second] = await Promise.all([lead.ok("monitor", "open"), lead.ok("monitor", "open")]);
  expect(first.terminal).toBe(second.terminal);
  expect([first.opened, second.opened].sort()).toEqual([false, true]);
  expect(mutationsOf(sandbox)).toEqual(["terminal.run", "doc.set"]);
});

describe("the monitor still closes after the user", () => {
  test.each([
    ["drags its divider", (app, monitor) => app.dragDivider(monitor, 0.6)],
    ["retitles it", (app, monitor) => app.retitlePane(monitor, "mine")],
    ["moves it", (app, monitor, lead) => app.movePane(monitor, lead, "right")],
  ])("%s", async (_what, act) => {
    const { sandbox, lead } = await testTeam({ app: false });
    const { terminal } = await lead.ok("monitor", "open");
    await act(sandbox.app, terminal, lead.address);
    await lead.ok("monitor", "close");
    expect(tabsOf(sandbox)).toEqual([["lead", lead.address]]);
  });

  test("splits beside it, and the new pane stays", async () => {
    const { sandbox, lead } = await testTeam({ app: false });
    const { terminal } = await lead.ok("monitor", "open");
    const beside = await sandbox.app.split(terminal, "right");
    await lead.ok("monitor", "close");
    expect(tabsOf(sandbox)).toEqual([["lead", beside, lead.address]]);
    expect(sandbox.terminal(beside).state).toBe("live");
  });

  test("quits it with no app to remove the pane", async () => {
    const { sandbox, lead } = await testTeam({ app: false });
    const { terminal } = await lead.ok("monitor", "open");
    await expect.poll(() => sandbox.screen(terminal)).toContain("No workers");
    sandbox.type(terminal, "\x03");
    await expect.poll(() => sandbox.terminal(terminal).state).toBe("finished");

    expect(await lead.ok("monitor", "close")).toMatchObject({ stopped: false, pane: "removed" });
    expect(tabsOf(sandbox)).toEqual([["lead", lead.address]]);
    expect(sandbox.clientCalls("terminal.kill")).toEqual([]);
  });
});

test("when the app removes the pane first, Intercom writes nothing", async () => {
  const { sandbox, lead } = await testTeam({ app: false });
  await lead.ok("monitor", "open");
  sandbox.faults.next("terminal.kill", { after: () => sandbox.app.sync() });
  expect(await lead.ok("monitor", "close")).toMatchObject({ stopped: true, pane: "already_gone" });
  expect(mutationsOf(sandbox)).toEqual(["terminal.run", "doc.set", "terminal.kill"]);
});

test("when the app wins the race for the pane, the conflict is a success", async () => {
  const { sandbox, lead } = await testTeam({ app: false });
  await lead.ok("monitor", "open");
  const race = sandbox.faults.next("doc.set", { before: () => sandbox.app.sync() });
  expect(await lead.ok("monitor", "close")).toMatchObject({ pane: "already_gone" });
  expect(race.fired).toBe(true);
});

test("it opens again after the user closes it by hand", async () => {
  const { sandbox, lead } = await testTeam();
  const first = await lead.ok("monitor", "open");
  await sandbox.app.closePane(first.terminal);
  await expect.poll(() => sandbox.terminal(first.terminal).state).toBe("finished");
  expect((await lead.text("status")).stdout).toContain(`monitor ${first.terminal} (gone)`);
  const second = await lead.ok("monitor", "open");
  expect(second.terminal).not.toBe(first.terminal);
  expect((await lead.library.status()).monitor).toMatchObject({ terminal: second.terminal, live: true });
  expect(tabsOf(sandbox)).toEqual([["lead", second.terminal, lead.address]]);
});

test("after a reboot, an open closes the old monitor and removes its pane", async () => {
  const { sandbox, lead } = await testTeam();
  const old = await lead.ok("monitor", "open");
  await sandbox.faults.reboot();
  await expect.poll(() => sandbox.terminal(lead.address).pid).not.toBeNull();
  await sandbox.app.sync();
  expect(tabsOf(sandbox)).toEqual([["lead", old.terminal, lead.address]]);
  const { terminal } = await lead.ok("monitor", "open");
  expect(tabsOf(sandbox)).toEqual([["lead", terminal, lead.address]]);
  expect(mutationsOf(sandbox)).toEqual(["terminal.run", "doc.set", "doc.set", "terminal.run", "doc.set"]);
});

test("a failed query doesn't retire it", async () => {
  const { sandbox, lead } = await testTeam();
  const { terminal } = await lead.ok("monitor", "open");
  // A monitor that is still starting asks for its own terminal, and would take the fault.
  await expect.poll(() => sandbox.screen(terminal)).toContain("No workers");
  sandbox.faults.next(({ method, params }) => method === "terminal.get" && params.terminal === terminal, {
    drop: true,
  });
  expect((await lead.cli("monitor", "open")).code).toBe(3);
  expect(await lead.ok("monitor", "open")).toMatchObject({ terminal, opened: false });
});

test("a live grandchild behind a finished child refuses the close, with no mutation sent", async () => {
  const { sandbox, lead } = await testTeam();
  const { terminal } = await lead.ok("monitor", "open");
  const grandchild = await liveGrandchild(sandbox, terminal);
  const sent = mutationsOf(sandbox);
  expect(await lead.cli("monitor", "close", "--ignore", grandchild)).toMatchObject({
    code: 4,
    error: { code: "live_descendant", changed: "nothing", message: expect.stringContaining(grandchild) },
  });
  expect(mutationsOf(sandbox)).toEqual(sent);
});

test("a child that appears after close_pending is saved takes the close back", async () => {
  const { sandbox, lead } = await testTeam();
  const { terminal } = await lead.ok("monitor", "open");
  sandbox.faults.next("terminal.list", {
    nth: 2,
    before: () => sandbox.call("terminal.run", { argv: ["cat"], parent: terminal }),
  });
  expect((await lead.cli("monitor", "close")).error).toMatchObject({ code: "live_descendant" });
  expect(await lead.ok("status")).toMatchObject({ monitor: { stage: "submitted" }, fences: [] });
});

test("unrelated terminals and edits during the close don't matter", async () => {
  const { sandbox, lead } = await testTeam();
  await lead.ok("monitor", "open");
  sandbox.faults.next("terminal.list", { nth: 2, before: () => sandbox.openTerminal({ tab: "other" }) });
  await lead.ok("monitor", "close");
  expect(tabsOf(sandbox).map(([name]) => name)).toEqual(["lead", "other"]);
});

test("an address that core has handed out again is left alone, with its pane", async () => {
  const { sandbox, lead } = await testTeam({ app: false });
  const { terminal } = await lead.ok("monitor", "open");
  await sandbox.faults.wipe({ keepId: true });
  sandbox.setDocument(null);
  const seat = await sandbox.openTerminal({ tab: "new lead" });
  const stranger = await sandbox.openTerminal({ tab: "stranger" });
  expect(stranger.address).toBe(terminal);

  expect(await actor(sandbox, seat.address).ok("monitor", "close")).toMatchObject({
    stopped: false,
    pane: "left",
    note: expect.stringContaining(terminal),
  });
  expect(sandbox.terminal(terminal).state).toBe("live");
  expect(tabsOf(sandbox)).toContainEqual(["stranger", terminal]);
});

test.each(["mod-float", "terminal-float", "stack-holds-target", "duplicate-ids"])(
  "the panel is refused in %s.json before anything runs",
  async (name) => {
    const { sandbox, lead } = await testTeam({ app: false });
    sandbox.setDocument(readFileSync(new URL(`../../fixtures/documents/${name}.json`, import.meta.url), "utf8"));
    expect(await lead.cli("monitor", "open")).toMatchObject({ code: 4, error: { changed: "nothing" } });
    expect(mutationsOf(sandbox)).toEqual([]);
  },
);
