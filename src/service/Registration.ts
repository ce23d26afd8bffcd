import * as Cause from "effect/Cause"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import type * as Scope from "effect/Scope"
import type { ProviderMembers } from "../provider/providerLayer.js"
import { describeCause } from "../skill/describeCause.js"
import { SkillUnavailable } from "../skill/SkillError.js"
import type { ProviderOptions } from "./ProviderEntry.js"

/** A provider that has been built and named. */
export interface Registration {
  readonly name: string
  readonly members: ProviderMembers
  readonly host: Pick<ProviderOptions, "rank" | "category" | "load">
  readonly timeout: Duration.Duration
  /** Closes on release, and with it everything that the provider holds. */
  readonly scope: Scope.Scope
}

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
  return Effect.suspend(call).pipe(
    // Disconnected, so that even a provider that ignores interruption cannot hold its caller.
    Effect.disconnect,
    Effect.catchAllCause((cause) =>
      Effect.fail(
        Option.getOrElse(Option.filter(Cause.failureOption(cause), isExpected), () => unavailable(describeCause(cause)))
      )
    ),
    Effect.timeoutFail({
      duration: provider.timeout,
      onTimeout: () => unavailable(`it did not answer within ${Duration.format(provider.timeout)}`)
    })
  )
}
