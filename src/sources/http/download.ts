import type { HttpClient } from "@effect/platform/HttpClient"
import * as Clock from "effect/Clock"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Schedule from "effect/Schedule"
import { backoffSchedule, monotonicMillis } from "../../internal/concurrency.js"
import type { Limits } from "../../skill/Limits.js"
import { LimitExceeded, SkillAccessDenied, SkillUnavailable } from "../../skill/SkillError.js"
import { exchange, Fault, type Reply, type TooLarge } from "./exchange.js"
import type { Settings } from "./settings.js"
import { resolveUrl, shown } from "./site.js"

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
const LONGEST_HOLD_MILLIS = 60 * 60 * 1000
const REDIRECTS = [301, 302, 303, 307, 308]

const mayPass = (status: number): boolean => status >= 500 || [408, 425, 429].includes(status)

/** Seconds, or a date by the server's own clock. */
const retryAfterMillis = ({ headers }: Reply, now: number): number => {
  const value = String(headers["retry-after"]).trim()
  const millis = /^\d+$/.test(value)
    ? Number(value) * 1000
    : Date.parse(value) - (Date.parse(headers.date ?? "") || now)
  return Math.min(millis || 0, LONGEST_HOLD_MILLIS)
}

export const makeDownloader = (client: HttpClient, { site, limits, retries, timeoutMillis }: Settings): Downloader => {
  const connections = Effect.unsafeMakeSemaphore(MAX_CONNECTIONS)
  /** Until when an origin has asked to be left alone, by the monotonic clock. Only allowed origins get in. */
  const heldUntil = new Map<string, number>()

  const awaitTurn = Effect.fnUntraced(function* ({ origin }: URL, deadline: number) {
    while (true) {
      const wait = (heldUntil.get(origin) ?? 0) - (yield* monotonicMillis)
      if (wait <= 0) return
      if ((heldUntil.get(origin) ?? 0) >= deadline) {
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
      if (mayPass(status)) {
        const until = retryAfterMillis(reply, yield* Clock.currentTimeMillis) + (yield* monotonicMillis)
        heldUntil.set(url.origin, Math.max(heldUntil.get(url.origin) ?? 0, until))
      }
      const { location } = reply.headers
      const next = REDIRECTS.includes(status) && location ? resolveUrl(location, url) : undefined
      if (next === undefined) return yield* new Fault({ reason: `answered ${status}`, mayPass: mayPass(status) })
      url = next
    }
    return yield* new Fault({ reason: `redirects more than ${MAX_REDIRECTS} times`, mayPass: false })
  })

  const persist = Effect.fnUntraced(function* (wanted: Wanted): Effect.fn.Return<Download | undefined, DownloadError> {
    const deadline = (yield* monotonicMillis) + timeoutMillis
    const mayRetry = (failure: DownloadError | Fault | TooLarge, wait: number): Effect.Effect<boolean> =>
      Effect.map(monotonicMillis, (now) => failure._tag === "Fault" && failure.mayPass && now + wait < deadline)
    const { url, limit } = wanted
    return yield* attempt(wanted, deadline).pipe(
      connections.withPermits(1),
      Effect.retry(Schedule.intersect(Schedule.checkEffect(BACKOFF, mayRetry), Schedule.recurs(retries))),
      Effect.catchTags({
        TooLarge: () => new LimitExceeded({ subject: shown(url), limit, maximum: limits[limit] }),
        Fault: ({ reason }) => new SkillUnavailable({ reason: `${shown(url)} ${reason}` })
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
