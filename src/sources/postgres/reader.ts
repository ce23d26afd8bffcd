import * as Effect from "effect/Effect"
import type { SkillContent } from "../../provider/Provider.js"
import { readSkillFile } from "../../skill/file/parse.js"
import type { Limits } from "../../skill/Limits.js"
import { matchPath, SKILL_FILE } from "../../skill/paths.js"
import type { Resource, SkillFields } from "../../skill/Skill.js"
import { LimitExceeded, ResourceNotFound, SkillUnavailable, type SourceError } from "../../skill/SkillError.js"
import { toSourceError } from "./errors.js"
import { read } from "./format.js"
import type { Pool } from "./pool.js"

/** Where a provider reads. Every statement is held to the namespace, whatever digest it is given. */
export interface Shelf {
  readonly pool: Pool
  readonly namespace: string
  readonly limits: Limits
  /** Run when a listed version turns out to have been pruned. */
  readonly onStale: Effect.Effect<void>
}

interface StoredFile {
  readonly fields: SkillFields | null
  readonly size: number | null
  readonly content: Uint8Array | null
}

const pruned = ({ onStale }: Shelf): Effect.Effect<never, SkillUnavailable> =>
  Effect.zipRight(onStale, new SkillUnavailable({ reason: "the release that it was listed in has been pruned" }))

/** The body of a stored `SKILL.md`. Its frontmatter met the publisher's limit. */
export const bodyOf = ({ limits }: Shelf, file: Uint8Array): Effect.Effect<string, SourceError> =>
  Effect.map(
    readSkillFile(file, {
      path: SKILL_FILE,
      folder: "skill",
      limits: { ...limits, frontmatterBytes: limits.skillFileBytes }
    }),
    ({ body }) => body
  )

const fetchFile = Effect.fnUntraced(function* (
  shelf: Shelf,
  digest: string,
  path: string
): Effect.fn.Return<StoredFile, SourceError> {
  const limit = path === SKILL_FILE ? "skillFileBytes" : "resourceBytes"
  const maximum = shelf.limits[limit]
  const [row] = yield* read(
    shelf.pool,
    (sql) => sql<StoredFile>`
      SELECT CASE WHEN path = ${SKILL_FILE} THEN fields END AS fields, octet_length(content) AS size,
        CASE WHEN octet_length(content) <= ${maximum}::float8 THEN content END AS content
      FROM effect_skills.skills
      LEFT JOIN effect_skills.skill_files ON skill = skills.digest AND path = ${path}
      LEFT JOIN effect_skills.files ON files.digest = file
      WHERE skills.digest = ${digest} AND namespace = ${shelf.namespace} LIMIT 1`
  ).pipe(Effect.mapError(toSourceError))
  if (row === undefined) return yield* pruned(shelf)
  return (row.size ?? 0) > maximum ? yield* new LimitExceeded({ subject: `"${path}"`, limit, maximum }) : row
})

export const getSkill = Effect.fnUntraced(function* (
  shelf: Shelf,
  digest: string
): Effect.fn.Return<SkillContent, SourceError> {
  const { fields, content } = yield* fetchFile(shelf, digest, SKILL_FILE)
  if (fields === null || content === null) return yield* pruned(shelf)
  return { ...fields, body: yield* bodyOf(shelf, content) }
})

export const listFiles = (shelf: Shelf, digest: string): Effect.Effect<ReadonlyArray<Resource>, SourceError> =>
  read(
    shelf.pool,
    (sql) => sql<Resource>`
      SELECT path, octet_length(content) AS size, executable
      FROM effect_skills.skill_files JOIN effect_skills.files ON files.digest = file
      WHERE skill = ${digest}
        AND EXISTS (SELECT FROM effect_skills.skills WHERE digest = ${digest} AND namespace = ${shelf.namespace})`
  ).pipe(
    Effect.mapError(toSourceError),
    Effect.flatMap((rows) =>
      rows.length === 0 ? pruned(shelf) : Effect.succeed(rows.filter(({ path }) => path !== SKILL_FILE))
    )
  )

export const readFile = Effect.fnUntraced(function* (
  shelf: Shelf,
  digest: string,
  path: string
): Effect.fn.Return<Uint8Array, SourceError | ResourceNotFound> {
  let { content } = yield* fetchFile(shelf, digest, path)
  if (content === null) {
    const paths = (yield* listFiles(shelf, digest)).map((each) => each.path)
    const alike = matchPath(path, paths)
    if (alike !== undefined) content = (yield* fetchFile(shelf, digest, alike)).content
  }
  // Copied, since a small Buffer is a view of memory that holds other tenants' bytes too.
  return content === null ? yield* new ResourceNotFound({ path }) : new Uint8Array(content)
})
