/**
 * One route of an OpenAI-compatible API: its options, and posting JSON to it. No failure quotes the server, whose own
 * words may hold the key.
 * @module
 */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import { proxiedFetch } from "#runtime/system/proxy"
import { refusal, type Unanswered, unreached } from "./network.js"
import { Headers, HeaderValue } from "./options.js"
import { readCapped } from "./streams.js"
import { basicAuthorization, isInsecure, WebUrl } from "./urls.js"

export const endpointFields = {
  /** The API's base, such as `http://localhost:11434/v1`, with or without the route's own path. */
  url: WebUrl,
  model: Schema.NonEmptyString,
  /** Sent as a bearer token. */
  token: Schema.optional(HeaderValue),
  headers: Schema.optional(Headers),
  /** Allows plain HTTP to another machine. */
  allowHttp: Schema.optional(Schema.Boolean)
}

type EndpointOptions = Schema.Struct.Type<typeof endpointFields>

/** For `Schema.filter`. */
export const refusePlainHttp = ({ url, allowHttp }: EndpointOptions): Schema.FilterOutput =>
  allowHttp === true ||
  !isInsecure(new URL(Redacted.value(url))) || {
    path: ["url"],
    message: "Plain HTTP would show skills and queries to anyone on the way. Use https, or set allowHttp"
  }

export interface Endpoint {
  /** Without its user and password. */
  readonly url: URL
  /** One attempt. It gives the answer's text. */
  readonly post: (body: unknown, maxBytes: number) => Effect.Effect<string, Unanswered>
}

/** `route` is such as `/embeddings`. The Scope owns the connections to proxies. */
export const openEndpoint = Effect.fnUntraced(function* (
  { token, ...options }: EndpointOptions,
  route: string
): Effect.fn.Return<Endpoint, never, Scope.Scope> {
  const send = yield* proxiedFetch
  const clock = yield* Clock.clockWith(Effect.succeed)
  const url = new URL(Redacted.value(options.url))
  const authorization = token ? `Bearer ${Redacted.value(token).trim()}` : basicAuthorization(url)
  url.username = url.password = ""
  const base = url.pathname.replace(/\/$/, "")
  url.pathname = base.endsWith(route) ? base : base + route
  const headers = {
    "content-type": "application/json",
    ...(authorization !== undefined && { authorization }),
    ...Object.fromEntries(
      Object.entries(options.headers ?? {}).map(([name, value]) => [name.toLowerCase(), Redacted.value(value)])
    )
  }

  const exchange = async (body: string, maxBytes: number, signal: AbortSignal): Promise<string | Unanswered> => {
    // A redirect could take the texts and the headers to another host.
    const response = await send(url, { method: "POST", headers, body, signal, redirect: "manual" })
    if (!response.ok || response.body === null) {
      await response.body?.cancel()
      return refusal(response.status, Object.fromEntries(response.headers), clock.unsafeCurrentTimeMillis())
    }
    const bytes = await readCapped(response.body, maxBytes)
    return bytes ? new TextDecoder().decode(bytes) : { reason: "sent too large an answer", isPermanent: true }
  }

  return {
    url,
    post: (body, maxBytes) =>
      Effect.flatMap(
        Effect.tryPromise({ try: (signal) => exchange(JSON.stringify(body), maxBytes, signal), catch: unreached }),
        (answer) => (typeof answer === "string" ? Effect.succeed(answer) : Effect.fail(answer))
      )
  }
})
