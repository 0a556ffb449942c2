import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    root: fileURLToPath(new URL("../..", import.meta.url)),
    include: ["tests/hosts/{,conformance/}*.test.ts"],
    globalSetup: "tests/support/build.ts",
    setupFiles: "tests/support/isolate.ts",
    // Much of the time goes on waiting for Codex, which looks at its queue every 10 s.
    maxWorkers: 3,
    // Every test here runs a real agent, whose timing no test controls.
    retry: 1,
    testTimeout: 260_000,
    hookTimeout: 90_000,
    expect: { poll: { timeout: 40_000, interval: 100 } },
  },
});
