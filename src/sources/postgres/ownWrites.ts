/**
 * Telling the services of this process about its own edits, before each edit returns and with no word from the server.
 * @module
 */

import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { perObject } from "../../internal/frozen.js"
import type { Pool } from "./pool.js"

interface OwnWrites {
  /** Has `invalidate` run after each edit of the namespace, until the Scope closes. */
  readonly follow: (namespace: string) => (invalidate: Effect.Effect<void>) => Effect.Effect<void, never, Scope.Scope>
  readonly announce: (namespace: string) => Effect.Effect<void>
}

/** One for each pool, which its providers and its writers share. */
export const ownWritesOf: (pool: Pool) => OwnWrites = perObject((): OwnWrites => {
  const followers = new Map<string, Set<Effect.Effect<void>>>()
  return {
    follow: (namespace) => (invalidate) =>
      Effect.acquireRelease(
        Effect.sync(() => void followers.set(namespace, (followers.get(namespace) ?? new Set()).add(invalidate))),
        () =>
          Effect.sync(() => {
            followers.get(namespace)?.delete(invalidate)
            if (followers.get(namespace)?.size === 0) followers.delete(namespace)
          })
      ),
    announce: (namespace) => Effect.suspend(() => Effect.all([...(followers.get(namespace) ?? [])], { discard: true }))
  }
})
