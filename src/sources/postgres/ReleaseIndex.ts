/**
 * A reader's list of the skills in a namespace, brought from one release to the next by fetching only what differs.
 * @module
 */
import * as Effect from "effect/Effect"
import { forEachInSlices } from "../../internal/slices.js"
import { positionOf } from "../../internal/sorted.js"
import type { Candidate } from "../../provider/Provider.js"
import { compareText } from "../../skill/names.js"
import type { SkillFields } from "../../skill/Skill.js"
import { type DatabaseError, ReleaseNotFound } from "./errors.js"
import { UNPUBLISHED } from "./feed.js"
import { checkFormat, read } from "./format.js"
import type { Pool } from "./pool.js"

/** A namespace as of one release. A candidate's locator is its digest, and so names one version of it for good. */
export interface ReleaseIndex {
  /** 0 before the first release. */
  readonly number: number
  readonly id: string
  /** By name. */
  readonly candidates: ReadonlyArray<Candidate>
}

export const emptyIndex: ReleaseIndex = { number: 0, id: UNPUBLISHED, candidates: [] }

interface Head {
  readonly format: number
  readonly number: number | null
  readonly id: string | null
  /** The release that the reader knows is still there, and so is the record of all that has changed since. */
  readonly continues: boolean
}

/** A skill that has come, or the name of one that has gone. */
type Change = readonly [digest: string, skill: SkillFields | string]

interface Answer<H> {
  readonly head: H
  readonly changes: ReadonlyArray<Change>
}

/** Tells the one row with no digest, which is the head, from the others. */
const partsOf = <H extends Pick<Head, "format">>(
  pool: Pool,
  rows: ReadonlyArray<ReadonlyArray<unknown>>
): Effect.Effect<Answer<H>, DatabaseError> => {
  // The statements fix these shapes, and the service checks each candidate's fields.
  const head = rows.find(([digest]) => digest === null)?.[1] as H
  const changes = rows.filter(([digest]) => digest !== null) as ReadonlyArray<unknown> as ReadonlyArray<Change>
  return Effect.as(checkFormat(pool, head.format), { head, changes })
}

/** One statement, so that all of it is of one moment, even through a pooler. */
const changesSince = (
  pool: Pool,
  namespace: string,
  { number, id }: ReleaseIndex
): Effect.Effect<Answer<Head>, DatabaseError> =>
  read(
    pool,
    (sql) =>
      sql`
        SELECT NULL AS digest, json_build_object(
          'format', (SELECT max(version) FROM effect_skills.migrations), 'number', newest.number, 'id', newest.id,
          'continues', EXISTS (
            SELECT FROM effect_skills.releases WHERE namespace = ${namespace} AND number = ${number} AND id = ${id}))
        FROM (SELECT) AS one LEFT JOIN (
          SELECT number, id FROM effect_skills.releases WHERE namespace = ${namespace} ORDER BY number DESC LIMIT 1
        ) AS newest ON true
        UNION ALL
        SELECT digest, fields FROM effect_skills.skills
        WHERE namespace = ${namespace} AND since > ${number} AND until IS NULL
        UNION ALL
        SELECT digest, to_json(name) FROM effect_skills.skills
        WHERE namespace = ${namespace} AND since <= ${number} AND until > ${number}`.values
  ).pipe(Effect.flatMap((rows) => partsOf<Head>(pool, rows)))

/** Edits a sorted list by position, since even a look at each unchanged candidate costs more than the query did. */
const patched = (
  sorted: ReadonlyArray<Candidate>,
  gone: Iterable<string>,
  come: Array<Candidate>
): ReadonlyArray<Candidate> => {
  const dropped = new Uint8Array(sorted.length)
  for (const name of gone) dropped[positionOf(sorted, name)] = 1
  const result: Array<Candidate> = []
  let next = 0
  const copyUpTo = (end: number): void => {
    // In range, since no position is past the end.
    for (; next < end; next++) if (dropped[next] === 0) result.push(sorted[next] as Candidate)
  }
  for (const candidate of come.sort((left, right) => compareText(left.name, right.name))) {
    copyUpTo(positionOf(sorted, candidate.name))
    result.push(candidate)
  }
  copyUpTo(sorted.length)
  return result
}

