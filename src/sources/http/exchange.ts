import * as FetchHttpClient from "@effect/platform/FetchHttpClient"
import * as HttpClient from "@effect/platform/HttpClient"
import type { HttpClientError } from "@effect/platform/HttpClientError"
import type { HttpClientResponse } from "@effect/platform/HttpClientResponse"
import * as Context from "effect/Context"
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import * as FiberRef from "effect/FiberRef"
import { constTrue, identity } from "effect/Function"
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import * as Stream from "effect/Stream"
import { type Compression, decompress, isGzip } from "../../archive/decompress.js"
import { yieldToEventLoop } from "../../internal/slices.js"
import { promptly } from "../../system/promptly.js"

/** No whole answer came. The client's own errors hold the request, credentials and all, so none of them is kept. */
export class Fault extends Data.TaggedError("Fault")<{ readonly reason: string; readonly mayPass: boolean }> {}

export class TooLarge extends Data.TaggedError("TooLarge") {}

export interface Reply {
  readonly status: number
  readonly headers: Readonly<Record<string, string | undefined>>
  /** Empty unless the status is 200. */
  readonly bytes: Uint8Array
}

const SILENCE_SECONDS = 10
const SILENCE = `${SILENCE_SECONDS} seconds` as const
const stalled = (): Fault => new Fault({ reason: `sent nothing for ${SILENCE}`, mayPass: false })

const cutShort = (): Fault => new Fault({ reason: "was cut short", mayPass: true })

const codeOf = (cause: unknown, depth = 0): string | undefined => {
  if (!Predicate.isObject(cause) || depth > 4) return undefined
  if ("code" in cause && Predicate.isString(cause.code) && /^[A-Z_\d]+$/.test(cause.code)) return cause.code
  return "cause" in cause ? codeOf(cause.cause, depth + 1) : undefined
}

const faultOf = (what: string) => (failure: HttpClientError) => {
  const code = codeOf(failure)
  return new Fault({ reason: code === undefined ? what : `${what} (${code})`, mayPass: true })
}

const send = (
  client: HttpClient.HttpClient,
  url: string,
  headers: Readonly<Record<string, string>>,
  onFetch: () => void
): Effect.Effect<HttpClientResponse, Fault> => {
  // Set as the request is prepared, where the options that the host gave its client can be seen and kept.
  const withoutRedirects = FiberRef.update(FiberRef.currentContext, (context) =>
    Context.add(context, FetchHttpClient.RequestInit, {
      ...Option.getOrUndefined(Context.getOption(context, FetchHttpClient.RequestInit)),
      // Only the fetch client reads this, and only it decompresses. Nothing else tells the clients apart.
      get redirect() {
        onFetch()
        return "manual" as const
      }
    })
  )
  return HttpClient.tapRequest(client, () => withoutRedirects)
    .get(url, { headers })
    .pipe(
      Effect.locallyWith(FiberRef.currentContext, identity),
      // Its span would hold the whole URL and most headers.
      Effect.locally(HttpClient.currentTracerDisabledWhen, constTrue),
      Effect.catchAll((failure) =>
        failure._tag === "ResponseError" && failure.reason === "StatusCode"
          ? Effect.succeed(failure.response)
          : faultOf("gave no answer")(failure)
      ),
      Effect.timeoutFail({ duration: SILENCE, onTimeout: stalled })
    )
}

/** Takes what has arrived, which frees the connection, and hangs up on any more. */
const discard = ({ stream }: HttpClientResponse): Effect.Effect<void> =>
  Effect.raceFirst(Effect.ignore(Stream.runDrain(stream)), yieldToEventLoop)

const collect = Effect.fnUntraced(function* (response: HttpClientResponse, maxBytes: number) {
  const chunks: Array<Uint8Array> = []
  let length = 0
  yield* response.stream.pipe(
    Stream.catchAll((failure) =>
      failure.reason === "EmptyBody" ? Stream.empty : Stream.fail(faultOf("was cut short")(failure))
    ),
    Stream.timeoutFail(stalled, SILENCE),
    Stream.runForEach((chunk) => {
      length += chunk.length
      return length > maxBytes ? new TooLarge() : Effect.sync(() => chunks.push(chunk))
    })
  )
  const bytes = new Uint8Array(length)
  let at = 0
  for (const chunk of chunks) {
    bytes.set(chunk, at)
    at += chunk.length
  }
  return bytes
})

const compressionOf = (encoding: string, bytes: Uint8Array): Compression | undefined => {
  if (encoding === "gzip" || encoding === "x-gzip") return isGzip(bytes) ? "gunzip" : undefined
  return encoding === "br" ? "brotliDecompress" : encoding === "deflate" ? "inflate" : undefined
}

/** One GET, whatever the client: no redirect is followed, and the body is capped as it arrives and once decompressed. */
export const exchange = Effect.fnUntraced(function* (
  client: HttpClient.HttpClient,
  url: string,
  requestHeaders: Readonly<Record<string, string>>,
  maxBytes: number
): Effect.fn.Return<Reply, Fault | TooLarge> {
  let isDecompressed = false
  const response = yield* send(client, url, requestHeaders, () => {
    isDecompressed = true
  })
  const { status, headers } = response
  if (status !== 200) return yield* Effect.as(discard(response), { status, headers, bytes: new Uint8Array() })
  const encoding = headers["content-encoding"]?.trim().toLowerCase() ?? ""
  const stated = encoding !== "" && isDecompressed ? 0 : Number(headers["content-length"])
  if (encoding === "" && stated > maxBytes) return yield* Effect.zipRight(discard(response), new TooLarge())
  const received = yield* collect(response, maxBytes)
  if (received.length < stated) return yield* cutShort()
  const compression = isDecompressed ? undefined : compressionOf(encoding, received)
  if (compression === undefined) return { status, headers, bytes: received }
  const bytes = yield* Effect.mapError(decompress(compression, received, maxBytes), (problem) =>
    problem === "too large" ? new TooLarge() : cutShort()
  )
  return { status, headers, bytes }
}, promptly)
