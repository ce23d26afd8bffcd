import { readFileSync } from "node:fs"
import { expect, it } from "vitest"
import { builtins } from "../../src/builtins/index.js"

it.each(builtins.map(({ name }) => name))(
  "%s states its category, and its page says what follows from it",
  async (name) => {
    const { skill } = await import(`../../src/builtins/${name}/index.ts`)
    const made = typeof skill === "function" ? skill() : skill
    expect([made.name, made.category]).toEqual([name, expect.stringMatching(/^(standard|raw)$/)])
    const [, section] = readFileSync(`docs/skills/${name}.md`, "utf8").split("\n## Security considerations\n")
    const [considerations] = section.split("\n## ")
    expect(considerations).toMatch(
      made.category === "raw" ? /`SecureSkill` is required/ : /\(\.\.\/\.\.\/adr\/0005-standard-and-raw-skills\.md\)/
    )
  }
)
