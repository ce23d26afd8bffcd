import * as Args from "@effect/cli/Args"
import * as Command from "@effect/cli/Command"
import * as Effect from "effect/Effect"
import { SkillService } from "../../service/SkillService.js"
import { writeOut } from "../output.js"
import { sourceOptions, withSkills } from "../sourceOptions.js"

const printFile = Effect.fnUntraced(function* (name: string, path: string) {
  yield* writeOut(yield* (yield* SkillService).readResource(name, path))
})

export const read = Command.make(
  "read",
  { name: Args.text({ name: "NAME" }), path: Args.text({ name: "PATH" }), sources: sourceOptions },
  ({ name, path, sources }) => withSkills(sources, printFile(name, path))
).pipe(Command.withDescription("Print one file of a skill, byte for byte."))
