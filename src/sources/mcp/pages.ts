import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Schema from "effect/Schema"
import type { Limits } from "../../skill/Limits.js"
import { LimitExceeded, SkillUnavailable, type SourceError } from "../../skill/SkillError.js"
import type { Connection } from "./connection.js"
import type { Absent } from "./failures.js"

const MAX_PAGES = 10_000
const MAX_EMPTY_PAGES = 100

const Page = Schema.Struct({
  skills: Schema.Array(Schema.Unknown),
  nextCursor: Schema.optional(Schema.NullOr(Schema.String))
})

/** What is too deep to be measured is refused later, as an entry. */
const sizeOf = (value: unknown): number =>
  Either.getOrElse(
    Either.try(() => Buffer.byteLength(JSON.stringify(value))),
    () => 1024 * 1024
  )

/** Every entry of `skills/list`, unchecked. */
export const listEntries = Effect.fnUntraced(function* (
  { request }: Connection,
  { indexBytes }: Limits
): Effect.fn.Return<Array<unknown>, SourceError> {
  const pages: Array<ReadonlyArray<unknown>> = []
  const cursors = new Set<string>()
  let params: Record<string, string> = {}
  let size = 0
  let emptyInARow = 0
  while (pages.length < MAX_PAGES && emptyInARow < MAX_EMPTY_PAGES) {
    const { skills, nextCursor }: typeof Page.Type = yield* Effect.catchTag(
      request("skills/list", params, Page),
      "Absent",
      () => new SkillUnavailable({ reason: "it refused to list a page of its skills" })
    )
    size = skills.reduce((sum: number, entry) => sum + sizeOf(entry), size + (nextCursor?.length ?? 0))
    if (size > indexBytes)
      return yield* new LimitExceeded({ subject: "The server's listing", limit: "indexBytes", maximum: indexBytes })
    pages.push(skills)
    if (typeof nextCursor !== "string") return pages.flat()
    if (cursors.has(nextCursor)) return yield* new SkillUnavailable({ reason: "its listing repeats a cursor" })
    cursors.add(nextCursor)
    params = { cursor: nextCursor }
    emptyInARow = skills.length === 0 ? emptyInARow + 1 : 0
  }
  return yield* new SkillUnavailable({ reason: `its listing had not ended after ${pages.length} pages` })
})

const Got = Schema.Struct({ skill: Schema.Unknown })

/** One entry by `skills/get`, unchecked. */
export const getEntry = ({ request }: Connection, uri: string): Effect.Effect<unknown, SourceError | Absent> =>
  Effect.map(request("skills/get", { uri }, Got), ({ skill }) => skill)
