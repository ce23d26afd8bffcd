/**
 * `show`: one skill, the names of its files, and its facts.
 * @module
 */
import * as Effect from "effect/Effect"
import { factsOf } from "../../authoring/facts.js"
import { SkillService } from "../../service/SkillService.js"
import * as Command from "../Command.js"
import { factLines } from "../facts.js"
import { joinLines, oneLine, printable, screenOf, writeErr, writeJson, writeOut } from "../output.js"
import * as Parameter from "../Parameter.js"
import { sourceOptions, withSkills } from "../sources.js"

const printSkill = Effect.fnUntraced(function* (name: string, asJson: boolean) {
  const skills = yield* SkillService
  const skill = yield* skills.get(name)
  const unlisted = ({ message }: { readonly message: string }): Effect.Effect<null> =>
    Effect.as(writeErr(`${oneLine(message)}\n`), null)
  const resources = yield* skills
    .listResources(name)
    .pipe(Effect.catchTags({ ResourceListingNotSupported: unlisted, LimitExceeded: unlisted }))
  const facts = yield* Effect.catchAll(factsOf(skills, name), ({ message }) =>
    unlisted({ message: `Its facts cannot be told. ${resources === null ? "" : message}`.trimEnd() })
  )
  if (asJson) return yield* writeJson({ ...skill, resources, facts })
  const files = resources?.length ? `\nFiles:\n${resources.map(({ path }) => `  ${oneLine(path)}\n`).join("")}` : ""
  const told = joinLines(factLines(facts ?? [], screenOf("stdout")))
  const origin = oneLine(skill.path ?? skill.provider)
  yield* writeOut(
    `${skill.name} (${skill.category}, ${origin})\n${oneLine(skill.description)}\n\n${printable(skill.body)}\n${files}${told && `\n${told}`}`
  )
})

export const command = Command.make(
  "Print one skill, the names of its files, and its facts.",
  {
    name: Parameter.argument("NAME"),
    json: Parameter.flag("json", "Print the descriptor, body, resources and facts as JSON."),
    ...sourceOptions
  },
  ({ name, json, ...sources }) => withSkills(sources, printSkill(name, json))
)
