/**
 * The statements that write a release, for publishing, editing and rolling back alike.
 * @module
 */

import type { SqlError } from "@effect/sql/SqlError"
import * as Effect from "effect/Effect"
import { compareText } from "../../skill/names.js"
import { mayUseNotes } from "./additions.js"
import { DatabaseError } from "./errors.js"
import { CHANNEL } from "./feed.js"
import type { Sql } from "./pool.js"
import type { Bundle, BundledFile, Contents } from "./source.js"

/** The names of the skills in which one release differs from another. */
export interface Difference {
  readonly added: ReadonlyArray<string>
  readonly changed: ReadonlyArray<string>
  readonly removed: ReadonlyArray<string>
  readonly unchanged: number
}

/** A release that is being written. */
export interface Draft {
  readonly sql: Sql
  readonly namespace: string
  readonly number: number
  readonly author: string | undefined
}

export const differenceOf = (before: Contents, after: Contents): Difference => {
  const names = [...after.keys()].sort(compareText)
  const added = names.filter((name) => !before.has(name))
  const changed = names.filter((name) => before.has(name) && before.get(name) !== after.get(name))
  const removed = [...before.keys()].filter((name) => !after.has(name)).sort(compareText)
  return { added, changed, removed, unchanged: after.size - added.length - changed.length }
}

export const isSame = ({ added, changed, removed }: Difference): boolean =>
  added.length + changed.length + removed.length === 0

/** 0 before the first release. */
export const newestNumber = (sql: Sql, namespace: string): Effect.Effect<number, SqlError> =>
  Effect.map(
    sql<{
      number: number | null
    }>`SELECT max(number) AS number FROM effect_skills.releases WHERE namespace = ${namespace}`,
    ([row]) => row?.number ?? 0
  )

export const contentsAt = (sql: Sql, namespace: string, number: number): Effect.Effect<Contents, SqlError> =>
  Effect.map(
    sql<{ name: string; digest: string }>`
      SELECT name, digest FROM effect_skills.skills
      WHERE namespace = ${namespace} AND since <= ${number} AND (until IS NULL OR until > ${number})`,
    (rows) => new Map(rows.map(({ name, digest }) => [name, digest]))
  )

/** Sends the files that the database lacks, and gives them. */
const sendFiles = Effect.fnUntraced(function* (
  sql: Sql,
  files: ReadonlyArray<BundledFile>
): Effect.fn.Return<ReadonlyArray<BundledFile>, SqlError> {
  const byDigest = new Map(files.map((file) => [file.digest, file]))
  const present = yield* sql<{ digest: string }>`
    SELECT digest FROM unnest(${[...byDigest.keys()]}::text[]) AS wanted,
      LATERAL (SELECT digest FROM effect_skills.files WHERE digest = wanted LIMIT 1) AS found`
  for (const { digest } of present) byDigest.delete(digest)
  const missing = [...byDigest.values()]
  if (missing.length === 0) return missing
  // One binary parameter that the server cuts up. An array of them would travel as hexadecimal text.
  const joined = Buffer.concat(missing.map(({ content }) => content))
  yield* sql`
    INSERT INTO effect_skills.files (digest, content)
    SELECT digest, substring(${joined}::bytea FROM (sum(size) OVER (ORDER BY place))::integer - size + 1 FOR size)
    FROM unnest(${[...byDigest.keys()]}::text[], ${missing.map(({ content }) => content.length)}::integer[])
      WITH ORDINALITY AS sent (digest, size, place)`
  return missing
})

/** Adds skills to a draft, and gives the files that it had to send. */
export const addSkills = Effect.fnUntraced(function* (
  { sql, namespace, number }: Draft,
  bundles: ReadonlyArray<Bundle>
): Effect.fn.Return<ReadonlyArray<BundledFile>, SqlError> {
  const files = bundles.flatMap((bundle) => bundle.files)
  const sent = yield* sendFiles(sql, files)
  yield* sql`
    INSERT INTO effect_skills.skill_files (skill, path, file, executable)
    SELECT * FROM unnest(
      ${bundles.flatMap((bundle) => bundle.files.map(() => bundle.digest))}::text[],
      ${files.map(({ path }) => path)}::text[],
      ${files.map(({ digest }) => digest)}::text[],
      ${files.map(({ executable }) => executable)}::boolean[])
    ON CONFLICT DO NOTHING`
  yield* sql`
    INSERT INTO effect_skills.skills (namespace, since, name, digest, fields)
    SELECT ${namespace}, ${number}, * FROM unnest(
      ${bundles.map(({ name }) => name)}::text[],
      ${bundles.map(({ digest }) => digest)}::text[],
      ${bundles.map(({ fields }) => fields)}::json[])`
  return sent
})

/** Keeps what format 1 has no place for. A role that may write only format 1 can still make a release with no author. */
const addNote = Effect.fnUntraced(function* (
  { sql, namespace, number, author }: Draft,
  ended: ReadonlyArray<string>
): Effect.fn.Return<void, SqlError | DatabaseError> {
  if (author === undefined && ended.length === 0) return
  if (yield* mayUseNotes(sql, "INSERT"))
    yield* sql`
      INSERT INTO effect_skills.release_notes (namespace, number, id, author, ended)
      SELECT namespace, number, id, ${author ?? null}, ${ended}::text[] FROM effect_skills.releases
      WHERE namespace = ${namespace} AND number = ${number}`
  else if (author !== undefined)
    return yield* new DatabaseError({
      reason: "denied",
      message:
        "Nothing was changed: this role cannot record an author. Run migrate as the owner of the tables, and grant this role INSERT on effect_skills.release_notes."
    })
})

/** Ends the skills that the draft replaces or removes, records it, and tells the readers once it commits. */
export const seal = Effect.fnUntraced(function* (
  draft: Draft,
  before: Contents,
  { added, changed, removed, unchanged }: Difference,
  restores: number | null
): Effect.fn.Return<void, SqlError | DatabaseError> {
  const { sql, namespace, number } = draft
  const ended = [...changed, ...removed]
  yield* sql`
    UPDATE effect_skills.skills SET until = ${number}
    WHERE digest = ANY (${ended.map((name) => before.get(name))}::text[])
      AND namespace = ${namespace} AND until IS NULL`
  yield* sql`
    WITH made AS (
      INSERT INTO effect_skills.releases (namespace, number, restores, skills, added, changed, removed)
      VALUES (${namespace}, ${number}, ${restores}, ${added.length + changed.length + unchanged},
        ${added.length}, ${changed.length}, ${removed.length})
      RETURNING id, namespace)
    SELECT pg_notify(${CHANNEL}, id || ' ' || namespace) FROM made`
  yield* addNote(draft, ended)
})
