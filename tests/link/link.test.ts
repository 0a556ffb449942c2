import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, mkdirSync, readdirSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import fc from "fast-check";
import { pack } from "msgpackr";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { WebSocket } from "ws";
import { currentRuntime } from "../../src/base/runtime.ts";
import { MAX_FRAME_BYTES } from "../../src/link/frames.ts";
import { Link } from "../../src/link/link.ts";
import { tempFolder } from "../support/folders.ts";
import { folderDirectory } from "./directory.ts";

const WAKE = { type: "wake" };
const activity = (text) => ({ type: "activity", worker: "w", text });

function world(state = tempFolder()) {
  const directory = folderDirectory(join(state, "rows"));
  const link = (overrides = {}, rows = directory) => {
    const made = new Link(currentRuntime(overrides), state, rows);
    onTestFinished(() => made.close());
    return made;
  };
  const hear = async (topics, on = link()) => {
    const heard = [];
    const { close } = await on.listen(topics, (signal) => heard.push(signal));
    return { heard, close, link: on };
  };
  const run = (mode, topic) => {
    const child = spawn(process.execPath, [join(import.meta.dirname, "child.ts"), mode, state, topic], {
      stdio: ["pipe", "pipe", "inherit"],
    });
    const lines = [];
    createInterface(child.stdout).on("line", (line) => lines.push(JSON.parse(line)));
    onTestFinished(() => child.kill("SIGKILL"));
    return { child, lines, ended: once(child, "close") };
  };
  const listener = async (topic) => {
    const started = run("listen", topic);
    await expect.poll(() => started.lines.shift()).toBe("ready");
    return { ...started, path: directory.find([topic])[0] };
  };
  const deadListener = async (topic) => {
    const { child, ended, path } = await listener(topic);
    child.kill("SIGKILL");
    await ended;
    expect(existsSync(path)).toBe(true);
    return path;
  };
  return { state, directory, link, hear, run, listener, deadListener };
}

describe("signals", () => {
  it("reach another process in order, before, during and after the handshake", async () => {
    const { link, listener } = world();
    const { lines } = await listener("a");
    const sender = link();
    const sent = Array.from({ length: 200 }, (_, index) => activity(`检查 ${index}`));
    for (const signal of sent) {
      sender.signal(["a"], signal);
      await new Promise(setImmediate);
    }
    await sender.close();
    await expect.poll(() => lines).toEqual(sent);
  });

  it("reach each handler of their topics once, in the same link too, and no other", async () => {
    const { hear } = world();
    const both = await hear(["a", "b"]);
    const other = await hear(["c"], both.link);
    const own = await hear(["b"]);
    own.link.signal(["a", "b"], WAKE);
    own.link.signal(["c"], activity("last"));
    await expect.poll(() => other.heard).toEqual([activity("last")]);
    expect([both.heard, own.heard]).toEqual([[WAKE], [WAKE]]);
  });

  it("stop at a closed subscription, and listening again writes nothing", async () => {
    const { hear, link, directory } = world();
    const first = await hear(["a"]);
    first.close();
    const add = vi.spyOn(directory, "add");
    const second = await hear(["a"], first.link);
    link().signal(["a"], WAKE);
    await expect.poll(() => second.heard).toEqual([WAKE]);
    expect(first.heard).toEqual([]);
    expect(add).not.toHaveBeenCalled();
  });

  it("cut long activity to fit a frame", async () => {
    const { hear, link } = world();
    const { heard } = await hear(["a"]);
    link().signal(["a"], activity("x".repeat(1 << 20)));
    await expect.poll(() => heard).toEqual([activity(`${"x".repeat(999)}…`)]);
  });

  it("leave a process that never closes its link, without holding it open", async () => {
    const { hear, run } = world();
    const { heard } = await hear(["a"]);
    await run("forget", "a").ended;
    await expect.poll(() => heard).toEqual([WAKE]);
  });

  it("load no protocol when nobody listens", async () => {
    const { hear, run } = world();
    await hear(["a"]);
    const [unheard, heard] = [run("signal", "b"), run("signal", "a")];
    await Promise.all([unheard.ended, heard.ended]);
    expect([...unheard.lines, ...heard.lines]).toEqual([{ loadedHttp: false }, { loadedHttp: true }]);
  });

  it("never throw when the directory does", async () => {
    const fail = () => {
      throw new Error("disk full");
    };
    const { hear, link } = world();
    const own = await hear(["a"], link({}, { add: fail, remove: fail, find: fail, all: fail }));
    own.link.signal(["a"], WAKE);
    await expect.poll(() => own.heard).toEqual([WAKE]);
  });
});

