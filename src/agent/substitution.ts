/**
 * Filling a user's arguments, and the folders of a skill and its plugin, into the skill's text.
 * @module
 */
import * as Predicate from "effect/Predicate"
import { PLUGIN_ROOT, pluginRootOf, SKILL_DIR } from "../skill/pluginFiles.js"
import type { SkillDefinition } from "../skill/Skill.js"

const VARIABLE = new RegExp(
  String.raw`(\\?)(\$ARGUMENTS\[(\d+)\]|\$ARGUMENTS\b|\$(\d)(?![\w]|[.,]\d)|(${SKILL_DIR})|(${PLUGIN_ROOT})|\$([a-zA-Z_][\w-]{0,63})(?!\w))`,
  "g"
)

/** Many variables times long arguments could fill the memory. Past this many characters they stay as written. */
const MAX_GROWTH = 1024 * 1024

export const folderOf = ({ resourceBase: base }: SkillDefinition): string | undefined =>
  base?.kind === "directory" ? base.path : undefined

/** The position of each name in the `arguments` key, which is a list or text. */
const positionsOf = ({ frontmatter: { arguments: declared } }: SkillDefinition): Map<unknown, number> => {
  const items: ReadonlyArray<unknown> =
    typeof declared === "string" ? (declared.match(/[^\s,]+/g) ?? []) : Array.isArray(declared) ? declared : []
  return new Map(items.map((item, position) => [Predicate.hasProperty(item, "name") ? item.name : item, position]))
}

/** The body with its variables filled in, in one pass, so that no argument is read as a variable. */
export const substitute = (skill: SkillDefinition, given: string): string => {
  const words = Array.from(given.matchAll(/"([^"]*)"|'([^']*)'|\S+/g), (match) => match[1] ?? match[2] ?? match[0])
  const positions = positionsOf(skill)
  /** The longest declared name that `text` begins with, since a hyphen may be part of one or follow it. */
  const named = (text: string): string | undefined => {
    for (let end = text.length; end > 0; end = text.lastIndexOf("-", end - 1)) {
      const position = positions.get(text.slice(0, end))
      if (position !== undefined) return (words[position] ?? "") + text.slice(end)
    }
    return undefined
  }
  let growth = 0
  return skill.body.replace(VARIABLE, (written, backslash: string, variable: string, ...groups: Array<string>) => {
    const [index, digit, skillFolder, pluginFolder, name] = groups
    const position = index ?? digit
    let value: string | undefined = given
    if (position !== undefined) value = words[Number(position)]
    else if (skillFolder !== undefined) value = folderOf(skill)
    else if (pluginFolder !== undefined) value = pluginRootOf(skill)
    else if (name !== undefined) value = named(name)
    // Any other `$word` is the text's own, such as a shell's variable, and so is a backslash before it.
    if (name !== undefined && value === undefined) return written
    if (backslash !== "" || value === undefined) return variable
    growth += value.length
    return growth > MAX_GROWTH ? variable : value
  })
}
