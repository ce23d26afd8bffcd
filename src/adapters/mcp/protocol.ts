/**
 * What the answers of all methods share: errors in JSON-RPC's terms, and lists in pages.
 * @module
 */

import { ProtocolError, ProtocolErrorCode } from "@modelcontextprotocol/server"
import * as Either from "effect/Either"
import * as Encoding from "effect/Encoding"
import * as Predicate from "effect/Predicate"
import { WrongCall } from "../../agent/AgentTool.js"
import { visible } from "../../agent/markup.js"
import { positionOf } from "../../internal/sorted.js"
import { shorten } from "../../internal/text.js"
import { fitForModel } from "../../skill/SkillError.js"

const MAX_MESSAGE = 2000

/** The failures that asking again in the same way cannot cure. */
const CLIENT_FAULTS = ["SkillNotFound", "ResourceNotFound", "InvalidResourcePath", "ApprovalDenied", "WrongCall"]

/** A failure as the protocol reports it. */
export const toProtocolError = (failure: Error): ProtocolError =>
  new ProtocolError(
    CLIENT_FAULTS.some((tag) => Predicate.isTagged(failure, tag))
      ? ProtocolErrorCode.InvalidParams
      : ProtocolErrorCode.InternalError,
    visible(shorten(fitForModel(failure).message, MAX_MESSAGE))
  )

/** JSON-RPC leaves this code to the server, and the SDK uses it for what HTTP refuses. */
export const REFUSED = -32000

/** The answer to a message that never reached a handler. */
export const rejection = (code: number, message: string, id: string | number | null = null): object => ({
  jsonrpc: "2.0",
  id,
  error: { code, message }
})

export const NOT_JSON = rejection(ProtocolErrorCode.ParseError, "Parse error: the message is not JSON.")

export const tooLarge = (maximum: number): object =>
  rejection(
    ProtocolErrorCode.InvalidRequest,
    `The message is over the limit of ${maximum.toLocaleString("en-US")} bytes.`
  )

const withoutNullArguments = (message: unknown): unknown => {
  if (!Predicate.isRecord(message) || !Predicate.isRecord(message.params) || message.params.arguments !== null)
    return message
  const { arguments: _none, ...params } = message.params
  return { ...message, params }
}

/** Parses a message or a batch. Some clients send `arguments: null` for none, which the SDK would refuse. */
export const parseMessage = (text: string): Either.Either<unknown, unknown> =>
  Either.map(
    Either.try((): unknown => JSON.parse(text)),
    (json) => (Array.isArray(json) ? json.map(withoutNullArguments) : withoutNullArguments(json))
  )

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
    let start = positionOf(all, after)
    while (all[start]?.name === after) start++
    const size = Math.max(MIN_PAGE_SIZE, Math.ceil(all.length / MAX_PAGES))
    const items = all.slice(start, start + size)
    const last = items.at(-1)
    const hasMore = last !== undefined && last !== all.at(-1)
    return { items, next: hasMore ? { nextCursor: Encoding.encodeBase64Url(PREFIX + last.name) } : {} }
  })
