import { lookupKey } from "../skill/names.js"
import { checkValues } from "../skill/optionRules.js"
import type { SkillCategory, SkillDescriptor } from "../skill/Skill.js"
import { filterRules } from "./options.js"

/** Narrows the skills that a model gets. A skill must pass each member that is set. */
export interface SkillFilter {
  readonly names?: ReadonlyArray<string> | undefined
  /** A skill needs one of these. */
  readonly tags?: ReadonlyArray<string> | undefined
  readonly category?: SkillCategory | undefined
}

export const isFiltered = ({ names, tags, category }: SkillFilter): boolean => (names ?? tags ?? category) !== undefined

export const matcher = ({ names, tags, category }: SkillFilter): ((skill: SkillDescriptor) => boolean) => {
  checkValues({ names, tags, category }, filterRules)
  const named = names && new Set(names.map(lookupKey))
  const tagged = tags && new Set(tags.map(lookupKey))
  return (skill) =>
    (category === undefined || skill.category === category) &&
    (named === undefined || named.has(skill.name)) &&
    (tagged === undefined || (skill.tags ?? []).some((tag) => tagged.has(lookupKey(tag))))
}
