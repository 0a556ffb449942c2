import { spawn } from "node:child_process";
import { once } from "node:events";
import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, it, onTestFinished } from "vitest";
import { findProgram } from "../../src/base/programs.ts";
import { currentRuntime } from "../../src/base/runtime.ts";
import { identify, identifySelf, livenessOf, sameProcess, startedAtMs } from "../../src/process/identity.ts";
import { parseStat } from "../../src/process/proc.ts";
import { ancestry, commandOf, descendants } from "../../src/process/tree.ts";
import { tempFolder } from "../support/folders.ts";

const linux = process.platform === "linux";
const coded = (code) => expect.objectContaining({ code });

/** Starts a program in a process group of its own, which ends with the test. */
function start(program, ...args) {
  const child = spawn(program, args, { detached: true });
  onTestFinished(() => {
    if (child.exitCode === null && child.signalCode === null) process.kill(-child.pid, "SIGKILL");
  });
  return child;
}

async function end(child) {
  child.kill("SIGKILL");
  await once(child, "exit");
}

describe.each(linux ? ["linux", "darwin"] : ["darwin"])("real processes, as on %s", (platform) => {
  const runtime = currentRuntime({ platform });

  it("keeps an identity through JSON until the process ends", async () => {
    const child = start("sleep", "60");
    const stored = JSON.parse(JSON.stringify(identify(runtime, child.pid)));
    expect(stored).toMatchObject({ pid: child.pid, source: platform === "linux" ? "proc" : "ps" });
    expect(sameProcess(stored, identify(runtime, child.pid))).toBe(true);
    expect(sameProcess(stored, identifySelf(runtime))).toBe(false);
    expect(livenessOf(runtime, stored)).toBe("alive");
    await end(child);
    expect(livenessOf(runtime, stored)).toBe("gone");
    for (const ask of [identify, startedAtMs, commandOf]) expect(ask(runtime, child.pid)).toBeUndefined();
    expect([ancestry(runtime, child.pid), descendants(runtime, child.pid)]).toEqual([[], []]);
  });

  it("counts a zombie as gone", async () => {
    const parent = start("sh", "-c", "sleep 60 & echo $!; exec sleep 61");
    const pid = Number(await once(parent.stdout, "data"));
    await expect.poll(() => commandOf(runtime, parent.pid)).toBe("sleep 61");
    process.kill(pid, "SIGKILL");
    await expect.poll(() => identify(runtime, pid)).toBeUndefined();
    expect(process.kill(pid, 0)).toBe(true);
    expect(descendants(runtime, parent.pid)).toEqual([]);
  });

  it("tells a reused pid from one that it can't judge", () => {
    const self = identifySelf(runtime);
    expect(livenessOf(runtime, { ...self, start: "1" })).toBe("reused");
    expect(livenessOf(runtime, { ...self, start: "" })).toBe("unknown");
    expect(livenessOf(runtime, { ...self, namespace: "pid:[1]" })).toBe("unknown");
    expect(livenessOf(runtime, { ...self, source: self.source === "ps" ? "proc" : "ps" })).toBe("unknown");
  });

  it("walks a family both ways", async () => {
    const top = start("sh", "-c", "sh -c 'sleep 62; :' & sleep 63; :");
    const commands = () => descendants(runtime, top.pid).map(({ command }) => command);
    await expect.poll(() => commands().sort()).toEqual(["sh -c sleep 62; :", "sleep 62", "sleep 63"]);
    const family = descendants(runtime, top.pid);
    const [middle, leaf] = ["sh -c sleep 62; :", "sleep 62"].map((text) => family.find((p) => p.command === text));
    const line = ancestry(runtime, leaf.pid);
    expect(line.slice(0, 4).map(({ pid }) => pid)).toEqual([leaf.pid, middle.pid, top.pid, process.pid]);
    expect(sameProcess(line[0], leaf)).toBe(true);
  });

  it("gives the start by the wall clock, whatever the caller's zone and language", () => {
    const foreign = currentRuntime({ platform, env: { ...process.env, TZ: "Asia/Tokyo", LC_ALL: "de_DE.UTF-8" } });
    const before = Date.now();
    const started = startedAtMs(foreign, start("sleep", "60").pid);
    expect(started).toBeGreaterThan(before - 3000);
    expect(started).toBeLessThan(Date.now() + 1000);
  });

  it("is not misled by a program's name", () => {
    const program = join(tempFolder(), "a) Z 1 (\nb) ");
    symlinkSync(findProgram(runtime, "sh"), program);
    const child = start(program, "-c", "read line");
    expect(ancestry(runtime, child.pid)[1].pid).toBe(process.pid);
  });

  it.each([0, -1, 1.5, Number.NaN])("refuses %s as a pid", (pid) => {
    expect(() => identify(runtime, pid)).toThrow(coded("invalid_input"));
  });
});

