/**
 * The conformance suite for providers, as Vitest tests.
 * @module
 */
import "../peers/effect-skills-needs-effect@3-or-use-effect-skills-v4.js"
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import { describe, it } from "vitest"
import { type ConformanceOptions, checks, type Deploy, runCheck } from "./checks.js"

export type { ConformanceOptions, Deployment } from "./checks.js"
export type { FixtureSkill } from "./fixtures.js"

const TIMEOUT_MILLIS = 120_000

/**
 * Declares the tests that every provider must pass. They run on the real clock.
 *
 * @example
 * ```ts
 * import { MemoryProvider } from "effect-skills"
 * import { testProvider } from "effect-skills/testing"
 *
 * testProvider("memory", (skills) => MemoryProvider.layer(skills), { rendersSkillFile: true })
 * ```
 */
export const testProvider = (title: string, deploy: Deploy, options: ConformanceOptions = {}): void => {
  describe(title, () => {
    for (const [name, check] of Object.entries(checks))
      it(name, { timeout: TIMEOUT_MILLIS }, async ({ signal, onTestFinished }) => {
        const running = Effect.runPromiseExit(runCheck(check, deploy, options), { signal })
        // After a timeout, the next test waits until this one's resources are released.
        onTestFinished(async () => void (await running))
        const exit = await running
        if (Exit.isFailure(exit)) throw Cause.squash(exit.cause)
      })
  })
}
