import * as fs from "node:fs"
import { basename, dirname, join } from "node:path"
import { generatedSkill } from "../support/skills.js"

/** The skills below a folder, at any index: once they run out, they come again under numbered names. */
export const skillsFrom = (root: string | undefined) => {
  if (root === undefined) return { count: 10_000, skillAt: generatedSkill }
  const files = fs
    .readdirSync(root, { recursive: true, encoding: "utf8" })
    .filter((path) => basename(path) === "SKILL.md")
    .sort()
    .map((path) => join(root, path))
  if (files.length === 0) throw new Error(`There is no SKILL.md below ${root}.`)
  const taken = new Map<string, number>()
  const skillAt = (index: number) => {
    const file = files[index % files.length] as string
    const [folder, text] = [basename(dirname(file)), fs.readFileSync(file, "utf8")]
    if (!taken.has(folder)) taken.set(folder, index)
    if (taken.get(folder) === index) return { name: folder, text }
    const name = `${folder.slice(0, 50).replace(/-+$/, "")}-n${index}`
    return { name, text: text.replace(/^name:.*/m, `name: ${name}`) }
  }
  return { count: files.length, skillAt }
}
