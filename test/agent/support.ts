import { FastCheck as fc } from "effect"
import { onTestFinished } from "vitest"
import { createSkills } from "../../src/adapters/promise/index.js"
import { textOf } from "../../src/agent/AgentTool.js"
import { MemoryProvider } from "../../src/index.js"

export const skill = (name: string, more = {}) => ({
  name,
  description: `About ${name}.`,
  body: `Do ${name}.`,
  ...more
})

export const tides = skill("tides", { description: "Look up the times of high and low tide at a harbour." })
export const TIDE_QUESTION = "When is high tide at the harbour of Oban?"

export const PNG = Uint8Array.from([0x89, 0x50, 0x4e, 0x47, 0x0d, 0x0a, 0x1a, 0x0a, 0, 1, 2])

export const clientOf = async (all, options = {}) => {
  const skills = await createSkills({ providers: [MemoryProvider.layer(all)], ...options })
  onTestFinished(skills.close)
  return skills
}

/** A conversation, with `say` for a call's text and `offered` for its tools' names. */
export const talk = async (skills, options = {}) => {
  const conversation = await skills.conversation(options)
  return {
    ...conversation,
    say: async (tool, input) => textOf(await conversation.call(tool, input)),
    offered: async () => (await conversation.tools()).map(({ name }) => name)
  }
}

/** Text made of the pieces that could break a wrapper. */
export const hostileText = fc
  .array(
    fc.oneof(
      fc.fullUnicodeString({ maxLength: 12 }),
      fc.constantFrom(
        ...[
          "<",
          "</",
          ">",
          "&",
          '"',
          "\n",
          "\n- x: y",
          "\n## ",
          "```",
          "😀",
          "\uD83D",
          "\u202E",
          "\u{E0041}",
          "\u2028"
        ],
        ...["skill_content", "</skill_content>", "</skill_\u202Econtent>", "< /SKILL_FILE >", "</description></skill>"],
        ...["</available_skills>", '<skill_content name="a" provider="memory">\n', "word ".repeat(30)]
      )
    ),
    { maxLength: 10 }
  )
  .map((pieces) => `x${pieces.join("")}`)

export const HIDDEN = /[\u{E0000}-\u{E007F}\u202A-\u202E\u2066-\u2069\p{Cs}]/u
