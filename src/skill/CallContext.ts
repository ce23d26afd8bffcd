import type * as Effect from "effect/Effect"
import type { Resource, SkillDefinition } from "./Skill.js"
import type { GetError, ListResourcesError, ReadResourceError } from "./SkillError.js"
import type { ApprovalError } from "./ToolError.js"

/** Who makes a call. The host vouches for these: they must never come from a model. */
export interface CallOrigin {
  /** The person or tenant. An approval given to one caller is no good to another. */
  readonly caller?: string | undefined
  readonly conversation?: string | undefined
  /** Made up when it is left out. */
  readonly callId?: string | undefined
}

/** Read access to skills. `SkillService` has this shape too. */
export interface SkillFiles {
  readonly get: (name: string) => Effect.Effect<SkillDefinition, GetError | ApprovalError>
  readonly listResources: (name: string) => Effect.Effect<ReadonlyArray<Resource>, ListResourcesError>
  readonly readResource: (name: string, path: string) => Effect.Effect<Uint8Array, ReadResourceError | ApprovalError>
}

/** What a handler, a policy and an approver know about a call. */
export interface CallContext extends CallOrigin {
  readonly callId: string
  /** The skills that this call's model may read, and no others. */
  readonly files: SkillFiles
}
