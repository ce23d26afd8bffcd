/**
 * The conformance suite for providers, as Vitest tests.
 * @module
 */
import { describe, it } from "@effect/vitest"
import { type ConformanceOptions, checks, type Deploy, runCheck } from "./checks.js"

export type { ConformanceOptions, Deployment } from "./checks.js"
export type { FixtureSkill } from "./fixtures.js"

const TIMEOUT_MILLIS = 120_000

/** Declares the tests that every provider must pass. They run on the real clock. */
export const testProvider = (title: string, deploy: Deploy, options: ConformanceOptions = {}): void => {
  describe(title, () => {
    for (const [name, check] of Object.entries(checks))
      it.live(name, () => runCheck(check, deploy, options), TIMEOUT_MILLIS)
  })
}
