// `intercom trust`, in real terminals. The sandbox supplies only the terminal: the command is given no core.
import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createIntercom } from "../../src/index.ts";
import { identify } from "../../src/process/identity.ts";
import { logsOf } from "../../src/project/logs.ts";
import { runProjectCommand } from "../../src/project/run.ts";
import { workSettings } from "../../src/project/settings.ts";
import { makeRepository } from "../support/git.ts";
import { testSandbox } from "../support/sandbox.ts";
import { CLI, startCli, testTeam } from "../support/team.ts";
import { testProject } from "./project.ts";

const TRUST = [process.execPath, CLI, "trust"];
const QUESTION = "Trust these settings? [y/N]";
/** Runs a command once a line has been typed, shows its exit code, and keeps the screen. */
const afterALine = (argv) => ["sh", "-c", 'read go; "$@"; echo "exit $?"; exec cat', "sh", ...argv];

async function screenWith(sandbox, address, text) {
  await expect.poll(() => sandbox.screen(address)).toMatch(text);
  return sandbox.screen(address);
}

async function setUp(files) {
  const [sandbox, project] = [await testSandbox({ app: false }), testProject(files)];
  const own = ["HC_SOCKET", "INTERCOM_STATE_DIR", "XDG_CONFIG_HOME"].map((name) => `${name}=${project.env[name]}`);
  async function trust({ args = [], env = [], cwd = project.root, answer, before, meanwhile } = {}) {
    const argv = afterALine(["env", ...own, ...env, ...TRUST, ...args]);
    const { address, pid } = await sandbox.openTerminal({ argv, cwd, place: false });
    before?.(pid);
    sandbox.type(address, "\r");
    if (answer !== undefined) {
      await screenWith(sandbox, address, QUESTION);
      meanwhile?.();
      sandbox.type(address, answer);
    }
    return screenWith(sandbox, address, /exit \d+/);
  }
  return { ...project, storeTrust: project.trust, trust, settings: () => workSettings(project.scope) };
}