const candidateOf = ({ address }: Pool, locator: string, skill: SkillFields): Candidate =>
  Object.freeze(Object.assign(skill, { locator, source: address }))

/** An index, and how it differs from the one before. */
export interface Update {
  readonly index: ReleaseIndex
  readonly added: ReadonlyArray<Candidate>
  /** The digests of the skills that it no longer has. */
  readonly removed: ReadonlyArray<string>
}

/** Brings an index to the newest release, by fetching only what differs. Unchanged skills keep their objects. */
export const catchUp = Effect.fnUntraced(function* (
  pool: Pool,
  namespace: string,
  known: ReleaseIndex
): Effect.fn.Return<Update, DatabaseError> {
  const delta = yield* changesSince(pool, namespace, known)
  if (delta.head.id === known.id) return { index: known, added: [], removed: [] }
  const startsOver = known.number > 0 && !delta.head.continues
  const { head, changes } = startsOver ? yield* changesSince(pool, namespace, emptyIndex) : delta

  const reusable = new Map(startsOver ? known.candidates.map((each) => [each.locator, each]) : [])
  const gone = new Map<string, string>()
  for (const [digest, skill] of changes) if (typeof skill === "string") gone.set(skill, digest)
  const come: Array<Candidate> = []
  yield* forEachInSlices(changes, ([locator, skill]) => {
    if (typeof skill === "string") return
    // A skill that was changed and changed back stays as it is.
    if (gone.get(skill.name) === locator) gone.delete(skill.name)
    else come.push(reusable.get(locator) ?? candidateOf(pool, locator, skill))
  })
  const candidates = patched(startsOver ? [] : known.candidates, gone.keys(), come)
  return {
    index: { number: head.number ?? 0, id: head.id ?? UNPUBLISHED, candidates },
    added: come,
    removed: [...(startsOver ? reusable.keys() : gone.values())]
  }
})

/** One statement, so that a prune cannot leave it with a part of the release. `known` is an id whose skills are not sent. */
const releaseAt = (
  pool: Pool,
  namespace: string,
  number: number,
  known: string
): Effect.Effect<Answer<Pick<Head, "format" | "id">>, DatabaseError> =>
  read(
    pool,
    (sql) =>
      sql`
        WITH pinned AS (
          SELECT number, id FROM effect_skills.releases WHERE namespace = ${namespace} AND number = ${number}::bigint)
        SELECT NULL AS digest, json_build_object(
          'format', (SELECT max(version) FROM effect_skills.migrations), 'id', (SELECT id FROM pinned))
        UNION ALL
        SELECT digest, fields FROM effect_skills.skills
        WHERE (SELECT id <> ${known} FROM pinned) AND namespace = ${namespace}
          AND since <= ${number}::bigint AND (until IS NULL OR until > ${number}::bigint)`.values
  ).pipe(Effect.flatMap((rows) => partsOf<Pick<Head, "format" | "id">>(pool, rows)))

/** Brings an index to one release. Once it is there, this only checks that the release is still kept. */
export const holdAt = Effect.fnUntraced(function* (
  pool: Pool,
  namespace: string,
  release: number,
  known: ReleaseIndex
): Effect.fn.Return<Update, DatabaseError | ReleaseNotFound> {
  const { head, changes } = yield* releaseAt(pool, namespace, release, known.id)
  if (head.id === null) return yield* new ReleaseNotFound({ namespace, release })
  if (head.id === known.id) return { index: known, added: [], removed: [] }
  const added: Array<Candidate> = []
  yield* forEachInSlices(changes, ([locator, skill]) => {
    if (typeof skill !== "string") added.push(candidateOf(pool, locator, skill))
  })
  return {
    index: { number: release, id: head.id, candidates: patched([], [], added) },
    added,
    removed: known.candidates.map(({ locator }) => locator)
  }
})
