import * as Predicate from "effect/Predicate"
import { type Diagnostic, error, type Position, warning } from "../Diagnostic.js"
import { NAME_RULE, slug, validName } from "../names.js"
import type { SkillFields } from "../Skill.js"

export interface FieldContext {
  /** The folder's name, or a flat file's name without `.md`. */
  readonly folder: string
  readonly positionOf: (key: string) => Position
  readonly diagnostics: Array<Diagnostic>
}

type Frontmatter = Readonly<Record<string, unknown>>

const textOf = (value: unknown): string | undefined =>
  typeof value === "string" && value.trim() !== "" ? value.trim() : undefined

/** YAML's spellings of yes and no, in any letter case. */
export const booleanOf = (value: unknown): boolean | undefined => {
  const word = textOf(value)?.toLowerCase() ?? ""
  return /^(?:true|yes|on|1)$/.test(word) ? true : /^(?:false|no|off|0)$/.test(word) ? false : undefined
}

const chooseName = (
  declared: string | undefined,
  { folder, positionOf, diagnostics }: FieldContext
): string | undefined => {
  const valid = validName(declared ?? "")
  const name = valid ?? validName(folder) ?? slug(declared ?? "") ?? slug(folder)
  if (name === undefined) {
    diagnostics.push(
      error("name-unusable", `Neither the name nor the folder gives a name. Use ${NAME_RULE}.`, positionOf("name"))
    )
  } else if (declared === undefined) {
    diagnostics.push(
      warning("name-missing", `There is no name, so it loads as "${name}". Add "name: ${name}".`, positionOf("name"))
    )
  } else if (valid === undefined) {
    diagnostics.push(
      warning(
        "name-invalid",
        `"${declared}" is not a valid name, so it loads as "${name}". Use ${NAME_RULE}.`,
        positionOf("name")
      )
    )
  } else if (name !== folder && name !== folder.normalize("NFKC")) {
    diagnostics.push(
      warning(
        "name-mismatch",
        `The name "${name}" differs from its folder "${folder}". Rename one of them.`,
        positionOf("name")
      )
    )
  }
  return name
}

/** Whether a surface is open. A flag that cannot be read closes it. */
const isOpen = (frontmatter: Frontmatter, key: string, opensOn: boolean, context: FieldContext): boolean => {
  if (frontmatter[key] === undefined) return true
  const flag = booleanOf(frontmatter[key])
  if (flag === undefined) {
    context.diagnostics.push(
      warning(
        "flag-unreadable",
        `"${key}" is neither true nor false, so it is read as ${!opensOn}.`,
        context.positionOf(key)
      )
    )
  }
  return flag === opensOn
}

/** The typed fields of a frontmatter map, or nothing when it lacks what a skill needs. */
export const readFields = (frontmatter: Frontmatter, context: FieldContext): SkillFields | undefined => {
  const description = textOf(frontmatter.description)
  if (description === undefined) {
    context.diagnostics.push(
      error(
        "description-missing",
        'There is no description. Add "description:" with what the skill does and when to use it.',
        context.positionOf("description")
      )
    )
    return undefined
  }
  const name = chooseName(textOf(frontmatter.name), context)
  if (name === undefined) return undefined
  const metadata = Predicate.isRecord(frontmatter.metadata) ? frontmatter.metadata : {}
  return {
    name,
    description,
    whenToUse: textOf(frontmatter.when_to_use ?? frontmatter.whenToUse),
    category: textOf(metadata.category)?.toLowerCase() === "raw" ? "raw" : "standard",
    modelInvocable: isOpen(frontmatter, "disable-model-invocation", false, context),
    userInvocable: isOpen(frontmatter, "user-invocable", true, context),
    metadata,
    frontmatter
  }
}
