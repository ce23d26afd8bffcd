import { generateText, type LanguageModel, stepCountIs, streamText, ToolLoopAgent, tool } from "ai"
import { withSkills } from "effect-skills/ai-sdk"
import { createSkills } from "effect-skills/promise"
import { z } from "zod"

declare const model: LanguageModel
const skills = await createSkills({ roots: ["./skills"] })
await generateText({ model, prompt: "x", stopWhen: stepCountIs(10), ...(await withSkills(skills)) })
const settings = await withSkills(skills, {
  tools: { now: tool({ inputSchema: z.object({ zone: z.string() }), execute: async ({ zone }) => zone }) }
})
streamText({ model, prompt: "x", ...settings })
new ToolLoopAgent({ model, ...settings })
await generateText({ model, prompt: "x", ...settings, prepareStep: (step) => settings.prepareStep({ ...step, model }) })
