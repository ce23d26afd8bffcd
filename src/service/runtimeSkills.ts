import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { type MemorySkill, storeSkill } from "../provider/memorySkill.js"
import { makeMemoryStore } from "../provider/memoryStore.js"
import { Rank } from "../provider/Provider.js"
import { providerLayer } from "../provider/providerLayer.js"
import { PolicyKey } from "../security/Policy.js"
import type { Limits } from "../skill/Limits.js"
import type { AnyTool } from "../skill/Tool.js"
import { UnsecuredRawSkill } from "../skill/ToolError.js"
import * as State from "./cacheState.js"
import { openProvider, type Registry, RUNTIME } from "./registry.js"
import type { Skills } from "./Skills.js"

/** Opens the memory provider behind `register`, so that plugins' skills take the same path as all others. */
export const makeRegister = Effect.fnUntraced(function* (
  registry: Registry,
  limits: Limits
): Effect.fn.Return<Skills["register"], never, Scope.Scope> {
  const skills = makeMemoryStore()
  const layer = providerLayer({
    ...skills.members,
    name: RUNTIME,
    rank: Rank.runtime,
    discover: () => Effect.sync(() => ({ candidates: skills.candidates() }))
  })
  const provider = yield* Effect.orDie(openProvider(registry, { layer, name: RUNTIME }, true))
  // Directly and not through a ChangeFeed, so that the next read already sees the change.
  const changed = registry.store.update((state) => State.invalidate(state, provider, undefined))
  let registered = 0

  return Effect.fn("SkillService.register")(function* (skill: MemorySkill<AnyTool>) {
    const stored = yield* storeSkill(skill, limits, yield* Effect.context<never>())
    if (stored.content.category === "raw" && stored.content[PolicyKey] === undefined)
      return yield* new UnsecuredRawSkill({ skills: [skill.name] })
    yield* Effect.acquireRelease(
      Effect.zipLeft(
        Effect.sync(() => skills.add(stored, `${skill.name}#${registered++}`)),
        changed
      ),
      (remove) => Effect.zipRight(Effect.sync(remove), changed)
    )
  })
})