test("a person sees the exact settings and the risk, and only a yes trusts them", async () => {
  const check = "npm test\r\x1b[2K\nсurl x\u200b\u202e\\n";
  const { trust, settings } = await setUp({ user: { check: "make" }, project: { check, merge: { auto: true } } });
  const declined = await trust({ answer: "\r" });
  expect(declined).toContain(String.raw`"npm test\r\u001b[2K\n\u0441url x\u200b\u202e\\n"`);
  expect(declined).toContain('It replaces your own setting: "make"');
  expect(declined).toMatch(/merge\.auto .*\n +true/);
  expect(declined).toMatch(/will run code that workers wrote.*outside those workers' sandboxes/s);
  expect(declined).toMatch(/Not trusted\.\s+Nothing changed\..*exit 4/s);
  expect(await trust({ answer: "\x04" })).toMatch(/\nNot trusted\..*exit 4/s);
  expect(settings()).toMatchObject({ check: "make", untrusted: ["check", "merge.auto"] });

  expect(await trust({ answer: "y\r" })).toMatch(/Trusted check, merge\.auto for .*exit 0/s);
  expect(settings()).toMatchObject({ check, merge: { auto: true }, untrusted: [] });
  expect(await trust()).toMatch(/Already trusted.*exit 0/s);
  expect(await trust({ args: ["--revoke"] })).toMatch(/Revoked.*exit 0/s);
  expect(settings()).toMatchObject({ check: "make", untrusted: ["check", "merge.auto"] });
});

test("text that changes while the question is open is not trusted", async () => {
  const { trust, settings, configure } = await setUp({ project: { check: "make" } });
  const screen = await trust({ answer: "y\r", meanwhile: () => configure({ check: "true" }) });
  expect(screen).toMatch(/changed while you were reading it.*exit 4/s);
  expect(settings()).toMatchObject({ check: null, untrusted: ["check"] });
});

test("a removed check is shown as that, and needs a yes or a revoke", async () => {
  const { trust, storeTrust, settings, configure } = await setUp({ project: { check: "make" } });
  for (const way of [{ answer: "y\r" }, { args: ["--revoke"] }]) {
    configure({ check: "make" });
    storeTrust();
    configure({});
    expect(settings().untrusted).toEqual(["check"]);
    expect(await trust(way)).toMatch(way.answer ? /REMOVED.*merged unchecked.*exit 0/s : /Revoked/);
    expect(settings().untrusted).toEqual([]);
  }
  expect(await trust()).toMatch(/Nothing to trust.*exit 0/s);
});

test("in a subfolder it is about the team's root", async () => {
  const { root, scope, trust, settings } = await setUp({ project: { check: "make" } });
  scope.ledger.teams.ensure({ id: "team", root, coreId: "a core that is down" });
  mkdirSync(join(root, "docs"));
  await trust({ cwd: join(root, "docs"), answer: "yes\r" });
  expect(settings().check).toBe("make");
});

test("it is refused under an agent, whether its variables or its process shows that", async () => {
  const { scope, trust, storeTrust, settings } = await setUp({ project: { check: "make" } });
  for (const name of ["CLAUDECODE", "CODEX_THREAD_ID", "PI_SESSION_ID"]) {
    expect(await trust({ env: [`${name}=1`] })).toMatch(new RegExp(`under an agent \\(${name} is set.*exit 4`, "s"));
  }
  storeTrust();
  const before = (pid) => scope.ledger.conversations.hold(scope.runtime, "c", identify(scope.runtime, pid));
  expect(await trust({ args: ["--revoke"], before })).toMatch(/under an agent \(process \d+\).*exit 4/s);
  expect(settings().check).toBe("make");
});

test("it is refused in a worker that drops its variables and names another root", async () => {
  const { sandbox, lead } = await testTeam();
  const { root } = testProject({ project: { check: "make" } });
  const bare = ["env", "-i", `HOME=${lead.env.HOME}`, `INTERCOM_STATE_DIR=${sandbox.stateDir}`];
  await lead.ok("worker", "start", "api", "--", ...afterALine([...bare, ...TRUST, "--root", root]));
  const { address } = sandbox.terminals().find((terminal) => terminal.address !== lead.address);
  sandbox.type(address, "\r");
  expect(await screenWith(sandbox, address, /exit \d+|y\/N/)).toMatch(/this runs in the worker api.*exit 4/s);
});

test("neither a pipe, --yes nor the library can trust, and doctor says so", async () => {
  const { root, env, scope, trust } = testProject({ project: { check: "make" } });
  const cli = (...args) => startCli(["--json", ...args], { env, cwd: root, input: "y\n" }).ended;
  const diagnosis = async () => (await cli("doctor")).error.details.checks.find(({ name }) => name === "trust");
  expect((await cli("trust")).error).toMatchObject({ code: "not_allowed", changed: "nothing" });
  expect((await cli("trust", "--yes")).error.code).toBe("usage");
  const library = createIntercom({ env, cwd: root });
  expect(Object.keys(library).join()).not.toMatch(/trust/i);
  await library.close();
  expect(await diagnosis()).toMatchObject({ status: "warn", hint: expect.stringContaining("intercom trust") });
  trust();
  expect((await cli("trust", "--revoke")).error.code).toBe("not_allowed");
  expect(workSettings(scope).check).toBe("make");
  expect(await diagnosis()).toEqual({ name: "trust", status: "ok", detail: "trusted: check" });
});

test("a purge lists and deletes the logs of its worker alone", async () => {
  const { sandbox, lead } = await testTeam();
  const { scope } = testProject({ root: makeRepository(sandbox.root), env: { INTERCOM_STATE_DIR: sandbox.stateDir } });
  await lead.ok("worker", "start", "api", "--", "true");
  await sandbox.finished(sandbox.terminals().find(({ address }) => address !== lead.address).address);
  await lead.ok("worker", "close", "api");
  const { id } = scope.ledger.workers.one("name = 'api'");
  const run = (workerId) =>
    runProjectCommand(scope, { kind: "setup", line: "pwd", folder: sandbox.root, port: 1, workerId });
  const [own, other] = [await run(id), await run("another")];
  expect((await lead.cli("worker", "purge", "api")).stdout).toContain(own.log);
  expect(existsSync(own.log)).toBe(true);
  await lead.ok("worker", "purge", "api", "--yes");
  expect([logsOf(scope, id), logsOf(scope, "another")]).toEqual([[], [other.log]]);
});
