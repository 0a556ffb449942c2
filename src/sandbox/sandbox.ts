import { mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../base/errors.ts";
import { currentRuntime, type Environment, type Runtime } from "../base/runtime.ts";
import { IntercomError } from "../index.ts";
import { IDLE_PROGRAM, StandInApp } from "./app/app.ts";
import { Core } from "./core/core.ts";
import { decodeExactly } from "./core/json.ts";
import { type Libraries, loadLibraries } from "./core/libraries.ts";
import { Line, type Peer } from "./core/line.ts";
import { assertMachineName } from "./core/machine-methods.ts";
import { killByEnvironment } from "./core/processes.ts";
import type { TerminalRecord } from "./core/record.ts";
import { Server } from "./core/server.ts";
import { createFaults } from "./faults.ts";
import type { JoinedMachine, MachineOptions, Sandbox, SandboxOptions, TerminalOptions } from "./types.ts";

const LAYOUT = "herdr-app";
const HERDR_VARIABLES = /^(HC|HERDR|INTERCOM)_/;
/** A socket's path is limited in length, and must also hold the sandbox's folder and the socket's name. */
const LONGEST_TEMP = 56;
const MACHINE_TIMEOUT_MS = 30_000;

/** Starts a stand-in core and app in a private folder. Call `close` when done. */
export async function startSandbox(options: SandboxOptions = {}): Promise<Sandbox> {
  return (await start(options, false)).sandbox;
}

interface Started {
  readonly sandbox: Sandbox;
  readonly core: Core;
  readonly server: Server;
}

async function start(options: SandboxOptions, hasOwnHome: boolean): Promise<Started> {
  const runtime = currentRuntime({ env: options.env ?? process.env });
  const libraries = await requireLibraries(runtime);
  const folder = makeFolder(runtime);
  const [socket, appSocket] = [join(folder, "hc.sock"), join(folder, "app.sock")];
  const [stateDir, root] = [join(folder, "state"), join(folder, "project")];
  const home: Record<string, string> = hasOwnHome ? { HOME: join(folder, "home") } : {};
  for (const each of [stateDir, root, ...Object.values(home)]) mkdirSync(each, { mode: 0o700 });
  const env = { ...withoutHerdr(runtime.env), ...home, HC_SOCKET: socket, INTERCOM_STATE_DIR: stateDir };

  const { coreVersion: version = "0.1.18", heartbeatMs = 15_000 } = options;
  const core = new Core({ libraries, version, heartbeatMs, socket, env, cwd: root });
  const server = new Server(core, options.onReply);
  const app = new StandInApp(appSocket, options.app || {});
  const machines: Sandbox[] = [];
  let closed: Promise<void> | undefined;

  const sandbox: Sandbox = {
    socket,
    stateDir,
    root,
    app,
    faults: createFaults(core, server),
    calls: server.calls,
    clientCalls: (...methods) =>
      server.calls.filter(
        ({ from, method }) => from === "client" && (methods.length === 0 || methods.includes(method)),
      ),
    environment: (terminal) => ({ ...env, ...(terminal && { HC_TERMINAL_ID: terminal, HC_TERMINAL_SOCKET: socket }) }),
    openTerminal: (terminal = {}) => openTerminal(sandbox, app, terminal),
    call: <Result>(method: string, params: object = {}) => server.call("sandbox", method, params) as Promise<Result>,
    addMachine,
    document: () => JSON.parse(sandbox.documentText()),
    documentText: () => core.documents.get(LAYOUT).value.text,
    setDocument(value) {
      const exact = typeof value === "string" ? decodeExactly(value) : value;
      core.documents.set(LAYOUT, exact, core.documents.get(LAYOUT).version);
    },
    terminals: () => core.records(),
    terminal: (address) => core.find(address).snapshot(),
    screen: async (address, history = 0) => (await core.find(address).screen.read(history)).text,
    onOutput: (address, listener, { mirror = false } = {}) => core.find(address).watch(listener, mirror),
    finished: async (address) => core.find(address).finished,
    type(address, keys) {
      const terminal = core.find(address);
      terminal.lastHumanKeyMs = Date.now();
      terminal.write(keys);
    },
    resize: (address, cols, rows) => core.find(address).resize(cols, rows),
    close() {
      closed ??= close();
      return closed;
    },
  };

  async function addMachine(name: string, given: MachineOptions = {}): Promise<JoinedMachine> {
    assertMachineName(core, name);
    const { timeoutMs = MACHINE_TIMEOUT_MS, env: own, ...rest } = given;
    const { PATH, SHELL } = runtime.env;
    const there = await start({ ...rest, env: { PATH, SHELL, ...own } }, true);
    machines.push(there.sandbox);
    const peer: Peer = { core: there.core, call: (...call) => there.server.call("peer", ...call) };
    const line = new Line(core.events, name, peer, timeoutMs);
    core.lines = [...core.lines, line];
    for (const each of [server, there.server]) each.attach(line);
    return { ...there.sandbox, id: line.id, line };
  }

  async function close(): Promise<void> {
    await Promise.all([app.close(), server.close(), ...machines.map((machine) => machine.close())]);
    await core.close();
    await killByEnvironment([`INTERCOM_STATE_DIR=${stateDir}`]);
    rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  }

  try {
    if (options.app === false) app.pause();
    await Promise.all([server.listen(socket, "client"), server.listen(appSocket, "app")]);
    return { sandbox, core, server };
  } catch (error) {
    await sandbox.close();
    throw error;
  }
}

async function requireLibraries({ platform }: Runtime): Promise<Libraries> {
  if (platform === "win32") {
    throw new IntercomError("unsupported_platform", "The sandbox needs Unix PTYs.", { hint: "Run it in WSL." });
  }
  return loadLibraries().catch((cause) => {
    const reason = messageOf(cause).split("\n")[0];
    throw new IntercomError("unsupported_platform", `The sandbox can't load its terminal packages: ${reason}`, {
      hint: "It needs the optional dependencies @lydell/node-pty and @xterm/headless. Install Intercom again with `--include=optional`.",
      cause,
    });
  });
}

function makeFolder({ temp }: Runtime): string {
  const real = realpathSync(temp);
  return mkdtempSync(join(Buffer.byteLength(real) <= LONGEST_TEMP ? real : realpathSync("/tmp"), "intercom-"));
}

function withoutHerdr(env: Environment): Record<string, string> {
  return Object.fromEntries(
    Object.entries(env).flatMap(([name, value]) =>
      value === undefined || HERDR_VARIABLES.test(name) ? [] : [[name, value]],
    ),
  );
}

async function openTerminal(sandbox: Sandbox, app: StandInApp, options: TerminalOptions): Promise<TerminalRecord> {
  const { argv = IDLE_PROGRAM, tab = "", place = true, keep = place, ...rest } = options;
  const run = { ...rest, argv, keep, outlive_parent: true, no_notify: true };
  return place ? sandbox.terminal(await app.openTab(run, tab, sandbox.root)) : sandbox.call("terminal.run", run);
}
