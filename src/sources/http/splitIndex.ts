/**
 * Cutting an index into pieces that are parsed one by one. One `JSON.parse` of a large index would hold the event loop
 * for its whole length, and build whatever it describes.
 * @module
 */
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { yieldToEventLoop } from "../../internal/slices.js"

const MAX_ENTRIES = 1_000_000
const MAX_PIECE_BYTES = 8 * 1024 * 1024
const BATCH_BYTES = 128 * 1024
const SCAN_BYTES = 1024 * 1024
const [QUOTE, BACKSLASH, COMMA, OPEN_LIST, CLOSE_LIST, OPEN_MAP, CLOSE_MAP] = new TextEncoder().encode('"\\,[]{}')

const decoder = new TextDecoder("utf-8", { ignoreBOM: true })
const NOT_JSON = "it is not valid JSON"

/** An index in pieces. Each left is the reason that the index is refused. */
interface SplitIndex {
  /** All but the entries. */
  readonly outline: unknown
  /** What stands in the outline for the entries that were cut out. If it is gone, a repeated key replaced them. */
  readonly marker: string | undefined
  readonly batches: ReadonlyArray<() => Either.Either<ReadonlyArray<unknown>, string>>
}

const parse = (text: string): Either.Either<unknown, string> =>
  Either.try({ try: (): unknown => JSON.parse(text), catch: () => NOT_JSON })

/** Finds the brackets of the top-level `skills` list, and commas between its entries to cut at. */
const makeScanner = (bytes: Uint8Array) => {
  const found = { cuts: [] as Array<number>, commas: 0, isClosed: false }
  let [at, depth, keyStart, keyEnd, lastCut] = [0, 0, 0, 0, -1]
  const cut = (): void => {
    lastCut = at
    found.cuts.push(at)
  }
  const scanTo = (end: number): void => {
    for (; at < end && !found.isClosed; at++) {
      const byte = bytes[at]
      if (byte === QUOTE) {
        keyStart = at + 1
        for (at++; at < bytes.length && bytes[at] !== QUOTE; at++) if (bytes[at] === BACKSLASH) at++
        keyEnd = at
      } else if (byte === OPEN_LIST || byte === OPEN_MAP) {
        const mayOpen = ++depth === 2 && byte === OPEN_LIST && keyEnd - keyStart === "skills".length
        if (mayOpen && decoder.decode(bytes.subarray(keyStart, keyEnd)) === "skills") cut()
      } else if (byte === CLOSE_LIST || byte === CLOSE_MAP) {
        found.isClosed = --depth === 1 && lastCut >= 0
        if (found.isClosed) cut()
      } else if (byte === COMMA && depth === 2 && lastCut >= 0) {
        found.commas++
        if (at - lastCut > BATCH_BYTES) cut()
      }
    }
  }
  return { found, scanTo }
}

export const splitIndex = Effect.fnUntraced(function* (bytes: Uint8Array): Effect.fn.Return<SplitIndex, string> {
  const { found, scanTo } = makeScanner(bytes)
  for (let start = 0; start < bytes.length && !found.isClosed; start += SCAN_BYTES) {
    if (start > 0) yield* yieldToEventLoop
    scanTo(Math.min(start + SCAN_BYTES, bytes.length))
    if (found.commas >= MAX_ENTRIES)
      return yield* Effect.fail(`it has more than ${MAX_ENTRIES.toLocaleString("en-US")} entries`)
  }
  const { cuts, isClosed } = found
  if (cuts.length > 0 && !isClosed) return yield* Effect.fail(NOT_JSON)
  const textOf = (start: number, end: number): Either.Either<string, string> =>
    end - start > MAX_PIECE_BYTES
      ? Either.left(`one part of it is larger than ${MAX_PIECE_BYTES / 1024 / 1024} MiB`)
      : Either.right(decoder.decode(bytes.subarray(start, end)))

  const before = yield* textOf(0, (cuts[0] ?? bytes.length - 1) + 1)
  const after = yield* textOf(cuts.at(-1) ?? bytes.length, bytes.length)
  const batches = cuts.slice(1).map(
    (end, index) => () =>
      textOf((cuts[index] ?? 0) + 1, end).pipe(
        Either.flatMap((text) => parse(`[${text}]`)),
        // An empty batch among others is a stray comma.
        Either.flatMap((batch) =>
          Array.isArray(batch) && (batch.length > 0 || cuts.length === 2) ? Either.right(batch) : Either.left(NOT_JSON)
        )
      )
  )
  const marker = isClosed ? crypto.randomUUID() : undefined
  return { outline: yield* parse(marker ? `${before}"${marker}"${after}` : before + after), marker, batches }
})
