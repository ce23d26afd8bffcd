/**
 * `prompt`: the catalog as a model gets it, and what its budget cut.
 * @module
 */
import * as Effect from "effect/Effect"
import { type CatalogOptions, currentCatalog } from "../../agent/catalog.js"
import { counted } from "../../internal/text.js"
import { SkillService } from "../../service/SkillService.js"
import * as Command from "../Command.js"
import { writeCaveats } from "../diagnostics.js"
import { printable, writeErr, writeOut } from "../output.js"
import * as Parameter from "../Parameter.js"
import { sourceOptions, withSkills } from "../sources.js"

const printCatalog = Effect.fnUntraced(function* ({ budget, format }: CatalogOptions) {
  const skills = yield* SkillService
  const { text, shortened, nameOnly, omitted } = yield* currentCatalog(skills, { budget, format })
  if (text !== "") yield* writeOut(printable(text) + (text.length !== budget ? "\n" : ""))
  yield* writeCaveats(yield* skills.snapshot())
  if (shortened.length + nameOnly.length + omitted.length > 0) {
    yield* writeErr(
      `To fit the budget: ${counted(shortened.length, "description")} shortened, ${nameOnly.length} left out, and ${counted(omitted.length, "skill")} omitted.\n`
    )
  }
})

export const command = Command.make(
  "Print the catalog as a model gets it.",
  {
    budget: Parameter.count("budget", 0, "The most characters to print. 16,000 by default."),
    format: Parameter.choice("format", ["xml", "markdown"], "xml by default."),
    ...sourceOptions
  },
  ({ budget, format, ...sources }) => withSkills(sources, printCatalog({ budget, format }))
)
