// An upgrade deletes the package's files, its dependencies among them, under whatever is running.
import { cpSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { expect, onTestFinished, test } from "vitest";
import { packagePath, packageVersion } from "../../src/base/package.ts";
import { writeFiles } from "../support/files.ts";
import { tempFolder } from "../support/folders.ts";
import { DEAF, OBEDIENT, testTeam } from "../support/team.ts";

/** Node's own loader, as vitest's would read the files in its own way. */
const load = createRequire(import.meta.url);
const CONFIG = { ".intercom/config.json": '{"maxWorkers": 5,}' };

function install() {
  const folder = tempFolder();
  for (const part of ["package.json", "dist", "skills"])
    cpSync(packagePath(part), join(folder, part), { recursive: true });
  symlinkSync(packagePath("node_modules"), join(folder, "node_modules"));
  const dist = join(folder, "dist");
  return { dist, cli: join(dist, "cli.js"), remove: () => rmSync(folder, { recursive: true }) };
}

test("no entry point has a chunk that it could load later", () => {
  const scripts = readdirSync(packagePath("dist")).filter((name) => name.endsWith(".js"));
  expect(scripts.sort()).toEqual([
    "cli.js",
    "command.js",
    "hook.js",
    "index.js",
    "launch.js",
    "opencode.js",
    "pi.js",
    "testing.js",
  ]);
});

test("a library client that has made no call yet keeps working, and says what it can't start", async () => {
  const { sandbox, lead } = await testTeam();
  const { dist, remove } = install();
  const intercom = load(join(dist, "index.js")).createIntercom({ env: lead.env, cwd: sandbox.root });
  onTestFinished(() => intercom.close());
  remove();

  writeFiles(sandbox.root, { ...CONFIG, "team.yaml": "workers: []\nmonitor: false" });
  await intercom.up({ file: "team.yaml" });
  await intercom.startWorker({ name: "api", argv: OBEDIENT });
  await intercom.renameTab({ target: "api", title: "backend" });
  const { workers } = await intercom.closeWorkers({ names: ["api"] });
  expect(workers[0].handoff.summary).toBe("all done");
  expect((await intercom.doctor()).checks[0].detail).toContain(packageVersion());
  await expect(intercom.openMonitor()).rejects.toMatchObject({ code: "program_not_found", changed: "nothing" });
});

test("the sandbox's errors are the library's", async () => {
  const { dist, remove } = install();
  const [{ IntercomError }, { startSandbox }] = ["index.js", "testing.js"].map((name) => load(join(dist, name)));
  remove();
  await expect(startSandbox()).rejects.toBeInstanceOf(IntercomError);
});

test("an MCP server, a monitor and a waiting command keep working", async () => {
  const { sandbox, lead } = await testTeam();
  const { cli, remove } = install();
  await lead.library.startWorker({ name: "api", argv: OBEDIENT });
  await lead.library.startWorker({ name: "web", argv: DEAF });
  const run = (...args) => sandbox.openTerminal({ argv: [process.execPath, cli, ...args], keep: false });
  const [monitor, log] = [await run("monitor", "watch"), await run("log", "--follow")];
  const client = new Client({ name: "test", version: "1" });
  const server = { command: process.execPath, args: [cli, "mcp"], env: lead.env, cwd: sandbox.root };
  await client.connect(new StdioClientTransport(server));
  onTestFinished(() => client.close());
  for (const { address } of [monitor, log]) await expect.poll(() => sandbox.screen(address)).toContain("web");
  remove();

  writeFiles(sandbox.root, CONFIG);
  const use = async (name, input) => (await client.callTool({ name, arguments: input })).content[0].text;
  await use("intercom_close_worker", { names: ["api"] });
  await expect.poll(() => use("intercom_wait", {})).toMatch(/Closed api.*all done/s);
  await expect.poll(() => sandbox.screen(monitor.address)).toMatch(/api .*closed/);
  await expect.poll(() => sandbox.screen(log.address)).toContain("worker close api");
});
