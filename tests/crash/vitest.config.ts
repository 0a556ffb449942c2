// The sweep takes its size from `--mode`, which doesn't reach the projects of the main configuration.
import { defineConfig } from "vitest/config";
import { COMMON } from "../../vitest.config.ts";

export default defineConfig({
  test: {
    ...COMMON,
    include: ["tests/crash/*.test.ts", "tests/lifecycle/rounds.test.ts"],
    globalSetup: "tests/support/build.ts",
  },
});
