import * as Effect from "effect/Effect"
import type { CallContext } from "../skill/CallContext.js"
import type { SkillDescriptor } from "../skill/Skill.js"
import type { ApprovalError } from "../skill/ToolError.js"
import { type Audit, askAndAudit, enforce } from "./decisions.js"

/** Lets a skill's text or files go to a model, after asking if its `load` level says so. */
export type LoadGate = (skill: SkillDescriptor, context: CallContext) => Effect.Effect<void, ApprovalError>

const MAX_REMEMBERED = 10_000

/** A yes covers the skill and its files for the rest of that conversation or, without one, of that call. */
export const makeLoadGate = (audit: Audit): LoadGate => {
  const approved = new Set<string>()
  return Effect.fnUntraced(function* ({ name, provider, path, load }, context) {
    if (load !== "REQUIRES_HITL") return
    const { caller, conversation, callId } = context
    const key = JSON.stringify([caller, conversation ?? { callId }, provider, name, path])
    if (approved.has(key)) return
    yield* enforce(
      audit,
      yield* askAndAudit(audit, { skill: name, provider, input: path === undefined ? {} : { path } }, context),
      context
    )
    for (const oldest of approved) {
      if (approved.size < MAX_REMEMBERED) break
      approved.delete(oldest)
    }
    approved.add(key)
  })
}
