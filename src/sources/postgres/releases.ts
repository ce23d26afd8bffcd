/**
 * Looking after a namespace's releases: their history, rolling back, pruning, and migrating the tables.
 * @module
 */
import * as Effect from "effect/Effect"
import { checkKnownOptions, keysOnly } from "../../internal/options.js"
import type { InvalidOptions } from "../../skill/SkillError.js"
import { type DatabaseError, ReleaseNotFound } from "./errors.js"
import { requireFormat, write } from "./format.js"
import { checkNamespace } from "./options.js"
import { SkillDatabase } from "./SkillDatabase.js"
import { contentsAt, type Difference, differenceOf, isSame, newestNumber, seal } from "./store.js"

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
}

/** What a rollback did. */
export interface RolledBack extends Difference {
  readonly namespace: string
  /** The release that it made. There is none if nothing differed. */
  readonly release: number | undefined
  readonly restores: number
}

/** How many releases and stored files were deleted. */
export interface Pruned {
  readonly releases: number
  readonly files: number
}

interface InNamespace {
  readonly namespace?: string | undefined
}

type Failure = InvalidOptions | DatabaseError

/** Makes or upgrades the tables without publishing. Safe to run from several processes at once. */
export const migrate: Effect.Effect<void, DatabaseError, SkillDatabase> = Effect.flatMap(SkillDatabase, ({ pool }) =>
  write(pool, { migrate: true }, () => Effect.void)
)

/** The releases that a namespace keeps, newest first. */
export const history = Effect.fn("Postgres.history")(function* (
  options: InNamespace = {}
): Effect.fn.Return<ReadonlyArray<Release>, Failure, SkillDatabase> {
  checkKnownOptions("history", options, keysOnly("namespace"))
  const namespace = yield* checkNamespace(options.namespace)
  const { pool } = yield* SkillDatabase
  yield* requireFormat(pool)
  return yield* pool.use(
    (sql) => sql<Release>`
      SELECT number, created_at AS "createdAt", restores, skills, added, changed, removed
      FROM effect_skills.releases WHERE namespace = ${namespace} ORDER BY number DESC`
  )
})

/** Makes a new release with the skills of an earlier one: `to`, or else the one before the newest. */
export const rollback = Effect.fn("Postgres.rollback")(function* (
  options: InNamespace & { readonly to?: number | undefined } = {}
): Effect.fn.Return<RolledBack, Failure | ReleaseNotFound, SkillDatabase> {
  checkKnownOptions("rollback", options, keysOnly("namespace", "to"))
  const namespace = yield* checkNamespace(options.namespace)
  return yield* write(
    (yield* SkillDatabase).pool,
    { migrate: false },
    Effect.fnUntraced(function* (sql) {
      const newest = yield* newestNumber(sql, namespace)
      const restores = options.to ?? newest - 1
      const found = yield* sql`
        SELECT FROM effect_skills.releases WHERE namespace = ${namespace} AND number = ${restores}::float8`
      if (found.length === 0) return yield* new ReleaseNotFound({ namespace, release: options.to })
      const before = yield* contentsAt(sql, namespace, newest)
      const difference = differenceOf(before, yield* contentsAt(sql, namespace, restores))
      if (isSame(difference)) return { namespace, release: undefined, restores, ...difference }
      const release = newest + 1
      yield* sql`
        INSERT INTO effect_skills.skills (namespace, since, name, digest, fields)
        SELECT namespace, ${release}, name, digest, fields FROM effect_skills.skills
        WHERE namespace = ${namespace} AND since <= ${restores} AND until > ${restores}
          AND name = ANY (${[...difference.added, ...difference.changed]}::text[])`
      yield* seal({ sql, namespace, number: release }, before, difference, restores)
      return { namespace, release, restores, ...difference }
    })
  )
})

/** Deletes all but the newest `keep` releases of a namespace, and the files that no namespace then needs. The newest always stays. */
export const prune = Effect.fn("Postgres.prune")(function* (
  options: InNamespace & { readonly keep: number }
): Effect.fn.Return<Pruned, Failure, SkillDatabase> {
  checkKnownOptions("prune", options, keysOnly("namespace", "keep"))
  const namespace = yield* checkNamespace(options.namespace)
  return yield* write(
    (yield* SkillDatabase).pool,
    { migrate: false },
    Effect.fnUntraced(function* (sql) {
      const oldest = (yield* newestNumber(sql, namespace)) - Math.max(1, Math.ceil(options.keep)) + 1
      if (!(oldest > 1)) return { releases: 0, files: 0 }
      const releases = yield* sql`
        DELETE FROM effect_skills.releases WHERE namespace = ${namespace} AND number < ${oldest} RETURNING 1`
      if (releases.length === 0) return { releases: 0, files: 0 }
      yield* sql`DELETE FROM effect_skills.skills WHERE namespace = ${namespace} AND until <= ${oldest}`
      yield* sql`
        DELETE FROM effect_skills.skill_files WHERE NOT EXISTS (SELECT FROM effect_skills.skills WHERE digest = skill)`
      const files = yield* sql`
        DELETE FROM effect_skills.files WHERE NOT EXISTS (SELECT FROM effect_skills.skill_files WHERE file = digest)
        RETURNING 1`
      return { releases: releases.length, files: files.length }
    })
  )
})
