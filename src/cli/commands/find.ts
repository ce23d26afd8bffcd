/**
 * `find`: the skills that match a query, best first.
 * @module
 */
import * as Effect from "effect/Effect"
import { SkillService } from "../../service/SkillService.js"
import * as Command from "../Command.js"
import { writeCaveats } from "../diagnostics.js"
import { conclude, UsageError } from "../exit.js"
import { table } from "../layout.js"
import { joinLines, screenOf, writeErr, writeJson, writeOut } from "../output.js"
import * as Parameter from "../Parameter.js"
import { sourceOptions, withSkills } from "../sources.js"

const printHits = Effect.fnUntraced(function* (query: string, limit: number | undefined, asJson: boolean) {
  const skills = yield* SkillService
  const hits = yield* Effect.mapError(skills.search(query, { limit }), ({ message }) => new UsageError({ message }))
  yield* writeCaveats(yield* skills.snapshot())
  const rows = hits.map(({ name, score, description }) => [name, score.toFixed(2), description])
  const asText =
    hits.length > 0
      ? writeOut(joinLines(table(["NAME", "SCORE", "DESCRIPTION"], rows, screenOf("stdout"))))
      : writeErr("No skill matches.\n")
  yield* conclude(hits.length > 0, asJson ? writeJson(hits) : asText)
})

export const command = Command.make(
  "Rank the skills that a model may invoke against a query.",
  {
    words: Parameter.rest("QUERY", 1),
    limit: Parameter.count("limit", 1, "The most skills to print. 10 by default."),
    json: Parameter.flag("json", "Print the descriptors and their scores as JSON."),
    ...sourceOptions
  },
  ({ words, limit, json, ...sources }) => withSkills(sources, printHits(words.join(" "), limit, json))
)
