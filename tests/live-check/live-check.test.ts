import { exec } from "node:child_process";
import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { tempFolder } from "../support/folders.ts";
import { actor, CLI, DEAF, testTeam } from "../support/team.ts";

const LIVE = ["doctor", "--live", "--yes"];

async function window(options = {}) {
  const { sandbox, lead: plain } = await testTeam(options);
  const temp = tempFolder();
  const lead = actor(sandbox, plain.address, { env: { TMPDIR: temp } });
  const picture = async () => ({
    terminals: sandbox.terminals().map(({ address, state }) => `${address} ${state}`),
    panes: sandbox.documentText().match(/"terminal":"t\w+"|"name":"[^"]*"/g),
    files: readdirSync(temp),
  });
  const mutations = () => sandbox.clientCalls("terminal.run", "terminal.kill", "terminal.rm", "doc.set").length;
  return { sandbox, lead, temp, picture, mutations };
}

const having = (verdict, { checks }) => checks.filter((check) => check.verdict === verdict).map(({ name }) => name);

test("every assumption holds on the stand-ins, and the user's team is left exactly as it was", async () => {
  const { sandbox, lead, picture } = await window();
  await lead.library.startWorker({ name: "doctor-check", argv: DEAF });
  await lead.library.openMonitor();
  await sandbox.app.renameTab(lead.address, "secret project");
  sandbox.faults.setMachines([{ name: "secret-host", state: "disconnected" }]);
  const team = async () => {
    const { teams, coordinator, monitor } = await lead.library.status({ all: true });
    return { teams: teams.length, coordinator, monitor, log: await lead.library.log() };
  };
  const before = [await picture(), await team()];

  const { code, stdout, stderr } = await lead.text(...LIVE);
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  expect(stdout.match(/^held /gm)).toHaveLength(10);
  expect(stdout).toContain("Nothing was left behind.");
  expect(stdout).not.toMatch(/secret|\/\w|\bt\d\b/);
  expect([await picture(), await team()]).toEqual(before);
});

test("it asks first, and refuses a worker", async () => {
  const { sandbox, lead, mutations } = await window();
  const { error } = await lead.cli("doctor", "--live");
  expect(error).toMatchObject({ code: "confirmation_required", next: [{ input: { live: true, yes: true } }] });
  expect((await actor(sandbox, undefined).cli(...LIVE)).error.code).toBe("not_in_herdr");
  const argv = ["sh", "-c", '"$@"; cat', "sh", process.execPath, CLI];
  const person = await sandbox.openTerminal({ argv: [...argv, "doctor", "--live"] });
  await expect.poll(() => sandbox.screen(person.address)).toContain("Go ahead? [y/N]");
  sandbox.type(person.address, "n\r");
  await expect.poll(() => sandbox.screen(person.address)).toContain("Not confirmed.");
  expect(mutations()).toBe(0);
  expect(existsSync(`${sandbox.stateDir}/ledger.db`)).toBe(false);

  const { terminal } = await lead.library.startWorker({ name: "api", argv: [...argv, ...LIVE, "--root", "/"] });
  await expect.poll(() => sandbox.screen(terminal)).toContain("A worker can't run the live check.");
});

test("without an app, the app's part could not be checked", async () => {
  const { lead, picture } = await window({ app: false });
  const before = await picture();
  const result = await lead.ok(...LIVE);
  expect(having("unchecked", result)).toEqual(["where_label", "where_follows", "keep", "pane_removal"]);
  expect(having("did_not_hold", result)).toEqual([]);
  expect(await picture()).toEqual(before);
});

test("an app that labels in another way, turns keep on and leaves dead panes is reported", async () => {
  const { sandbox, lead, picture } = await window({ app: false });
  const before = await picture();
  const misbehave = async ({ params: { terminal } }) => {
    await sandbox.call("terminal.label", { terminal, labels: { where: "secret place" } });
  };
  sandbox.faults.next("terminal.label", { after: misbehave });
  sandbox.faults.next("terminal.run", {
    nth: 2,
    before: () => sandbox.call("terminal.keep", { terminal: "t2", keep: true }),
  });
  const { code, error } = await lead.cli(...LIVE);
  expect([code, error.code, error.changed]).toEqual([3, "core_unsupported", "nothing"]);
  expect(having("did_not_hold", error.details)).toEqual(["where_label", "where_follows", "keep", "pane_removal"]);
  expect(JSON.stringify(error)).not.toContain("secret");
  expect(await picture()).toEqual(before);
});

test.each([
  ["the worker's tab meets a conflict", "doc.set", { refuse: "conflict" }, "conflict"],
  ["the monitor is refused", "terminal.run", { nth: 2, refuse: "spawn_failed" }, "core_refused"],
  ["the worker's kill is refused", "terminal.kill", { nth: 2, refuse: "invalid_params" }, "core_refused"],
])("nothing is left if %s", async (_, method, fault, code) => {
  const { sandbox, lead, picture } = await window();
  const before = await picture();
  sandbox.faults.next(method, fault);
  const { error } = await lead.cli(...LIVE);
  expect(error).toMatchObject({ code, changed: "nothing" });
  expect(having("unchecked", error.details)).toContain("handoff");
  expect(having("did_not_hold", error.details)).toEqual([]);
  expect(await picture()).toEqual(before);
});

test.each([1, 2, 3])("nothing is left after Ctrl+C during start number %i", async (nth) => {
  const { sandbox, lead, picture } = await window();
  const before = await picture();
  const { child, ended } = lead.start(LIVE);
  sandbox.faults.next("terminal.run", { nth, before: () => child.kill("SIGINT") });
  expect((await ended).error).toMatchObject({ code: "cancelled", changed: "nothing" });
  expect(await picture()).toEqual(before);
});

test.each([
  ["the worker's start", "terminal.run", 1, true],
  ["the child's start", "terminal.run", 3, false],
  ["the monitor's kill", "terminal.kill", 1, true],
  ["the worker's kill", "terminal.kill", 2, true],
])("a lost reply to %s stops it, with commands that finish the clean-up", async (_, method, nth, fenced) => {
  const { sandbox, lead, picture, mutations } = await window();
  const before = await picture();
  const lost = sandbox.faults.next(method, { nth, reply: "hang_up" }).done.then(mutations);
  const { code, error } = await lead.cli(...LIVE);
  expect([code, error.changed, mutations()]).toEqual([6, "unknown", await lost]);
  expect(error.hint.includes(`the fence ${error.details.fence}`)).toBe(fenced);
  expect(error.details.text).not.toMatch(/\/\w/);

  const bin = tempFolder();
  writeFileSync(`${bin}/intercom`, `#!/bin/sh\nexec '${process.execPath}' '${CLI}' "$@"\n`, { mode: 0o755 });
  const env = { ...lead.env, PATH: `${bin}:${lead.env.PATH}` };
  for (const command of error.details.commands) await promisify(exec)(command, { env });
  const after = await picture();
  expect({ ...after, terminals: after.terminals.filter((text) => text.endsWith("live")) }).toEqual(before);
});
