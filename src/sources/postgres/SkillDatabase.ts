/**
 * The database as a service, which the providers of all its namespaces and the publisher share.
 * @module
 */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { InvalidOptions } from "../../skill/SkillError.js"
import { decodeOptions } from "../../system/options.js"
import { makeFeed, type Subscribe } from "./feed.js"
import { DatabaseOptions, SUBJECT } from "./options.js"
import { makePool, type Pool } from "./pool.js"

/** The one pool and listening connection that all namespaces share. Its members are not for use outside this package. */
export class SkillDatabase extends Context.Tag("effect-skills/SkillDatabase")<
  SkillDatabase,
  { readonly pool: Pool; readonly subscribe: Subscribe | undefined }
>() {
  /** Provide it once, outside `SkillService.layer`. It connects on first use, and fails only on wrong options. */
  static layer(options: DatabaseOptions): Layer.Layer<SkillDatabase, InvalidOptions> {
    return Layer.scoped(
      SkillDatabase,
      Effect.gen(function* () {
        const {
          url,
          maxConnections,
          listen = true,
          poll = 5000
        } = yield* decodeOptions(SUBJECT, DatabaseOptions, options)
        const pool = yield* makePool(url, maxConnections)
        const subscribe = poll === false ? undefined : yield* makeFeed(pool, { listen, pollMillis: poll })
        return { pool, subscribe }
      })
    )
  }
}
