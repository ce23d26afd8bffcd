import { defineConfig } from "vitest/config"

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts", "examples/**/*.test.ts"],
    // Only a guard against hangs: many tests start real processes, on machines of any speed.
    testTimeout: 60_000,
    hookTimeout: 60_000
  }
})
