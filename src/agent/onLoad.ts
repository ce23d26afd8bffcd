/**
 * The host's hook on loading, which may give a model something else than a skill's text.
 * @module
 */
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import { awaited } from "../internal/concurrency.js"
import type { Invoker, SkillDefinition } from "../skill/Skill.js"
import type { CallOrigin } from "../skill/Tool.js"
import { WrongCall } from "./AgentTool.js"
import { contained } from "./markup.js"

/** A load that has passed every guard, before its model gets it. */
export interface Loading extends CallOrigin {
  readonly skill: SkillDefinition
  /** What the model would get. */
  readonly text: string
  readonly invoker: Invoker
  /** What followed `/name`. */
  readonly arguments?: string | undefined
  /** It repeats an earlier load, for a past message or after compaction. Do nothing here that must happen once. */
  readonly isReplay: boolean
}

type Replacement = string | undefined

/** Gives the text that the model gets instead, or `undefined` to let the load be. */
export type OnLoad = (loading: Loading) => Replacement | PromiseLike<Replacement> | Effect.Effect<Replacement, unknown>

/** The hook's text, which cannot pass for a load. A hook that fails may have been a guard, so the load fails too. */
export const replacementOf = (onLoad: OnLoad, loading: Loading): Effect.Effect<Replacement, WrongCall> =>
  awaited(() => onLoad(loading)).pipe(
    Effect.filterOrDieMessage(
      (answer) => answer === undefined || Predicate.isString(answer),
      "It must give text, or undefined."
    ),
    Effect.map((answer) => (answer === undefined || answer === loading.text ? undefined : contained(answer))),
    Effect.catchAllCause((cause) =>
      Effect.zipRight(
        Effect.logError(`The onLoad hook failed for skill "${loading.skill.name}"`, cause),
        new WrongCall({ message: "The host could not load it. Go on without it, or tell the user." })
      )
    )
  )
