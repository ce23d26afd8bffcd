import { isOpenTo, type SkillDescriptor } from "../skill/Skill.js"

const escapeXml = (text: string): string =>
  text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;")

const element = (tag: string, text: string | undefined): string =>
  text === undefined ? "" : `<${tag}>${escapeXml(text)}</${tag}>`

/** The skills that a model may invoke, for its system prompt. Nothing at all when there are none. */
export const renderCatalog = (skills: ReadonlyArray<SkillDescriptor>): { readonly text: string } => {
  const rows = skills
    .filter((skill) => isOpenTo(skill, "model"))
    .map(
      ({ name, description, whenToUse }) =>
        `<skill>${element("name", name)}${element("description", description)}${element("when_to_use", whenToUse)}</skill>`
    )
  return { text: rows.length === 0 ? "" : `<available_skills>\n${rows.join("\n")}\n</available_skills>` }
}
