/**
 * Requests that wait for a person, and their grants, as records in an `ApprovalStore`.
 *
 * | Key | Is there |
 * | --- | --- |
 * | `pending-<id>` | Until a person answers |
 * | `asked-<call>` | For as long, so that the same call finds its request again |
 * | `answered-<id>` | If `asked-` was out of the store when the answer came, and may have been put back since |
 * | `granted-<call>` | From a yes until the call is made |
 * | `approved-<id>` | For as long, if it is a call to a tool, so that `runApproved` finds the grant |
 * | `shared-<call>` | After a yes to an unnamed child, so that its like in another process finds the grant |
 * @module
 */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import { sha256 } from "../internal/digest.js"
import { compareText } from "../skill/names.js"
import { ApprovalNotFound, ApprovalRequest } from "../skill/ToolError.js"
import { ApprovalStore, PENDING_PREFIX, type StoresApprovals } from "./ApprovalStore.js"

const StoredRequest = Schema.parseJson(
  Schema.Struct({
    format: Schema.Literal(1),
    request: ApprovalRequest,
    /** For `pending-`: whether it has an `asked-`. */
    isRepeatable: Schema.optional(Schema.Boolean),
    /** For `approved-`: the grant's key. */
    grant: Schema.optional(Schema.String),
    /** For `shared-`: each grant's key, and the process that asked for it. */
    grants: Schema.optional(Schema.Array(Schema.Struct({ key: Schema.String, process: Schema.String })))
  })
)
type StoredRequest = typeof StoredRequest.Type

const isRequestId = Schema.is(Schema.UUID)

const MAX_SHARED_GRANTS = 64

const withSortedKeys = (_key: string, value: unknown): unknown =>
  Predicate.isRecord(value)
    ? Object.fromEntries(Object.entries(value).sort(([left], [right]) => compareText(left, right)))
    : value

const keyOf = (kind: string, parts: ReadonlyArray<unknown>): string =>
  `${kind}-${sha256(JSON.stringify(parts, withSortedKeys))}`

/** The keys that only the same service, caller, skill and arguments lead to. */
interface Keys {
  readonly granted: string
  readonly asked: string
  readonly shared: string
  /** Where version 0.1 keeps a grant, which does not say what service or version of the skill it is for. */
  readonly unbound: string
}

// Hashed once for each request, since arguments may be megabytes.
const keysByRequest = new WeakMap<ApprovalRequest, Keys>()

const keysOf = (request: ApprovalRequest): Keys => {
  const known = keysByRequest.get(request)
  if (known) return known
  const { caller, provider, instance, skill, tool, input, action, digest, service, conversation } = request
  const unbound = keyOf("granted", [caller, provider, instance, skill, tool, input])
  const granted = service ? keyOf("granted", [unbound, action, digest, service.path, service.process]) : unbound
  const names = service?.path.map((step) => (typeof step === "string" ? step : null))
  const keys = {
    unbound,
    granted,
    asked: keyOf("asked", [granted, conversation]),
    shared: keyOf("shared", [unbound, action, digest, names, service?.source])
  }
  keysByRequest.set(request, keys)
  return keys
}

/** Whether a yes to one of these requests is a yes to the other. */
export const isSameCall = (left: ApprovalRequest, right: ApprovalRequest): boolean =>
  keysOf(left).granted === keysOf(right).granted

/** Whether this grant is good for this call. */
export const covers = (grant: ApprovalRequest, call: ApprovalRequest): boolean =>
  isSameCall(grant, call) || (grant.service === undefined && keysOf(grant).unbound === keysOf(call).unbound)

type Stored<A> = Effect.Effect<A, unknown>

const put = (
  store: StoresApprovals,
  key: string,
  request: ApprovalRequest,
  more?: Pick<StoredRequest, "isRepeatable" | "grant" | "grants">
): Stored<void> =>
  Effect.flatMap(Schema.encode(StoredRequest)({ format: 1, request, ...more }), (text) =>
    store.put(key, text, request.expiresAt, request)
  )

/** For a record that only points to a request. It has a request's shape, which a host's store may rely on. */
const withoutInput = (request: ApprovalRequest): ApprovalRequest => ({ ...request, input: null })

/** The expiry is checked here, so that a store need not honour it. */
const takeLive = Effect.fnUntraced(function* (
  store: StoresApprovals,
  key: string
): Effect.fn.Return<StoredRequest | undefined, unknown> {
  const text = yield* store.take(key)
  if (typeof text !== "string") return undefined
  const stored = yield* Schema.decode(StoredRequest)(text)
  return stored.request.expiresAt > (yield* Clock.currentTimeMillis) ? stored : undefined
})

/** Stores a request. One that `isRepeatable` is found again by `findPending`. */
export const keepPending = (store: StoresApprovals, request: ApprovalRequest, isRepeatable: boolean): Stored<void> =>
  Effect.zipRight(
    put(store, PENDING_PREFIX + request.id, request, { isRepeatable }),
    isRepeatable ? put(store, keysOf(request).asked, withoutInput(request)) : Effect.void
  )

/** What tells concurrent searches for one pending request from others. */
export const repeatKeyOf = (call: ApprovalRequest): string => keysOf(call).asked

/** The request that waits for this very call. It never takes the request itself, which a person may be answering. */
export const findPending = Effect.fnUntraced(function* (
  store: StoresApprovals,
  call: ApprovalRequest
): Effect.fn.Return<ApprovalRequest | undefined, unknown> {
  const { asked } = keysOf(call)
  const request = (yield* takeLive(store, asked))?.request
  if (request === undefined || (yield* takeLive(store, `answered-${request.id}`))) return undefined
  yield* put(store, asked, request)
  return { ...request, input: call.input }
})

