/**
 * The approvals that a service runs itself: which requests wait for a person, and running one that was granted.
 * @module
 */
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import { anything, checkOptions, text } from "../internal/options.js"
import { ApprovalStore, matchesFilter, type PendingFilter } from "../security/ApprovalStore.js"
import { isFromWithin, tenantOf } from "../security/approval.js"
import { decodePending, keepGrant, takeGrantById } from "../security/pending.js"
import { withTerms } from "../skill/files.js"
import { ApprovalListingNotSupported, ApprovalNotFound, type ApprovalRequest } from "../skill/ToolError.js"
import type { CallToolError } from "./Gate.js"
import { inheritanceOf, SkillService } from "./SkillService.js"
import type { CallOptions } from "./Skills.js"
import { behind } from "./Snapshot.js"

/**
 * The requests that wait for a person, from the service in context and its children. Those that expire first come first.
 * @example
 * ```ts
 * import { Effect } from "effect"
 * import { grantApproval, pendingApprovals, runApproved } from "effect-skills"
 *
 * export const approveFirst = Effect.gen(function* () {
 *   const [request] = yield* pendingApprovals({ caller: "support" })
 *   if (request === undefined) return undefined
 *   yield* grantApproval(request.id)
 *   return yield* runApproved(request.id)
 * })
 * ```
 */
export const pendingApprovals = Effect.fn("pendingApprovals")(function* (
  filter: PendingFilter = {}
): Effect.fn.Return<ReadonlyArray<ApprovalRequest>, ApprovalListingNotSupported, SkillService | ApprovalStore> {
  checkOptions("pendingApprovals", filter, { tenant: text, caller: text })
  const { path } = yield* inheritanceOf(yield* SkillService)
  const store = yield* ApprovalStore
  if (store.pending === undefined) return yield* new ApprovalListingNotSupported()
  const listed = store.pending({ tenant: filter.tenant ?? tenantOf(path), caller: filter.caller })
  const requests = yield* Effect.orDie(Effect.flatMap(listed, decodePending))
  return requests.filter((request) => isFromWithin(request, path) && matchesFilter(request, filter))
})

/** The failures after which nothing has run, and trying again may help. */
const isOutage = Predicate.or(Predicate.isTagged("SkillUnavailable"), Predicate.isTagged("SkillAccessDenied"))

/**
 * Runs the call that a granted request holds, through the gate and in its caller's name, and gives the tool's result.
 * It uses up the grant, so the call runs once, whether this or the model's own repeat comes first.
 */
export const runApproved = Effect.fn("runApproved")(function* (
  id: string,
  options: Pick<CallOptions, "cwd" | "files"> = {}
): Effect.fn.Return<unknown, ApprovalNotFound | CallToolError, SkillService | ApprovalStore> {
  checkOptions("runApproved", options, { cwd: text, files: anything, signal: anything })
  const [skills, store] = [yield* SkillService, yield* ApprovalStore]
  const { path } = yield* inheritanceOf(skills)
  const isOwn = (request: ApprovalRequest): boolean =>
    request.service === undefined || (request.service.path.length === path.length && isFromWithin(request, path))
  const grant = yield* Effect.uninterruptible(Effect.orDie(takeGrantById(store, id, isOwn)))
  if (grant?.tool === undefined) return yield* new ApprovalNotFound({ id: String(id).slice(0, 80), wanted: "grant" })
  const { skill, tool, input, caller, conversation, callId } = grant
  const { find } = behind(yield* skills.snapshot({ cwd: options.cwd }))
  // As they were when the person was asked, since a policy may go by them.
  const loaded = grant.loaded?.flatMap(({ name, allowedTools }) => {
    const now = find(name)
    return now ? [{ ...now, allowedTools }] : []
  })
  const call = skills.callTool(skill, tool, input, { ...options, caller, conversation, callId, loaded, shown: grant })
  return yield* Effect.tapError(withTerms(call, { grant }), (failure) =>
    isOutage(failure) ? Effect.orDie(keepGrant(store, grant)) : Effect.void
  )
})
