import { createHash, timingSafeEqual } from "node:crypto"
import * as Effect from "effect/Effect"
import type { Skills } from "../../service/Skills.js"
import type { SkillsClient } from "../promise/client.js"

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

/** Whatever is no principal is a refusal, and a failure is a defect: neither lets a request in. */
export const principalOf = (authenticate: Authenticate, request: Request): Effect.Effect<Principal | undefined> =>
  Effect.suspend(() => {
    const verdict = authenticate(request)
    return Effect.isEffect(verdict) ? Effect.orDie(verdict) : Effect.promise(async () => verdict)
  }).pipe(Effect.map((verdict) => (typeof verdict?.caller === "string" ? verdict : undefined)))

/** Digests have one length, so comparing them tells nothing of the token's. */
const digest = (text: string): Buffer => createHash("sha256").update(text).digest()

/** Admits the requests that carry this token, all as the caller `bearer`. */
export const bearerToken = (token: string): Authenticate => {
  if (!/^[!-~]+$/.test(token)) throw new RangeError("A bearer token must be printable ASCII, with no spaces.")
  const expected = digest(token)
  return (request) => {
    const [, given = ""] = /^Bearer +(\S+)$/i.exec(request.headers.get("authorization") ?? "") ?? []
    return timingSafeEqual(digest(given), expected) ? { caller: "bearer" } : undefined
  }
}
