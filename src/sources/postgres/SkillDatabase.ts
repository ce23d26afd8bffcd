import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type * as Redacted from "effect/Redacted"
import type { DatabaseError } from "./errors.js"
import { makeFeed, type Subscribe } from "./feed.js"
import { makePool, type Pool } from "./pool.js"

/** How to reach the database, and how to learn of releases. */
export interface DatabaseOptions {
  readonly url: string | Redacted.Redacted
  /** `false` neither listens nor polls, for a one-shot command. Providers then have no `ChangeFeed`. */
  readonly watch?: boolean | undefined
  /** `false` only polls, for a pooler, a replica or a serverless host. */
  readonly listen?: boolean | undefined
  /** The time between polls. 5,000 by default. */
  readonly pollMillis?: number | undefined
  /** The pool's size, 10 by default. The listening connection is one more. */
  readonly maxConnections?: number | undefined
}

/** The one pool and listening connection that all namespaces share. Its members are not for use outside this package. */
export class SkillDatabase extends Context.Tag("effect-skills/SkillDatabase")<
  SkillDatabase,
  { readonly pool: Pool; readonly subscribe: Subscribe | undefined }
>() {
  /** Provide it once, outside `SkillService.layer`. It connects on first use, and fails only on a malformed URL. */
  static layer(options: DatabaseOptions): Layer.Layer<SkillDatabase, DatabaseError> {
    const { url, maxConnections, watch = true, listen = true, pollMillis = 5000 } = options
    return Layer.scoped(
      SkillDatabase,
      Effect.gen(function* () {
        const pool = yield* makePool(url, maxConnections)
        return { pool, subscribe: watch ? yield* makeFeed(pool, { listen, pollMillis }) : undefined }
      })
    )
  }
}