describe("a stopped listener", () => {
  it("doesn't hold a command, and hears it on running again", async () => {
    const { listener, run } = world();
    const { child, lines } = await listener("a");
    child.kill("SIGSTOP");
    await run("signal", "a").ended;
    child.kill("SIGCONT");
    await expect.poll(() => lines).toEqual([WAKE]);
  });

  it("loses a flood of activity but not the wake-up behind it", async () => {
    const { listener, link } = world();
    const { child, lines } = await listener("a");
    const sender = link();
    sender.signal(["a"], activity("first"));
    await expect.poll(() => lines.length).toBe(1);
    child.kill("SIGSTOP");
    for (let index = 0; index < 3000; index++) {
      sender.signal(["a"], activity("x".repeat(900)));
      if (index % 50 === 0) await new Promise(setImmediate);
    }
    sender.signal(["a"], WAKE);
    child.kill("SIGCONT");
    await expect.poll(() => lines.at(-1)).toEqual(WAKE);
    expect(lines.length).toBeLessThan(1500);
  });

  it("doesn't keep a link with unsent signals from closing", async () => {
    const { listener, link } = world();
    const { child, lines } = await listener("a");
    const sender = link();
    sender.signal(["a"], WAKE);
    await expect.poll(() => lines.length).toBe(1);
    child.kill("SIGSTOP");
    for (let index = 0; index < 1000; index++) {
      sender.signal(["a"], activity("x".repeat(900)));
      await new Promise(setImmediate);
    }
    await expect(sender.close()).resolves.toBeUndefined();
  });
});

describe("sockets", () => {
  it("sit in a private folder, and go with their rows at close", async () => {
    const { state, directory, hear } = world();
    mkdirSync(join(state, "link"), { mode: 0o755 });
    const { link } = await hear(["a", "b"]);
    expect(statSync(dirname(directory.all()[0])).mode & 0o777).toBe(0o700);
    await link.close();
    expect([directory.all(), readdirSync(join(state, "link"))]).toEqual([[], []]);
  });

  it("are not left by a close that overtakes the first listen", async () => {
    const { state, directory, link } = world();
    const early = link();
    await Promise.all([early.listen(["a"], () => {}), early.close()]);
    expect([directory.all(), readdirSync(join(state, "link"))]).toEqual([[], []]);
  });

  it("work with a 200-byte state folder and a long TMPDIR", async () => {
    const long = join(tempFolder(), "é".repeat(100));
    const { directory, hear, link } = world(long);
    const { heard } = await hear(["a"], link({ env: { TMPDIR: long } }));
    link().signal(["a"], WAKE);
    await expect.poll(() => heard).toEqual([WAKE]);
    expect(Buffer.byteLength(directory.all()[0])).toBeLessThan(104);
  });

  it("are never made behind a symlink", async () => {
    const { state, directory, hear } = world();
    const elsewhere = tempFolder();
    symlinkSync(elsewhere, join(state, "link"));
    await hear(["a"]);
    expect(directory.all()).toHaveLength(1);
    expect(readdirSync(elsewhere)).toEqual([]);
  });

  it("of a dead process are cleared by a signal", async () => {
    const { directory, link, deadListener } = world();
    const path = await deadListener("a");
    link().signal(["a"], WAKE);
    await expect.poll(() => directory.all()).toEqual([]);
    expect(existsSync(path)).toBe(false);
  });

  it("of dead processes are cleared at the first listen, listed or not, and live ones stay", async () => {
    const { directory, hear, link, listener, deadListener } = world();
    const live = await listener("live");
    const unlisted = await deadListener("a");
    directory.remove(unlisted);
    const listed = await deadListener("b");
    await hear(["c"], link({ now: () => Date.now() + 120_000 }));
    expect([listed, unlisted, live.path].map(existsSync)).toEqual([false, false, true]);
    expect(directory.find(["a", "b", "live"])).toEqual([live.path]);
  });

  it("are the only files that a bad row can get removed", async () => {
    const { state, directory, hear } = world();
    const file = join(state, "99999999-0123abcd.sock");
    writeFileSync(file, "mine");
    directory.add(file, "a");
    await hear(["b"]);
    expect(existsSync(file)).toBe(true);
  });

  it.skipIf(process.getuid() === 0)("are kept when access is denied", async () => {
    const { directory, link, deadListener } = world();
    const path = await deadListener("a");
    chmodSync(path, 0);
    const sender = link();
    sender.signal(["a"], WAKE);
    await sender.close();
    expect(directory.all()).toEqual([path]);
  });
});

