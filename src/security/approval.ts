import * as Clock from "effect/Clock"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import type { CallContext } from "../skill/CallContext.js"
import type { ApprovalRequest } from "../skill/ToolError.js"
import { ApprovalStore } from "./ApprovalStore.js"
import { Approver } from "./Approver.js"
import { keepPending, takeGrant } from "./pending.js"

export type Subject = Pick<ApprovalRequest, "skill" | "provider" | "instance" | "tool" | "input">

export type Verdict =
  | { readonly decision: "approved" | "pending"; readonly request: ApprovalRequest }
  | { readonly decision: "denied"; readonly request: ApprovalRequest; readonly reason: string }

const DEFAULT_TIMEOUT = Duration.minutes(5)
const DEFAULT_EXPIRY = Duration.hours(1)

const newRequest = Effect.fnUntraced(function* (
  subject: Subject,
  { caller, conversation, callId }: CallContext
): Effect.fn.Return<ApprovalRequest> {
  const approver = Option.getOrUndefined(yield* Effect.serviceOption(Approver))
  const lifetime = Math.min(Duration.toMillis(approver?.expiresAfter ?? DEFAULT_EXPIRY), Number.MAX_SAFE_INTEGER / 2)
  return {
    ...subject,
    id: crypto.randomUUID(),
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

const leavePending = Effect.fnUntraced(function* (request: ApprovalRequest): Effect.fn.Return<Verdict, unknown> {
  const store = yield* Effect.serviceOption(ApprovalStore)
  if (Option.isNone(store)) return denied(request, "the host has no ApprovalStore to keep a pending request in")
  yield* keepPending(store.value, request)
  return { decision: "pending", request }
})

const ask = Effect.fnUntraced(function* (
  request: ApprovalRequest,
  context: CallContext
): Effect.fn.Return<Verdict, unknown> {
  const store = yield* Effect.serviceOption(ApprovalStore)
  const granted = Option.isSome(store) ? yield* takeGrant(store.value, request) : undefined
  if (granted !== undefined) return { decision: "approved", request: granted }
  const approver = yield* Effect.serviceOption(Approver)
  if (Option.isNone(approver)) return denied(request, "the host has no approver to ask")
  // A copy, so that nothing the approver does to it changes what runs.
  const answer = yield* approver.value.ask(structuredClone(request), context)
  if (answer === true) return { decision: "approved", request }
  return answer === "pending" ? yield* leavePending(request) : denied(request, "it was denied")
})

/** Uses up an earlier grant for this call, or else asks the approver in the caller's context. */
export const seekApproval = (subject: Subject, context: CallContext): Effect.Effect<Verdict> =>
  Effect.flatMap(newRequest(subject, context), (request) => failClosed(request, ask(request, context)))

/** Stores a pending request without asking anyone. */
export const deferApproval = (subject: Subject, context: CallContext): Effect.Effect<Verdict> =>
  Effect.flatMap(newRequest(subject, context), (request) => failClosed(request, leavePending(request)))
