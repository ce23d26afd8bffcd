import { describe, it } from "@effect/vitest"
import { checks, runCheck } from "./checks.js"
import type { ConformanceOptions, Deploy } from "./Harness.js"

export type { FixtureSkill } from "./fixtures.js"
export type { ConformanceOptions, Deployment } from "./Harness.js"

const TIMEOUT_MILLIS = 120_000

/** Declares the tests that every provider must pass. They run on the real clock. */
export const testProvider = (title: string, deploy: Deploy, options: ConformanceOptions = {}): void => {
  describe(title, () => {
    for (const [name, check] of Object.entries(checks))
      it.live(name, () => runCheck(check, deploy, options), TIMEOUT_MILLIS)
  })
}
