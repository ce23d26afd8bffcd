import { availableParallelism } from "node:os"
import { defineConfig } from "vitest/config"

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts", "examples/**/*.test.ts"],
    // Loading Effect anew for each file would double the time of the suite.
    isolate: false,
    unstubEnvs: true,
    restoreMocks: true,
    // Many tests wait for a process or a server, so one worker more than there are cores keeps them busy.
    maxWorkers: Math.min(availableParallelism() + 1, 8),
    // Only a guard against hangs: many tests start real processes, on machines of any speed.
    testTimeout: 60_000,
    hookTimeout: 60_000
  }
})
