import * as Effect from "effect/Effect"
import type { Candidate } from "../../provider/Provider.js"
import { SKILL_FILE } from "../../skill/paths.js"
import type { SourceError } from "../../skill/SkillError.js"
import { toSourceError } from "./errors.js"
import { read } from "./format.js"
import { bodyOf, getSkill, type Shelf } from "./reader.js"

const PAGE_SKILLS = 500
const PAGE_BYTES = 4 * 1024 * 1024

/** The `SKILL.md` of the first of these skills, and of as many more as fit in a page. */
const fetchPage = (
  { pool, namespace, limits }: Shelf,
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

/**
 * Gives the provider's `text`. Search asks for bodies one by one in the order of their names, so a miss also fetches
 * the next ones that were never fetched. At most one page is held.
 */
export const makeReadAhead = (
  shelf: Shelf,
  listed: () => ReadonlyArray<Candidate>
): ((digest: string) => Effect.Effect<string, SourceError>) => {
  const lock = Effect.unsafeMakeSemaphore(1)
  const fetched = new WeakSet<Candidate>()
  const places = new WeakMap<ReadonlyArray<Candidate>, ReadonlyMap<string, number>>()
  let page = new Map<string, Uint8Array>()

  const take = (digest: string): Uint8Array | undefined => {
    const file = page.get(digest)
    page.delete(digest)
    return file
  }

  const turnPage = Effect.fnUntraced(function* (digest: string): Effect.fn.Return<Uint8Array | undefined, SourceError> {
    if (page.has(digest)) return take(digest)
    const candidates = listed()
    const placeOf = places.get(candidates) ?? new Map(candidates.map(({ locator }, index) => [locator, index]))
    places.set(candidates, placeOf)
    const start = placeOf.get(digest)
    if (start === undefined) return undefined
    const unfetched = candidates.slice(start, start + PAGE_SKILLS).filter((each) => !fetched.has(each))
    if (unfetched[0]?.locator !== digest) return undefined
    page = yield* fetchPage(
      shelf,
      unfetched.map(({ locator }) => locator)
    )
    for (const candidate of unfetched) if (page.has(candidate.locator)) fetched.add(candidate)
    return take(digest)
  }, lock.withPermits(1))

  return Effect.fnUntraced(function* (digest) {
    const file = take(digest) ?? (yield* turnPage(digest))
    return file ? yield* bodyOf(shelf, file) : (yield* getSkill(shelf, digest)).body
  })
}
