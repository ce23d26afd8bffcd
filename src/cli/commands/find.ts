import * as Args from "@effect/cli/Args"
import * as Command from "@effect/cli/Command"
import * as Options from "@effect/cli/Options"
import * as Effect from "effect/Effect"
import { SkillService } from "../../service/SkillService.js"
import { countOption } from "../countOption.js"
import { conclude, UsageError } from "../exit.js"
import { table } from "../layout.js"
import { joinLines, writeErr, writeJson, writeOut, writeOutages } from "../output.js"
import { screenOf } from "../screen.js"
import { sourceOptions, withSkills } from "../sourceOptions.js"

const words = Args.text({ name: "QUERY" }).pipe(Args.atLeast(1))
const limit = countOption("limit", 1, "The most skills to print. 10 by default.")
const json = Options.boolean("json").pipe(Options.withDescription("Print the descriptors and their scores as JSON."))

const printHits = Effect.fnUntraced(function* (query: string, limit: number | undefined, asJson: boolean) {
  const skills = yield* SkillService
  const hits = yield* Effect.mapError(skills.search(query, { limit }), ({ message }) => new UsageError({ message }))
  yield* writeOutages(yield* skills.snapshot())
  const rows = hits.map(({ name, score, description }) => [name, score.toFixed(2), description])
  const asText =
    hits.length > 0
      ? writeOut(joinLines(table(["NAME", "SCORE", "DESCRIPTION"], rows, screenOf("stdout"))))
      : writeErr("No skill matches.\n")
  yield* conclude(hits.length > 0, asJson ? writeJson(hits) : asText)
})

export const find = Command.make(
  "find",
  { words, limit, json, sources: sourceOptions },
  ({ words, limit, json, sources }) => withSkills(sources, printHits(words.join(" "), limit, json))
).pipe(Command.withDescription("Rank the skills that a model may invoke against a query."))
