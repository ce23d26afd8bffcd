import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { Invoker, SkillCategory, SkillDescriptor } from "../skill/Skill.js"
import type { QueryTooLong } from "../skill/SkillError.js"
import type { Catalog } from "./Catalog.js"

/** How a search is narrowed. */
export interface SearchOptions {
  readonly cwd?: string | undefined
  /** `model` by default. A withheld skill is never found. */
  readonly invoker?: Invoker | undefined
  /** 10 by default. */
  readonly limit?: number | undefined
  readonly category?: SkillCategory | undefined
  readonly filter?: ((skill: SkillDescriptor) => boolean) | undefined
}

/** A skill that a search found. Scores compare only within one search. */
export interface SearchHit extends SkillDescriptor {
  readonly score: number
}

export type Search = (
  catalog: Catalog,
  query: string,
  options: SearchOptions
) => Effect.Effect<ReadonlyArray<SearchHit>, QueryTooLong>

/** Matches words in names and descriptions, without weighing them. */
export const makeSearch: Effect.Effect<Search, never, Scope.Scope> = Effect.succeed((catalog, query, options) =>
  Effect.sync(() => {
    const words = query.toLowerCase().split(/\s+/).filter(Boolean)
    return catalog
      .openTo(options.invoker ?? "model")
      .filter((skill) => skill.category === (options.category ?? skill.category) && (options.filter?.(skill) ?? true))
      .map((skill) => ({
        ...skill,
        score: words.filter((word) => `${skill.name} ${skill.description}`.toLowerCase().includes(word)).length
      }))
      .filter(({ score }) => score > 0)
      .sort((left, right) => right.score - left.score)
      .slice(0, options.limit ?? 10)
  })
)
