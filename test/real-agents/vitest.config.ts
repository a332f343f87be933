import { join } from "node:path";
import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    root: join(import.meta.dirname, "../.."),
    include: ["test/real-agents/*.test.ts"],
    globalSetup: ["test/support/global.ts", "test/real-agents/install.ts"],
    maxWorkers: 1,
    testTimeout: 150_000,
  },
});
