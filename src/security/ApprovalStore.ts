import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"

export interface StoresApprovals {
  /** Keeps a text under a key of letters, digits and hyphens. It may be dropped after `expiresAt`, in milliseconds since 1970. */
  readonly put: (key: string, value: string, expiresAt: number) => Effect.Effect<void, unknown>
  /** Removes a key and gives its text. Of all who ask at once, in any process, only one may get it. */
  readonly take: (key: string) => Effect.Effect<string | undefined, unknown>
}

const MAX_IN_MEMORY = 10_000

export const makeMemoryApprovalStore = (): StoresApprovals => {
  const held = new Map<string, { readonly value: string; readonly expiresAt: number }>()
  return {
    put: (key, value, expiresAt) =>
      Effect.map(Clock.currentTimeMillis, (now) => {
        held.delete(key)
        for (const [oldest, entry] of held) {
          if (entry.expiresAt > now && held.size < MAX_IN_MEMORY) break
          held.delete(oldest)
        }
        held.set(key, { value, expiresAt })
      }),
    take: (key) =>
      Effect.sync(() => {
        const value = held.get(key)?.value
        held.delete(key)
        return value
      })
  }
}

/** Holds pending requests and their grants. Its atomic `take` is what makes an approval good only once. */
export class ApprovalStore extends Context.Tag("effect-skills/ApprovalStore")<ApprovalStore, StoresApprovals>() {
  /** For one process. It holds the latest 10,000. */
  static readonly layerMemory: Layer.Layer<ApprovalStore> = Layer.sync(ApprovalStore, makeMemoryApprovalStore)
}
