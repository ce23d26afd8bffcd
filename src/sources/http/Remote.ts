/**
 * What the discovery and the readers of one HTTP source share.
 * @module
 */
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { type InFlight, makeInFlight } from "../../internal/concurrency.js"
import { SkillUnavailable } from "../../skill/SkillError.js"
import type { Copies } from "./copies.js"
import type { DiskCache } from "./diskCache.js"
import type { Downloader } from "./download.js"
import type { Settings } from "./options.js"

/** What the parts of one provider have in common. */
export interface Remote {
  readonly settings: Settings
  readonly scope: Scope.Scope
  readonly download: Downloader
  readonly copies: Copies
  readonly disk: DiskCache | undefined
  /** Tells the change feed that something differs from when it was last seen. */
  readonly announce: Effect.Effect<void>
}

/** What each of the two caches in memory may hold. */
export const MEMORY_BYTES = 64 * 1024 * 1024

/** What one file there costs beyond its bytes. */
export const OVERHEAD_BYTES = 1024

/** What a caller gets who was waiting when the provider's scope closed. */
export const released: Effect.Effect<never, SkillUnavailable> = Effect.failSync(
  () => new SkillUnavailable({ reason: "the provider was released" })
)

export const inFlight = <A, E>(scope: Scope.Scope): InFlight<A, E | SkillUnavailable> =>
  makeInFlight<A, E | SkillUnavailable>(scope, released)