/** Ends a request's wait, and gives it as it was stored. Of all who try at once, one gets it. */
export const takePending = Effect.fnUntraced(function* (
  store: StoresApprovals,
  id: string
): Effect.fn.Return<ApprovalRequest | undefined, unknown> {
  const stored = yield* takeLive(store, PENDING_PREFIX + id)
  if (!stored?.isRepeatable) return stored?.request
  const { request } = stored
  const { asked } = keysOf(request)
  const pointer = (yield* takeLive(store, asked))?.request
  if (pointer?.id === id) return request
  if (pointer !== undefined) yield* put(store, asked, pointer)
  yield* put(store, `answered-${id}`, withoutInput(request))
  return request
})

export const keepGrant = Effect.fnUntraced(function* (
  store: StoresApprovals,
  request: ApprovalRequest
): Effect.fn.Return<void, unknown> {
  const { granted: key, shared } = keysOf(request)
  yield* put(store, key, request)
  if (request.tool !== undefined) yield* put(store, `approved-${request.id}`, withoutInput(request), { grant: key })
  const process = request.service?.process
  if (process === undefined) return
  const earlier = yield* takeLive(store, shared)
  const grants = [...(earlier?.grants ?? []).filter((each) => each.key !== key), { key, process }]
  const expiresAt = Math.max(request.expiresAt, earlier?.request.expiresAt ?? 0)
  yield* put(store, shared, { ...withoutInput(request), expiresAt }, { grants: grants.slice(-MAX_SHARED_GRANTS) })
})

/** Uses up a grant to an unnamed child like this one, in another process. Those to its own siblings stay. */
const takeSharedGrant = Effect.fnUntraced(function* (
  store: StoresApprovals,
  call: ApprovalRequest
): Effect.fn.Return<StoredRequest | undefined, unknown> {
  const { shared } = keysOf(call)
  const stored = yield* takeLive(store, shared)
  if (stored?.grants === undefined) return undefined
  const left = new Set(stored.grants)
  let grant: StoredRequest | undefined
  for (const each of stored.grants) {
    if (grant !== undefined || each.process === call.service?.process) continue
    left.delete(each)
    grant = yield* takeLive(store, each.key)
  }
  if (left.size > 0) yield* put(store, shared, stored.request, { grants: [...left] })
  return grant
})

/** Uses up the grant for this very call, and gives the request that was granted. */
export const takeGrant = Effect.fnUntraced(function* (
  store: StoresApprovals,
  call: ApprovalRequest
): Effect.fn.Return<ApprovalRequest | undefined, unknown> {
  const { granted, unbound } = keysOf(call)
  const grant =
    (yield* takeLive(store, granted)) ??
    (call.service?.process === undefined ? undefined : yield* takeSharedGrant(store, call)) ??
    (call.action === undefined ? yield* takeLive(store, unbound) : undefined)
  if (grant?.request.tool !== undefined) yield* store.take(`approved-${grant.request.id}`)
  return grant?.request
})

/** Uses up the grant that was given to this very request, if `isOwn` says so. Of all who try at once, one gets it. */
export const takeGrantById = Effect.fnUntraced(function* (
  store: StoresApprovals,
  id: string,
  isOwn: (request: ApprovalRequest) => boolean
): Effect.fn.Return<ApprovalRequest | undefined, unknown> {
  const pointer = isRequestId(id) ? yield* takeLive(store, `approved-${id}`) : undefined
  if (pointer?.grant === undefined) return undefined
  if (!isOwn(pointer.request)) return void (yield* put(store, `approved-${id}`, pointer.request, pointer))
  const granted = (yield* takeLive(store, pointer.grant))?.request
  // A later yes to the same call has taken the key.
  return granted === undefined || granted.id === id ? granted : void (yield* put(store, pointer.grant, granted))
})

/** The live requests among the texts that a store lists, those that expire first before the others. */
export const decodePending = Effect.fnUntraced(function* (
  texts: ReadonlyArray<string>
): Effect.fn.Return<Array<ApprovalRequest>, unknown> {
  const now = yield* Clock.currentTimeMillis
  return (yield* Effect.forEach(texts, (text) => Schema.decode(StoredRequest)(text)))
    .map(({ request }) => request)
    .filter(({ expiresAt }) => expiresAt > now)
    .sort((left, right) => left.expiresAt - right.expiresAt)
})

const answer = Effect.fnUntraced(function* (
  id: string
): Effect.fn.Return<ApprovalRequest, ApprovalNotFound, ApprovalStore> {
  const request = isRequestId(id) ? yield* Effect.orDie(takePending(yield* ApprovalStore, id)) : undefined
  return request ?? (yield* new ApprovalNotFound({ id: String(id).slice(0, 80) }))
})

/**
 * Says yes to a pending request, and gives it back as it was stored. The same call then runs once, in the service that
 * asked, in any process.
 */
export const grantApproval = (id: string): Effect.Effect<ApprovalRequest, ApprovalNotFound, ApprovalStore> =>
  answer(id).pipe(
    Effect.tap((request) => Effect.flatMap(ApprovalStore, (store) => Effect.orDie(keepGrant(store, request)))),
    Effect.uninterruptible,
    Effect.withSpan("grantApproval")
  )

/** Says no to a pending request, so that it can no longer be granted. */
export const denyApproval = (id: string): Effect.Effect<ApprovalRequest, ApprovalNotFound, ApprovalStore> =>
  answer(id).pipe(Effect.uninterruptible, Effect.withSpan("denyApproval"))
