/**
 * Getting one file from a site. `exchange` is a single GET, the same through any `HttpClient`. A `Downloader` adds
 * redirects, retries, `Retry-After` and the timeout.
 * @module
 */
import * as FetchHttpClient from "@effect/platform/FetchHttpClient"
import * as HttpClient from "@effect/platform/HttpClient"
import type { HttpClientError } from "@effect/platform/HttpClientError"
import type { HttpClientResponse } from "@effect/platform/HttpClientResponse"
import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Data from "effect/Data"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as FiberRef from "effect/FiberRef"
import { constTrue, identity } from "effect/Function"
import * as Schedule from "effect/Schedule"
import * as Stream from "effect/Stream"
import { type Compression, decompress, isGzip } from "../../archive/decompress.js"
import { backoffSchedule, monotonicMillis } from "../../internal/concurrency.js"
import { yieldToEventLoop } from "../../internal/slices.js"
import type { Limits } from "../../skill/Limits.js"
import { LimitExceeded, SkillAccessDenied, SkillUnavailable } from "../../skill/SkillError.js"
import { diagnose, errorCodeOf, isTransientStatus, retryAfterMillis } from "../../system/network.js"
import { collectCapped, withMicrotaskScheduler } from "../../system/streams.js"
import type { Settings } from "./options.js"
import { resolveUrl, shown } from "./site.js"

/** No whole answer came. The client's own errors hold the request, credentials and all, so none of them is kept. */
class Fault extends Data.TaggedError("Fault")<{
  readonly reason: string
  /** Whether to try again at once. A stall may pass too, but has used up the time. */
  readonly isTransient: boolean
  readonly isPermanent?: boolean
}> {}

export class TooLarge extends Data.TaggedError("TooLarge") {}

export interface Reply {
  readonly status: number
  readonly headers: Readonly<Record<string, string | undefined>>
  /** Empty unless the status is 200. */
  readonly bytes: Uint8Array
}

const SILENCE_SECONDS = 10
const SILENCE = `${SILENCE_SECONDS} seconds` as const
const stalled = (): Fault => new Fault({ reason: `sent nothing for ${SILENCE}`, isTransient: false })

const cutShort = (): Fault => new Fault({ reason: "was cut short", isTransient: true })

const faultOf = (what: string) => (failure: HttpClientError) => {
  const known = diagnose(failure)
  if (known !== undefined)
    return new Fault({ ...known, reason: `was not fetched: ${known.reason}`, isTransient: !known.isPermanent })
  const code = errorCodeOf(failure)
  return new Fault({ reason: code === undefined ? what : `${what} (${code})`, isTransient: true })
}

interface Sent {
  readonly response: HttpClientResponse
  /** `fetch` undoes a `Content-Encoding` by itself. No other client does, and a response does not tell which it was. */
  readonly isDecompressed: boolean
}

const send = Effect.fnUntraced(function* (
  client: HttpClient.HttpClient,
  url: string,
  headers: Readonly<Record<string, string>>
): Effect.fn.Return<Sent, Fault> {
  let isDecompressed = false
  // The fetch client takes both services from its context, and other clients use neither.
  const withOwnFetch = (context: Context.Context<never>): Context.Context<never> => {
    const hostFetch = Context.getOrElse(context, FetchHttpClient.Fetch, () => globalThis.fetch)
    const hostInit = Context.getOrElse(context, FetchHttpClient.RequestInit, () => ({}))
    return context.pipe(
      Context.add(FetchHttpClient.RequestInit, { ...hostInit, redirect: "manual" }),
      Context.add(FetchHttpClient.Fetch, (input, init) => {
        isDecompressed = true
        return hostFetch(input, init)
      })
    )
  }
  // Set as the request is prepared, where what the host gave its client can be seen and kept.
  const response = yield* HttpClient.tapRequest(client, () => FiberRef.update(FiberRef.currentContext, withOwnFetch))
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
  return { response, isDecompressed }
})

/** Takes what has arrived, which frees the connection, and hangs up on any more. */
const discard = ({ stream }: HttpClientResponse): Effect.Effect<void> =>
  Effect.raceFirst(Effect.ignore(Stream.runDrain(stream)), yieldToEventLoop)

const bodyOf = ({ stream }: HttpClientResponse): Stream.Stream<Uint8Array, Fault> =>
  stream.pipe(
    Stream.catchAll((failure) =>
      failure.reason === "EmptyBody" ? Stream.empty : Stream.fail(faultOf("was cut short")(failure))
    ),
    Stream.timeoutFail(stalled, SILENCE)
  )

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
  const { response, isDecompressed } = yield* send(client, url, requestHeaders)
  const { status, headers } = response
  if (status !== 200) return yield* Effect.as(discard(response), { status, headers, bytes: new Uint8Array() })
  const encoding = headers["content-encoding"]?.trim().toLowerCase() ?? ""
  const stated = encoding !== "" && isDecompressed ? 0 : Number(headers["content-length"])
  if (encoding === "" && stated > maxBytes) return yield* Effect.zipRight(discard(response), new TooLarge())
  const received = yield* collectCapped(bodyOf(response), maxBytes, () => new TooLarge())
  if (received.length < stated) return yield* cutShort()
  const compression = isDecompressed ? undefined : compressionOf(encoding, received)
  if (compression === undefined) return { status, headers, bytes: received }
  const bytes = yield* Effect.mapError(decompress(compression, received, maxBytes), (problem) =>
    problem === "too large" ? new TooLarge() : cutShort()
  )
  return { status, headers, bytes }
}, withMicrotaskScheduler)