describe("a bad frame", () => {
  async function afterAbuse(abuse) {
    const { directory, hear, link } = world();
    const { heard } = await hear(["a"]);
    const sender = link();
    sender.signal(["a"], activity("before"));
    await expect.poll(() => heard.length).toBe(1);
    await abuse(directory.all()[0]);
    sender.signal(["a"], activity("after"));
    await expect.poll(() => heard).toEqual([activity("before"), activity("after")]);
  }

  async function hungUpAfter(path, ...payloads) {
    const connection = new WebSocket(`ws+unix:${path}`).on("error", () => {});
    await once(connection, "open");
    for (const payload of payloads) connection.send(payload);
    await new Promise((resolve) => connection.on("close", resolve));
  }

  it.each([
    ["oversized", pack({ topics: ["a"], signal: activity("x".repeat(MAX_FRAME_BYTES)) })],
    ["text", "hello"],
    ["of another shape", pack({ topics: "a", signal: WAKE })],
    ["announcing four billion items", Buffer.from([0xdd, 0xff, 0xff, 0xff, 0xff])],
    ["nested without end", Buffer.alloc(100_000, 0x91)],
  ])("hurts only its own connection: %s", (_, payload) =>
    afterAbuse((path) => hungUpAfter(path, payload, pack({ topics: ["a"], signal: WAKE }))),
  );

  it("hurts only its own connection: damaged at random", () => {
    const valid = pack({ topics: ["z"], signal: activity("some text") });
    const damaged = fc
      .array(fc.tuple(fc.nat(valid.length - 1), fc.nat(255)), { minLength: 1, maxLength: 6 })
      .map((edits) => edits.reduce((bytes, [at, byte]) => bytes.with(at, byte), Uint8Array.from(valid)));
    const payloads = fc.sample(fc.oneof(damaged, fc.uint8Array({ maxLength: 64 })), { seed: 7, numRuns: 300 });
    return afterAbuse(async (path) => {
      for (const payload of payloads) await hungUpAfter(path, payload, "end");
    });
  });

  it("hurts only its own connection: not a WebSocket at all", () => {
    const upgrade = "GET / HTTP/1.1\r\nHost: x\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n";
    const requests = ["GET / HTTP/1.1\r\nHost: x\r\n\r\n", `${upgrade}\r\n`, `${upgrade}intercom-frames: !,wQ\r\n\r\n`];
    return afterAbuse(async (path) => {
      for (const bytes of [...requests, ...fc.sample(fc.uint8Array({ minLength: 1 }), { seed: 7, numRuns: 50 })]) {
        const socket = connect(path).on("error", () => {});
        await new Promise((resolve) => socket.resume().end(bytes).on("close", resolve));
      }
    });
  });
});
