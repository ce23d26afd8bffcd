import { availableParallelism } from "node:os"
import { defineConfig } from "vitest/config"

// Many tests wait for a process or a server, so one worker more than there are cores keeps them busy.
const workers = Math.min(availableParallelism() + 1, 8)

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts", "examples/**/*.test.ts"],
    // Loading Effect anew for each file would double the time of the suite.
    isolate: false,
    unstubEnvs: true,
    silent: "passed-only",
    restoreMocks: true,
    // Equal, or the pool ends an idle worker that it has already given a file.
    minWorkers: workers,
    maxWorkers: workers,
    // Only a guard against hangs: many tests start real processes, on machines of any speed.
    testTimeout: 60_000,
    hookTimeout: 60_000
  }
})
