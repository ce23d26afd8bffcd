/**
 * The history of a namespace: each release that it keeps, with who made it and which skills it touched.
 * @module
 */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { checkKnownOptions, keysOnly } from "../../internal/options.js"
import { compareText } from "../../skill/names.js"
import type { InvalidOptions } from "../../skill/SkillError.js"
import { count, decodeOptions } from "../../system/options.js"
import { mayUseNotes } from "./additions.js"
import type { DatabaseError } from "./errors.js"
import { requireFormat } from "./format.js"
import { checkNamespace } from "./options.js"
import { SkillDatabase } from "./SkillDatabase.js"

/** One release, with counts of its skills and of how they differ from the release before. */
export interface Release {
  readonly number: number
  readonly createdAt: Date
  /** The release that a rollback brought back. */
  readonly restores: number | null
  readonly skills: number
  readonly added: number
  readonly changed: number
  readonly removed: number
  /** As the writer gave it. */
  readonly author: string | null
  /** The skills behind the counts. `null` if the release has no note, and the one before it has been pruned. */
  readonly names: {
    readonly added: ReadonlyArray<string>
    readonly changed: ReadonlyArray<string>
    readonly removed: ReadonlyArray<string>
  } | null
}

interface Row extends Omit<Release, "names"> {
  /** The skills of which a version began with this release, and those of which one ended. */
  readonly began: Array<string>
  readonly ended: Array<string>
}

const releaseOf = ({ began, ended, ...release }: Row): Release => {
  if (ended.length !== release.changed + release.removed) return { ...release, names: null }
  const [isBegun, isEnded] = [new Set(began.sort(compareText)), new Set(ended.sort(compareText))]
  const names = {
    added: began.filter((name) => !isEnded.has(name)),
    changed: began.filter((name) => isEnded.has(name)),
    removed: ended.filter((name) => !isBegun.has(name))
  }
  return { ...release, names }
}

const Limit = Schema.Struct({ limit: Schema.optional(count()) })

/** The releases that a namespace keeps, newest first: all of them, or at most `limit`. */
export const history = Effect.fn("Postgres.history")(function* (
  options: { readonly namespace?: string | undefined; readonly limit?: number | undefined } = {}
): Effect.fn.Return<ReadonlyArray<Release>, InvalidOptions | DatabaseError, SkillDatabase> {
  // Not `limit`, or the `limits` of a provider's options, which a host may pass here too, would count as a slip.
  checkKnownOptions("history", options, keysOnly("namespace"))
  const namespace = yield* checkNamespace(options.namespace)
  const { limit = null } = yield* decodeOptions("history", Limit, { limit: options.limit })
  const { pool } = yield* SkillDatabase
  yield* requireFormat(pool)
  const rows = yield* pool.use(
    Effect.fnUntraced(function* (sql) {
      const notes = (yield* mayUseNotes(sql, "SELECT"))
        ? sql`LEFT JOIN effect_skills.release_notes USING (namespace, number, id)`
        : sql`CROSS JOIN (SELECT NULL::text AS author, NULL::text[] AS ended) AS no_notes`
      return yield* sql<Row>`
        SELECT number, created_at AS "createdAt", restores, skills, added, changed, removed, author,
          ARRAY(SELECT name FROM effect_skills.skills WHERE namespace = ${namespace} AND since = number) AS began,
          coalesce(
            ended, ARRAY(SELECT name FROM effect_skills.skills WHERE namespace = ${namespace} AND until = number)
          ) AS ended
        FROM effect_skills.releases ${notes}
        WHERE namespace = ${namespace} ORDER BY number DESC LIMIT ${limit}`
    })
  )
  return rows.map(releaseOf)
})
