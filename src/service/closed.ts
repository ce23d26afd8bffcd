import * as Effect from "effect/Effect"

export const usedAfterClose: Effect.Effect<never> = Effect.dieMessage(
  "The SkillService was used after its scope closed."
)
