import { Effect, Schema } from "effect"
import { type CallContext, defineSkill, SkillTool } from "../../src/index.js"

/** A raw skill whose handlers count their calls. */
export const bank = () => {
  const calls: Array<{ tool: string; amount: number; context: CallContext }> = []
  const counting = <const Name extends string>(name: Name) =>
    SkillTool.make({
      name,
      description: `The ${name} tool.`,
      parameters: Schema.Struct({ amount: Schema.Number }),
      result: Schema.Struct({ moved: Schema.Number }),
      handler: ({ amount }, context) =>
        Effect.sync(() => {
          calls.push({ tool: name, amount, context })
          return { moved: amount }
        })
    })
  const tools = [counting("quote"), counting("pay"), counting("close"), counting("unnamed")]
  return {
    calls,
    skill: defineSkill({ name: "bank", description: "Move money.", body: "Be careful.", category: "raw", tools })
  }
}

export const bankPolicy = { quote: "SAFE", pay: "REQUIRES_HITL", close: "BLOCKED" } as const
