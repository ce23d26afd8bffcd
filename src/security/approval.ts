/**
 * Asking for one approval. Anything but a clear yes, from a grant or from the approver, is a no.
 * @module
 */
import * as Clock from "effect/Clock"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import type * as Scope from "effect/Scope"
import { makeAfterFirst, makeInFlight } from "../internal/concurrency.js"
import { sha256 } from "../internal/digest.js"
import type { CallContext } from "../skill/Tool.js"
import type { ApprovalRequest } from "../skill/ToolError.js"
import { ApprovalStore, type StoresApprovals } from "./ApprovalStore.js"
import { Approver } from "./Approver.js"
import { covers, findPending, keepPending, repeatKeyOf, takeGrant, takePending } from "./pending.js"

/** What is to be approved. */
export interface Subject
  extends Pick<ApprovalRequest, "skill" | "provider" | "instance" | "tool" | "action" | "input"> {
  readonly digest: string
  readonly source: string
}

/** Which service asks: the name of each from the root down, with a number for an unnamed child. */
export type ServicePath = ReadonlyArray<string | number>

let unnamedChildren = 0
// Made on first use, since some runtimes give no random values while modules load.
let processId: string | undefined

export const pathOf = (name: string | undefined, parent: ServicePath | undefined): ServicePath =>
  parent === undefined ? [name ?? ""] : [...parent, name ?? ++unnamedChildren]

/** The name of the nearest service that has one. */
export const tenantOf = (path: ServicePath): string | undefined => path.findLast(Predicate.isString) || undefined

/** Whether the service at this path asked, or one below it. An unnamed child is known only in its own process. */
export const isFromWithin = ({ service }: ApprovalRequest, path: ServicePath): boolean => {
  // Version 0.1 did not say which service asked.
  if (service === undefined) return path.length === 1
  const isComparable = path.every(Predicate.isString) || service.process === processId
  return isComparable && path.every((step, at) => service.path[at] === step)
}

export type Verdict =
  | { readonly decision: "approved" | "pending"; readonly request: ApprovalRequest }
  | { readonly decision: "denied"; readonly request: ApprovalRequest; readonly reason: string }

const DEFAULT_TIMEOUT = Duration.minutes(5)
const DEFAULT_EXPIRY = Duration.hours(1)

const newRequest = Effect.fnUntraced(function* (
  path: ServicePath,
  { source, ...subject }: Subject,
  { caller, conversation, callId, loaded }: CallContext
): Effect.fn.Return<ApprovalRequest> {
  processId ??= crypto.randomUUID()
  const approver = Option.getOrUndefined(yield* Effect.serviceOption(Approver))
  const lifetime = Math.min(Duration.toMillis(approver?.expiresAfter ?? DEFAULT_EXPIRY), Number.MAX_SAFE_INTEGER / 2)
  return {
    ...subject,
    id: crypto.randomUUID(),
    tenant: tenantOf(path),
    service: path.every(Predicate.isString) ? { path } : { path, process: processId, source: sha256(source) },
    ...(loaded && {
      loaded: loaded.map(({ name, allowedTools }) => ({ name, ...(allowedTools && { allowedTools }) }))
    }),
    caller,
    conversation,
    callId,
    expiresAt: (yield* Clock.currentTimeMillis) + lifetime
  }
})

const denied = (request: ApprovalRequest, reason: string): Verdict => ({ decision: "denied", request, reason })

/** Every way in which asking can go wrong is a no. The cause goes to the log, and not to the model. */
const failClosed = (request: ApprovalRequest, asking: Effect.Effect<Verdict, unknown>): Effect.Effect<Verdict> =>
  Effect.flatMap(Effect.serviceOption(Approver), (approver) =>
    asking.pipe(
      Effect.disconnect,
      Effect.catchAllCause((cause) =>
        Effect.as(Effect.logWarning("Asking for approval failed", cause), denied(request, "asking for it failed"))
      ),
      Effect.timeoutTo({
        duration: Option.getOrUndefined(approver)?.timeout ?? DEFAULT_TIMEOUT,
        onSuccess: (verdict) => verdict,
        onTimeout: () => denied(request, "nobody answered in time")
      })
    )
  )

