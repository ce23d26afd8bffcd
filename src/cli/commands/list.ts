import * as Command from "@effect/cli/Command"
import * as Options from "@effect/cli/Options"
import * as Effect from "effect/Effect"
import { SkillService } from "../../service/SkillService.js"
import { formatDiagnostic, oneLine, writeErr, writeJson, writeOut } from "../output.js"
import { sourceOptions, withSkills } from "../sourceOptions.js"

const json = Options.boolean("json").pipe(Options.withDescription("Print the whole snapshot as JSON."))

const printList = Effect.fnUntraced(function* (asJson: boolean) {
  const snapshot = yield* (yield* SkillService).snapshot()
  if (asJson) return yield* writeJson(snapshot)
  const width = snapshot.skills.reduce((widest, { name }) => Math.max(widest, name.length), 0)
  yield* writeOut(
    snapshot.skills
      .map((skill) => `${skill.name.padEnd(width)}  ${skill.category.padEnd(8)}  ${oneLine(skill.description)}\n`)
      .join("")
  )
  yield* writeErr(snapshot.diagnostics.map((each) => `${formatDiagnostic(each)}\n`).join(""))
  if (snapshot.skills.length === 0) yield* writeErr("No skills found. Name a folder of them with --root DIR.\n")
})

export const list = Command.make("list", { json, sources: sourceOptions }, ({ json, sources }) =>
  withSkills(sources, printList(json))
).pipe(Command.withDescription("List the skills, and what is wrong with any."))
