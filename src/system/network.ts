/**
 * Why a request failed, in words that hold no credentials, and whether it would fail the same way again.
 * @module
 */

import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import { backoffSchedule, monotonicMillis } from "../internal/concurrency.js"

/** A failure whose cause is known. */
export interface Diagnosis {
  readonly reason: string
  /** It lasts until somebody changes a setting or the server. */
  readonly isPermanent: boolean
}

/** A request did not get through the environment's proxy, or failed on its way around it. */
export class ProxyFailure extends Data.TaggedError("ProxyFailure")<Diagnosis> {}

const MAX_DEPTH = 6

/** An error and what it wraps, the outermost first. */
export const causesOf = (error: unknown): Array<unknown> => {
  const causes = [error]
  for (const cause of causes)
    if (causes.length < MAX_DEPTH && Predicate.hasProperty(cause, "cause")) causes.push(cause.cause)
  return causes
}

/** The innermost code of a failure, which is the system's. Unlike a message, it cannot hold a URL. */
export const errorCodeOf = (error: unknown): string | undefined =>
  causesOf(error)
    .map((cause) => (Predicate.hasProperty(cause, "code") ? cause.code : undefined))
    .findLast((code): code is string => Predicate.isString(code) && /^[A-Z_\d]+$/.test(code))

export const isTransientStatus = (status: number): boolean => status >= 500 || [408, 425, 429].includes(status)

const LONGEST_RETRY_AFTER_MILLIS = 60 * 60 * 1000

/** The wait that a reply asks for, as seconds or as a date by the server's own clock. */
export const retryAfterMillis = (headers: Readonly<Record<string, string | undefined>>, now: number): number => {
  const value = String(headers["retry-after"]).trim()
  const millis = /^\d+$/.test(value)
    ? Number(value) * 1000
    : Date.parse(value) - (Date.parse(headers.date ?? "") || now)
  return Math.min(millis || 0, LONGEST_RETRY_AFTER_MILLIS)
}

const UNTRUSTED = /SELF_SIGNED_CERT|^UNABLE_TO_(?:GET_ISSUER_CERT|VERIFY_LEAF_SIGNATURE)|^CERT_UNTRUSTED$/
const INVALID = /^(?:CERT_|ERROR_IN_CERT_|INVALID_(?:CA|PURPOSE)$|PATH_LENGTH_EXCEEDED$)/
const NO_COMMON_PROTOCOL = /^ERR_SSL_(?:WRONG_VERSION|PACKET_LENGTH|UNSUPPORTED_PROTOCOL|\w*ALERT_PROTOCOL_VERSION)/

const TRUST_IN_NODE = "To trust its authority, set NODE_EXTRA_CA_CERTS to a file with that authority's certificate"

/** What is wrong with a server's TLS, if that is the failure. `howToTrust` is the cure for an unknown authority. */
export const tlsProblemOf = (error: unknown, howToTrust = TRUST_IN_NODE): string | undefined => {
  const code = errorCodeOf(error) ?? ""
  if (UNTRUSTED.test(code)) return `its certificate is not trusted (${code}). ${howToTrust}`
  if (code === "ERR_TLS_CERT_ALTNAME_INVALID")
    return `its certificate is for another name (${code}). Use a host name that the certificate lists`
  if (INVALID.test(code))
    return `its certificate is not valid (${code}). Have it renewed, or correct this machine's clock`
  return NO_COMMON_PROTOCOL.test(code)
    ? `it does not speak TLS as expected (${code}). Check the scheme and the port`
    : undefined
}

/** `tlsProblemOf` for PostgreSQL, whose driver reads `sslmode` more strictly than `psql` does. */
export const postgresTlsProblemOf = (error: unknown): string | undefined =>
  Predicate.hasProperty(error, "message") && error.message === "The server does not support SSL connections"
    ? "it has no TLS, which every sslmode but disable demands here. Turn TLS on there, or set sslmode=disable in the URL"
    : tlsProblemOf(
        error,
        "Add sslrootcert=FILE to the URL, with its authority's certificate in that file. Unlike in psql, sslmode=prefer " +
          "and sslmode=require verify the certificate. sslmode=no-verify encrypts without checking who answers"
      )

/** What stopped an HTTP request, if it was the proxy or TLS. */
export const diagnose = (error: unknown): Diagnosis | undefined => {
  const fromProxy = causesOf(error).find((cause) => cause instanceof ProxyFailure)
  if (fromProxy !== undefined) return { reason: fromProxy.reason, isPermanent: fromProxy.isPermanent }
  const reason = tlsProblemOf(error)
  return reason === undefined ? undefined : { reason, isPermanent: true }
}

/** Why a request got no answer. `reason` follows the name of the server. */
export interface Unanswered extends Diagnosis {
  /** Any other request would fail too: the address or the key is wrong. */
  readonly isGeneral?: boolean | undefined
  /** How long the server has asked to be left alone. */
  readonly waitMillis?: number | undefined
}

/** For an API's reply. Its own words may quote the key, so only its status is told. */
export const refusal = (status: number, headers: Readonly<Record<string, string>>, now: number): Unanswered => {
  const cure = [401, 403].includes(status) ? ". Check the token" : status === 404 ? ". Check the URL and the model" : ""
  return {
    reason: `answered ${status}${cure}`,
    isPermanent: !isTransientStatus(status),
    isGeneral: status === 401 || status === 404,
    waitMillis: retryAfterMillis(headers, now)
  }
}

export const unreached = (error: unknown): Unanswered => {
  const code = errorCodeOf(error)
  const { reason = code ?? "no reason was given", isPermanent = false } = diagnose(error) ?? {}
  const isGeneral = isPermanent || /\b(?:ECONNREFUSED|ENOTFOUND)\b/.test(reason)
  return { reason: `was not reached (${reason})`, isPermanent, isGeneral }
}

const BACKOFF = backoffSchedule({ firstMillis: 500, longestMillis: 8000, jitter: 0.25 })

/** A longer `Retry-After` is a quota that has run out, and nobody waits for that. */
const LONGEST_WAIT_MILLIS = 120_000

/** Retries the calls to one API, and waits for as long as its server asks. All the calls share that wait. */
export const makeRetrier = (
  times: number
): (<A>(call: Effect.Effect<A, Unanswered>) => Effect.Effect<A, Unanswered>) => {
  let quietUntil = 0
  const awaitTurn = Effect.gen(function* () {
    for (let now = yield* monotonicMillis; now < quietUntil; now = yield* monotonicMillis)
      yield* Effect.sleep(quietUntil - now)
  })
  const heed = (failure: Unanswered): Effect.Effect<never, Unanswered> =>
    Effect.flatMap(monotonicMillis, (now) => {
      const { reason, isPermanent, waitMillis = 0 } = failure
      if (!isPermanent && waitMillis > LONGEST_WAIT_MILLIS) {
        const wait = `${reason}, and asked for no more calls for ${Math.ceil(waitMillis / 1000)} seconds`
        return Effect.fail({ reason: wait, isPermanent: true, isGeneral: true })
      }
      if (!isPermanent) quietUntil = Math.max(quietUntil, now + waitMillis)
      return Effect.fail(failure)
    })
  return (call) =>
    awaitTurn.pipe(
      Effect.zipRight(call),
      Effect.catchAll(heed),
      Effect.retry({ times, schedule: BACKOFF, until: ({ isPermanent }) => isPermanent })
    )
}
