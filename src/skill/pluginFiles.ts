/**
 * The files that a plugin's skills share: the ways in which a skill's text names one. Whether it may be read is for the
 * source to say, which can resolve links.
 * @module
 */
import * as Either from "effect/Either"
import { type Diagnostic, warning } from "./Diagnostic.js"
import { isAbsolutePath, MAX_PATH_LENGTH, normalizeResourcePath, pathSegments } from "./paths.js"
import { type SkillDefinition, type SkillOrigin, shownPathOf } from "./Skill.js"

/** The variables for a skill's folder and for its plugin's, as the clients spell them. */
export const SKILL_DIR = String.raw`\$\{(?:CLAUDE_)?SKILL_DIR\}|\{baseDir\}`
export const PLUGIN_ROOT = String.raw`\$\{(?:CLAUDE_)?PLUGIN_ROOT\}|\$CLAUDE_PLUGIN_ROOT\b`

const FROM_VARIABLE = new RegExp(String.raw`^(?:(${PLUGIN_ROOT})|${SKILL_DIR})(?=[\\/])`)
const MENTION = new RegExp(String.raw`(?:${PLUGIN_ROOT}|${SKILL_DIR}|(?<![\w./])\.\.)/[\w./-]{0,200}\w`, "g")

export const pluginRootOf = ({ resourceBase: base }: SkillOrigin): string | undefined =>
  base?.kind === "directory" ? base.pluginRoot : undefined

/** Whether a path from `pathInPlugin` leaves the skill's own folder. */
export const isPluginFile = (path: string): boolean => path.startsWith("../")

/**
 * The way from a skill's folder to a file of its plugin, which may be given as a relative path, an absolute one or by
 * a variable. Nothing if the skill has no plugin, or the path leaves it.
 */
export const pathInPlugin = ({ resourceBase: base }: SkillOrigin, given: string): string | undefined => {
  if (base?.kind !== "directory" || base.pluginRoot === undefined || given.length > MAX_PATH_LENGTH) return undefined
  const { path: own, pluginRoot } = base
  const written = given.replace(FROM_VARIABLE, (_, ofPlugin) => (ofPlugin ? pluginRoot : own))
  const [folder, top] = [pathSegments(own), pathSegments(pluginRoot)]
  const target = pathSegments(isAbsolutePath(written) ? written : `${own}/${written}`)
  if (!top.every((name, at) => name === target[at])) return undefined
  const common = [...folder, undefined].findIndex((name, at) => name === undefined || name !== target[at])
  const rest = Either.getOrUndefined(normalizeResourcePath(target.slice(common).join("/")))
  return rest && "../".repeat(folder.length - common) + rest
}

/** The first path in a skill's text that leads to a shared file. */
export const firstPluginFileIn = (skill: SkillDefinition): string | undefined =>
  pluginRootOf(skill) && skill.body.match(MENTION)?.find((path) => isPluginFile(pathInPlugin(skill, path) ?? ""))

/** A copy has the skill's own folder alone, so one that names a shared file gets a warning. */
export const pluginFilesLeftOut = (skill: SkillDefinition): Array<Diagnostic> => {
  const mention = firstPluginFileIn(skill)
  if (mention === undefined) return []
  const message = `"${skill.name}" uses files of its plugin, such as "${mention}", which a copy of the skill lacks. Link to them from its folder.`
  return [warning("plugin-files-left-out", message, { path: shownPathOf(skill) })]
}
