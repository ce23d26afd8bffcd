/**
 * The providers of one service: opening, naming and following each, and the one behind `register`.
 * @module
 */
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as ExecutionStrategy from "effect/ExecutionStrategy"
import * as Exit from "effect/Exit"
import * as Layer from "effect/Layer"
import * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import { backOff } from "../internal/concurrency.js"
import { checkKnownOptions, checkText, duration, finite, text, texts } from "../internal/options.js"
import { describeCause } from "../internal/problems.js"
import { type MemorySkill, makeMemoryStore, type StoredSkill, storeSkill } from "../provider/memoryStore.js"
import { membersOf, OnWriteKey, providerLayer, Rank } from "../provider/Provider.js"
import { PolicyKey } from "../security/Policy.js"
import type { Limits } from "../skill/Limits.js"
import { ProviderNameTaken } from "../skill/SkillError.js"
import type { AnyTool } from "../skill/Tool.js"
import { UnsecuredRawSkill } from "../skill/ToolError.js"
import type { Store } from "./CatalogCache.js"
import * as State from "./cacheState.js"
import { hostWordOf } from "./HostWord.js"
import type { ProviderOptions } from "./ProviderEntry.js"
import { makeProviderLog } from "./ProviderLog.js"
import { type Registration, RUNTIME } from "./Registration.js"
import type { Skills } from "./Skills.js"

export interface Registry {
  readonly store: Store
  /** The service's own scope. No provider outlives it. */
  readonly scope: Scope.Scope
  readonly timeout: Duration.DurationInput | undefined

  /** Names that a provider's default name steps around: the parent's, and those that the host gives at start-up. */
  readonly avoidedNames: Effect.Effect<ReadonlyArray<string>>
}

const DEFAULT_TIMEOUT = Duration.seconds(10)

const firstFreeName = (base: string, taken: ReadonlySet<string>): string => {
  let name = base
  for (let number = 2; taken.has(name); number++) name = `${base}-${number}`
  return name
}

/** Turns the provider's change events into invalidations, for as long as it is registered. */
const follow = (
  store: Store,
  provider: Registration,
  changes: Stream.Stream<unknown, unknown>
): Effect.Effect<void> => {
  const invalidate = (feedFailure?: string): Effect.Effect<void> =>
    store.update((state) => State.invalidate(state, provider, feedFailure))
  return Effect.gen(function* () {
    let failures = 0
    while (true) {
      const exit = yield* Effect.exit(
        Stream.runForEachChunk(changes, () => {
          failures = 0
          return invalidate()
        })
      )
      if (Exit.isSuccess(exit)) return
      const reason = describeCause(exit.cause)
      if (failures === 0) yield* invalidate(reason)
      yield* backOff(failures++)
      // Whatever changed while nobody listened is found by asking again.
      yield* invalidate(reason)
    }
  })
}

/** Builds a provider in a scope of its own and adds it. If any step fails, nothing stays registered or open. */
export const openProvider = <E, R>(
  registry: Registry,
  options: ProviderOptions<E, R>,
  isRuntime = false
): Effect.Effect<Registration, E | ProviderNameTaken, R | Scope.Scope> =>
  Effect.uninterruptibleMask((restore) =>
    Effect.gen(function* () {
      const { store } = registry
      const scope = yield* Scope.fork(registry.scope, ExecutionStrategy.sequential)

      const open = Effect.gen(function* () {
        const members = membersOf(yield* restore(Layer.buildWithScope(options.layer, scope)))
        checkText("provider's name", members.name)
        checkKnownOptions("A provider", members, { name: text, rank: finite, timeout: duration, names: texts })
        const avoided = yield* registry.avoidedNames
        const timeout = Duration.decode(options.timeout ?? registry.timeout ?? members.timeout ?? DEFAULT_TIMEOUT)
        const wanted = options.name ?? members.name
        const provider = yield* store.modify((state): readonly [Registration | undefined, State.State] => {
          const taken = Array.from(state.providers.keys(), ({ name }) => name)
          if (wanted === RUNTIME ? !isRuntime : options.name !== undefined && taken.includes(wanted))
            return [undefined, state]
          const name = options.name ?? firstFreeName(wanted, new Set([...taken, ...avoided]))
          const added = { name, members, host: hostWordOf(options), log: makeProviderLog(name), timeout, scope }
          return [added, State.addProvider(state, added)]
        })
        if (provider === undefined) return yield* new ProviderNameTaken({ provider: wanted })

        // Discovery scopes are forked later and so close sooner. Leaving first keeps readers from a half-closed provider.
        const leave = store.update((state) => State.removeProvider(state, provider))
        yield* Scope.addFinalizer(scope, leave)
        yield* Effect.addFinalizer((exit) => Effect.zipRight(leave, Scope.close(scope, exit)))
        const following = members[OnWriteKey]?.(store.update((state) => State.invalidate(state, provider, undefined)))
        if (following !== undefined) yield* Scope.extend(following, scope)
        if (members.changes !== undefined) {
          yield* Effect.forkIn(Effect.interruptible(follow(store, provider, members.changes)), scope)
          // Lets the feed subscribe before the caller goes on.
          yield* Effect.yieldNow()
        }
        return provider
      })

      return yield* Effect.onError(open, (cause) => Scope.close(scope, Exit.failCause(cause)))
    })
  )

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
  const changed = registry.store.update((state) =>
    State.countRegistration(State.invalidate(state, provider, undefined))
  )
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
