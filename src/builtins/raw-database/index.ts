import * as Config from "effect/Config"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as MemoryProvider from "../../provider/MemoryProvider.js"
import { Rank, type SkillProvider } from "../../provider/Provider.js"
import * as SecureSkill from "../../security/SecureSkill.js"
import { InvalidSkill } from "../../skill/SkillError.js"
import { checkOptions, checkPolicy } from "../../system/checkOptions.js"
import { NAME } from "./Database.js"
import { Options } from "./options.js"
import { layerPostgres } from "./postgres.js"
import { skill } from "./skill.js"
import { layerSqlite } from "./sqlite.js"

export { Database, type Rows, type Statement } from "./Database.js"
export { DatabaseUnavailable, StatementFailed, StatementRefused, StatementTimedOut } from "./errors.js"
export { layerPostgres, layerSqlite, Options, skill }

/** A level, or a rule, for each tool. One that is left out is blocked. */
export type Policy = SecureSkill.Policy<(typeof skill.tools)[number]>

const backend = Effect.fnUntraced(function* (options: Options) {
  const { url, urlEnv = "", file, ...bounds } = yield* checkOptions(NAME, Options, options)
  if (file !== undefined) return layerSqlite({ file, ...bounds })
  const unset = (): InvalidSkill =>
    new InvalidSkill({ skill: NAME, reason: `the variable that "urlEnv" names is not set` })
  return layerPostgres({ url: url ?? (yield* Effect.mapError(Config.redacted(urlEnv), unset)), ...bounds })
})

/** A provider of the skill under the host's policy, for a PostgreSQL URL or a SQLite file. */
export const layer = ({
  policy,
  ...options
}: Options & { readonly policy: Policy }): Layer.Layer<SkillProvider, InvalidSkill> =>
  checkPolicy(NAME, policy).pipe(
    Effect.map((rules) => MemoryProvider.layer([SecureSkill.make(skill, rules)], { name: NAME, rank: Rank.builtIn })),
    Layer.unwrapEffect,
    Layer.provide(Layer.unwrapEffect(backend(options)))
  )
