// The Windows route, with a stand-in for hc. It shows our side of the route, not how the real hc behaves on Windows.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { currentRuntime } from "../../src/base/runtime.ts";
import { connectCore } from "../../src/core-client/connection.ts";
import { resolveEndpoint } from "../../src/core-client/endpoint.ts";
import { tempFolder } from "../support/folders.ts";
import { CORE, failure, record, scriptedCore } from "./scripted-core.ts";

const printing = (status) => `console.log(${JSON.stringify(JSON.stringify(status))})`;

function standIn(core, onStatus = printing({ core: CORE, pid: 42 })) {
  const folder = tempFolder();
  const log = join(folder, "log");
  const script = `#!${process.execPath}
    const words = process.argv.slice(2).join(" ");
    require("fs").appendFileSync(${JSON.stringify(log)}, words + "\\n");
    if (words !== "connect") { ${onStatus} }
    else process.stdin.pipe(require("net").connect(${JSON.stringify(core.path)})).on("close", () => process.exit()).pipe(process.stdout);`;
  writeFileSync(join(folder, "hc"), script, { mode: 0o755 });
  const runtime = currentRuntime({ platform: "win32", env: { PATH: folder } });
  return {
    connect: (options) => connectCore(runtime, resolveEndpoint(runtime), options),
    commands: () => readFileSync(log, "utf8").trim().split("\n"),
  };
}

describe.skipIf(process.platform === "win32")("hc connect", () => {
  test("relays calls after the preflight, and ends with the connection", async () => {
    const core = await scriptedCore({ "terminal.get": () => record("t2") });
    const hc = standIn(core);
    const connection = await hc.connect();
    expect((await connection.query("terminal.get", { terminal: "t2" })).address).toBe("t2");
    expect(hc.commands()).toEqual(["server status --json", "connect"]);
    connection.close();
    await expect.poll(() => core.sockets[0].destroyed).toBe(true);
  });

  test.each([
    ["fails", "not_in_herdr", 'console.error("not running"); process.exitCode = 1'],
    ["names no core", "core_protocol", printing({ running: false })],
  ])("is not run, as it would start a core, when the preflight %s", async (_, code, onStatus) => {
    const hc = standIn(await scriptedCore(), onStatus);
    expect((await failure(hc.connect())).code).toBe(code);
    expect(hc.commands()).toEqual(["server status --json"]);
  });

  test("a preflight that hangs times out", async () => {
    const hc = standIn(await scriptedCore(), "setInterval(() => {}, 1000)");
    expect((await failure(hc.connect({ deadlineMs: 200 }))).code).toBe("core_timeout");
  });

  test("refuses a core other than the one that the preflight saw", async () => {
    const hc = standIn(await scriptedCore(), printing({ core: CORE, pid: 41 }));
    expect((await failure(hc.connect())).message).toContain("changed between");
  });

  test("a relay that dies after a mutation leaves its outcome unknown", async () => {
    const core = await scriptedCore({ "terminal.kill": ({ socket }) => void socket.destroy() });
    const connection = await standIn(core).connect();
    expect((await failure(connection.mutate("terminal.kill", { terminal: "t2" }))).code).toBe("outcome_unknown");
  });

  test("without hc on PATH, this is outside herdr", async () => {
    const runtime = currentRuntime({ platform: "win32", env: { PATH: tempFolder() } });
    expect((await failure(connectCore(runtime, resolveEndpoint(runtime)))).message).toContain("hc is not on PATH");
  });
});
