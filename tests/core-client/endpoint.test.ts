// Resolving an endpoint connects to nothing, and neither do these tests.
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { currentRuntime } from "../../src/base/runtime.ts";
import { callerAddress, endpointEnvironment, resolveEndpoint } from "../../src/core-client/endpoint.ts";
import { addressCounter, isAddress } from "../../src/core-client/terminal.ts";
import { tempFolder } from "../support/folders.ts";

const runtimeWith = (env, rest = {}) =>
  currentRuntime({ env, home: "/nowhere", cwd: "/project", uid: undefined, platform: "linux", ...rest });

test("the flag beats HC_SOCKET, which beats HC_TERMINAL_SOCKET; empty variables are unset", () => {
  const env = { HC_SOCKET: "/a.sock", HC_TERMINAL_SOCKET: "/b.sock" };
  expect(resolveEndpoint(runtimeWith(env), "c.sock")).toMatchObject({ path: "/project/c.sock", source: "--socket" });
  expect(resolveEndpoint(runtimeWith(env))).toMatchObject({ path: "/a.sock", source: "HC_SOCKET" });
  expect(resolveEndpoint(runtimeWith({ ...env, HC_SOCKET: "" }))).toMatchObject({ source: "HC_TERMINAL_SOCKET" });
});

test("an empty flag is refused instead of falling back to another core", () => {
  expect(() => resolveEndpoint(runtimeWith({ HC_SOCKET: "/a.sock" }), "")).toThrow("--socket is empty");
});

test.each([
  [{ XDG_RUNTIME_DIR: "/r" }, "/r/herdr-core/default.sock"],
  [{ XDG_RUNTIME_DIR: "/r", HC_SESSION: " work " }, "/r/herdr-core/work.sock"],
  [{ XDG_RUNTIME_DIR: "", XDG_STATE_HOME: "/s", HC_SESSION: "w" }, "/s/herdr-core/w/w.sock"],
  [{}, "/nowhere/.local/state/herdr-core/default/default.sock"],
])("the default for %j is %s", (env, path) => {
  expect(resolveEndpoint(runtimeWith(env))).toMatchObject({ path, source: "default" });
});

test("a session that is a path is refused", () => {
  expect(() => resolveEndpoint(runtimeWith({ HC_SESSION: "../x" }))).toThrow("not a name");
});

test("core's configuration rules out the default, but not a named socket", () => {
  const XDG_CONFIG_HOME = tempFolder();
  mkdirSync(join(XDG_CONFIG_HOME, "herdr-core"));
  writeFileSync(join(XDG_CONFIG_HOME, "herdr-core", "config.toml"), "");
  expect(() => resolveEndpoint(runtimeWith({ XDG_CONFIG_HOME }))).toThrow(
    expect.objectContaining({ code: "not_in_herdr", hint: expect.stringContaining("intercom demo") }),
  );
  expect(resolveEndpoint(runtimeWith({ XDG_CONFIG_HOME, HC_SOCKET: "/a.sock" })).path).toBe("/a.sock");
});

test("Windows uses a named pipe as it is spelt, else the relay", () => {
  const pipe = String.raw`\\.\pipe\example`;
  const named = resolveEndpoint(runtimeWith({ HC_SOCKET: pipe }, { platform: "win32" }));
  expect(endpointEnvironment(named)).toEqual({ HC_SOCKET: pipe });
  const relay = resolveEndpoint(runtimeWith({ HC_SESSION: "work" }, { platform: "win32" }));
  expect(relay.kind).toBe("relay");
  expect(endpointEnvironment(relay)).toEqual({ HC_SESSION: "work" });
});

test("HC_TERMINAL_ID counts only for the core that set it, however its socket is spelt", () => {
  const folder = tempFolder();
  const [path, alias] = [join(folder, "a.sock"), join(folder, "alias.sock")];
  writeFileSync(path, "");
  symlinkSync(path, alias);
  const caller = (env) => {
    const runtime = runtimeWith({ HC_SOCKET: path, HC_TERMINAL_ID: "t1b", ...env });
    return callerAddress(runtime, resolveEndpoint(runtime));
  };
  expect(caller({})).toBe("t1b");
  expect(caller({ HC_TERMINAL_SOCKET: alias })).toBe("t1b");
  expect(caller({ HC_TERMINAL_SOCKET: join(folder, "b.sock") })).toBeUndefined();
  expect(caller({ HC_TERMINAL_ID: "api" })).toBeUndefined();
});

test("addresses count in core's base 30", () => {
  const counters = { t1: 1, t9: 9, t10: 10, t19: 19, t1b: 20, t1z: 39, t20: 40, t9z: 279, t100: 280 };
  for (const [address, counter] of Object.entries(counters)) expect(addressCounter(address)).toBe(counter);
  for (const text of ["t0", "t", "ta", "t1a", "t1\n", "T1", "box/t1"]) expect(isAddress(text)).toBe(false);
});
