import { execFile } from "node:child_process";
import { realpathSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, onTestFinished } from "vitest";
import { startSandbox } from "../../src/sandbox/index.ts";
import { tempFolder } from "../support/folders.ts";
import { coreSchema } from "../support/schema.ts";
import { openWire } from "./wire.ts";

const realBinary = process.env.INTERCOM_TEST_HC;

/** Declares the same tests for the sandbox and, where `INTERCOM_TEST_HC` names `hc`, for a private real core. */
export function onEveryCore(declare: (connect: () => ReturnType<typeof connectTo>) => void) {
  const cores = { sandbox: () => startSandbox({ app: false }), ...(realBinary && { "real core": startRealCore }) };
  describe.each(Object.entries(cores))("%s", (_, start) => {
    let core: { socket: string; close(): Promise<unknown> };
    beforeAll(async () => {
      core = await start();
    });
    afterAll(() => core?.close());
    declare(() => connectTo(core.socket));
  });
}

/** Its socket, configuration and state all lie in a new folder, so it is nobody's live core. */
async function startRealCore() {
  const home = realpathSync(tempFolder());
  const socket = join(home, "hc.sock");
  const folders = { HOME: home, XDG_CONFIG_HOME: home, XDG_STATE_HOME: home, XDG_RUNTIME_DIR: home };
  const env = { ...folders, PATH: process.env.PATH, SHELL: "/bin/sh", HC_SOCKET: socket };
  const hc = (...args: string[]) => promisify(execFile)(realBinary, args, { env });
  await hc("ls");
  return { socket, close: () => hc("server", "stop") };
}

async function connectTo(path: string) {
  const wire = await openWire(path);
  async function call(method: string, params = {}) {
    const result = await wire.call(method, params);
    expect(coreSchema?.result(method, result) ?? []).toEqual([]);
    return result;
  }
  return {
    ...wire,
    path,
    call,
    get: (terminal: string) => call("terminal.get", { terminal }),
    screen: async (terminal: string) => (await call("terminal.read", { terminal })).text,
    /** Lets a script go on from `read`. The reply is not checked, as the terminal may be gone by then. */
    pressEnter: (terminal: string) => wire.ask("terminal.keys", { terminal, keys: ["enter"] }),
    /** Runs a shell script in a terminal that is killed when the test ends. */
    async run(script: string, params = {}) {
      const record = await call("terminal.run", { argv: ["/bin/sh", "-c", script], cwd: "/", ...params });
      onTestFinished(async () => void (await wire.ask("terminal.kill", { terminal: record.address })));
      return record;
    },
  };
}

/** A shell command that reports a status. */
export const report = (pairs: string, end = "\\033\\\\") => `printf '\\033]7501;${pairs}${end}'`;
