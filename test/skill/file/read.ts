import { parseSkillFile } from "../../../src/skill/file/parse.js"
import { defaultLimits } from "../../../src/skill/Limits.js"

export const options = { path: "kiln/SKILL.md", folder: "kiln", limits: defaultLimits }

export const fenced = (yaml: string) => `---\n${yaml}\n---\nFire slowly.\n`

/** The parsed file, with each diagnostic as `code:line`. */
export const read = (file: string | Uint8Array) => {
  const parsed = parseSkillFile(typeof file === "string" ? Buffer.from(file) : file, options)
  return { ...parsed, notes: parsed.diagnostics.map(({ code, line }) => (line ? `${code}:${line}` : code)) }
}

/** Reads a sound skill that has these keys too, from line 4 on. */
export const readWith = (keys: string) => read(fenced(`name: kiln\ndescription: Fire pots.\n${keys}`))

export const utf16 = (text: string) => Buffer.from(text, "utf16le")
