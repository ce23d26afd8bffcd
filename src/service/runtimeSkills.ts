import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { type MemorySkill, makeMemoryStore, type StoredSkill, storeSkill } from "../provider/memoryStore.js"
import { providerLayer, Rank } from "../provider/Provider.js"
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
  limits: Limits,
  generation: number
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
  const changed = registry.store.update((state) => {
    registry.count()
    return State.invalidate(state, provider, undefined)
  })
  let registered = 0
  const placesByName = new Map<string, Array<number>>()

  /**
   * A skill's instance is its service's generation and its place in the queue for its name. So a successor is another
   * skill, while the same plugin, loaded again or in another process, is the same one.
   */
  const add = (stored: StoredSkill): (() => void) => {
    const { name } = stored.content
    const places = placesByName.get(name) ?? []
    const place = (places.at(-1) ?? 0) + 1
    places.push(place)
    placesByName.set(name, places)
    const instance = generation === 0 && place === 1 ? undefined : `${generation}.${place}`
    const remove = skills.add({ ...stored, content: { ...stored.content, instance } }, `${name}#${registered++}`)
    return () => {
      remove()
      places.splice(places.indexOf(place), 1)
      if (places.length === 0) placesByName.delete(name)
    }
  }

  return Effect.fn("SkillService.register")(function* (skill: MemorySkill<AnyTool>) {
    const stored = yield* storeSkill(skill, limits, yield* Effect.context<never>())
    if (stored.content.category === "raw" && stored.content[PolicyKey] === undefined)
      return yield* new UnsecuredRawSkill({ skills: [skill.name] })
    yield* Effect.acquireRelease(
      Effect.zipLeft(
        Effect.sync(() => add(stored)),
        changed
      ),
      (remove) => Effect.zipRight(Effect.sync(remove), changed)
    )
  })
})
