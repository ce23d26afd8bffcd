import type { SkillDefinition } from "../skill/Skill.js"

const VARIABLE =
  /(\\?)(\$ARGUMENTS\[(\d+)\]|\$ARGUMENTS\b|\$(\d)(?![\w]|[.,]\d)|\$\{(?:CLAUDE_)?SKILL_DIR\}|\{baseDir\})/g

/** Many variables times long arguments could fill the memory. Past this many characters they stay as written. */
const MAX_GROWTH = 1024 * 1024

export const folderOf = ({ resourceBase: base }: SkillDefinition): string | undefined =>
  base?.kind === "directory" ? base.path : undefined

/** The body with its variables filled in, in one pass, so that no argument is read as a variable. */
export const substitute = (skill: SkillDefinition, given: string): string => {
  const words = Array.from(given.matchAll(/"([^"]*)"|'([^']*)'|\S+/g), (match) => match[1] ?? match[2] ?? match[0])
  const meaningOf = (variable: string, position: string | undefined): string | undefined => {
    if (position !== undefined) return words[Number(position)]
    return variable === "$ARGUMENTS" ? given : folderOf(skill)
  }
  let growth = 0
  return skill.body.replace(VARIABLE, (_, backslash: string, variable: string, index?: string, digit?: string) => {
    if (backslash !== "") return variable
    const value = meaningOf(variable, index ?? digit) ?? variable
    growth += value.length
    return growth > MAX_GROWTH ? variable : value
  })
}
