import { defineConfig } from "vitest/config";
import { COMMON } from "../../vitest.config.ts";

export default defineConfig({
  test: {
    ...COMMON,
    globalSetup: "tests/support/build.ts",
    include: ["tests/release/*.test.ts"],
    // Each file packs the checkout, which deletes and rebuilds dist/.
    fileParallelism: false,
    testTimeout: 600_000,
    hookTimeout: 600_000,
  },
});