export interface Wanted {
  readonly url: URL
  readonly limit: keyof Limits
  /** The cap on the body, where it is not the limit itself. */
  readonly maxBytes?: number | undefined
  readonly headers?: Readonly<Record<string, string>> | undefined
}

/** A reply of status 200 or 304, and where the redirects ended. */
export interface Download extends Reply {
  readonly url: URL
}

export type DownloadError = SkillUnavailable | SkillAccessDenied | LimitExceeded

/** Gives nothing where the server says that there is no such file. */
export type Downloader = (wanted: Wanted) => Effect.Effect<Download | undefined, DownloadError>

const MAX_REDIRECTS = 5
const MAX_CONNECTIONS = 16
const BACKOFF = backoffSchedule({ firstMillis: 250, longestMillis: Number.POSITIVE_INFINITY, jitter: 0.5 })
const REDIRECTS = [301, 302, 303, 307, 308]

export const makeDownloader = (
  client: HttpClient.HttpClient,
  { site, limits, retries, timeoutMillis }: Settings
): Downloader => {
  const connections = Effect.unsafeMakeSemaphore(MAX_CONNECTIONS)
  /** Until when an origin has asked to be left alone, by the monotonic clock. Only allowed origins get in. */
  const retryAt = new Map<string, number>()

  const awaitTurn = Effect.fnUntraced(function* ({ origin }: URL, deadline: number) {
    while (true) {
      const wait = (retryAt.get(origin) ?? 0) - (yield* monotonicMillis)
      if (wait <= 0) return
      if ((retryAt.get(origin) ?? 0) >= deadline) {
        const reason = `${origin} asked for no more requests for ${Math.ceil(wait / 1000)} seconds`
        return yield* new SkillUnavailable({ reason })
      }
      yield* Effect.sleep(wait)
    }
  })

  const attempt = Effect.fnUntraced(function* (wanted: Wanted, deadline: number) {
    let { url } = wanted
    for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      const refusal = site.refusalOf(url)
      if (refusal !== undefined)
        return yield* new SkillAccessDenied({ reason: `${shown(wanted.url)} was not fetched, because ${refusal}` })
      yield* awaitTurn(url, deadline)
      const request = site.address(url)
      const headers = { ...request.headers, ...wanted.headers }
      const reply = yield* exchange(client, request.url, headers, wanted.maxBytes ?? limits[wanted.limit])
      const { status } = reply
      yield* Effect.annotateCurrentSpan("http.response.status_code", status)
      if (status === 200 || status === 304) return { ...reply, url }
      if (status === 404 || status === 410) return undefined
      if (status === 401 || status === 403 || status === 407)
        return yield* new SkillAccessDenied({ reason: `${shown(wanted.url)} answered ${status}` })
      const isTransient = isTransientStatus(status)
      if (isTransient) {
        const until = retryAfterMillis(reply.headers, yield* Clock.currentTimeMillis) + (yield* monotonicMillis)
        retryAt.set(url.origin, Math.max(retryAt.get(url.origin) ?? 0, until))
      }
      const { location } = reply.headers
      const next = REDIRECTS.includes(status) && location ? resolveUrl(location, url) : undefined
      if (next === undefined)
        return yield* new Fault({ reason: `answered ${status}`, isTransient, isPermanent: !isTransient })
      url = next
    }
    return yield* new Fault({
      reason: `redirects more than ${MAX_REDIRECTS} times`,
      isTransient: false,
      isPermanent: true
    })
  })

  const persist = Effect.fnUntraced(function* (wanted: Wanted): Effect.fn.Return<Download | undefined, DownloadError> {
    const deadline = (yield* monotonicMillis) + timeoutMillis
    const mayRetry = (failure: DownloadError | Fault | TooLarge, wait: number): Effect.Effect<boolean> =>
      Effect.map(monotonicMillis, (now) => failure._tag === "Fault" && failure.isTransient && now + wait < deadline)
    const { url, limit } = wanted
    return yield* attempt(wanted, deadline).pipe(
      connections.withPermits(1),
      Effect.retry(Schedule.intersect(Schedule.checkEffect(BACKOFF, mayRetry), Schedule.recurs(retries))),
      Effect.catchTags({
        TooLarge: () => new LimitExceeded({ subject: shown(url), limit, maximum: limits[limit] }),
        Fault: ({ reason, isPermanent }) =>
          new SkillUnavailable({ reason: `${shown(url)} ${reason}`, permanent: isPermanent })
      })
    )
  })

  return (wanted) =>
    persist(wanted).pipe(
      Effect.timeoutFail({
        duration: timeoutMillis,
        onTimeout: () =>
          new SkillUnavailable({ reason: `${shown(wanted.url)} took more than ${Duration.format(timeoutMillis)}` })
      }),
      Effect.withSpan("HttpProvider.download", {
        kind: "client",
        attributes: { "url.full": shown(wanted.url) },
        captureStackTrace: false
      })
    )
}
