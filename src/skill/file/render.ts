import { dump } from "js-yaml"
import type { SkillFields } from "../Skill.js"

/** The frontmatter that reads back as these fields. Keys given in `frontmatter` are kept. */
export const toFrontmatter = (skill: SkillFields): Record<string, unknown> => {
  const metadata = skill.category === "raw" ? { ...skill.metadata, category: "raw" } : (skill.metadata ?? {})
  const derived = {
    name: skill.name,
    description: skill.description,
    when_to_use: skill.whenToUse,
    when_not_to_use: skill.whenNotToUse,
    "disable-model-invocation": skill.modelInvocable === false ? true : undefined,
    "user-invocable": skill.userInvocable === false ? false : undefined,
    "allowed-tools": skill.allowedTools?.join(" "),
    "argument-hint": skill.argumentHint,
    version: skill.version,
    tags: skill.tags,
    license: skill.license,
    compatibility: skill.compatibility,
    metadata: Object.keys(metadata).length > 0 ? metadata : undefined
  }
  return {
    ...skill.frontmatter,
    ...Object.fromEntries(Object.entries(derived).filter(([, value]) => value !== undefined))
  }
}

/** The `SKILL.md` of a skill that was made in code. */
export const renderSkillFile = (skill: SkillFields & { readonly body: string }): string =>
  `---\n${dump(toFrontmatter(skill), { lineWidth: -1, noRefs: true, skipInvalid: true })}---\n\n${skill.body}\n`
