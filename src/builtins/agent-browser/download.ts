/**
 * Downloading one page. Each address is judged before the connection, also after a redirect, and the body is capped.
 * @module
 */

import { lookup } from "node:dns/promises"
import * as http from "node:http"
import * as https from "node:https"
import { isIP, type LookupFunction } from "node:net"
import * as Effect from "effect/Effect"
import { compressionFor, decompress } from "../../archive/decompress.js"
import { codeOf } from "../../internal/problems.js"
import { tlsProblemOf } from "../../system/network.js"
import { readCapped } from "../../system/streams.js"
import { type AllowRule, BrowserError, bareHost, checkUrl, mayConnect } from "./guard.js"

const MAX_REDIRECTS = 10
const REDIRECTS = new Set([301, 302, 303, 307, 308])
const TEXT_TYPES = /^(text\/.*|application\/(.*\+)?(json|xml|javascript|yaml|x-yaml|x-ndjson|toml)|)$/

export interface Network {
  readonly rules: ReadonlyArray<AllowRule>
  readonly resolve: (hostname: string) => Promise<ReadonlyArray<string>>
  readonly userAgent: string
  readonly maxBytes: number
}

export interface Download {
  /** After redirects. */
  readonly url: URL
  /** In lower case, and empty if the server gave none. */
  readonly mediaType: string
  readonly charset: string | undefined
  readonly bytes: Uint8Array
}

export const systemResolver: Network["resolve"] = async (hostname) =>
  (await lookup(hostname, { all: true })).map(({ address }) => address)

const unreachable = (url: URL, cause: unknown): BrowserError => {
  const code = codeOf(cause) ?? (cause instanceof Error ? cause.message : cause)
  const next = tlsProblemOf(cause)
    ? "Its TLS or its certificate is at fault, so use another source."
    : "Check the URL, or try again later."
  return new BrowserError({
    reason: "Unreachable",
    message: `${url.host} could not be read (${String(code)}). ${next}`
  })
}

const permittedAddresses = (url: URL, { resolve, rules }: Network) =>
  Effect.gen(function* () {
    const host = bareHost(url)
    const found = isIP(host)
      ? [host]
      : yield* Effect.tryPromise({ try: () => resolve(host), catch: (cause) => unreachable(url, cause) })
    if (found.length === 0) return yield* unreachable(url, "it has no address")
    const [first, ...others] = found.filter((address) => mayConnect(url, address, rules))
    if (first !== undefined) return [first, ...others] as const
    return yield* new BrowserError({
      reason: "NotAllowed",
      message: `${url.host} is at a loopback, private, link-local or reserved address, which the host has not allowed.`
    })
  })

/** Answers with the addresses that were judged. A second look-up could give others. */
const pinnedTo =
  (addresses: readonly [string, ...Array<string>]): LookupFunction =>
  (_hostname, { all }, callback) => {
    const entries = addresses.map((address) => ({ address, family: isIP(address) }))
    // Later, as DNS would: Node listens for the socket's errors only after this returns.
    setImmediate(() => (all ? callback(null, entries) : callback(null, addresses[0], isIP(addresses[0]))))
  }

/** The response, which is open until the scope closes. */
const get = (url: URL, network: Network) =>
  Effect.gen(function* () {
    const addresses = yield* permittedAddresses(url, network)
    const request = yield* Effect.acquireRelease(
      Effect.try({
        try: () =>
          (url.protocol === "https:" ? https : http)
            .request(url, {
              // No pool and no proxy: either would connect somewhere that was not judged.
              agent: false,
              lookup: pinnedTo(addresses),
              headers: {
                "user-agent": network.userAgent,
                accept: "text/html, application/xhtml+xml, text/*;q=0.9, */*;q=0.5",
                "accept-encoding": "gzip, deflate, br"
              }
            })
            // Destroying a request emits an error, which would crash the host if nothing listened.
            .on("error", () => {}),
        catch: (cause) => unreachable(url, cause)
      }),
      (made) => Effect.sync(() => made.destroy())
    )
    return yield* Effect.async<http.IncomingMessage, BrowserError>((resume) => {
      request.on("error", (cause) => resume(Effect.fail(unreachable(url, cause))))
      request.on("close", () => resume(Effect.fail(unreachable(url, "it closed the connection"))))
      request.on("response", (response) => resume(Effect.succeed(response))).end()
    })
  })

export const tooLarge = (maxBytes: number): BrowserError =>
  new BrowserError({
    reason: "TooLarge",
    message: `The page is over the limit of ${maxBytes} bytes. Look for a smaller one, such as a single chapter.`
  })

/** Undoes a `Content-Encoding`, and stops as soon as the output passes the cap. */
const decodeBody = (
  bytes: Uint8Array,
  header: string | undefined,
  maxBytes: number
): Effect.Effect<Uint8Array, BrowserError> => {
  const encoding = header?.toLowerCase() || "identity"
  if (encoding === "identity" || bytes.length === 0) return Effect.succeed(bytes)
  const unsupported = new BrowserError({
    reason: "Unsupported",
    message: `The page's compression (${JSON.stringify(encoding.slice(0, 40))}) is unknown or damaged.`
  })
  const compression = compressionFor(encoding, bytes)
  if (compression === undefined) return Effect.fail(unsupported)
  return Effect.mapError(decompress(compression, bytes, maxBytes), (problem) =>
    problem === "too large" ? tooLarge(maxBytes) : unsupported
  )
}

/** One request: the page, or where it has moved to. */
const visit = (url: URL, network: Network): Effect.Effect<Download | URL, BrowserError> =>
  Effect.gen(function* () {
    const response = yield* get(url, network)
    const { statusCode: status = 0, headers } = response
    // Node reads headers as Latin-1, and servers write this one in UTF-8.
    if (REDIRECTS.has(status) && headers.location !== undefined)
      return yield* checkUrl(Buffer.from(headers.location, "latin1").toString(), url)
    if (status < 200 || status > 299)
      return yield* new BrowserError({
        reason: "HttpStatus",
        message: `${url.href} answered with HTTP ${status} (${http.STATUS_CODES[status] ?? "unknown"}).`
      })
    const contentType = headers["content-type"]?.toLowerCase() ?? ""
    const mediaType = /^[\w.+/-]{0,100}/.exec(contentType)?.[0] ?? ""
    if (!TEXT_TYPES.test(mediaType))
      return yield* new BrowserError({
        reason: "Unsupported",
        message: `${url.href} is ${mediaType}. Only HTML and other text can be read.`
      })
    if (Number(headers["content-length"]) > network.maxBytes) return yield* tooLarge(network.maxBytes)
    const sent = yield* Effect.tryPromise({
      try: () => readCapped(response, network.maxBytes),
      catch: (cause) => unreachable(url, cause)
    })
    if (sent === undefined) return yield* tooLarge(network.maxBytes)
    const bytes = yield* decodeBody(sent, headers["content-encoding"], network.maxBytes)
    return { url, mediaType, charset: /charset\s*=\s*["']?([\w:.-]+)/.exec(contentType)?.[1], bytes }
  }).pipe(Effect.scoped)

/** GETs a URL and follows its redirects, judging each address before it connects. */
export const download = (start: URL, network: Network): Effect.Effect<Download, BrowserError> =>
  Effect.gen(function* () {
    let url = start
    for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      const outcome = yield* visit(url, network)
      if (!(outcome instanceof URL)) return outcome
      url = outcome
    }
    return yield* new BrowserError({
      reason: "TooManyRedirects",
      message: `${start.href} redirects more than ${MAX_REDIRECTS} times. It may need cookies, which are never sent.`
    })
  })