describe("/proc", () => {
  it.runIf(linux)("counts a process of another boot as gone", () => {
    const runtime = currentRuntime();
    expect(livenessOf(runtime, { ...identifySelf(runtime), boot: "earlier", namespace: "pid:[1]" })).toBe("gone");
  });

  const tricky = fc.string({ unit: fc.constantFrom(") ", "(", ")", " ", "\n", "Z", "S 1 ", "7", "名") });
  const stat = (pid, name, state, parent, threads, ticks) =>
    `${pid} (${name}) ${state} ${parent} 1 1 0 -1 4194304 9 0 0 0 1 2 0 0 20 0 ${threads} 0 ${ticks} 5 6 7\n`;

  it("reads the same fields whatever the name holds", () => {
    const property = fc.property(fc.nat(), tricky, fc.nat(), fc.bigInt(0n, 2n ** 64n), (pid, name, parent, ticks) => {
      expect(parseStat(stat(pid, name, "S", parent, 1, ticks))).toEqual({ pid, parent, start: String(ticks) });
    });
    fc.assert(property, { seed: 3, numRuns: 1000 });
  });

  it("never reads a cut line as another process or as a dead one", () => {
    const line = stat(12, "a) Z (b", "S", 3, 1, 456_789);
    for (let length = 0; length <= line.length; length++) {
      const read = () => parseStat(line.slice(0, length));
      if (length <= line.indexOf(" 5 6 7")) expect(read).toThrow(coded("unsupported_platform"));
      else expect(read()).toEqual({ pid: 12, parent: 3, start: "456789" });
    }
  });

  it("counts a process as running while any of its threads is", () => {
    expect(parseStat(stat(12, "a", "Z", 3, 2, 4))).toBeDefined();
    expect(parseStat(stat(12, "a", "Z", 3, 1, 4))).toBeUndefined();
  });
});

describe("a stand-in ps", () => {
  function withPs(script) {
    const folder = tempFolder();
    writeFileSync(join(folder, "ps"), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
    return currentRuntime({ platform: "darwin", env: { PATH: folder } });
  }

  it("reads BSD's padding and single-digit days", () => {
    const runtime = withPs(`
      echo '    1     0 Ss   Tue Mar  3 04:05:06 2026     /sbin/launchd'
      echo '  501     1 S+   Mon Nov  9 23:59:01 2026     node  cli.js --name a b   '
      echo '  502   501 Z+   Mon Nov  9 23:59:02 2026     <defunct>'
      echo '99998   501 R+   Tue Nov 10 00:00:00 2026     (git)'`);
    expect(startedAtMs(runtime, 1)).toBe(Date.UTC(2026, 2, 3, 4, 5, 6));
    expect(commandOf(runtime, 501)).toBe("node  cli.js --name a b");
    expect(ancestry(runtime, 99998).map(({ pid }) => pid)).toEqual([99998, 501, 1]);
    expect(descendants(runtime, 501)).toMatchObject([{ pid: 99998, start: "2026-11-10T00:00:00Z", command: "(git)" }]);
  });

  it.each([
    ["fails", () => withPs("echo 'ps: illegal option' >&2; exit 1")],
    ["is killed", () => withPs("kill -9 $$")],
    ["speaks another language", () => withPs("echo '7 1 S Di 3 Mär 04:05:06 2026 x'")],
    ["is missing", () => currentRuntime({ platform: "darwin", env: { PATH: tempFolder() } })],
  ])("proves nothing when it %s", (_, make) => {
    const runtime = make();
    expect(() => startedAtMs(runtime, 7)).toThrow(coded("unsupported_platform"));
    expect(livenessOf(runtime, { pid: 7, start: "x", boot: null, namespace: null, source: "ps" })).toBe("unknown");
    expect(identifySelf({ ...runtime, pid: 7 })).toMatchObject({ pid: 7, start: "" });
  });
});

describe("on Windows", () => {
  const runtime = currentRuntime({ platform: "win32" });

  it("proves no identity, but still tells whether a pid runs", async () => {
    const child = start("sleep", "60");
    expect(() => identify(runtime, child.pid)).toThrow(coded("unsupported_platform"));
    const named = identifySelf({ ...runtime, pid: child.pid });
    expect(livenessOf(runtime, named)).toBe("alive");
    await end(child);
    expect(livenessOf(runtime, named)).toBe("gone");
  });
});
