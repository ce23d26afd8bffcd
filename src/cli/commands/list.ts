/**
 * `list`: the skills as a table or as JSON, with their diagnostics.
 * @module
 */
import * as Effect from "effect/Effect"
import { SkillService } from "../../service/SkillService.js"
import type { SkillDescriptor } from "../../skill/Skill.js"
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

const printList = Effect.fnUntraced(function* (asJson: boolean) {
  const snapshot = yield* (yield* SkillService).snapshot()
  if (asJson) return yield* writeJson(snapshot)
  const hasManySources = new Set(snapshot.skills.map(({ source }) => source)).size > 1
  const rows = snapshot.skills.map((skill) => [
    skill.name,
    hasManySources ? skill.source : "",
    notesOn(skill),
    skill.description
  ])
  yield* writeOut(joinLines(table(["NAME", "SOURCE", "NOTES", "DESCRIPTION"], rows, screenOf("stdout"))))
  yield* writeDiagnostics(snapshot.diagnostics)
  if (snapshot.skills.length === 0 && snapshot.complete)
    yield* writeErr("No skills found. Name a folder of them with --root DIR.\n")
})

export const command = Command.make(
  "List the skills, and what is wrong with any.",
  { json: Parameter.flag("json", "Print the whole snapshot as JSON."), ...sourceOptions },
  ({ json, ...sources }) => withSkills(sources, printList(json))
)
