// Begins with a released build and carries on with the current one. Both are installed from tarballs, as users do.
import { cpSync, existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { getStaticTOMLValue, parseTOML } from "toml-eslint-parser";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { packagePath } from "../../src/base/package.ts";
import { shellWord } from "../../src/base/shell-word.ts";
import { obedient, piTeam } from "../pi/team.ts";
import { listFiles, writeFiles } from "../support/files.ts";
import { tempFolder } from "../support/folders.ts";
import { commit as commitFiles, git, makeRepository } from "../support/git.ts";
import { teamWithMachines } from "../support/machines.ts";
import { call, occurrences } from "../support/model.ts";
import { WITH_REAL_AGENT } from "../support/pi.ts";
import { PROGRAM, stringsOf } from "../support/puppet.ts";
import { DEAF, testTeam } from "../support/team.ts";
import { install, installInto, packTarball, pinnedNode, run } from "./install.ts";
import { packRelease, RELEASES } from "./releases.ts";

const AGENTS = ["pi", "claude", "codex"];

const USERS_HOOKS = '{\n  "hooks": { "Stop": [{ "hooks": [{ "type": "command", "command": "say done" }] }] }\n}\n';
const USERS_FILES = {
  ".pi/agent/settings.json": '{\n\t"packages": ["npm:other"],\n\t"theme": "dark"\n}',
  ".claude/settings.json": USERS_HOOKS,
  ".claude.json": '{"mcpServers":{"db":{"command":"db"}}}',
  ".codex/hooks.json": USERS_HOOKS,
  ".codex/config.toml": '# mine\nmodel = "m"\n\n[mcp_servers.db]\ncommand = "db"\n',
};

/** It loads the library once, so it runs the released code even after the files are replaced. It reports its mail. */
const ECHO = `
const intercom = (await import(process.argv[1])).createIntercom();
for (;;) {
  for (const { id, kind, text } of (await intercom.inbox({ wait: true })).messages) {
    if (kind === "handoff_request") await intercom.handoff({ summary: "echo is done" });
    else if (kind === "question") await intercom.reply({ id, text: "echo: " + text });
    else await intercom.report({ status: "done", summary: "echo: " + text });
  }
}`;

const node = pinnedNode();
let currentTarball = "";
beforeAll(async () => {
  currentTarball = await packTarball();
});

/** Each installs the current build, given the released build's installation. */
const UPGRADES = {
  "in another folder": () => install(node, currentTarball),
  "in place": ({ project }) => installInto(project, node, currentTarball),
};

describe.each(RELEASES)("from release %s", (commit) => {
  let releasedTarball = "";
  beforeAll(async () => {
    releasedTarball = await packRelease(node, commit);
  });

  describe("beside other machines", () => {
    test("as another machine's Intercom, it is called too old, and nothing is started", async () => {
      const released = await install(node, releasedTarball);
      const { lead, box } = await teamWithMachines();
      box.install(`exec ${shellWord(node.program)} ${shellWord(cliOf(released))} "$@"`);

      for (const flags of [[], ["--worktree"]]) {
        expect((await lead.cli("worker", "start", "api", "--on", "box", ...flags, "--", ...DEAF)).error).toMatchObject({
          code: "machine_unsupported",
          changed: "nothing",
          message: "The Intercom on box is too old to run workers for another machine.",
          hint: "Install the same version of herdr-intercom on both machines.",
        });
      }
      expect((await lead.text("doctor")).stdout).toMatch(/machine box.*too old/);
      expect([box.terminals(), listFiles(box.stateDir)]).toEqual([[], []]);
      expect(await lead.ok("status")).toMatchObject({ workers: [], fences: [], unfinished: [] });

      box.install();
      expect(await lead.ok("worker", "start", "api", "--on", "box", "--", ...DEAF)).toMatchObject({
        terminal: "box/t1",
      });
    });

    test("a worker at home that still runs it exchanges mail with a worker on another machine", async () => {
      const released = await install(node, releasedTarball);
      const { lead, root, puppet, configure } = await teamWithMachines();
      // The released build refuses a configuration with machines, so they are added after its worker has started.
      configure({ machines: undefined });
      const socket = join(tempFolder(), "s");
      const before = commandLine(released, lead.env, root);
      await before("worker", "start", "old", "--", node.program, PROGRAM, socket, cliOf(released));
      const old = await stringsOf(socket);
      expect((await old.order("describe")).env.XDG_CONFIG_HOME).toBe(lead.env.XDG_CONFIG_HOME);
      configure();
      const api = await puppet("api");

      // The released build only stores its mail. The next command or wait of the current one moves it.
      await old.ok("send", "api", "from the past");
      await lead.ok("inbox");
      expect(await nextMail(api.ok)).toMatchObject([{ from: "old", text: "from the past" }]);

      const waiting = lead.ok("wait", "api");
      const question = old.ok("ask", "api", "Which port?");
      await api.ok("reply", (await nextMail(api.ok))[0].id, "8080");
      expect((await question).answer).toMatchObject({ from: "api", text: "8080" });
      await api.ok("send", "old", "from afar");
      expect(await nextMail(old.ok)).toMatchObject([{ from: "api", text: "from afar" }]);
      await api.ok("report", "done");
      expect((await waiting).messages).toMatchObject([{ from: "api", status: "done" }]);
    });
  });

  describe.each(Object.keys(UPGRADES))("upgraded %s", (way) => {
    async function installRelease() {
      const released = await install(node, releasedTarball);
      async function upgrade() {
        const current = await UPGRADES[way](released);
        expect(readFileSync(cliOf(current), "utf8")).toBe(readFileSync(packagePath("dist", "cli.js"), "utf8"));
        return current;
      }
      return { released, upgrade };
    }

    test("command workers are listed, get and send mail, ask and answer, close and resume", async () => {
      const { released, upgrade } = await installRelease();
      const { sandbox, lead } = await testTeam();
      const before = commandLine(released, lead.env, sandbox.root);
      const socket = join(tempFolder(), "s");
      const library = join(released.installed, "dist", "index.js");
      await before("worker", "start", "echo", "--", node.program, "--input-type=module", "-e", ECHO, library);
      await before("worker", "start", "api", "--", node.program, PROGRAM, socket, cliOf(released));
      const api = await stringsOf(socket);
      await before("send", "echo", "early");
      expect(await nextMail(before)).toMatchObject([{ from: "echo", text: "echo: early" }]);
      await before("send", "api", "sent before");
      const oldQuestion = api.ok("ask", "coordinator", "Asked before?");
      const [{ id: oldQuestionId }] = await nextMail(before);
      await api.ok("send", "coordinator", "unread before");
      await before("monitor", "open");
      const { workers, monitor } = await before("status");

      const after = commandLine(await upgrade(), lead.env, sandbox.root);
      expect(await after("status")).toMatchObject({
        workers: workers.map(({ id, name, terminal, stage }) => ({ id, name, terminal, stage })),
        monitor: { terminal: monitor.terminal },
        questions: [{ id: oldQuestionId, from: "api" }],
      });
      expect(await nextMail(after)).toMatchObject([{ from: "api", text: "unread before" }]);
      await after("reply", oldQuestionId, "Answered after");
      expect((await oldQuestion).answer.text).toBe("Answered after");

      await after("send", "api", "sent after");
      expect(await nextMail(api.ok)).toMatchObject([{ text: "sent before" }, { text: "sent after" }]);
      await after("send", "echo", "late");
      expect(await nextMail(after)).toMatchObject([{ from: "echo", text: "echo: late" }]);
      expect((await after("ask", "echo", "Still there?")).answer.text).toBe("echo: Still there?");
      const question = api.ok("ask", "coordinator", "Which port?");
      await after("reply", (await nextMail(after))[0].id, "8080");
      expect((await question).answer.text).toBe("8080");

      const closing = after("worker", "close", "echo", "api");
      await api.awaitRequest();
      // The close may stop the worker before this command answers.
      await api.cli("handoff", "api is done");
      expect((await closing).workers).toMatchObject([
        { name: "echo", stopped: true, handoff: { summary: "echo is done", mechanical: false } },
        { name: "api", stopped: true, handoff: { summary: "api is done", mechanical: false } },
      ]);

      rmSync(socket, { force: true });
      await after("worker", "resume", "api");
      const resumed = await stringsOf(socket);
      expect(await nextMail(resumed.ok)).toMatchObject([{ text: expect.stringContaining("api is done") }]);
      await after("monitor", "close");
      expect(await sandbox.finished(monitor.terminal)).toMatchObject({ state: "finished" });
    });

    test("a worktree worker is shown, merged and forgotten, and what an earlier forget kept is cleaned", async () => {
      const { released, upgrade } = await installRelease();
      const { lead } = await testTeam();
      const root = makeRepository(join(tempFolder(), "app"));
      git(root, "config", "user.name", "Pat");
      git(root, "config", "user.email", "pat@example.invalid");
      const before = commandLine(released, lead.env, root);
      const start = async (name) => {
        const { id, worktree } = await before("worker", "start", name, "--worktree", "--", ...DEAF);
        return { id, ...worktree, head: commitFiles(worktree.path, { [`${name}.txt`]: "one\n" }) };
      };
      const [api, web] = [await start("api"), await start("web")];
      writeFiles(api.path, { "late.txt": "two\n" });
      await before("worker", "close", "web", "--no-handoff");
      expect((await before("worker", "forget", "web")).worktree).toMatchObject({ removed: false });

      const after = commandLine(await upgrade(), lead.env, root);
      expect(await after("status")).toMatchObject({
        workers: [{ id: api.id, worktree: { git: { target: "main", ahead: 1, uncommitted: 1, merged: false } } }],
        leftovers: [{ id: web.id, worktree: web.path, branch: web.branch }],
      });
      expect((await after("worker", "diff", "api")).files).toMatchObject([{ path: "api.txt" }, { path: "late.txt" }]);
      await after("worker", "close", "api", "--no-handoff");
      await after("merge", "api", web.id, "--commit-all", "--check", "test -e late.txt");
      expect(["api.txt", "late.txt", "web.txt"].map((file) => readText(root, file))).toEqual([
        "one\n",
        "two\n",
        "one\n",
      ]);
      expect((await after("worker", "show", "api")).worktree.git).toMatchObject({ merged: true, uncommitted: 0 });

      expect((await after("worker", "forget", "api")).worktree).toMatchObject({ removed: true, branchDeleted: true });
      expect((await after("clean")).removed).toMatchObject([{ id: web.id, worktree: web.path, branch: web.branch }]);
      expect([existsSync(api.path), existsSync(web.path)]).toEqual([false, false]);
      expect(git(root, "for-each-ref", "--format=%(refname:short)", "refs/heads")).toBe("main");
    });

    test("a Pi worker gets and sends mail, asks, closes, and resumes its conversation", WITH_REAL_AGENT, async () => {
      const { released, upgrade } = await installRelease();
      const { sandbox, lead, sees } = await piTeam((seen) => {
        if (seen.news.includes("go ahead")) return call("intercom_ask", { to: "coordinator", text: "Which port?" });
        if (seen.news.includes("port 8080")) return call("intercom_report_work", { status: "done", summary: "On it." });
        return obedient(seen);
      });
      const before = commandLine(released, lead.env, sandbox.root);
      await before("worker", "start", "api", "--agent", "pi", "--task", "first task");
      await sees("first task");
      await expect.poll(() => before("worker", "show", "api")).toMatchObject({ state: "idle" });
      const { id, conversation } = await before("worker", "show", "api");

      const after = commandLine(await upgrade(), lead.env, sandbox.root);
      expect((await after("status")).workers).toMatchObject([{ id, agent: "pi", state: "idle" }]);
      await after("send", "api", "go ahead");
      const mailOf = async (kind) => (await after("history")).messages.find((message) => message.kind === kind);
      await expect.poll(() => mailOf("question")).toMatchObject({ from: "api", text: "Which port?" });
      await after("reply", (await mailOf("question")).id, "Use port 8080.");
      await expect.poll(() => mailOf("report")).toMatchObject({ from: "api", text: "On it." });

      expect((await after("worker", "close", "api")).workers).toMatchObject([
        { stopped: true, handoff: { summary: "all done", mechanical: false }, unproven: [] },
      ]);
      expect((await after("worker", "resume", "api")).workers).toMatchObject([{ id, conversationReopened: true }]);
      const resumed = await sees("You have been resumed");
      expect(resumed.text).toMatch(/first task.*Use port 8080.*all done/s);
      expect(occurrences(resumed, "first task")).toBe(1);
      expect((await after("worker", "show", "api")).conversation).toBe(conversation);
    });

    test("what `setup` wrote is recognised, updated and undone", async () => {
      const { released, upgrade } = await installRelease();
      const [updated, fresh] = [writeFiles(tempFolder(), USERS_FILES), writeFiles(tempFolder(), USERS_FILES)];
      await setUpAll(released, updated);
      const untouched = tempFolder();
      cpSync(updated, untouched, { recursive: true });

      const current = await upgrade();
      const actions = (await setUpAll(current, updated)).map(({ action }) => action);
      expect(actions).not.toContain("add");
      expect(await setUpAll(current, fresh)).toMatchObject(actions.map(() => ({ action: "add" })));
      // An update may lay out its JSON differently from a first set-up, and adds new variables at the end of their list.
      expect(valuesIn(updated)).toEqual(valuesIn(fresh));
      for (const home of [updated, untouched]) {
        await setUpAll(current, home, "--undo");
        expect(contentsOf(home)).toEqual(USERS_FILES);
      }
    });

    test.for(["claude", "codex"])("the hooks and the MCP server saved for %s still work", async (agent) => {
      const { released, upgrade } = await installRelease();
      const { sandbox, lead } = await testTeam();
      const [home, socket] = [tempFolder(), join(tempFolder(), "s")];
      const env = { ...lead.env, HOME: home, XDG_CONFIG_HOME: join(home, ".config") };
      const before = commandLine(released, env, sandbox.root);
      await before("setup", agent);
      const saved = SAVED[agent](home);

      // A puppet takes the agent's place, and runs the saved hooks inside the worker's terminal.
      const program = join(home, "agent");
      const puppet = [node.program, PROGRAM, socket].map(shellWord).join(" ");
      writeFileSync(program, `#!/bin/sh\nexec ${puppet}\n`, { mode: 0o755 });
      writeFiles(home, { ".config/herdr-intercom/config.json": { agents: { [agent]: { program } } } });
      const starting = before("worker", "start", "api", "--agent", agent);
      const worker = await stringsOf(socket);
      const hook = (name) => {
        const event = { hook_event_name: name, session_id: "11111111-1111-4111-8111-111111111111" };
        return worker.order("run", { argv: saved.hook(name), input: JSON.stringify(event) });
      };
      expect(await hook("SessionStart")).toMatchObject({ code: 0, stderr: "" });
      await starting;

      const after = commandLine(await upgrade(), env, sandbox.root);
      await after("send", "api", "sent after");
      expect(await hook(saved.deliversAt)).toMatchObject({ [saved.deliversOn]: expect.stringContaining("sent after") });

      const client = new Client({ name: "test", version: "1" });
      const { command, args } = saved.server;
      await client.connect(new StdioClientTransport({ command, args, env, cwd: sandbox.root }));
      onTestFinished(() => client.close());
      expect(await client.callTool({ name: "intercom_worker_status", arguments: {} })).toMatchObject({
        isError: false,
        content: [{ text: expect.stringContaining("api") }],
      });
    });

    test("the package saved for Pi still loads, and starts a worker", WITH_REAL_AGENT, async () => {
      const { released, upgrade } = await installRelease();
      const { sandbox, lead, openPi, sees } = await piTeam(({ news }) =>
        news.includes("hire") ? call("intercom_create_worker", { name: "api", model: "mock/a", task: "dig in" }) : "ok",
      );
      await commandLine(released, lead.env, sandbox.root)("setup", "pi");

      const after = commandLine(await upgrade(), lead.env, sandbox.root);
      (await openPi([])).enter("hire someone");
      await sees("dig in", "a");
      await after("send", "api", "sent after");
      await sees("sent after", "a");
    });
  });
});

/** How each agent would run what `setup` saved in a home, and where its hook prints mail. */
const SAVED = {
  claude: (home) => ({
    server: readJson(home, ".claude.json").mcpServers.intercom,
    hook(event) {
      // The last of Stop's hooks is the one that waits for mail.
      const { command, args } = readJson(home, ".claude/settings.json").hooks[event][0].hooks.at(
        event === "Stop" ? -1 : 0,
      );
      return [command, ...args];
    },
    deliversAt: "Stop",
    deliversOn: "stderr",
  }),
  codex: (home) => ({
    server: getStaticTOMLValue(parseTOML(readText(home, ".codex/config.toml"))).mcp_servers.intercom,
    hook: (event) => ["sh", "-c", readJson(home, ".codex/hooks.json").hooks[event][0].hooks[0].command],
    deliversAt: "PostToolUse",
    deliversOn: "stdout",
  }),
};

const cliOf = ({ installed }) => join(installed, "dist", "cli.js");
const readText = (folder, file) => readFileSync(join(folder, file), "utf8");
const readJson = (folder, file) => JSON.parse(readText(folder, file));
const contentsOf = (folder) => Object.fromEntries(listFiles(folder).map((file) => [file, readText(folder, file)]));
const sortVariables = (text) => text.replace(/(?<=^env_vars = ).*/m, (list) => JSON.stringify(JSON.parse(list).sort()));
const valuesIn = (folder) =>
  listFiles(folder).map((file) => [
    file,
    file.endsWith(".json") ? readJson(folder, file) : sortVariables(readText(folder, file)),
  ]);

/** Gives a function that runs one installation's command and returns its result. A failure throws. */
function commandLine(installation, env, cwd) {
  return async (...args) => {
    const { stdout, stderr } = await run(cwd, env, [node.program, cliOf(installation), "--json", ...args]);
    expect(stderr).toBe("");
    return JSON.parse(stdout).result;
  };
}

const nextMail = async (command) => (await command("inbox", "--wait", "--timeout", "30")).messages;

/** Runs `setup` for every agent, and gives the changes that it reports. */
async function setUpAll(installation, home, ...flags) {
  const command = commandLine(installation, { ...process.env, HOME: home }, home);
  const changes = [];
  for (const agent of AGENTS) changes.push(...(await command("setup", agent, ...flags)).changes);
  return changes;
}
