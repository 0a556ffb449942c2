import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

/** The files whose tests run the real Pi. Its timing is beyond a test's control, so only these get a second try. */
const WITH_REAL_AGENT = ["tests/pi/!(transcript).test.ts", "tests/ledger/upgrade.test.ts"];

/** These have a configuration and a script of their own. */
const RUN_SEPARATELY = ["tests/hosts/**", "tests/release/**"];

export const COMMON = {
  setupFiles: "tests/support/isolate.ts",
  // Tests start real processes, mostly wait for them, and must pass on a small, busy machine.
  maxWorkers: Math.max(3, availableParallelism() - 1),
  testTimeout: 90_000,
  hookTimeout: 90_000,
  expect: { poll: { timeout: 30_000, interval: 20 } },
};

const { maxWorkers, ...perProject } = COMMON;

export default defineConfig({
  test: {
    globalSetup: "tests/support/build.ts",
    maxWorkers,
    projects: [
      {
        test: {
          ...perProject,
          name: "no agent",
          include: ["tests/**/*.test.ts"],
          exclude: [...WITH_REAL_AGENT, ...RUN_SEPARATELY, "**/node_modules/**"],
        },
      },
      { test: { ...perProject, name: "real agent", include: WITH_REAL_AGENT, retry: 1 } },
    ],
  },
});
