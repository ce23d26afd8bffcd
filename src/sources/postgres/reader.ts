/**
 * Reading a stored skill's files by its digest, and reading bodies ahead, a page at a time, for search.
 * @module
 */
import * as Effect from "effect/Effect"
import { positionOf } from "../../internal/sorted.js"
import type { Candidate, SkillContent } from "../../provider/Provider.js"
import { readSkillFile } from "../../skill/file/parse.js"
import type { Limits } from "../../skill/Limits.js"
import { matchPath, SKILL_FILE } from "../../skill/paths.js"
import type { Resource, SkillFields } from "../../skill/Skill.js"
import { LimitExceeded, ResourceNotFound, SkillUnavailable, type SourceError } from "../../skill/SkillError.js"
import { toSourceError } from "./errors.js"
import { read } from "./format.js"
import type { Pool } from "./pool.js"
import type { Update } from "./ReleaseIndex.js"

/** Where a provider reads. Every statement is held to the namespace, whatever digest it is given. */
export interface ReadContext {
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

const pruned = ({ onStale }: ReadContext): Effect.Effect<never, SkillUnavailable> =>
  Effect.zipRight(onStale, new SkillUnavailable({ reason: "the release that it was listed in has been pruned" }))

/** The body of a stored `SKILL.md`. Its frontmatter met the publisher's limit. */
export const bodyOf = ({ limits }: ReadContext, file: Uint8Array): Effect.Effect<string, SourceError> =>
  Effect.map(
    readSkillFile(file, {
      path: SKILL_FILE,
      folder: "skill",
      limits: { ...limits, frontmatterBytes: limits.skillFileBytes }
    }),
    ({ body }) => body
  )

const fetchFile = Effect.fnUntraced(function* (
  context: ReadContext,
  digest: string,
  path: string
): Effect.fn.Return<StoredFile, SourceError> {
  const limit = path === SKILL_FILE ? "skillFileBytes" : "resourceBytes"
  const maximum = context.limits[limit]
  const [row] = yield* read(
    context.pool,
    (sql) => sql<StoredFile>`
      SELECT CASE WHEN path = ${SKILL_FILE} THEN fields END AS fields, octet_length(content) AS size,
        CASE WHEN octet_length(content) <= ${maximum}::float8 THEN content END AS content
      FROM effect_skills.skills
      LEFT JOIN effect_skills.skill_files ON skill = skills.digest AND path = ${path}
      LEFT JOIN effect_skills.files ON files.digest = file
      WHERE skills.digest = ${digest} AND namespace = ${context.namespace} LIMIT 1`
  ).pipe(Effect.mapError(toSourceError))
  if (row === undefined) return yield* pruned(context)
  return (row.size ?? 0) > maximum ? yield* new LimitExceeded({ subject: `"${path}"`, limit, maximum }) : row
})

export const getSkill = Effect.fnUntraced(function* (
  context: ReadContext,
  digest: string
): Effect.fn.Return<SkillContent, SourceError> {
  const { fields, content } = yield* fetchFile(context, digest, SKILL_FILE)
  if (fields === null || content === null) return yield* pruned(context)
  return { ...fields, body: yield* bodyOf(context, content) }
})

export const listFiles = (context: ReadContext, digest: string): Effect.Effect<ReadonlyArray<Resource>, SourceError> =>
  read(
    context.pool,
    (sql) => sql<Resource>`
      SELECT path, octet_length(content) AS size, executable
      FROM effect_skills.skill_files JOIN effect_skills.files ON files.digest = file
      WHERE skill = ${digest}
        AND EXISTS (SELECT FROM effect_skills.skills WHERE digest = ${digest} AND namespace = ${context.namespace})`
  ).pipe(
    Effect.mapError(toSourceError),
    Effect.flatMap((rows) =>
      rows.length === 0 ? pruned(context) : Effect.succeed(rows.filter(({ path }) => path !== SKILL_FILE))
    )
  )

export const readFile = Effect.fnUntraced(function* (
  context: ReadContext,
  digest: string,
  path: string
): Effect.fn.Return<Uint8Array, SourceError | ResourceNotFound> {
  let { content } = yield* fetchFile(context, digest, path)
  if (content === null) {
    const paths = (yield* listFiles(context, digest)).map((each) => each.path)
    const alike = matchPath(path, paths)
    if (alike !== undefined) content = (yield* fetchFile(context, digest, alike)).content
  }
  // Copied, since a small Buffer is a view of memory that holds other tenants' bytes too.
  return content === null ? yield* new ResourceNotFound({ path }) : new Uint8Array(content)
})

const PAGE_SKILLS = 500
const PAGE_BYTES = 4 * 1024 * 1024

/** The `SKILL.md` of the first of these skills, and of as many more as fit in a page. */
const fetchPage = (
  { pool, namespace, limits }: ReadContext,
  digests: ReadonlyArray<string>
): Effect.Effect<Map<string, Uint8Array>, SourceError> =>
  read(
    pool,
    (sql) => sql<{ wanted: string; content: Uint8Array }>`
      SELECT wanted, content FROM (
        SELECT wanted, content, sum(octet_length(content)) OVER (ORDER BY place) - octet_length(content) AS before
        FROM unnest(${digests}::text[]) WITH ORDINALITY AS page (wanted, place), LATERAL (
          SELECT content FROM effect_skills.skills
          JOIN effect_skills.skill_files ON skill = skills.digest AND path = ${SKILL_FILE}
          JOIN effect_skills.files ON files.digest = file
          WHERE skills.digest = wanted AND namespace = ${namespace} LIMIT 1
        ) AS found
        WHERE octet_length(content) <= ${limits.skillFileBytes}::float8
      ) AS sized WHERE before < ${PAGE_BYTES}`
  ).pipe(
    Effect.mapBoth({
      onFailure: toSourceError,
      onSuccess: (rows) => new Map(rows.map(({ wanted, content }) => [wanted, content]))
    })
  )

interface ReadAhead {
  /** The provider's `text`. */
  readonly text: (digest: string) => Effect.Effect<string, SourceError>
  readonly follow: (update: Update) => void
}

/**
 * Search asks for bodies one by one in the order of their names, so a miss also fetches the next ones that were never
 * fetched. At most one page is held.
 */
export const makeReadAhead = (context: ReadContext): ReadAhead => {
  const lock = Effect.unsafeMakeSemaphore(1)
  let candidates: ReadonlyArray<Candidate> = []
  /** The names of the listed skills that were never fetched, by their digests. */
  const unfetched = new Map<string, string>()
  let page = new Map<string, Uint8Array>()

  const take = (digest: string): Uint8Array | undefined => {
    const file = page.get(digest)
    page.delete(digest)
    return file
  }

  const turnPage = Effect.fnUntraced(function* (digest: string): Effect.fn.Return<Uint8Array | undefined, SourceError> {
    if (page.has(digest)) return take(digest)
    const name = unfetched.get(digest)
    if (name === undefined) return undefined
    const start = positionOf(candidates, name)
    const next = candidates.slice(start, start + PAGE_SKILLS).map(({ locator }) => locator)
    page = yield* fetchPage(
      context,
      next.filter((each) => unfetched.has(each))
    )
    for (const each of page.keys()) unfetched.delete(each)
    return take(digest)
  }, lock.withPermits(1))

  return {
    text: Effect.fnUntraced(function* (digest) {
      const file = take(digest) ?? (yield* turnPage(digest))
      return file ? yield* bodyOf(context, file) : (yield* getSkill(context, digest)).body
    }),
    follow: ({ index, added, removed }) => {
      candidates = index.candidates
      for (const digest of removed) unfetched.delete(digest)
      for (const { locator, name } of added) unfetched.set(locator, name)
    }
  }
}
