import * as fs from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"

const WORDS = `analyse archive audit branch budget build cache chart check clean compare convert customer dashboard data
  deploy design document draft email export extract format image import incident index invoice issue label layout log
  measure meeting merge migrate model monitor order page plan profile publish query release report request review schema
  search server spreadsheet summary table test ticket translate update validate video`.split(/\s+/)

/** The same skill for the same index: about 300 bytes of frontmatter in several YAML styles, and a body of 6 KB. */
export const generatedSkill = (index: number) => {
  let state = index + 1
  const word = () => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0
    return WORDS[(state >>> 8) % WORDS.length]
  }
  const words = (count: number) => Array.from({ length: count }, word).join(" ")
  const name = `${word()}-${word()}-${index}`
  const [what, when] = [`Can ${words(16)}.`, `Use it to ${words(16)}.`]
  const style = index % 10
  const description = style === 0 ? `>-\n  ${what}\n  ${when}` : style < 3 ? `"${what} ${when}"` : `${what} ${when}`
  const extra = index % 3 === 0 ? `license: MIT\nmetadata:\n  author: ${word()}\n  version: "1.${style}"\n` : ""
  const body = `# ${name}\n\n${`${words(40)}.\n\n`.repeat(20)}`
  return {
    name,
    description: `${what} ${when}`,
    body,
    text: `---\nname: ${name}\ndescription: ${description}\n${extra}---\n${body}`
  }
}

/** Writes `count` skills, each in a folder of its own directly below `root`. */
export const writeSkills = (
  root: string,
  count: number,
  skillAt: (index: number) => { name: string; text: string | Uint8Array } = generatedSkill
) => {
  for (let index = 0; index < count; index++) {
    const { name, text } = skillAt(index)
    fs.mkdirSync(join(root, name), { recursive: true })
    fs.writeFileSync(join(root, name, "SKILL.md"), text)
  }
  return root
}

/** A folder that is removed when the process ends. */
export const scratchFolder = () => {
  const folder = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "effect-skills-bench-")))
  process.once("exit", () => fs.rmSync(folder, { recursive: true, force: true }))
  process.once("SIGINT", () => process.exit(130))
  return folder
}
