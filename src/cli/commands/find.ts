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

interface Flags {
  readonly limit: number | undefined
  readonly json: boolean
  readonly suggest: boolean
}

const printHits = Effect.fnUntraced(function* (query: string, { limit, json, suggest }: Flags) {
  const skills = yield* SkillService
  const found = suggest ? skills.suggest(query, { limit }) : skills.search(query, { limit })
  const hits = yield* Effect.mapError(found, ({ message }) => new UsageError({ message }))
  yield* writeCaveats(yield* skills.snapshot())
  const rows = hits.map(({ name, score, description }) => [name, score.toFixed(2), description])
  const asText =
    hits.length > 0
      ? writeOut(joinLines(table(["NAME", "SCORE", "DESCRIPTION"], rows, screenOf("stdout"))))
      : writeErr(suggest ? "No skill clearly fits, so none would be suggested.\n" : "No skill matches.\n")
  yield* conclude(hits.length > 0, json ? writeJson(hits) : asText)
})

export const command = Command.make(
  "Rank the skills that a model may invoke against a query.",
  {
    words: Parameter.rest("QUERY", 1),
    limit: Parameter.count("limit", 1, "The most skills to print. 10 by default, and 5 with --suggest."),
    suggest: Parameter.flag("suggest", "Print only the skills that this message would be offered."),
    json: Parameter.flag("json", "Print the descriptors and their scores as JSON."),
    ...sourceOptions
  },
  ({ words, limit, json, suggest, ...sources }) =>
    withSkills(sources, printHits(words.join(" "), { limit, json, suggest }))
)
