/**
 * Trigger sets: whether a query leads to a skill, by its search rank or by a model's choice.
 * @module
 */
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import type { AgentOptions } from "../../agent/Conversation.js"
import { oneLine } from "../../agent/markup.js"
import { makePace } from "../../internal/slices.js"
import { counted, shorten } from "../../internal/text.js"
import { inheritanceOf, SkillService } from "../../service/SkillService.js"
import { behind } from "../../service/Snapshot.js"
import { type Diagnostic, error } from "../../skill/Diagnostic.js"
import { compareText, lookupKey } from "../../skill/names.js"
import { isOpenTo } from "../../skill/Skill.js"
import { LOAD_SKILL } from "../../skill/Tool.js"
import { converse } from "./dialogue.js"
import type { Query } from "./files.js"
import type { Call, RunFailed } from "./Model.js"
import type { Session } from "./Session.js"
import type { Suite } from "./Suite.js"

/** `error` is neither a pass nor a fail: the model gave nothing to judge. */
export type EvalOutcome = "pass" | "fail" | "error"

/** What a model did with one query, over all its runs. */
export interface Choices {
  readonly runs: number
  /** The runs in which it asked to load the skill. */
  readonly loaded: number
  /** From 0 to 1. The query triggers from a half. */
  readonly rate: number
  /** What it loaded first in the other runs, the commonest first. */
  readonly instead: ReadonlyArray<{ readonly name: string; readonly runs: number }>
}

/** One query of a trigger set, and what came of it. */
export interface QueryResult extends Query {
  /** By the model's choices if there is a model, and else by the search rank. */
  readonly outcome: EvalOutcome
  /** The skill's place in a search, from 1. `null` if it does not match. */
  readonly rank: number | null
  readonly suggested: boolean
  /** The skill that ranks first, if that is another. */
  readonly beatenBy: string | null
  readonly choices?: Choices
  /** Why the outcome is `error`. */
  readonly error?: string
}

/** Each query's result by search alone. */
export const rankQueries = Effect.fnUntraced(function* ({
  name,
  queries
}: Suite): Effect.fn.Return<Array<QueryResult>, never, SkillService> {
  const { cache, defaultCwd, search } = yield* inheritanceOf(yield* SkillService)
  const catalog = yield* cache.catalog(defaultCwd())
  const pace = makePace()
  return yield* Effect.forEach(queries, (query) =>
    Effect.map(Effect.zipRight(pace, search.place(catalog, query.query, name)), ({ rank, suggested, first }) => {
      const passes = query.shouldTrigger ? rank === 1 : rank !== 1 || !suggested
      const result: QueryResult = {
        ...query,
        outcome: passes ? "pass" : "fail",
        rank,
        suggested,
        beatenBy: rank === 1 ? null : first
      }
      return result
    })
  )
})

/** Enough to search, page, and try a rival first. A model that has not loaded the skill by then has not chosen it. */
export const MAX_TRIGGER_STEPS = 6

/** What all the runs for one skill share. */
export interface Trial {
  readonly session: Session
  readonly name: string
  readonly version: Effect.Effect<string, RunFailed>
  readonly options: AgentOptions
}

const tally = (name: string, runs: ReadonlyArray<ReadonlyArray<string>>): Choices => {
  const missed = runs.filter((chosen) => !chosen.includes(name))
  const rivals = new Map<string, number>()
  for (const [first] of missed) if (first !== undefined) rivals.set(first, (rivals.get(first) ?? 0) + 1)
  const loaded = runs.length - missed.length
  return {
    runs: runs.length,
    loaded,
    rate: loaded / runs.length,
    instead: Array.from(rivals, ([rival, times]) => ({ name: rival, runs: times })).sort(
      (left, right) => right.runs - left.runs || compareText(left.name, right.name)
    )
  }
}

/** The same result, decided by a model's choices in several runs. */
export const askQuery = Effect.fnUntraced(function* (
  { session, name, version, options }: Trial,
  ranked: QueryResult,
  runs: number
): Effect.fn.Return<QueryResult, never, SkillService> {
  const { find } = behind(yield* (yield* SkillService).snapshot())
  // Asking is the choice, so nobody need approve a load for its sake.
  const chosenBy = ({ name: tool, input }: Call): string | undefined => {
    const asked = tool === LOAD_SKILL && Predicate.hasProperty(input, "name") ? input.name : undefined
    const skill = Predicate.isString(asked) ? find(lookupKey(asked)) : undefined
    return skill && isOpenTo(skill, "model") ? skill.name : undefined
  }
  const runOnce = Effect.fnUntraced(function* (run: number) {
    const { calls } = yield* converse(session, {
      message: ranked.query,
      options,
      variant: ["trigger", yield* version, run],
      maxSteps: MAX_TRIGGER_STEPS,
      endsAt: (call) => chosenBy(call) === name
    })
    return calls.flatMap((call) => chosenBy(call) ?? [])
  })
  const { concurrency } = session
  const [[failure], chosen] = Arr.separate(
    yield* Effect.forEach(Arr.range(1, runs), (run) => session.run(runOnce(run)), { concurrency })
  )
  if (failure !== undefined) return { ...ranked, outcome: "error", error: failure.message }
  const choices = tally(name, chosen)
  return { ...ranked, outcome: choices.rate >= 0.5 === ranked.shouldTrigger ? "pass" : "fail", choices }
})

/** A user's text as a short quotation within a message. */
export const quoted = (text: string): string => `"${shorten(oneLine(text), 120)}"`

const describeRank = (name: string, { rank, beatenBy }: QueryResult): string => {
  if (rank === 1) return `"${name}" has search rank 1, and would be suggested`
  if (beatenBy === null) return "no skill matches it in a search"
  return rank === null
    ? `"${name}" does not match it in a search, and "${beatenBy}" ranks first`
    : `"${name}" has search rank ${rank}, and "${beatenBy}" ranks first`
}

const describeChoices = (name: string, { runs, loaded, instead }: Choices): string => {
  const rivals = instead.map((rival) => `"${rival.name}" in ${rival.runs}`).join(" and ")
  return `the model loaded "${name}" in ${loaded} of ${counted(runs, "run")}${rivals && `, and instead ${rivals}`}`
}

/** The diagnostic for a query that has failed. */
export const describeQuery = (name: string, result: QueryResult): Array<Diagnostic> => {
  if (result.outcome !== "fail") return []
  const found = result.choices ? describeChoices(name, result.choices) : describeRank(name, result)
  return [
    result.shouldTrigger
      ? error("trigger-missed", `${quoted(result.query)} should trigger, but ${found}.`, result)
      : error("trigger-unwanted", `${quoted(result.query)} should not trigger, but ${found}.`, result)
  ]
}
