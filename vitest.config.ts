import { availableParallelism } from "node:os"
import { coverageConfigDefaults, defineConfig } from "vitest/config"
import { BaseSequencer, type TestSpecification } from "vitest/node"

// Many tests wait for a process or a server, so one worker more than there are cores keeps them busy.
const workers = Math.min(availableParallelism() + 1, 8)

// Node parses these certificates at every start, which triples the time of a small child. No test leaves loopback.
delete process.env.NODE_EXTRA_CA_CERTS

const execArgv = [
  // Effects are short-lived objects, so a larger young generation saves most collections.
  "--min-semi-space-size=64",
  "--max-semi-space-size=64",
  // Most of the old generation is loaded code, which no collection frees.
  "--initial-old-space-size=512",
  // The workers already fill the cores, so V8's background threads only take time from them.
  "--single-threaded-gc"
]

/** Checks that only run the compiler. They are slow and do not depend on Node's version. */
const compiling = ["test/types/**/*.test.ts", "test/api/**/*.test.ts", "test/{architecture,diagnostics}.test.ts"]

/** Tests that start many processes, or flood, kill or wait for them. `npm test` leaves them to CI, to stay quick. */
const slow = [
  "test/adapters/mcp/backPressure.test.ts",
  "test/adapters/wire/wire.test.ts",
  "test/builtins/{pdf-extraction,raw-database}.test.ts",
  "test/cli/{authoring,eval,lock,operating,postgres,serve,surroundings}.test.ts",
  "test/config/*.test.ts",
  "test/examples.test.ts",
  "test/provider/filesAsFolder.test.ts",
  "test/security/pending.test.ts",
  "test/sources/exit.test.ts",
  "test/sources/filesystem/randomChanges.test.ts",
  "test/sources/{git,http}/conformance.test.ts",
  "test/sources/git/{following,network}.test.ts",
  "test/sources/postgres/{database,processes}.test.ts"
]

const globalSetup = "test/support/globalSetup.ts"

/** Vitest starts the largest files first, and these are small but long: started last, one would run alone. */
const LONG = /(?:postgres\/database|conformance|sources\/exit)\.test\.ts$/

class LongFirst extends BaseSequencer {
  override async sort(files: Array<TestSpecification>) {
    const rank = ({ moduleId }: TestSpecification) => (LONG.test(moduleId) ? 0 : 1)
    return (await super.sort(files)).toSorted((left, right) => rank(left) - rank(right))
  }
}

export default defineConfig({
  test: {
    projects: [
      {
        extends: true,
        test: {
          name: "behaviour",
          include: ["test/**/*.test.ts", "examples/**/*.test.ts"],
          // The examples for Effect 4 run in a project of their own, in `test/install`.
          exclude: ["**/node_modules/**", "examples/effect-4/**", ...compiling, ...slow],
          globalSetup
        }
      },
      { extends: true, test: { name: "slow", include: slow, globalSetup } },
      { extends: true, test: { name: "compile", include: compiling } }
    ],
    // Loading Effect anew for each file would double the time of the suite.
    isolate: false,
    unstubEnvs: true,
    silent: "passed-only",
    restoreMocks: true,
    sequence: { sequencer: LongFirst },
    poolOptions: { forks: { execArgv } },
    // Equal, or the pool ends an idle worker that it has already given a file.
    minWorkers: workers,
    maxWorkers: workers,
    // Only a guard against hangs: many tests start real processes, on machines of any speed.
    testTimeout: 60_000,
    hookTimeout: 60_000,
    coverage: {
      include: ["src"],
      exclude: [...coverageConfigDefaults.exclude, "src/packaging"],
      reporter: ["text-summary", "html", "json-summary"],
      reportsDirectory: "coverage/report",
      // Of the behaviour and slow projects together. Races move the figures by a tenth or two.
      thresholds: { lines: 93.7, statements: 93.7, branches: 93.8, functions: 96.6 }
    }
  }
})