const leavePending = Effect.fnUntraced(function* (
  store: StoresApprovals | undefined,
  request: ApprovalRequest,
  isRepeatable: boolean
): Effect.fn.Return<Verdict, unknown> {
  if (store === undefined) return denied(request, "the host has no ApprovalStore to keep a pending request in")
  yield* keepPending(store, request, isRepeatable)
  return { decision: "pending", request }
})

/** One service's way to a person. The approver and the store come from the caller's context. */
export interface Approvals {
  /** Uses up an earlier grant for this call, or else asks the approver. Given a `grant`, it goes by that alone. */
  readonly seek: (subject: Subject, context: CallContext, grant?: ApprovalRequest) => Effect.Effect<Verdict>
  /** Stores a pending request without asking anyone. One that `isRepeatable` serves every such call. */
  readonly defer: (subject: Subject, context: CallContext, isRepeatable: boolean) => Effect.Effect<Verdict>
}

export const makeApprovals = (path: ServicePath, scope: Scope.Scope): Approvals => {
  const storeInContext = Effect.map(Effect.serviceOption(ApprovalStore), Option.getOrUndefined)
  const share = makeInFlight<ApprovalRequest | undefined, unknown>(scope, Effect.succeed(undefined))
  const waiting = (
    store: StoresApprovals,
    call: ApprovalRequest
  ): Effect.Effect<ApprovalRequest | undefined, unknown> => share(repeatKeyOf(call), findPending(store, call))

  const ask = Effect.fnUntraced(function* (
    call: ApprovalRequest,
    context: CallContext
  ): Effect.fn.Return<Verdict, unknown> {
    const store = yield* storeInContext
    const granted = store && (yield* takeGrant(store, call))
    if (granted !== undefined) return { decision: "approved", request: granted }
    const approver = yield* Effect.serviceOption(Approver)
    if (Option.isNone(approver)) return denied(call, "the host has no approver to ask")
    const earlier = store && (yield* waiting(store, call))
    const request = earlier ?? call
    // A copy, so that nothing the approver does to it changes what runs.
    const answer = yield* approver.value.ask(structuredClone(request), context)
    if (answer === "pending")
      return earlier ? { decision: "pending", request } : yield* leavePending(store, request, true)
    // It has its answer now, and must not get a second. If a person has just granted it, this call is that grant's.
    if (store && earlier && !(yield* takePending(store, earlier.id)) && answer === true) yield* takeGrant(store, call)
    return answer === true ? { decision: "approved", request } : denied(request, "it was denied")
  })

  const defer = Effect.fnUntraced(function* (
    call: ApprovalRequest,
    isRepeatable: boolean
  ): Effect.fn.Return<Verdict, unknown> {
    const store = yield* storeInContext
    const request = store && isRepeatable ? yield* waiting(store, call) : undefined
    return request ? { decision: "pending", request } : yield* leavePending(store, call, isRepeatable)
  })

  // Identical calls that come together then find the first one's pending request, as a later one would.
  const afterFirst = makeAfterFirst()
  return {
    seek: (subject, context, grant) =>
      Effect.flatMap(newRequest(path, subject, context), (call): Effect.Effect<Verdict> => {
        if (grant === undefined) return failClosed(call, afterFirst(repeatKeyOf(call), ask(call, context)))
        return Effect.succeed(
          covers(grant, call)
            ? { decision: "approved", request: grant }
            : denied(grant, "the skill has changed since that was given")
        )
      }),
    defer: (subject, context, isRepeatable) =>
      Effect.flatMap(newRequest(path, subject, context), (call) =>
        failClosed(call, isRepeatable ? afterFirst(repeatKeyOf(call), defer(call, true)) : defer(call, false))
      )
  }
}
