import { onTestFinished } from "vitest";
import { type Sandbox, type SandboxOptions, startSandbox } from "../../src/sandbox/index.ts";
import { coreSchema } from "./schema.ts";

const FAST_APP = { tickMs: 50, flushMs: 40 };

/** A sandbox for one test. It closes when the test ends, and fails the test if a call broke core's schema. */
export async function testSandbox(options: SandboxOptions = {}): Promise<Sandbox> {
  const sandbox = await checkedSandbox(options);
  onTestFinished(sandbox.close);
  return sandbox;
}

/** The same, for a sandbox that several tests share: call `close` in `afterAll`. */
export async function checkedSandbox(options: SandboxOptions = {}): Promise<Sandbox> {
  const violations: string[] = [];
  const sandbox = await startSandbox({
    ...options,
    // A lost terminal's new shell must not run anyone's start-up files.
    env: options.env ?? { ...process.env, SHELL: "/bin/sh" },
    app: options.app === false ? false : { ...FAST_APP, ...options.app },
    onReply(call, line) {
      options.onReply?.(call, line);
      if (coreSchema && call.outcome === "ok")
        violations.push(...coreSchema.result(call.method, JSON.parse(line).result));
    },
  });
  async function close() {
    await sandbox.close();
    for (const { method, params } of sandbox.calls) violations.push(...(coreSchema?.request(method, params) ?? []));
    if (violations.length > 0) throw new Error(`Calls broke core's schema:\n${[...new Set(violations)].join("\n")}`);
  }
  return { ...sandbox, close };
}
