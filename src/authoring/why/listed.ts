/**
 * Sightings of skills that a provider gave: those that won, and those that are hidden, shadowed or excluded.
 * @module
 */
import { isAbsolute, join } from "node:path"
import { behind, type Snapshot } from "../../service/Snapshot.js"
import { SIDECAR_PATH } from "../../skill/file/sidecar.js"
import { defaultLimits } from "../../skill/Limits.js"
import { lookupKey } from "../../skill/names.js"
import {
  cureForShadow,
  qualifiedNameOf,
  type ShadowedSkill,
  type SkillDescriptor,
  shownPathOf,
  whyWithheld
} from "../../skill/Skill.js"
import { nameFromPath, readSidecar, readSource } from "../disk.js"
import type { Matcher, Sighting } from "./Sighting.js"

/** The flag as its author wrote it, in whichever spelling, or else the provider that said so. */
const flagOf = ({ frontmatter, provider }: SkillDescriptor, spelling: RegExp): string => {
  const [key, value] = Object.entries(frontmatter).find(([each]) => spelling.test(each)) ?? []
  if (key === undefined) return `provider "${provider}"`
  return typeof value === "string" ? `"${key}: ${value}"` : `"${key}"`
}

const closedToModelsBy = (skill: SkillDescriptor): string => {
  const flag = flagOf(skill, /^disable.?model.?invocation$/i)
  if (skill.resourceBase?.kind !== "directory" || skill.path === undefined) return flag
  if (readSidecar(skill.resourceBase.path, defaultLimits)?.modelInvocable !== false) return flag
  const sidecar = `policy.allow_implicit_invocation in ${join(skill.resourceBase.path, SIDECAR_PATH)}`
  return readSource(skill.path, defaultLimits).fields?.modelInvocable === false ? `${flag} and by ${sidecar}` : sidecar
}

const hiddenBy = (skill: SkillDescriptor): Array<string> => [
  ...(skill.modelInvocable ? [] : [`It is hidden from models by ${closedToModelsBy(skill)}.`]),
  ...(skill.userInvocable ? [] : [`It is hidden from users by ${flagOf(skill, /^user.?invo[ck]able$/i)}.`])
]

const fateOf = (snapshot: Snapshot, skill: SkillDescriptor | ShadowedSkill): Pick<Sighting, "fate" | "reason"> => {
  const { name } = skill
  if ("shadowedBy" in skill) {
    const { path, provider, source } = skill.shadowedBy
    const winner = path ?? `the one from provider "${provider}"`
    const order = source === skill.source ? "comes first" : `outranks it (${source} before ${skill.source})`
    const reached = behind(snapshot).find(qualifiedNameOf(skill) ?? name)
    const cure = cureForShadow(skill, reached?.path === skill.path)
    return { fate: "shadowed", reason: `The name "${name}" goes to ${winner}, which ${order}. ${cure}` }
  }
  if (skill.withheldBecause !== undefined) return { fate: "withheld", reason: skill.withheldBecause }
  const listed = `It is listed as "${name}" (${skill.source}).`
  const hidden = hiddenBy(skill)
  if (skill.withheld) {
    const why = `It ${whyWithheld(skill)}`
    return { fate: "withheld", reason: [listed, why, ...hidden].join(" ") }
  }
  return { fate: hidden.length > 0 ? "hidden" : "won", reason: [listed, ...hidden].join(" ") }
}

/** The winners and losers that have this name, title or folder. The skill of exactly that name is first. */
export const listedSightings = (snapshot: Snapshot, name: string, matches: Matcher): Array<Sighting> => {
  const isExact = (skill: SkillDescriptor): number => Number(skill.name === lookupKey(name))
  return [...snapshot.skills, ...snapshot.shadowed]
    .filter(
      ({ name, frontmatter, path }) =>
        matches(name) ||
        matches(frontmatter.name) ||
        matches(frontmatter.title) ||
        (path !== undefined && isAbsolute(path) && matches(nameFromPath(path)))
    )
    .sort((left, right) => isExact(right) - isExact(left))
    .map((skill) => ({
      ...fateOf(snapshot, skill),
      name: skill.name,
      provider: skill.provider,
      path: skill.path,
      diagnostics: snapshot.diagnostics.filter(
        ({ path, code }) =>
          path !== undefined && path === shownPathOf(skill) && code !== "shadowed" && code !== "withheld"
      )
    }))
}

/** The skills of this name that the host's `include` or `exclude` has left out. */
export const leftOutSightings = (snapshot: Snapshot, matches: Matcher): Array<Sighting> =>
  behind(snapshot)
    .leftOut()
    .filter(({ name }) => matches(name))
    .map(({ name, provider, path, by }) => ({
      fate: "excluded",
      reason:
        by === "exclude"
          ? `The host's "exclude" leaves it out of provider "${provider}".`
          : `The host's "include" does not name it, so it is left out of provider "${provider}".`,
      name,
      provider,
      path,
      diagnostics: []
    }))
