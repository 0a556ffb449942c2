import { execFile } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, onTestFinished, test } from "vitest";
import { tempFolder } from "../support/folders.ts";
import { testSandbox } from "../support/sandbox.ts";
import { CLI, startCli } from "../support/team.ts";

const run = promisify(execFile);

/** A user inside a live herdr, played by a listener. `traces` is whatever a command did to them, or left running. */
async function outerWorld() {
  const [home, temp, socket] = [tempFolder(), tempFolder(), join(tempFolder(), "live.sock")];
  const connections = [];
  const server = createServer((connection) => connections.push(connection.destroy()));
  await once(server.listen(socket), "listening");
  onTestFinished(() => void server.close());
  const herdr = { HC_SOCKET: socket, HC_TERMINAL_SOCKET: socket, HC_TERMINAL_ID: "t1" };
  const env = { ...herdr, PATH: process.env.PATH, HOME: home, TMPDIR: temp, INTERCOM_STATE_DIR: join(home, "state") };
  async function traces() {
    const { stdout } = await run("ps", ["axeww"], { maxBuffer: 2 ** 28 });
    const running = stdout.split("\n").filter((line) => line.includes(`TMPDIR=${temp}`));
    return [...connections.map(() => "a connection"), ...readdirSync(home), ...readdirSync(temp), ...running];
  }
  return { env, cwd: home, traces };
}

describe("demo", () => {
  test("it plays the main job, reaches no inherited core, and leaves nothing behind", async () => {
    const world = await outerWorld();
    const { code, stdout, stderr } = await startCli(["demo"], world).ended;
    expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
    const inOrder = [
      "\\[lead\\] +│ +api +│ +tests",
      "GET /orders works",
      "\\[lead\\] +│ +api: in review.*t4 monitor.*│[^\\n]*tests.*t1 coordinator",
      "live descendant, t5.*exit code 4",
      "Closed api.*Left: the rate limit",
      "Closed the monitor.*\\[lead\\] +│ +tests",
      "orders: check failed.*orders: check passed.*orders: reviewer approved.*orders: merged into main",
      "receipt: started.*Name the currency.*receipt: merged into main.*Tasks: 2 merged",
      "git log.*receipt: Print a receipt.*orders: Add a function",
    ];
    expect(stdout).toMatch(new RegExp(inOrder.join(".*"), "s"));
    expect(await world.traces()).toEqual([]);
  });

  test("with --json it gives each command's own result, whatever the user has configured", async () => {
    const config = tempFolder();
    mkdirSync(join(config, "herdr-intercom"));
    writeFileSync(join(config, "herdr-intercom", "config.json"), '{"maxWorkers":1}');
    const { result } = await startCli(["demo", "--json"], { env: { ...process.env, XDG_CONFIG_HOME: config } }).ended;
    expect(result.steps.slice(-4)).toMatchObject([
      { exitCode: 4, error: { code: "live_descendant", changed: "nothing" } },
      { exitCode: 0, result: { workers: [{ name: "api", stopped: true, handoff: { mechanical: false } }] } },
      { command: ["monitor", "close"], result: { stopped: true } },
      { exitCode: 0, result: { tasks: [{ state: "merged" }, { state: "merged" }], warnings: [] } },
    ]);
  });

  test.each([
    ["Ctrl-C, twice", (child) => child.kill("SIGINT") && setImmediate(() => child.kill("SIGINT"))],
    ["a reader that has gone", (child) => child.stdout.destroy()],
  ])("after %s it stops and leaves nothing behind", async (_, interrupt) => {
    const world = await outerWorld();
    const { child, output, ended } = startCli(["demo"], world);
    await expect.poll(() => output.stdout).toContain("Started api");
    expect(await world.traces()).not.toEqual([]);
    interrupt(child);
    expect(await ended).toMatchObject({ code: 4 });
    expect(await world.traces()).toEqual([]);
  });
});

describe("sandbox", () => {
  test("a program coordinates from a placed terminal, with pipes passed through exactly, and its exit code", async () => {
    const world = await outerWorld();
    const script =
      'intercom worker start api -- cat >/dev/null; intercom layout --json >&2; cat; echo "$1" "$PWD"; exit 7';
    const args = ["sandbox", "--", "sh", "-c", script, "sh", "it's $HOME"];
    const { code, stdout, stderr } = await startCli(args, { ...world, input: "a\x04\r\nb\n" }).ended;
    expect({ code, stdout }).toEqual({ code: 7, stdout: `a\x04\r\nb\nit's $HOME ${world.cwd}\n` });
    expect(JSON.parse(stderr).result.spaces[0].tabs).toMatchObject([{ name: "coordinator" }, { name: "api" }]);
    expect(await world.traces()).toEqual([]);
  });

  test("a signal ends the program and all that it started", async () => {
    const world = await outerWorld();
    const script = "intercom worker start api -- cat; exec sleep 600";
    const { child, output, ended } = startCli(["sandbox", "--", "sh", "-c", script], world);
    await expect.poll(() => output.stdout).toContain("Started api");
    child.kill("SIGTERM");
    expect(await ended).toMatchObject({ code: 129 });
    expect(await world.traces()).toEqual([]);
  });

  test("a missing program, or one without --, is refused", async () => {
    const world = await outerWorld();
    const missing = await startCli(["--json", "sandbox", "--", "no-such-program"], world).ended;
    expect(missing).toMatchObject({ code: 2, error: { code: "program_not_found" } });
    expect(await startCli(["--json", "sandbox", "sh"], world).ended).toMatchObject({ error: { code: "usage" } });
    expect(await world.traces()).toEqual([]);
  });

  test("on a terminal it is the user's shell, with their keys, their size, and one answer to a query", async () => {
    const outer = await testSandbox();
    const { address } = await outer.openTerminal({ argv: [process.execPath, CLI, "sandbox"], env: { PS1: "ready> " } });
    const screen = () => outer.screen(address);
    await expect.poll(screen).toMatch(/stand-in for herdr.*ready>/s);
    outer.resize(address, 150, 40);
    outer.type(
      address,
      `until [ "$(stty size)" = "40 150" ]; do sleep 0.1; done; printf '\\033[5n'; head -1 | cat -v\r`,
    );
    await expect.poll(screen).toMatch(/\^\[\[0n/);
    outer.type(address, "end\r");
    await expect.poll(screen).toMatch(/^\^\[\[0nend\nready>/m);
    outer.type(address, "exit 3\r");
    expect(await outer.finished(address)).toMatchObject({ exit_code: 3 });
    expect(outer.clientCalls()).toEqual([]);
  });
});

test("tests that run inside a live herdr never connect to it", async () => {
  const world = await outerWorld();
  const root = new URL("../..", import.meta.url).pathname;
  // The inner run keeps this project's set-up, but must not bundle again under the other tests.
  const config = join(tempFolder(), "vitest.config.mjs");
  const { setupFiles } = (await import("../../vitest.config.ts")).COMMON;
  const include = ["tests/sandbox/careless.inner.ts"];
  writeFileSync(config, `export default ${JSON.stringify({ test: { setupFiles, include, testTimeout: 60_000 } })}`);
  const vitest = join(root, "node_modules", "vitest");
  const bin = join(vitest, JSON.parse(readFileSync(join(vitest, "package.json"), "utf8")).bin.vitest);
  await run(process.execPath, [bin, "run", "--root", root, "--config", config], { env: world.env });
  expect(await world.traces()).not.toContain("a connection");
  await startCli(["status"], { ...world, env: { ...world.env, INTERCOM_STATE_DIR: tempFolder() } }).ended;
  expect(await world.traces()).toContain("a connection");
});
