/**
 * Who may call over HTTP: the `Host` and `Origin` that a request may have, and the principal that it is authenticated
 * as.
 * @module
 */

import { timingSafeEqual } from "node:crypto"
import { isIPv6 } from "node:net"
import { localhostAllowedHostnames, validateHostHeader, validateOriginHeader } from "@modelcontextprotocol/server"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { checkKnownOptions, keysOnly } from "../../internal/options.js"
import type { Skills } from "../../service/Skills.js"
import { hexDigestOf } from "../../system/digest.js"
import type { SkillsClient } from "../promise/client.js"
import { ServerNotStarted } from "./RunningServer.js"

/** A name or address as a URL spells it, without a port. */
export const hostnameOf = (host: string): Either.Either<string, ServerNotStarted> => {
  const url = `http://${isIPv6(host) ? `[${host}]` : host}`
  return URL.canParse(url) && !/[/@*?#]/.test(host)
    ? Either.right(new URL(url).hostname)
    : Either.left(new ServerNotStarted({ reason: `"${host}" is not a host name, such as skills.example.com` }))
}

/** Gives why a request is refused, if its `Host` or `Origin` is a stranger's. That stops a web page from calling. */
export const hostGuard = (hostnames: ReadonlyArray<string>): ((request: Request) => string | undefined) => {
  const allowed = [...localhostAllowedHostnames(), ...hostnames]
  return ({ headers, url }) => {
    if (!validateHostHeader(headers.get("host") ?? new URL(url).host, allowed).ok)
      return "The request's Host is not among this server's allowed hosts."
    return validateOriginHeader(headers.get("origin"), allowed).ok
      ? undefined
      : "The request's Origin is not among this server's allowed hosts."
  }
}

/** Who sent a request. */
export interface Principal {
  /** The `caller` for policies, approvals and audit events. */
  readonly caller: string
  /** What they are served, such as their tenant's child. Keep it between requests. The server's own by default. */
  readonly skills?: Skills | SkillsClient | undefined
}

type Verdict = Principal | undefined | null

/** Gives nothing to refuse a request. It must leave the body unread. */
export type Authenticate = (request: Request) => Verdict | PromiseLike<Verdict> | Effect.Effect<Verdict, unknown>

/** With `skills` misspelt, a tenant would be served the server's own. */
const principalRules = keysOnly("caller", "skills")

/** Whatever is no principal is a refusal, and a failure is a defect: neither lets a request in. */
export const principalOf = (authenticate: Authenticate, request: Request): Effect.Effect<Principal | undefined> =>
  Effect.suspend(() => {
    const verdict = authenticate(request)
    return Effect.isEffect(verdict) ? Effect.orDie(verdict) : Effect.promise(async () => verdict)
  }).pipe(
    Effect.map((verdict) => {
      checkKnownOptions("A principal", verdict, principalRules)
      return typeof verdict?.caller === "string" ? verdict : undefined
    })
  )

/** Digests have one length, so comparing them tells nothing of the token's. */
const digest = (text: string): Buffer => Buffer.from(hexDigestOf(text))

/** Admits the requests that carry this token, all as the caller `bearer`. */
export const bearerToken = (token: string): Authenticate => {
  if (!/^[!-~]+$/.test(token)) throw new RangeError("A bearer token must be printable ASCII, with no spaces.")
  const expected = digest(token)
  return (request) => {
    const [, given = ""] = /^Bearer +(\S+)$/i.exec(request.headers.get("authorization") ?? "") ?? []
    return timingSafeEqual(digest(given), expected) ? { caller: "bearer" } : undefined
  }
}
