import * as Command from "@effect/cli/Command"
import * as Effect from "effect/Effect"
import { renderCatalog } from "../../agent/catalog.js"
import { SkillService } from "../../service/SkillService.js"
import { printable, writeOut } from "../output.js"
import { sourceOptions, withSkills } from "../sourceOptions.js"

const printCatalog = Effect.gen(function* () {
  const { text } = renderCatalog(yield* (yield* SkillService).list())
  if (text !== "") yield* writeOut(`${printable(text)}\n`)
})

export const prompt = Command.make("prompt", { sources: sourceOptions }, ({ sources }) =>
  withSkills(sources, printCatalog)
).pipe(Command.withDescription("Print the catalog as a model gets it."))
