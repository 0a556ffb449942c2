import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call, gate, occurrences, type Seen } from "../support/model.ts";
import { PROGRAMS } from "./agents.ts";
import { COORDINATOR_ARGS, dutiful, inOrder, openCoordinator, startRig } from "./rig.ts";

const create = (name: string, agent: string, model = name) =>
  call("intercom_create_worker", { name, agent, model, task: `Task for ${name}` });

test("a Claude Code coordinator leads a Pi, a Claude Code and a Codex worker by tool calls alone", async () => {
  const answer = ({ text }: Seen) =>
    call("intercom_reply", { id: /id=(m\d+) kind=question/.exec(text)?.[1], text: "Use tabs" });
  const boss = inOrder(
    [["Lead the team"], create("a", "pi", "mock/a")],
    [[], create("b", "claude")],
    [[], create("c", "codex")],
    [[], call("intercom_rename_tab", { name: "b", title: "Backend" })],
    [[], call("intercom_open_monitor")],
    [["Tabs or spaces?"], answer],
    [["a is done", "b is done", "c heard: Use tabs"], call("intercom_close_worker", { names: ["a", "b", "c"] })],
    [["a hands off", "b hands off", "c hands off"], call("intercom_close_monitor")],
    [[], call("intercom_resume_worker", { names: ["b"] })],
  );
  const asking = gate();
  const c = inOrder(
    [["kind=task"], () => asking.hold(call("intercom_ask", { to: "coordinator", text: "Tabs or spaces?" }))],
    [["Use tabs"], call("intercom_report_work", { status: "done", summary: "c heard: Use tabs" })],
    [["kind=handoff_request"], dutiful],
  );
  const rig = await startRig({ script: (seen) => (({ boss, c })[seen.model] ?? dutiful)(seen) });
  const { sandbox, lead, prompt, hears, seenBy, trustHooks, rests } = rig;
  const terminal = await openCoordinator(rig, "claude");
  await prompt(terminal, "Lead the team");

  await hears("boss", "Hooks need review");
  await trustHooks((await lead.ok("worker", "show", "c")).terminal);
  await expect.poll(async () => (await lead.library.status()).monitor?.stage).toBe("submitted");
  expect(sandbox.documentText()).toContain('"Backend"');
  await rests(terminal);
  asking.release();

  const resumed = await hears("b", "Your last handoff:\nb hands off");
  expect(resumed.text).toContain("Task for b");
  const { workers, monitor } = await lead.ok("status");
  expect(workers.filter(({ stage }) => stage !== "closed").map(({ name }) => name)).toEqual(["b"]);
  expect(monitor?.stage ?? "closed").toBe("closed");
  expect(sandbox.clientCalls("terminal.kill")).toHaveLength(4);
  expect(sandbox.documentText()).toContain('"boss"');
  // Claude Code has the hooks from both the set-up and the launch.
  expect(occurrences(resumed, "kind=task")).toBe(1);
  expect(occurrences(seenBy("boss").at(-1), "b is done")).toBe(1);
  expect(seenBy("b")[0].tools).not.toContain("intercom_create_worker");
});

test("a Claude Code coordinator's wait ends for news that its hook took, and a restarted one finds its team", async () => {
  const working = gate();
  const boss = inOrder([["Begin"], create("b", "claude")], [[], call("intercom_wait")]);
  const b = inOrder([["kind=task"], (seen) => working.hold(dutiful(seen))]);
  const rig = await startRig({ script: (seen) => (seen.model === "boss" ? boss : b)(seen) });
  const { sandbox, lead, prompt, hears, seenBy, send, rests, shows } = rig;
  await lead.ok("setup", "claude");
  const twice = [
    "sh",
    "-c",
    '"$@"; echo Restart?; read _; "$@"',
    "sh",
    PROGRAMS.claude,
    "--model",
    "boss",
    ...COORDINATOR_ARGS.claude,
  ];
  const { address } = await sandbox.openTerminal({ tab: "boss", argv: twice });
  await rests(address);
  await prompt(address, "Begin");
  await working.reached;
  await expect.poll(() => seenBy("boss")).toHaveLength(2);
  working.release();
  expect((await hears("boss", "b is done")).fresh.map(({ tool }) => tool)).toContain("intercom_wait");

  await rests(address);
  await prompt(address, "/exit");
  await shows(address, "Restart?");
  await send("coordinator", "While you were away");
  sandbox.type(address, "\r");
  expect((await hears("boss", "While you were away")).text).not.toContain("b is done");
});

test("a Codex coordinator whose tools run in the shared server is refused, with the remedy", async () => {
  const rig = await startRig({ script: inOrder([["Begin"], create("c", "codex")]) });
  const { sandbox, lead, prompt, hears } = rig;
  await lead.ok("setup", "codex");
  const socket = join(sandbox.stateDir, "..", "codex.sock");
  // The server descends from the terminal that its variables name, as it does when a first Codex starts it.
  await sandbox.openTerminal({
    tab: "first",
    argv: [PROGRAMS.codex, "app-server", "--listen", `unix://${socket}`, ...COORDINATOR_ARGS.codex.slice(1)],
  });
  await expect.poll(() => existsSync(socket)).toBe(true);
  await prompt(await openCoordinator(rig, "codex", ["--remote", `unix://${socket}`]), "Begin");
  expect((await hears("boss", "can't prove which herdr terminal")).news).toContain("--no-daemon");
  expect(sandbox.clientCalls("terminal.run")).toEqual([]);
});
