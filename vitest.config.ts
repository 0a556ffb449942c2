import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["tests/**/*.test.ts"],
    exclude: ["tests/hosts/**", "tests/release/**", "**/node_modules/**"],
    globalSetup: "tests/support/build.ts",
    setupFiles: "tests/support/isolate.ts",
    // Tests start real processes, mostly wait for them, and must pass on a small, busy machine.
    maxWorkers: Math.max(3, availableParallelism() - 1),
    testTimeout: 90_000,
    hookTimeout: 90_000,
    expect: { poll: { timeout: 30_000, interval: 20 } },
  },
});
