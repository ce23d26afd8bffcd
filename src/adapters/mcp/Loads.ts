/**
 * Which skills each of a server's callers has loaded. MCP has no conversations, so this is what switches a skill's host
 * tools on, and what a sandbox mounts. It opens nothing else: a read is never decided by it.
 * @module
 */
import * as Effect from "effect/Effect"
import * as PubSub from "effect/PubSub"
import type * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import type { Access } from "../../agent/Access.js"
import { currentAmong } from "../../agent/Ledger.js"
import type { LoadedSkill } from "../../agent/state.js"
import { forgetful, type Memory } from "../../agent/tools/index.js"
import { perObject } from "../../internal/frozen.js"
import { Lru } from "../../internal/Lru.js"
import type { Skills } from "../../service/Skills.js"

export interface Loads {
  readonly memoryOf: (access: Access) => Memory
  /** An element whenever a load has switched host tools on for some caller of this service. */
  readonly changes: (skills: Skills) => Stream.Stream<unknown>
}

/** A connection may outlast many chats, and each command of a sandbox lays all of these out. */
const MAX_LOADED = 32
const MAX_CALLERS = 10_000

export const makeLoads: Effect.Effect<Loads, never, Scope.Scope> = Effect.gen(function* () {
  const switched = yield* Effect.acquireRelease(PubSub.unbounded<Skills>(), PubSub.shutdown)
  const callersOf = perObject((_: Skills) => new Lru<ReadonlyArray<LoadedSkill>>(MAX_CALLERS))
  return {
    changes: (skills) => Stream.filter(Stream.fromPubSub(switched), (each) => each === skills),
    memoryOf: (access) => {
      const [callers, key] = [callersOf(access.skills), JSON.stringify([access.options.caller])]
      const active = Effect.suspend(() => currentAmong(access, callers.get(key) ?? []))
      return {
        ...forgetful,
        active,
        record: ({ skill, text, hasHostTools }) => {
          const before = callers.get(key) ?? []
          const others = before.filter(({ name }) => name !== skill.name)
          // As the model's own, since a prompt does not open a manual-only skill to the tools.
          const load: LoadedSkill = { ...skill, invoker: "model", arguments: undefined }
          callers.set(key, [...others, load].slice(-MAX_LOADED), 1)
          if (hasHostTools && others.length === before.length) switched.unsafeOffer(access.skills)
          return text
        }
      }
    }
  }
})
