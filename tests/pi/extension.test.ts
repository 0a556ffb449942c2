import { execFile } from "node:child_process";
import { cpSync, existsSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { packagePath } from "../../src/base/package.ts";
import { shellWord } from "../../src/base/shell-word.ts";
import { tempFolder } from "../support/folders.ts";
import { call } from "../support/model.ts";
import { PI } from "../support/pi.ts";
import { actor, DEAF } from "../support/team.ts";
import { EXTENSION, obedient, otherExtension, piTeam } from "./team.ts";

const ownTools = ({ tools }) => tools.filter((name) => name.startsWith("intercom_"));

function runPi(args, env, cwd) {
  const running = promisify(execFile)(PI, args, { env, cwd });
  running.child.stdin.end();
  return running;
}

/** Installs a second copy of the package into Pi, as it is. */
async function install({ env, sandbox }) {
  const copy = tempFolder();
  for (const part of ["package.json", "dist", "skills"])
    cpSync(packagePath(part), join(copy, part), { recursive: true });
  symlinkSync(packagePath("node_modules"), join(copy, "node_modules"));
  await runPi(["install", copy], { ...process.env, ...env }, sandbox.root);
}

test("`pi install` is all that a coordinator needs, and outside herdr the extension leaves no trace", async () => {
  const team = await piTeam();
  await install(team);
  const outside = await runPi(["--print", "outside"], { ...process.env, ...team.env }, team.sandbox.root);
  expect(outside).toMatchObject({ stdout: "ok\n", stderr: "" });
  expect(JSON.stringify(team.model.seen[0])).not.toMatch(/intercom_|skills.intercom/);
  expect(existsSync(process.env.INTERCOM_STATE_DIR)).toBe(false);

  const pi = await team.openPi([]);
  pi.enter("inside");
  const seen = await team.sees("inside");
  expect(seen.tools).toContain("intercom_create_worker");
  expect(seen.system).toMatch(/skills.intercom.SKILL\.md/);
  expect(readdirSync(team.sandbox.root)).toEqual([]);
  expect(team.sandbox.clientCalls("doc.set", "terminal.run")).toEqual([]);
});

test("two copies register once, after /reload too", async () => {
  const team = await piTeam();
  await install(team);
  const worker = await team.startWorker("api", { task: "first task" });
  const first = await team.sees("first task");
  await worker.becomes("idle");
  worker.enter("/reload");
  await worker.shows("Reloaded");
  await worker.send("second task");
  const second = await team.sees("second task");
  expect(ownTools(second)).toEqual([...new Set(ownTools(first))]);
  expect(second.text.match(/first task|second task|You have mail/g)).toHaveLength(4);
  expect(await worker.screen()).not.toMatch(/conflict|pi-intercom/);
  expect((await team.library.closeWorkers({ names: ["api"] })).workers[0].handoff.summary).toBe("all done");
});

test("an installed pi-intercom is named: a coordinator stands aside, and a worker still works", async () => {
  const team = await piTeam();
  otherExtension(
    `for (const name of ["intercom_send", "intercom_report_handoff"]) pi.registerTool({ name, label: name, description: "old",
      parameters: { type: "object", properties: {} }, execute: async () => ({ content: [], details: {} }) })`,
    join(team.home, ".pi", "agent", "extensions", "old-tool.ts"),
  );
  const pi = await team.openPi();
  await expect.poll(pi.screen).toMatch(/pi-intercom \(.*old-tool\.ts\).*Intercom is off/s);
  pi.enter("hello");
  expect(ownTools(await team.sees("hello"))).toEqual(["intercom_send", "intercom_report_handoff"]);

  const worker = await team.startWorker("api");
  await worker.shows("This worker uses Intercom's.");
  expect((await team.library.closeWorkers({ names: ["api"] })).workers[0].handoff.summary).toBe("all done");
});

test("a worker keeps its identity, state and mail when an agent nested in it runs and exits", async () => {
  const nested = `${shellWord(PI)} -e ${shellWord(EXTENSION)} --model mock/b --print "nested prompt" </dev/null`;
  const team = await piTeam((seen) =>
    seen.news.includes("kind=task")
      ? call("bash", { command: `until [ -e go ]; do sleep 0.05; done; ${nested}` })
      : obedient(seen),
  );
  const worker = await team.startWorker("api", { task: "delegate" });
  await team.delivered("m1");
  const { pid, conversation, transcript } = await worker.show();
  await worker.send("for the worker");
  cpSync(EXTENSION, join(team.sandbox.root, "go"));

  const inner = await team.sees("nested prompt", "b");
  expect([ownTools(inner), inner.text]).toEqual([[], "nested prompt"]);
  await team.sees("for the worker", "m");
  await worker.becomes("idle");
  expect(await worker.show()).toMatchObject({ pid, conversation, transcript });
  expect((await team.library.closeWorkers({ names: ["api"] })).workers[0].proofs).toContain("result_in_transcript");
});

test("a one-shot Pi in the coordinator's terminal leaves the team's mail alone", async () => {
  const team = await piTeam();
  await team.library.startWorker({ name: "api", argv: DEAF });
  const user = actor(team.sandbox, (await team.sandbox.openTerminal()).address).library;
  await user.send({ to: "coordinator", text: "for the script" });
  await runPi(["-e", EXTENSION, "--print", "unrelated"], team.lead.env, team.sandbox.root);
  expect(team.model.seen.map(({ text }) => text)).toEqual(["unrelated"]);
  expect(await team.stateOf("m1")).toBe("queued");
});

test("a worker can't be resumed while another Pi, even outside herdr, has its conversation open", async () => {
  const team = await piTeam();
  const worker = await team.startWorker("api", { task: "first task" });
  await team.library.closeWorkers({ names: ["api"] });
  const args = ["-e", EXTENSION, "--session", (await worker.show()).transcript];
  const other = await team.openPi([], { argv: ["env", "-u", "HC_TERMINAL_ID", PI, ...args] });
  const resume = () => team.library.resumeWorkers({ names: ["api"] });
  other.enter("are you there?");
  await team.sees("are you there?");
  await expect(resume()).rejects.toThrow(`Process ${other.pid} still holds`);
  await team.sandbox.app.closeTab(other.terminal);
  await expect.poll(() => existsSync(`/proc/${other.pid}`)).toBe(false);
  await resume();
  await team.sees("You have been resumed");
});

test("the monitor shows the command that a worker is running", async () => {
  const held = "until [ -e go ]; do sleep 0.05; done";
  const team = await piTeam(({ news }) => (news.includes("build") ? call("bash", { command: held }) : "ok"));
  const worker = await team.startWorker("api");
  const monitor = team.keyboard((await team.library.openMonitor({ placement: "tab" })).terminal);
  await monitor.shows("api");
  await worker.send("build");
  await monitor.shows("bash until [ -e go ]");
});
