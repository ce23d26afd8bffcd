import * as Effect from "effect/Effect"
import type { Candidate } from "../../provider/Provider.js"
import { compareText } from "../../skill/names.js"
import type { SkillFields } from "../../skill/Skill.js"
import { forEachInSlices } from "../../skill/slices.js"
import type { DatabaseError } from "./errors.js"
import { UNPUBLISHED } from "./feed.js"
import { checkFormat, read } from "./format.js"
import type { Pool } from "./pool.js"

/** A namespace as of one release. A candidate's locator is its digest, and so names one version of it for good. */
export interface Mirror {
  /** 0 before the first release. */
  readonly number: number
  readonly id: string
  /** By name. */
  readonly candidates: ReadonlyArray<Candidate>
}

export const emptyMirror: Mirror = { number: 0, id: UNPUBLISHED, candidates: [] }

interface Head {
  readonly format: number
  readonly number: number | null
  readonly id: string | null
  /** The release that the reader knows is still there, and so is the record of all that has changed since. */
  readonly continues: boolean
}

/** A skill that has come, or one that has gone. */
type Change = readonly [digest: string, fields: SkillFields | null]

/** One statement, so that all of it is of one moment, even through a pooler. */
const changesSince = (
  pool: Pool,
  namespace: string,
  { number, id }: Mirror
): Effect.Effect<{ readonly head: Head; readonly changes: ReadonlyArray<Change> }, DatabaseError> =>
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
        SELECT digest, NULL FROM effect_skills.skills
        WHERE namespace = ${namespace} AND since <= ${number} AND until > ${number}`.values
  ).pipe(
    // The statement above fixes these shapes, and the service checks each candidate's fields.
    Effect.map((rows) => ({
      head: rows.find(([digest]) => digest === null)?.[1] as Head,
      changes: rows.filter(([digest]) => digest !== null) as ReadonlyArray<unknown> as ReadonlyArray<Change>
    })),
    Effect.tap(({ head }) => checkFormat(pool, head.format))
  )

/** Brings a mirror to the newest release, by fetching only what differs. Unchanged skills keep their objects. */
export const catchUp = Effect.fnUntraced(function* (
  pool: Pool,
  namespace: string,
  known: Mirror
): Effect.fn.Return<Mirror, DatabaseError> {
  const delta = yield* changesSince(pool, namespace, known)
  if (delta.head.id === known.id) return known
  const startsOver = known.number > 0 && !delta.head.continues
  const { head, changes } = startsOver ? yield* changesSince(pool, namespace, emptyMirror) : delta

  const gone = new Set<string>()
  for (const [digest, fields] of changes) if (fields === null) gone.add(digest)
  const candidates: Array<Candidate> = []
  const reusable = new Map<string, Candidate>()
  yield* forEachInSlices(known.candidates, (candidate) => {
    if (startsOver || gone.has(candidate.locator)) reusable.set(candidate.locator, candidate)
    else candidates.push(candidate)
  })
  const source = pool.address
  yield* forEachInSlices(changes, ([locator, fields]) => {
    if (fields === null) return
    candidates.push(reusable.get(locator) ?? Object.freeze(Object.assign(fields, { locator, source })))
  })
  candidates.sort((left, right) => compareText(left.name, right.name))
  return { number: head.number ?? 0, id: head.id ?? UNPUBLISHED, candidates }
})
