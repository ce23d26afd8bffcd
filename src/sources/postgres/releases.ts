/**
 * Looking after a namespace's releases: rolling back, pruning, and migrating the tables.
 * @module
 */
import * as Effect from "effect/Effect"
import { checkKnownOptions, keysOnly } from "../../internal/options.js"
import type { InvalidOptions } from "../../skill/SkillError.js"
import { mayUseNotes } from "./additions.js"
import { type DatabaseError, ReleaseNotFound } from "./errors.js"
import { write } from "./format.js"
import { checkAuthor, checkNamespace } from "./options.js"
import { SkillDatabase } from "./SkillDatabase.js"
import { contentsAt, type Difference, differenceOf, isSame, newestNumber, seal } from "./store.js"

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

/** Makes a new release with the skills of an earlier one: `to`, or else the one before the newest. */
export const rollback = Effect.fn("Postgres.rollback")(function* (
  options: InNamespace & { readonly to?: number | undefined; readonly author?: string | undefined } = {}
): Effect.fn.Return<RolledBack, Failure | ReleaseNotFound, SkillDatabase> {
  checkKnownOptions("rollback", options, keysOnly("namespace", "to", "author"))
  const namespace = yield* checkNamespace(options.namespace)
  const author = yield* checkAuthor(options.author)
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
      yield* seal({ sql, namespace, number: release, author }, before, difference, restores)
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
      // Even if no release went, since an earlier version's prune leaves the notes behind.
      if (yield* mayUseNotes(sql, "DELETE"))
        yield* sql`DELETE FROM effect_skills.release_notes WHERE namespace = ${namespace} AND number < ${oldest}`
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
