import * as Either from "effect/Either"
import * as Encoding from "effect/Encoding"
import { WrongCall } from "../../agent/AgentTool.js"

export interface Page<A> {
  readonly items: ReadonlyArray<A>
  /** To spread into a result. */
  readonly next: { readonly nextCursor?: string }
}

const MIN_PAGE_SIZE = 100
/** The SDK's client gives up after 64 pages, so pages grow with the list. */
const MAX_PAGES = 50
const PREFIX = "after:"

const decodeCursor = (cursor: string): Either.Either<string, WrongCall> => {
  const text = Either.getOrElse(Encoding.decodeBase64UrlString(cursor), () => "")
  return text.startsWith(PREFIX)
    ? Either.right(text.slice(PREFIX.length))
    : Either.left(new WrongCall({ message: "Invalid cursor. Pass a nextCursor as it was given, or none." }))
}

/** One page of a list in order of name. A cursor holds the last name given, so it outlives changes to the list. */
export const pageAfter = <A extends { readonly name: string }>(
  all: ReadonlyArray<A>,
  cursor: string | undefined
): Either.Either<Page<A>, WrongCall> =>
  Either.map(cursor === undefined ? Either.right("") : decodeCursor(cursor), (after) => {
    const start = all.findIndex(({ name }) => name > after)
    const size = Math.max(MIN_PAGE_SIZE, Math.ceil(all.length / MAX_PAGES))
    const items = start < 0 ? [] : all.slice(start, start + size)
    const last = items.at(-1)
    const hasMore = last !== undefined && last !== all.at(-1)
    return { items, next: hasMore ? { nextCursor: Encoding.encodeBase64Url(PREFIX + last.name) } : {} }
  })
