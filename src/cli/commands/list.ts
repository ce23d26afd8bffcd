/**
 * `list`: the skills as a table or as JSON, with their diagnostics.
 * @module
 */
import * as Effect from "effect/Effect"
import { builtins } from "../../builtins/index.js"
import { SkillService } from "../../service/SkillService.js"
import type { SkillCategory, SkillDescriptor } from "../../skill/Skill.js"
import * as Command from "../Command.js"
import { writeDiagnostics } from "../diagnostics.js"
import { table } from "../layout.js"
import { joinLines, screenOf, writeErr, writeJson, writeOut } from "../output.js"
import * as Parameter from "../Parameter.js"
import { sourceOptions, withSkills } from "../sources.js"

const notesOn = ({ category, withheld, modelInvocable, userInvocable }: SkillDescriptor): string => {
  const audience = modelInvocable ? "model only" : userInvocable ? "user only" : "hidden"
  const notes = [category === "raw" && "raw", withheld && "withheld", !(modelInvocable && userInvocable) && audience]
  return notes.filter(Boolean).join(", ")
}

const printList = Effect.fnUntraced(function* (category: SkillCategory | undefined, asJson: boolean) {
  const snapshot = yield* (yield* SkillService).snapshot()
  const skills = category ? snapshot.skills.filter((skill) => skill.category === category) : snapshot.skills
  if (asJson) return yield* writeJson({ ...snapshot, skills })
  const hasManySources = new Set(skills.map(({ source }) => source)).size > 1
  const rows = skills.map((skill) => [
    skill.name,
    hasManySources ? skill.source : "",
    notesOn(skill),
    skill.description
  ])
  yield* writeOut(joinLines(table(["NAME", "SOURCE", "NOTES", "DESCRIPTION"], rows, screenOf("stdout"))))
  yield* writeDiagnostics(snapshot.diagnostics)
  if (skills.length > 0 || !snapshot.complete) return
  yield* writeErr(
    snapshot.skills.length > 0
      ? `No skill is ${category}.\n`
      : "No skills found. Name a folder of them with --root DIR.\n"
  )
})

const printBuiltins = (category: SkillCategory | undefined, asJson: boolean): Effect.Effect<void> => {
  const skills = builtins.filter((skill) => skill.category === (category ?? skill.category))
  const rows = skills.map((skill) => [
    skill.name,
    skill.category,
    skill.importPath,
    skill.tools.join(", "),
    skill.description
  ])
  return asJson
    ? writeJson(skills)
    : writeOut(joinLines(table(["NAME", "CATEGORY", "IMPORT", "TOOLS", "DESCRIPTION"], rows, screenOf("stdout"))))
}

export const command = Command.make(
  "List the skills, and what is wrong with any.",
  {
    category: Parameter.choice("category", ["standard", "raw"], "Only the skills of this category."),
    json: Parameter.flag("json", "Print the whole snapshot as JSON."),
    builtins: Parameter.flag("builtins", "List the skills that come with the package instead, and read no source."),
    ...sourceOptions
  },
  ({ category, json, builtins, ...sources }) =>
    builtins ? printBuiltins(category, json) : withSkills(sources, printList(category, json))
)
