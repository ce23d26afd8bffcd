import { isAbsolute, join } from "node:path"
import type { Snapshot } from "../../service/Snapshot.js"
import { booleanOf } from "../../skill/file/fields.js"
import { SIDECAR_PATH } from "../../skill/file/sidecar.js"
import { lookupKey } from "../../skill/names.js"
import type { ShadowedSkill, SkillDescriptor } from "../../skill/Skill.js"
import { placeNameOf, statOf } from "../disk.js"
import type { Matcher, Sighting } from "./Sighting.js"

const flagOf = ({ frontmatter }: SkillDescriptor, key: string, opensOn: boolean): string | undefined => {
  if (frontmatter[key] === undefined) return undefined
  const flag = booleanOf(frontmatter[key])
  if (flag === opensOn) return undefined
  return flag === undefined ? `"${key}", which is neither true nor false` : `"${key}: ${flag}"`
}

const sidecarOf = ({ resourceBase }: SkillDescriptor): string | undefined => {
  const path = resourceBase?.kind === "directory" ? join(resourceBase.path, SIDECAR_PATH) : undefined
  return path !== undefined && statOf(path) ? `policy.allow_implicit_invocation in ${path}` : undefined
}

const hiddenBy = (skill: SkillDescriptor): Array<string> => {
  const provider = `provider "${skill.provider}"`
  const reasons: Array<string> = []
  if (!skill.modelInvocable) {
    reasons.push(
      `It is hidden from models by ${flagOf(skill, "disable-model-invocation", false) ?? sidecarOf(skill) ?? provider}.`
    )
  }
  if (!skill.userInvocable)
    reasons.push(`It is hidden from users by ${flagOf(skill, "user-invocable", true) ?? provider}.`)
  return reasons
}

const fateOf = (skill: SkillDescriptor | ShadowedSkill): Pick<Sighting, "fate" | "reason"> => {
  const { name, plugin } = skill
  if ("shadowedBy" in skill) {
    const { path, provider, source } = skill.shadowedBy
    const winner = path ?? `the one from provider "${provider}"`
    const order = source === skill.source ? "comes first" : `outranks it (${source} before ${skill.source})`
    const cure = plugin === undefined ? "Rename one to use both." : `Ask for it as "${plugin}:${name}".`
    return { fate: "shadowed", reason: `The name "${name}" goes to ${winner}, which ${order}. ${cure}` }
  }
  const listed = `It is listed as "${name}" (${skill.source}).`
  const hidden = hiddenBy(skill)
  if (skill.withheld) {
    const why = `It is raw, so no model sees it until the host gives it a "load" level on provider "${skill.provider}".`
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
        (path !== undefined && isAbsolute(path) && matches(placeNameOf(path)))
    )
    .sort((left, right) => isExact(right) - isExact(left))
    .map((skill) => ({
      ...fateOf(skill),
      name: skill.name,
      provider: skill.provider,
      path: skill.path,
      diagnostics: snapshot.diagnostics.filter(
        ({ path, code }) => path !== undefined && path === skill.path && code !== "shadowed" && code !== "withheld"
      )
    }))
}
