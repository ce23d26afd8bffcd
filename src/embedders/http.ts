/**
 * An embedder at any address that speaks OpenAI's embeddings API.
 * @module
 */
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import { proxiedFetch } from "#runtime/system/proxy"
import { backoffSchedule } from "../internal/concurrency.js"
import type { Embedder } from "../search/Embedder.js"
import { type Diagnosis, diagnose, errorCodeOf, isTransientStatus } from "../system/network.js"
import { Cache, count, Headers, HeaderValue, Time } from "../system/options.js"
import { readCapped } from "../system/streams.js"
import { basicAuthorization, isInsecure, WebUrl } from "../system/urls.js"
import { withCache } from "./cached.js"

export const HttpOptions = Schema.Struct({
  /** The API's base, such as `http://localhost:11434/v1`, with or without `/embeddings`. */
  url: WebUrl,
  model: Schema.NonEmptyString,
  /** Sent as a bearer token. */
  token: Schema.optional(HeaderValue),
  headers: Schema.optional(Headers),
  /** For a model that can give shorter vectors. */
  dimensions: Schema.optional(count()),
  /** Allows plain HTTP to another machine. */
  allowHttp: Schema.optional(Schema.Boolean),
  batchSize: Schema.optional(count()),
  timeout: Schema.optional(Time),
  cache: Schema.optional(Cache)
}).pipe(
  Schema.filter(
    ({ url, allowHttp }) =>
      allowHttp === true ||
      !isInsecure(new URL(Redacted.value(url))) || {
        path: ["url"],
        message: "Plain HTTP would show skills and queries to anyone on the way. Use https, or set allowHttp"
      }
  )
)

/** Where an OpenAI-compatible embedder is, and which model it runs. */
export type HttpOptions = typeof HttpOptions.Encoded

const decodeAnswer = Schema.decode(
  Schema.parseJson(
    Schema.Struct({
      // The numbers are checked with every embedder's.
      data: Schema.Array(Schema.Struct({ index: Schema.optional(Schema.Int), embedding: Schema.Unknown }))
    })
  )
)

const MAX_BYTES_PER_TEXT = 512 * 1024
const RETRIES = { times: 2, schedule: backoffSchedule({ firstMillis: 500, longestMillis: 2000, jitter: 0.25 }) }

/** A server's own words may quote the key, so only its status is told. */
const refusal = (status: number): Diagnosis => {
  const cure = [401, 403].includes(status) ? ". Check the token" : status === 404 ? ". Check the URL and the model" : ""
  return { reason: `answered ${status}${cure}`, isPermanent: !isTransientStatus(status) }
}

export const makeHttpEmbedder = Effect.fnUntraced(function* (
  options: typeof HttpOptions.Type
): Effect.fn.Return<Embedder["Type"], never, Scope.Scope> {
  const { model, token, dimensions, batchSize, timeout, cache } = options
  const send = yield* proxiedFetch
  const url = new URL(Redacted.value(options.url))
  const authorization = token ? `Bearer ${Redacted.value(token).trim()}` : basicAuthorization(url)
  url.username = url.password = ""
  url.pathname = url.pathname.replace(/(?:\/embeddings)?\/?$/, "/embeddings")
  const headers = {
    "content-type": "application/json",
    ...(authorization !== undefined && { authorization }),
    ...Object.fromEntries(
      Object.entries(options.headers ?? {}).map(([name, value]) => [name.toLowerCase(), Redacted.value(value)])
    )
  }

  const post = async (input: ReadonlyArray<string>, signal: AbortSignal): Promise<string | Diagnosis> => {
    const body = JSON.stringify({ model, input, dimensions })
    // A redirect could take the texts and the headers to another host.
    const response = await send(url, { method: "POST", headers, body, signal, redirect: "manual" })
    if (!response.ok || response.body === null) {
      await response.body?.cancel()
      return refusal(response.status)
    }
    const bytes = await readCapped(response.body, input.length * MAX_BYTES_PER_TEXT)
    return bytes ? new TextDecoder().decode(bytes) : { reason: "sent too large an answer", isPermanent: true }
  }

  const embed: Embedder["Type"]["embed"] = (texts) =>
    Effect.tryPromise({
      try: (signal) => post(texts, signal),
      catch: (error): Diagnosis => {
        const { reason = errorCodeOf(error) ?? "no reason was given", isPermanent = false } = diagnose(error) ?? {}
        return { reason: `was not reached (${reason})`, isPermanent }
      }
    }).pipe(
      Effect.flatMap((answer) => (typeof answer === "string" ? Effect.succeed(answer) : Effect.fail(answer))),
      Effect.retry({ ...RETRIES, until: ({ isPermanent }) => isPermanent }),
      Effect.flatMap((json) => Effect.mapError(decodeAnswer(json), () => ({ reason: "sent no list of embeddings" }))),
      Effect.mapBoth({
        onFailure: ({ reason }) => `${url.host} ${reason}`,
        onSuccess: ({ data }) =>
          data
            .toSorted((left, right) => (left.index ?? 0) - (right.index ?? 0))
            .map(({ embedding }) => (Array.isArray(embedding) ? embedding : []))
      })
    )

  // Two servers may give one name to different models. A port is left out, since a local one often changes.
  const id = `${model}${dimensions === undefined ? "" : `/${dimensions}`} at ${url.hostname}${url.pathname}`
  return yield* withCache({ id, embed, batchSize, timeout, cache })
})
