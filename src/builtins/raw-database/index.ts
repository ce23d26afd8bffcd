/**
 * The `raw-database` skill: SQL on PostgreSQL or SQLite, under the host's policy.
 * @module
 */
import "../../peers/effect-skills-needs-effect@3-or-use-effect-skills-v4.js"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as MemoryProvider from "../../provider/MemoryProvider.js"
import { Rank, type SkillProvider } from "../../provider/Provider.js"
import * as SecureSkill from "../../security/SecureSkill.js"
import type { InvalidOptions } from "../../skill/SkillError.js"
import { decodeOptions, requirePolicy } from "../../system/options.js"
import { NAME, Options } from "./Database.js"
import { layerPostgres } from "./postgres.js"
import { skill } from "./skill.js"
import { layerSqlite } from "./sqlite.js"

export {
  Database,
  DatabaseUnavailable,
  type Rows,
  type Statement,
  StatementFailed,
  StatementRefused,
  StatementTimedOut
} from "./Database.js"
export { layerPostgres, layerSqlite, type Options, skill }

/** A level, or a rule, for each tool. One that is left out is blocked. */
export type Policy = SecureSkill.Policy<(typeof skill.tools)[number]>

/**
 * A provider of the skill under the host's policy, for a PostgreSQL URL or a SQLite file.
 *
 * @example
 * ```ts
 * import { SkillService } from "effect-skills"
 * import * as RawDatabase from "effect-skills/builtins/raw-database"
 *
 * const provider = RawDatabase.layer({ file: "shop.db", policy: { query: "SAFE", execute: "REQUIRES_HITL" } })
 * const SkillsLive = SkillService.layer({ providers: [provider] })
 * ```
 */
export const layer = (options: Options & { readonly policy: Policy }): Layer.Layer<SkillProvider, InvalidOptions> =>
  Layer.unwrapEffect(
    Effect.gen(function* () {
      const { policy, ...rest } = yield* requirePolicy(NAME, options)
      const { url, file = "", ...bounds } = yield* decodeOptions(NAME, Options, rest)
      return Layer.provide(
        MemoryProvider.layer([SecureSkill.make(skill, policy)], { name: NAME, rank: Rank.builtIn }),
        url ? layerPostgres({ url, ...bounds }) : layerSqlite({ file, ...bounds })
      )
    })
  )
