import type * as Effect from "effect/Effect"
import type { Resource, SkillOrigin } from "../../skill/Skill.js"
import type { GetError, ListResourcesError, ReadResourceError } from "../../skill/SkillError.js"

/** One skill's files, whatever its layout. The bytes are the cache's own. */
export interface Reader {
  readonly origin: SkillOrigin
  readonly skillFile: Effect.Effect<Uint8Array, GetError>
  /** Nothing if the skill has none. */
  readonly sidecar: Effect.Effect<Uint8Array | undefined, GetError>
  readonly resource: (path: string) => Effect.Effect<Uint8Array, ReadResourceError>
  readonly list: Effect.Effect<ReadonlyArray<Resource>, ListResourcesError>
}
