/**
 * An optional second opinion on the order of a search's best matches.
 * @module
 */
import * as Context from "effect/Context"
import type * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import { isOpenTo, type SkillDescriptor } from "../skill/Skill.js"

/** Optional: reorders the best matches of a search, with a model for example. It cannot add or remove one. */
export class Reranker extends Context.Tag("effect-skills/Reranker")<
  Reranker,
  {
    /** Gives names, best first. The skills that it leaves out follow in the order that they had. */
    readonly rerank: (
      query: string,
      skills: ReadonlyArray<SkillDescriptor>
    ) => Effect.Effect<ReadonlyArray<string>, unknown>
    /** How many matches it is shown. 30 by default. */
    readonly candidates?: number | undefined
    /** After this long the order stands. 5 seconds by default. */
    readonly timeout?: Duration.DurationInput | undefined
  }
>() {}

export const candidateCount = ({ candidates }: Reranker["Type"]): number =>
  candidates !== undefined && candidates >= 0 ? Math.floor(candidates) : 30

/** The hits in the reranker's order, or as they were if it gives none. One that is hidden from models keeps its place. */
export const rerank = <Hit extends SkillDescriptor>(
  reranker: Reranker["Type"],
  query: string,
  hits: ReadonlyArray<Hit>
): Effect.Effect<ReadonlyArray<Hit>> =>
  Effect.suspend(() => {
    const open = hits.filter((hit) => isOpenTo(hit, "model"))
    const shown = open.slice(0, candidateCount(reranker))
    if (shown.length < 2) return Effect.succeed(hits)
    const byName = new Map(shown.map((hit) => [hit.name, hit]))
    return Effect.suspend(() => reranker.rerank(query, shown)).pipe(
      // Disconnected, so that even one that ignores interruption cannot hold the search.
      Effect.disconnect,
      Effect.timeout(reranker.timeout ?? "5 seconds"),
      Effect.filterOrDieMessage(
        (names) => Array.isArray(names) && names.every((name) => byName.has(name)),
        "It did not return a list of the names that it was shown."
      ),
      Effect.map((names) => {
        const ordered = new Set([...names.flatMap((name) => byName.get(name) ?? []), ...open]).values()
        return hits.map((hit) => (isOpenTo(hit, "model") ? (ordered.next().value ?? hit) : hit))
      })
    )
  }).pipe(
    Effect.catchAllCause((cause) =>
      Effect.as(Effect.logWarning("The reranker failed, so the lexical order stands", cause), hits)
    )
  )
