/**
 * What the host says about a provider's skills, which beats what they say themselves: which of them exist, how they
 * rank, and who may load them. A word that can have no effect is reported.
 * @module
 */
import { listFew } from "../internal/text.js"
import { type ProviderMembers, Rank } from "../provider/Provider.js"
import { type Diagnostic, warning } from "../skill/Diagnostic.js"
import { aliasOf, lookupKey } from "../skill/names.js"
import {
  qualifiedNameOf,
  type SecurityLevel,
  type SkillCategory,
  type SkillDescriptor,
  type SkillFields,
  type SkillOrigin
} from "../skill/Skill.js"
import type { ProviderOptions } from "./ProviderEntry.js"

/** Which skills are taken. Each item is a name, `plugin:name`, or either with `*` for any text. */
export interface Choice {
  readonly include?: ReadonlyArray<string> | undefined
  readonly exclude?: ReadonlyArray<string> | undefined
}

/** On a provider's entry: a further choice, which the command line makes for all of its providers together. */
export const SharedChoiceKey: unique symbol = Symbol.for("effect-skills/SharedChoice")

export interface HostWord {
  readonly rank: number | undefined
  readonly category: SkillCategory | undefined
  /** A map's keys are as `lookupKey` gives them. */
  readonly load: SecurityLevel | Map<string, SecurityLevel> | undefined
  readonly choices: ReadonlyArray<Choice>
  readonly hostTools: ProviderOptions["hostTools"]
}

type Named = SkillOrigin & Pick<SkillFields, "name" | "frontmatter">

const LEVELS: ReadonlyArray<SecurityLevel | undefined> = [undefined, "SAFE", "REQUIRES_HITL", "BLOCKED"]

const stricterLevel = <A extends SecurityLevel | undefined>(
  left: SecurityLevel | undefined,
  right: A
): SecurityLevel | A => (left !== undefined && LEVELS.indexOf(left) > LEVELS.indexOf(right) ? left : right)

export const hostWordOf = (
  entry: Omit<ProviderOptions, "layer"> & { readonly [SharedChoiceKey]?: Choice | undefined }
): HostWord => {
  const { rank, category, load, include, exclude, hostTools, [SharedChoiceKey]: shared } = entry
  const byName = new Map<string, SecurityLevel>()
  for (const [name, level] of typeof load === "object" ? Object.entries(load) : [])
    byName.set(lookupKey(name), stricterLevel(byName.get(lookupKey(name)), level))
  return {
    rank,
    category,
    hostTools,
    load: typeof load === "object" ? byName : load,
    choices: [{ include, exclude }, shared ?? {}].filter((choice) => choice.include ?? choice.exclude)
  }
}

/** With no backtracking, so that no pattern is slow. */
const fits = (parts: ReadonlyArray<string>, name: string): boolean => {
  const [first = "", last = ""] = [parts[0], parts.at(-1)]
  let at = name.startsWith(first) ? first.length : -1
  for (const part of parts.slice(1, -1))
    at = at < 0 || !name.includes(part, at) ? -1 : name.indexOf(part, at) + part.length
  return at >= 0 && name.length - at >= last.length && name.endsWith(last)
}

const namesOf = (skill: Named): Array<string> => {
  const qualified = qualifiedNameOf(skill)
  return qualified === undefined ? [skill.name] : [skill.name, qualified]
}

/**
 * What else a skill is known by: its alias, and the name that it had before its source renamed it. Since its author
 * chooses them, they can restrict it and never open it.
 */
const otherNamesOf = (skill: Named, originalName?: string): Array<string> =>
  [aliasOf(skill), originalName].flatMap((name) => (name === undefined ? [] : namesOf({ ...skill, name })))

/** Without a colon, a pattern is about the bare name, or `doc*` would take all of a plugin called "docs". */
const wildcard = (pattern: string): ((name: string) => boolean) => {
  const parts = lookupKey(pattern).split("*")
  return (name) => name.includes(":") === pattern.includes(":") && fits(parts, name)
}

interface Patterns {
  readonly exact: ReadonlySet<string>
  readonly wildcards: ReadonlyArray<(name: string) => boolean>
}

const compiled = new WeakMap<ReadonlyArray<string>, Patterns>()

const patternsOf = (list: ReadonlyArray<string>): Patterns => {
  const patterns = compiled.get(list) ?? {
    exact: new Set(list.map(lookupKey)),
    wildcards: list.filter((pattern) => pattern.includes("*")).map(wildcard)
  }
  compiled.set(list, patterns)
  return patterns
}

const matches = (list: ReadonlyArray<string>, names: ReadonlyArray<string>): boolean => {
  const { exact, wildcards } = patternsOf(list)
  return names.some((name) => exact.has(name) || wildcards.some((test) => test(name)))
}

