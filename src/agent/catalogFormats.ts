import type { SkillDescriptor } from "../skill/Skill.js"
import { escapeXml, field, oneLine } from "./markup.js"

export interface Format {
  readonly open: string
  readonly close: string
  readonly escape: (text: string) => string
  readonly full: (skill: SkillDescriptor) => string
  /** A row with this escaped description, or with none. */
  readonly row: (skill: SkillDescriptor, description?: string) => string
  readonly note: (text: string) => string
}

/** All that a skill says about when to use it, as one line. */
export const summaryOf = ({ description, whenToUse, whenNotToUse }: SkillDescriptor): string =>
  oneLine(
    `${description}${whenToUse ? ` Use when: ${whenToUse}` : ""}${whenNotToUse ? ` Do not use when: ${whenNotToUse}` : ""}`
  )

const element = (tag: string, text: string | undefined): string => (text ? `<${tag}>${field(text)}</${tag}>` : "")

const xmlRow = ({ name, category }: SkillDescriptor, rest: string): string =>
  `<skill>${element("name", name)}${category === "raw" ? element("category", category) : ""}${rest}</skill>`

const xml: Format = {
  open: "<available_skills>\n",
  close: "\n</available_skills>",
  escape: escapeXml,
  full: (skill) =>
    xmlRow(
      skill,
      element("description", skill.description) +
        element("when_to_use", skill.whenToUse) +
        element("when_not_to_use", skill.whenNotToUse)
    ),
  row: (skill, description) =>
    xmlRow(skill, description === undefined ? "" : `<description>${description}</description>`),
  note: (text) => element("note", text)
}

const escapeMarkdown = (text: string): string => text.replace(/[\\`*[\]]/g, "\\$&").replaceAll("<", "&lt;")

const markdownRow: Format["row"] = ({ name, category }, description) =>
  `- ${escapeMarkdown(oneLine(name))}${category === "raw" ? " (raw)" : ""}${description === undefined ? "" : `: ${description}`}`

const markdown: Format = {
  open: "## Available skills\n\n",
  close: "",
  escape: escapeMarkdown,
  full: (skill) => markdownRow(skill, escapeMarkdown(summaryOf(skill))),
  row: markdownRow,
  note: (text) => `\n${text}`
}

export const formats = { xml, markdown }
