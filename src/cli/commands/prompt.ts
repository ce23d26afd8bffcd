import * as Command from "@effect/cli/Command"
import * as Options from "@effect/cli/Options"
import * as Effect from "effect/Effect"
import { type CatalogOptions, renderCatalog } from "../../agent/catalog.js"
import { SkillService } from "../../service/SkillService.js"
import { countOption } from "../countOption.js"
import { counted, printable, writeErr, writeOut, writeOutages } from "../output.js"
import { sourceOptions, withSkills } from "../sourceOptions.js"

const budget = countOption("budget", 0, "The most characters to print. 16,000 by default.")
const format = Options.choice("format", ["xml", "markdown"]).pipe(
  Options.withDefault("xml" as const),
  Options.withDescription("xml by default.")
)

const printCatalog = Effect.fnUntraced(function* ({ budget, format }: CatalogOptions) {
  const snapshot = yield* (yield* SkillService).snapshot()
  const { text, shortened, nameOnly, omitted } = renderCatalog(snapshot.skills, {
    budget,
    format,
    complete: snapshot.complete
  })
  if (text !== "") yield* writeOut(printable(text) + (text.length !== budget ? "\n" : ""))
  yield* writeOutages(snapshot)
  if (shortened.length + nameOnly.length + omitted.length > 0) {
    yield* writeErr(
      `To fit the budget: ${counted(shortened.length, "description")} shortened, ${nameOnly.length} left out, and ${counted(omitted.length, "skill")} omitted.\n`
    )
  }
})

export const prompt = Command.make("prompt", { budget, format, sources: sourceOptions }, ({ sources, ...options }) =>
  withSkills(sources, printCatalog(options))
).pipe(Command.withDescription("Print the catalog as a model gets it."))
