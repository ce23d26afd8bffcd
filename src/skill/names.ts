/**
 * A skill's name: the rule for one, the form in which it is looked up, and the names that a wrong one may have meant.
 * @module
 */
import { editDistance, normalize } from "../internal/text.js"

export const MAX_NAME_LENGTH = 64

const asciiName = /^[a-z0-9]+(?:-[a-z0-9]+)*$/
const unicodeName = /^[\p{L}\p{N}]+(?:-[\p{L}\p{N}]+)*$/u

export const NAME_RULE = `1 to ${MAX_NAME_LENGTH} lowercase letters and digits, with single hyphens between them`

/** The stricter rule of well-known discovery and MCP. */
export const isAsciiName = (name: string): boolean => name.length <= MAX_NAME_LENGTH && asciiName.test(name)

/** The name in NFKC if the specification allows it. */
export const validName = (text: string): string | undefined => {
  if (isAsciiName(text)) return text
  if (text.length > 8 * MAX_NAME_LENGTH) return undefined
  const name = normalize(text.trim(), "NFKC")
  return unicodeName.test(name) && name === name.toLowerCase() && [...name].length <= MAX_NAME_LENGTH ? name : undefined
}

/** The form in which a requested name is looked up. */
export const lookupKey = (text: string): string => normalize(text.trim(), "NFKC").toLowerCase()

/** A longer text is a title or a slip, and nobody asks for it. */
const MAX_ALIAS_LENGTH = 2 * MAX_NAME_LENGTH

/** The name that a skill declares, as it is looked up, where the skill is listed under another. */
export const aliasOf = (skill: {
  readonly name: string
  readonly frontmatter?: { readonly name?: unknown } | undefined
}): string | undefined => {
  const declared = skill.frontmatter?.name
  if (declared === skill.name || typeof declared !== "string" || declared.length > MAX_ALIAS_LENGTH) return undefined
  const alias = lookupKey(declared)
  return alias === "" || alias === skill.name ? undefined : alias
}

/** The nearest valid name to a title, if it has any letter or digit. */
export const slug = (title: string): string | undefined => {
  const words =
    lookupKey(title)
      .replace(/\p{M}/gu, "")
      .match(/[\p{L}\p{N}]+/gu) ?? []
  return validName([...words.join("-")].slice(0, MAX_NAME_LENGTH).join("").replace(/-$/, ""))
}

/** Order by UTF-16 code unit, the same in every locale. */
export const compareText = (left: string, right: string): number => (left < right ? -1 : left > right ? 1 : 0)

/** The few names that a mistyped or shortened one most likely meant, best first. */
export const nearNames = (wanted: string, names: Iterable<string>, count = 3): Array<string> => {
  if (wanted.length > 2 * MAX_NAME_LENGTH) return []
  const key = lookupKey(wanted).replace(/[\s_]+/g, "-")
  const bound = key.length <= 4 ? 1 : 2
  const near: Array<readonly [name: string, distance: number]> = []
  for (const name of names) {
    const distance = editDistance(key, name, bound)
    const overlaps = Math.min(key.length, name.length) >= 3 && (name.includes(key) || key.includes(name))
    if (distance <= bound) near.push([name, distance])
    else if (overlaps) near.push([name, bound + Math.abs(name.length - key.length)])
  }
  near.sort((left, right) => left[1] - right[1] || compareText(left[0], right[0]))
  return near.slice(0, count).map(([name]) => name)
}

export const byName = (left: { readonly name: string }, right: { readonly name: string }): number =>
  compareText(left.name, right.name)
