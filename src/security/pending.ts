import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Encoding from "effect/Encoding"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import { compareText } from "../skill/names.js"
import { ApprovalNotFound, ApprovalRequest } from "../skill/ToolError.js"
import { ApprovalStore, type StoresApprovals } from "./ApprovalStore.js"

// The store holds `pending-<id>` until a person answers, and then `granted-<digest of the call>` until the call is made.

const StoredRequest = Schema.parseJson(Schema.Struct({ format: Schema.Literal(1), request: ApprovalRequest }))
const isRequestId = Schema.is(Schema.UUID)

const withSortedKeys = (_key: string, value: unknown): unknown =>
  Predicate.isRecord(value)
    ? Object.fromEntries(Object.entries(value).sort(([left], [right]) => compareText(left, right)))
    : value

/** A key that only the same caller, tool and arguments lead to. */
const grantKey = ({ caller, provider, instance, skill, tool, input }: ApprovalRequest): Effect.Effect<string> =>
  Effect.promise(async () => {
    const call = JSON.stringify(
      [caller ?? null, provider, instance ?? null, skill, tool ?? null, input],
      withSortedKeys
    )
    return `granted-${Encoding.encodeHex(new Uint8Array(await crypto.subtle.digest("SHA-256", new TextEncoder().encode(call))))}`
  })

const put = (store: StoresApprovals, key: string, request: ApprovalRequest): Effect.Effect<void, unknown> =>
  Effect.flatMap(Schema.encode(StoredRequest)({ format: 1, request }), (text) =>
    store.put(key, text, request.expiresAt)
  )

/** The expiry is checked here, so that a store need not honour it. */
const takeLive = Effect.fnUntraced(function* (
  store: StoresApprovals,
  key: string
): Effect.fn.Return<ApprovalRequest | undefined, unknown> {
  const text = yield* store.take(key)
  if (typeof text !== "string") return undefined
  const { request } = yield* Schema.decode(StoredRequest)(text)
  return request.expiresAt > (yield* Clock.currentTimeMillis) ? request : undefined
})

export const keepPending = (store: StoresApprovals, request: ApprovalRequest): Effect.Effect<void, unknown> =>
  put(store, `pending-${request.id}`, request)

/** Uses up the grant for this very call, and gives the request that was granted. */
export const takeGrant = (
  store: StoresApprovals,
  call: ApprovalRequest
): Effect.Effect<ApprovalRequest | undefined, unknown> => Effect.flatMap(grantKey(call), (key) => takeLive(store, key))

const takePending = Effect.fnUntraced(function* (
  id: string
): Effect.fn.Return<ApprovalRequest, ApprovalNotFound, ApprovalStore> {
  const request = isRequestId(id) ? yield* Effect.orDie(takeLive(yield* ApprovalStore, `pending-${id}`)) : undefined
  return request ?? (yield* new ApprovalNotFound({ id: String(id).slice(0, 80) }))
})

/** Says yes to a pending request, and gives it back as it was stored. The same call then runs once, in any process. */
export const grantApproval = (id: string): Effect.Effect<ApprovalRequest, ApprovalNotFound, ApprovalStore> =>
  Effect.gen(function* () {
    const request = yield* takePending(id)
    yield* Effect.orDie(put(yield* ApprovalStore, yield* grantKey(request), request))
    return request
  }).pipe(Effect.uninterruptible, Effect.withSpan("grantApproval"))

/** Says no to a pending request, so that it can no longer be granted. */
export const denyApproval = (id: string): Effect.Effect<ApprovalRequest, ApprovalNotFound, ApprovalStore> =>
  Effect.withSpan(takePending(id), "denyApproval")
