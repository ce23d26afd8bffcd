import * as Predicate from "effect/Predicate"
import { normalize } from "../../internal/text.js"
import { error, warning } from "../Diagnostic.js"
import { NAME_RULE, slug, validName } from "../names.js"
import type { SkillFields } from "../Skill.js"
import { categoryOf, isOpen } from "./access.js"
import { entryOf, isContent, isListItem } from "./entries.js"
import { type Frontmatter, positionOf, spellingOf, valueAt } from "./Frontmatter.js"
import type { Key } from "./keys.js"
import type { YamlMap } from "./lenientYaml.js"
import { looseText } from "./looseText.js"
import { reportMisreads, reportSpellings } from "./misreads.js"
import { proseOf, tagsOf, textOf, toolsOf } from "./values.js"

const MAX_DESCRIPTION_LENGTH = 1024

const noMetadata: YamlMap = Object.freeze({})

const chooseName = (frontmatter: Frontmatter, folder: string): string | undefined => {
  const { diagnostics } = frontmatter
  const declared = textOf(valueAt(frontmatter, "name"))
  const valid = validName(declared ?? "")
  const name = valid ?? validName(folder) ?? slug(declared ?? "") ?? slug(folder)
  if (name === undefined) {
    diagnostics.push(
      error(
        "name-unusable",
        `Neither the name nor the folder gives a name. Use ${NAME_RULE}.`,
        positionOf(frontmatter, "name")
      )
    )
  } else if (declared === undefined) {
    diagnostics.push(
      warning(
        "name-missing",
        `There is no name, so it loads as "${name}". Add "name: ${name}".`,
        positionOf(frontmatter, "name")
      )
    )
  } else if (valid === undefined) {
    diagnostics.push(
      warning(
        "name-invalid",
        `"${declared}" is not a valid name, so it loads as "${name}". Use ${NAME_RULE}.`,
        positionOf(frontmatter, "name")
      )
    )
  } else if (name !== folder && name !== normalize(folder, "NFKC")) {
    diagnostics.push(
      warning(
        "name-mismatch",
        `The name "${name}" differs from its folder "${folder}". Rename one of them.`,
        positionOf(frontmatter, "name")
      )
    )
  }
  return name
}

/** A value that should be text, as it was typed: YAML makes a list of `[port]`, and a comment of `#1 tool`. */
const typedText = (frontmatter: Frontmatter, key: Key, separator: string): string | undefined => {
  const value = valueAt(frontmatter, key)
  if (typeof value !== "object") return textOf(value)
  const entry = entryOf(frontmatter.text, spellingOf(frontmatter, key))
  if (value === null) return entry !== undefined && /^#\w/.test(entry.value) ? entry.value : undefined
  if (entry === undefined || Object.keys(value).length === 0) return proseOf(value, separator)
  const child = entry.below.find(isContent)
  const isText = entry.value === "" ? child !== undefined && !isListItem(child) : /^[[{](?!["'])/.test(entry.value)
  return isText
    ? looseText(entry.value.replace(/(?<=[\]}]) {1,80}#[^\]}]{0,200}$/, ""), entry.below)
    : proseOf(value, separator)
}

const readDescription = (frontmatter: Frontmatter): string | undefined => {
  const { diagnostics } = frontmatter
  const description = typedText(frontmatter, "description", "\n")
  if (description === undefined) {
    const message = 'There is no description. Add "description:" with what the skill does and when to use it.'
    diagnostics.push(error("description-missing", message, positionOf(frontmatter, "description")))
    return undefined
  }
  if (typeof valueAt(frontmatter, "description") !== "string") {
    const message = "To YAML the description is not text, but it was read as text. Put it in quotes."
    diagnostics.push(warning("yaml-repaired", message, positionOf(frontmatter, "description")))
  }
  const length = description.length > MAX_DESCRIPTION_LENGTH ? [...description].length : 0
  if (length > MAX_DESCRIPTION_LENGTH) {
    const message = `The description has ${length} characters, and some clients cut or refuse it. Keep it to ${MAX_DESCRIPTION_LENGTH}.`
    diagnostics.push(warning("description-too-long", message, positionOf(frontmatter, "description")))
  }
  return description
}

const readMetadata = (frontmatter: Frontmatter): YamlMap => {
  const metadata = valueAt(frontmatter, "metadata")
  if (Predicate.isRecord(metadata)) return metadata
  if (metadata) {
    const message = '"metadata" is not a map, so it is left empty. Write it as indented "key: value" lines.'
    frontmatter.diagnostics.push(warning("value-misread", message, positionOf(frontmatter, "metadata")))
  }
  return noMetadata
}

/** The typed fields, or nothing when the frontmatter lacks what a skill needs. An absent field is `undefined`. */
export const readFields = (frontmatter: Frontmatter, folder: string): SkillFields | undefined => {
  const description = readDescription(frontmatter)
  const name = description === undefined ? undefined : chooseName(frontmatter, folder)
  if (description === undefined || name === undefined) return undefined
  reportMisreads(frontmatter)
  reportSpellings(frontmatter)
  const metadata = readMetadata(frontmatter)
  return {
    name,
    description,
    whenToUse: proseOf(valueAt(frontmatter, "when_to_use"), "\n"),
    whenNotToUse: proseOf(valueAt(frontmatter, "when_not_to_use"), "\n"),
    category: categoryOf(frontmatter),
    modelInvocable: isOpen(frontmatter, "disable-model-invocation", false),
    userInvocable: isOpen(frontmatter, "user-invocable", true),
    allowedTools: toolsOf(valueAt(frontmatter, "allowed-tools")),
    argumentHint: typedText(frontmatter, "argument-hint", " "),
    version: textOf(valueAt(frontmatter, "version")) ?? textOf(metadata.version),
    tags: tagsOf(valueAt(frontmatter, "tags")) ?? tagsOf(metadata.tags),
    license: proseOf(valueAt(frontmatter, "license"), ", "),
    compatibility: proseOf(valueAt(frontmatter, "compatibility"), ", "),
    metadata,
    frontmatter: frontmatter.yaml.map
  }
}
