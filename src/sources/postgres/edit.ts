/**
 * Putting and removing one skill. Each edit is a release, whose cost does not grow with the namespace.
 * @module
 */

import type { SqlError } from "@effect/sql/SqlError"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { checkText } from "../../internal/options.js"
import type { Diagnostic } from "../../skill/Diagnostic.js"
import { lookupKey, MAX_NAME_LENGTH, validName } from "../../skill/names.js"
import { type InvalidOptions, SkillNotFound } from "../../skill/SkillError.js"
import { count, decodeOptions, limits, withDefaultLimits } from "../../system/options.js"
import { type DatabaseError, type PublishRefused, ReleaseConflict } from "./errors.js"
import { write } from "./format.js"
import { DEFAULT_NAMESPACE, Label } from "./options.js"
import { ownWritesOf } from "./ownWrites.js"
import { SkillDatabase } from "./SkillDatabase.js"
import type { Bundle } from "./source.js"
import { addSkills, type Difference, differenceOf, isSame, seal } from "./store.js"
import { readUpload, type Upload } from "./upload.js"

const EditOptions = Schema.Struct({
  /** `default` unless given. */
  namespace: Schema.optional(Label),
  /** The edit is a `ReleaseConflict` unless this is still the namespace's newest release. 0 stands for none. */
  ifRelease: Schema.optional(count(0)),
  /** Who made the release, for its history. */
  author: Schema.optional(Label)
})

/** Where to make an edit, on what condition, and in whose name. */
export type EditOptions = typeof EditOptions.Encoded

const PutOptions = Schema.Struct({
  ...EditOptions.fields,
  limits: Schema.optional(
    limits("skillFileBytes", "frontmatterBytes", "resourceBytes", "filesPerSkill", "archiveBytes")
  )
})

/** The options of an edit, and the limits on the skill. */
export type PutOptions = typeof PutOptions.Encoded

/** What `put` or `remove` did. */
export interface Edited extends Difference {
  readonly namespace: string
  /** The name that readers know the skill by. */
  readonly name: string
  /** The release that it made. There is none if the namespace already had this very skill. */
  readonly release: number | undefined
  /** What was repaired or left out. */
  readonly diagnostics: ReadonlyArray<Diagnostic>
}

interface Present {
  readonly number: number
  readonly skills: number
  /** Of the skill's current version, if it has one. */
  readonly digest: string | null
}

const UNPUBLISHED: Present = { number: 0, skills: 0, digest: null }

/** Gives a name to `bundle`, or to no skill. What it replaces is read in the writer's turn, so no other edit is lost. */
const replace = Effect.fnUntraced(function* (
  name: string,
  bundle: Bundle | undefined,
  { namespace = DEFAULT_NAMESPACE, ifRelease, author }: EditOptions
): Effect.fn.Return<Omit<Edited, "diagnostics">, ReleaseConflict | DatabaseError, SkillDatabase> {
  const { pool } = yield* SkillDatabase
  const writing = write(
    pool,
    { migrate: true },
    Effect.fnUntraced(function* (sql): Effect.fn.Return<
      Omit<Edited, "diagnostics">,
      SqlError | ReleaseConflict | DatabaseError
    > {
      const [{ number, skills, digest } = UNPUBLISHED] = yield* sql<Present>`
        SELECT number, skills, (
          SELECT digest FROM effect_skills.skills WHERE name = ${name} AND namespace = ${namespace} AND until IS NULL
        ) AS digest
        FROM effect_skills.releases WHERE namespace = ${namespace} ORDER BY number DESC LIMIT 1`
      if (ifRelease !== undefined && ifRelease !== number)
        return yield* new ReleaseConflict({ namespace, expected: ifRelease, actual: number })
      const before = new Map(digest === null ? [] : [[name, digest]])
      const own = differenceOf(before, new Map(bundle ? [[name, bundle.digest]] : []))
      const difference = { ...own, unchanged: own.unchanged + skills - before.size }
      if (isSame(difference)) return { namespace, name, release: undefined, ...difference }
      const draft = { sql, namespace, number: number + 1, author }
      if (bundle) yield* addSkills(draft, [bundle])
      yield* seal(draft, before, difference, null)
      return { namespace, name, release: draft.number, ...difference }
    })
  )
  // Whatever the outcome. After a conflict the caller reads again, and a commit whose answer was lost may have held.
  return yield* Effect.ensuring(writing, ownWritesOf(pool).announce(namespace))
})

/**
 * Adds one skill to a namespace, or replaces the whole of the one with its name, as one release. It migrates first.
 * Providers on the same `SkillDatabase` serve it from the moment that this returns.
 */
export const put = Effect.fn("Postgres.put")(function* (
  skill: Upload,
  options: PutOptions = {}
): Effect.fn.Return<Edited, PublishRefused | ReleaseConflict | InvalidOptions | DatabaseError, SkillDatabase> {
  const terms = yield* decodeOptions("put", PutOptions, options)
  const { bundle, diagnostics } = yield* readUpload(skill, withDefaultLimits(terms.limits))
  yield* Effect.annotateCurrentSpan("skill.name", bundle.name)
  return { ...(yield* replace(bundle.name, bundle, terms)), diagnostics }
})

/** Takes one skill out of a namespace, as one release. Earlier releases keep it until they are pruned. */
export const remove = Effect.fn("Postgres.remove")(function* (
  name: string,
  options: EditOptions = {}
): Effect.fn.Return<Edited, SkillNotFound | ReleaseConflict | InvalidOptions | DatabaseError, SkillDatabase> {
  checkText("skill's name", name)
  const terms = yield* decodeOptions("remove", EditOptions, options)
  const stored = validName(lookupKey(name))
  if (stored === undefined) return yield* new SkillNotFound({ skill: name.slice(0, 2 * MAX_NAME_LENGTH) })
  yield* Effect.annotateCurrentSpan("skill.name", stored)
  const edited = yield* replace(stored, undefined, terms)
  return edited.release === undefined ? yield* new SkillNotFound({ skill: stored }) : { ...edited, diagnostics: [] }
})
