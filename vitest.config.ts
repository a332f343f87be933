import { configDefaults, defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    exclude: [...configDefaults.exclude, "test/real-agents/**"],
    globalSetup: ["test/support/global.ts"],
    // Most tests wait on child processes or the disk, so more files than cores run at once.
    maxWorkers: Number(process.env.TEST_WORKERS ?? 3),
    testTimeout: 120_000,
    hookTimeout: 240_000,
  },
});
