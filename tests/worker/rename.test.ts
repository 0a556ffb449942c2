import { expect, test } from "vitest";
import { conflictOnce, tabsOf } from "../support/layout.ts";
import { actor, DEAF, testTeam } from "../support/team.ts";

async function teamWithApi() {
  const { sandbox, lead } = await testTeam({ app: false });
  const api = await lead.library.startWorker({ name: "api", argv: DEAF });
  return { sandbox, lead, api };
}

/** Puts all the terminals of the second tab into the first. */
function mergeTabs(sandbox, into = 0, from = 1) {
  const document = sandbox.document();
  const { tabs } = document.spaces[0];
  tabs[into].root.children.push(...tabs.splice(from, 1)[0].root.children);
  sandbox.setDocument(document);
}

test("a rename changes one name, and a repeat writes nothing", async () => {
  const { sandbox, lead, api } = await teamWithApi();
  const title = '- 計画 🧭 "v2" $HOME';
  expect(await lead.ok("tab", "rename", "API", title)).toMatchObject({
    terminal: api.terminal,
    previous: "api",
    written: true,
  });
  expect(await lead.ok("tab", "rename", api.terminal, title)).toMatchObject({ written: false });
  expect(tabsOf(sandbox)).toEqual([
    ["lead", lead.address],
    [title, api.terminal],
  ]);
  expect(sandbox.clientCalls("doc.set")).toHaveLength(2);
});

test("a tab that holds the coordinator or another worker is refused", async () => {
  const { sandbox, lead } = await teamWithApi();
  await lead.library.startWorker({ name: "web", argv: DEAF });
  mergeTabs(sandbox, 1, 2);
  expect((await lead.cli("tab", "rename", "api", "x")).error).toMatchObject({
    code: "shared_tab",
    message: expect.stringContaining("web"),
  });
  mergeTabs(sandbox);
  expect((await lead.cli("tab", "rename", "api", "x")).error).toMatchObject({
    code: "shared_tab",
    message: expect.stringContaining("coordinator"),
  });
  expect(tabsOf(sandbox).map(([name]) => name)).toEqual(["lead"]);
});

test("a terminal that isn't ours needs --unmanaged, which still spares the coordinator and the caller", async () => {
  const { sandbox, lead } = await teamWithApi();
  const { address } = await sandbox.openTerminal({ tab: "by hand" });
  expect((await lead.cli("tab", "rename", address, "x")).error).toMatchObject({
    code: "not_allowed",
    hint: expect.stringContaining("--unmanaged"),
  });
  const user = actor(sandbox, address);
  for (const target of [lead.address, address]) {
    expect((await user.cli("tab", "rename", target, "x", "--unmanaged")).error).toMatchObject({ code: "shared_tab" });
  }
  await lead.ok("tab", "rename", address, "helper", "--unmanaged");
  expect(tabsOf(sandbox).map(([name]) => name)).toEqual(["lead", "api", "helper"]);
});

test("a conflict is one write, and the same command then finishes the job", async () => {
  const { sandbox, lead } = await teamWithApi();
  conflictOnce(sandbox);
  expect(await lead.cli("tab", "rename", "api", "new")).toMatchObject({ code: 5, error: { changed: "nothing" } });
  expect(sandbox.clientCalls("doc.set")).toHaveLength(2);
  expect(await lead.ok("tab", "rename", "api", "new")).toMatchObject({ written: true });
});

test("after a lost reply the same command reads first", async () => {
  const { sandbox, lead } = await teamWithApi();
  sandbox.faults.next("doc.set", { reply: "hang_up" });
  expect(await lead.cli("tab", "rename", "api", "new")).toMatchObject({ code: 6, error: { changed: "unknown" } });
  expect(await lead.ok("tab", "rename", "api", "new")).toMatchObject({ written: false });
});

test("a worker that has exited is not renamed", async () => {
  const { sandbox, lead, api } = await teamWithApi();
  await sandbox.call("terminal.kill", { terminal: api.terminal });
  expect((await lead.cli("tab", "rename", "api", "new")).error).toMatchObject({ code: "wrong_state" });
});
