/**
 * Skills that a host loads for its model, before the first step.
 * @module
 */
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import type { SkillDescriptor } from "../skill/Skill.js"
import { ApprovalDenied } from "../skill/ToolError.js"
import type { Access } from "./Access.js"
import { type Load, type LoadRequest, loadSkill, notLoaded } from "./tools/load.js"

/** By the name that the host gave: the skill as it was listed, and what came of it. */
export type Preloads = Map<string, { readonly skill: SkillDescriptor | undefined; readonly load?: Load | string }>

/**
 * Each skill's load, or a note on why there is none. A skill is read again only when its listing has changed, so the
 * system prompt keeps its bytes. A manual-only skill is loaded as if the user had invoked it.
 */
export const preload = Effect.fnUntraced(function* (
  access: Access,
  names: ReadonlyArray<string>,
  known: Preloads,
  isOffered: LoadRequest["isOffered"]
): Effect.fn.Return<Array<Load | string>> {
  const find = yield* access.finder
  const loads = new Map<string, Load | string>()
  const loaded = names.flatMap((name) => find(name, "model") ?? find(name, "user") ?? [])
  for (const name of names) {
    const invoker = find(name, "model") ? "model" : "user"
    const [skill, before] = [find(name, invoker), known.get(name)]
    if (skill === undefined) {
      const message = `"${name}" is not preloaded: there is no such skill, or it is withheld or filtered out.`
      if (before === undefined || before.skill !== undefined) yield* Effect.logWarning(message)
      known.set(name, { skill })
    } else if (before?.skill === skill && before.load !== undefined) loads.set(skill.name, before.load)
    else {
      const result = yield* Effect.either(
        loadSkill(access, { name: skill.name, invoker, isOffered, loaded, preloaded: true })
      )
      const load = Either.getOrElse(result, (failure) => notLoaded(skill.name, failure))
      // A person who has said no is not asked again. Any other failure may pass.
      const isFinal = Either.isRight(result) || result.left instanceof ApprovalDenied
      if (Either.isLeft(result) && before?.skill !== skill)
        yield* Effect.logWarning(`"${name}" is not preloaded. ${result.left.message}`)
      known.set(name, isFinal ? { skill, load } : { skill })
      loads.set(skill.name, load)
    }
  }
  return [...loads.values()]
})
