/**
 * Writing the `SKILL.md` of a skill that was made in code, so that it reads back as the same skill.
 * @module
 */
import { dump } from "js-yaml"
import type { SkillFields } from "../Skill.js"
import { tagsOf, toolsOf } from "./values.js"

const areSame = (left: ReadonlyArray<string> | undefined, right: ReadonlyArray<string> | undefined): boolean =>
  JSON.stringify(left) === JSON.stringify(right)

/** The specification's one line, unless that would read back as other tools. */
const writtenTools = (tools: SkillFields["allowedTools"]): unknown =>
  areSame(toolsOf(tools?.join(" ")), tools) ? tools?.join(" ") : tools

/** The frontmatter that reads back as these fields. Keys given in `frontmatter` are kept. */
export const toFrontmatter = (skill: SkillFields): Record<string, unknown> => {
  const metadata: Readonly<Record<string, unknown>> =
    skill.category === "raw" ? { ...skill.metadata, category: "raw" } : (skill.metadata ?? {})
  const isInMetadata = (key: string): boolean => key in metadata && skill.frontmatter?.[key] === undefined
  const derived = {
    name: skill.name,
    description: skill.description,
    when_to_use: skill.whenToUse,
    when_not_to_use: skill.whenNotToUse,
    "disable-model-invocation": skill.modelInvocable === false ? true : undefined,
    "user-invocable": skill.userInvocable === false ? false : undefined,
    "allowed-tools": writtenTools(skill.allowedTools),
    "argument-hint": skill.argumentHint,
    // These two are not keys of the specification, so they stay in `metadata` alone if they came from there.
    version: isInMetadata("version") && metadata.version === skill.version ? undefined : skill.version,
    tags: isInMetadata("tags") && areSame(tagsOf(metadata.tags), skill.tags) ? undefined : skill.tags,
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
