/**
 * `show`: one skill and the names of its files.
 * @module
 */
import * as Effect from "effect/Effect"
import { SkillService } from "../../service/SkillService.js"
import * as Command from "../Command.js"
import { oneLine, printable, writeErr, writeJson, writeOut } from "../output.js"
import * as Parameter from "../Parameter.js"
import { sourceOptions, withSkills } from "../sources.js"

const printSkill = Effect.fnUntraced(function* (name: string, asJson: boolean) {
  const skills = yield* SkillService
  const skill = yield* skills.get(name)
  const unlisted = ({ message }: Error): Effect.Effect<null> => Effect.as(writeErr(`${oneLine(message)}\n`), null)
  const resources = yield* skills
    .listResources(name)
    .pipe(Effect.catchTags({ ResourceListingNotSupported: unlisted, LimitExceeded: unlisted }))
  if (asJson) return yield* writeJson({ ...skill, resources })
  const files = resources?.length ? `\nFiles:\n${resources.map(({ path }) => `  ${oneLine(path)}\n`).join("")}` : ""
  const origin = oneLine(skill.path ?? skill.provider)
  yield* writeOut(
    `${skill.name} (${skill.category}, ${origin})\n${oneLine(skill.description)}\n\n${printable(skill.body)}\n${files}`
  )
})

export const command = Command.make(
  "Print one skill and the names of its files.",
  {
    name: Parameter.argument("NAME"),
    json: Parameter.flag("json", "Print the descriptor, body and resources as JSON."),
    ...sourceOptions
  },
  ({ name, json, ...sources }) => withSkills(sources, printSkill(name, json))
)