/** Which list leaves a skill out, if one does. */
export const leftOutBy = ({ choices }: HostWord, skill: Named, originalName?: string): keyof Choice | undefined => {
  for (const { include, exclude } of choices) {
    if (exclude && matches(exclude, [...namesOf(skill), ...otherNamesOf(skill, originalName)])) return "exclude"
    if (include && !matches(include, namesOf(skill))) return "include"
  }
  return undefined
}

/** The level that the host gave this very skill. That of its other names can only make it stricter. */
export const levelByName = (
  { load }: HostWord,
  skill: Named & Pick<SkillDescriptor, "category">,
  originalName: string | undefined
): SecurityLevel | undefined => {
  if (!(load instanceof Map)) return undefined
  const levelOf = (names: ReadonlyArray<string>): SecurityLevel | undefined =>
    names.reduce<SecurityLevel | undefined>((level, name) => stricterLevel(level, load.get(name)), undefined)
  const [own, other] = [levelOf(namesOf(skill)), levelOf(otherNamesOf(skill, originalName))]
  // A raw skill with no level is withheld, which is stricter than asking.
  const isWithheld = own === undefined && skill.category === "raw"
  return other === "BLOCKED" || (other === "REQUIRES_HITL" && !isWithheld) ? stricterLevel(own, other) : own
}

/** Whether the host has picked this very skill, and wants nobody asked about it. */
export const isTrustedByName = (host: HostWord, skill: SkillDescriptor, originalName: string | undefined): boolean =>
  levelByName(host, skill, originalName) === "SAFE" ||
  (skill.load !== "REQUIRES_HITL" &&
    host.choices.some(({ include }) => include && namesOf(skill).some((name) => patternsOf(include).exact.has(name))))

/** Whether a provider's skills may have this tool of the host's. The rank that the host gives makes none local. */
export const allowsHostTool = (
  { host, members }: { readonly host: HostWord; readonly members: Pick<ProviderMembers, "rank" | "remote"> },
  tool: string
): boolean => {
  const { hostTools = !(members.remote ?? members.rank === Rank.remote) } = host
  return typeof hostTools === "boolean" ? hostTools : hostTools.includes(tool)
}

/** All that one provider lists, taken or left out. */
export interface Offer {
  readonly provider: string
  readonly host: HostWord
  readonly skills: ReadonlyArray<Named & { readonly category?: SkillCategory | undefined }>
  /** `false` if there may be more. */
  readonly isComplete: boolean
}

const unusedLevels = ({ provider, host: { load }, skills }: Offer): Array<Diagnostic> => {
  if (typeof load === "string") {
    const message = `The "load" level ${load} on provider "${provider}" has no effect, since it covers raw skills and there is none. Give the level by name, or set category: "raw".`
    return skills.some(({ category }) => category === "raw") ? [] : [warning("load-unused", message)]
  }
  const [names, others] = [new Set(skills.flatMap(namesOf)), new Set(skills.flatMap((skill) => otherNamesOf(skill)))]
  return [...(load ?? [])]
    .filter(([name, level]) => !names.has(name) && (level === "SAFE" || !others.has(name)))
    .map(([name]) =>
      warning("load-unused", `"load" names "${name}", which provider "${provider}" does not have. Check its spelling.`)
    )
}

const unmatchedPatterns = (choice: Choice, offers: ReadonlyArray<Offer>): Array<Diagnostic> => {
  if (!offers.every(({ isComplete }) => isComplete)) return []
  const skills = offers.flatMap((offer) => offer.skills)
  const include = new Set(skills.flatMap(namesOf))
  const known = { include, exclude: new Set([...include, ...skills.flatMap((skill) => otherNamesOf(skill))]) }
  const where = `provider ${listFew(offers.map(({ provider }) => `"${provider}"`))}`
  const isMatched = (pattern: string, names: ReadonlySet<string>): boolean =>
    pattern.includes("*") ? [...names].some(wildcard(pattern)) : names.has(lookupKey(pattern))
  return (["include", "exclude"] as const).flatMap((list) =>
    (choice[list] ?? [])
      .filter((pattern) => !isMatched(pattern, known[list]))
      .map((pattern) =>
        warning("choice-unmatched", `"${pattern}" in "${list}" matches no skill of ${where}. Check its spelling.`)
      )
  )
}

export const hasGuards = ({ load, choices }: HostWord): boolean => load !== undefined || choices.length > 0

/** A warning for each level and each pattern that touches no skill. */
export const wordsWithoutEffect = (offers: ReadonlyArray<Offer>): Array<Diagnostic> => [
  ...offers.filter(({ host, isComplete }) => isComplete && host.load !== undefined).flatMap(unusedLevels),
  ...[...new Set(offers.flatMap(({ host }) => host.choices))].flatMap((choice) =>
    unmatchedPatterns(
      choice,
      offers.filter(({ host }) => host.choices.includes(choice))
    )
  )
]
