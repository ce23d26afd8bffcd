/**
 * A provider as the service holds it, and the one way to call it: under a timeout, and with no failure but its
 * contract's.
 * @module
 */
import * as Cause from "effect/Cause"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import type * as Scope from "effect/Scope"
import { describeCause } from "../internal/problems.js"
import type { SourceMembers } from "../provider/Provider.js"
import { SkillUnavailable } from "../skill/SkillError.js"
import type { HostWord } from "./HostWord.js"
import type { ProviderLog } from "./ProviderLog.js"

/** A provider that has been built and named. */
export interface Registration {
  readonly name: string
  readonly members: SourceMembers
  readonly host: HostWord
  readonly log: ProviderLog
  readonly timeout: Duration.Duration
  /** Closes on release, and with it everything that the provider holds. */
  readonly scope: Scope.Scope
}

/** The name of the provider behind `register`. */
export const RUNTIME = "runtime"

export const sourceErrorTags = [
  "SkillUnavailable",
  "SkillAccessDenied",
  "SkillVerificationFailed",
  "InvalidSkill",
  "LimitExceeded"
] as const
export const getErrorTags = [...sourceErrorTags, "SkillNotFound"] as const

/** Calls a provider under its timeout. A throw, a defect or an error outside the contract becomes `SkillUnavailable`. */
export const callProvider = <A, E, R>(
  provider: Registration,
  expectedTags: ReadonlyArray<string>,
  call: () => Effect.Effect<A, E, R>
): Effect.Effect<A, E | SkillUnavailable, R> => {
  const unavailable = (reason: string): SkillUnavailable => new SkillUnavailable({ provider: provider.name, reason })
  const isExpected = (failure: E): boolean => expectedTags.some((tag) => Predicate.isTagged(failure, tag))
  const settled = (exit: Exit.Exit<A, E>): Effect.Effect<A, E | SkillUnavailable> => {
    if (Exit.isSuccess(exit)) return exit
    const expected = Option.filter(Cause.failureOption(exit.cause), isExpected)
    return Effect.fail(Option.getOrElse(expected, () => unavailable(describeCause(exit.cause))))
  }
  const outcome = (fiber: Fiber.RuntimeFiber<A, E>): Effect.Effect<Exit.Exit<A, E>, SkillUnavailable> =>
    // Most calls to a local provider end within their first turn, and a timer would cost more than they do.
    Effect.flatMap(Effect.yieldNow(), () => {
      const exit = fiber.unsafePoll()
      if (exit !== null) return Effect.succeed(exit)
      return Effect.timeoutFail(Fiber.await(fiber), {
        duration: provider.timeout,
        onTimeout: () => unavailable(`it did not answer within ${Duration.format(provider.timeout)}`)
      })
    })
  // In a fiber that nobody waits to stop, so that even a provider that ignores interruption cannot hold its caller.
  return Effect.acquireUseRelease(
    Effect.forkDaemon(Effect.interruptible(Effect.suspend(call))),
    (fiber) => Effect.flatMap(outcome(fiber), settled),
    Fiber.interruptFork
  )
}

export const usedAfterClose: Effect.Effect<never> = Effect.dieMessage(
  "The SkillService was used after its scope closed."
)
