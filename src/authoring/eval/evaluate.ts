/**
 * `evaluate`: whether skills are chosen, and whether they help. Their rivals are all the skills of the service in
 * context, and the host's policy holds as it does for any model.
 * @module
 */
import * as Arr from "effect/Array"
import type * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { type AgentOptions, stepRules } from "../../agent/Conversation.js"
import { anything, callback, checkOptions, keysOnly, type Rules, texts } from "../../internal/options.js"
import { counted } from "../../internal/text.js"
import { SkillService } from "../../service/SkillService.js"
import { behind } from "../../service/Snapshot.js"
import { type Diagnostic, error, hasNoError, warning } from "../../skill/Diagnostic.js"
import { type Limits, resolveLimits } from "../../skill/Limits.js"
import { Cache, decodeOptionsSync, Time, count as whole } from "../../system/options.js"
import { byPosition } from "../validate/validate.js"
import { type Benefit, benefitOf, type CaseResult, describeCase, MAX_CASE_STEPS, runCase } from "./cases.js"
import type { Model } from "./Model.js"
import { type ModelUsage, makeSession } from "./Session.js"
import { contentDigestOf, type Found, findSuites, type Suite, withoutDrifted } from "./Suite.js"
import { askQuery, describeQuery, MAX_TRIGGER_STEPS, type QueryResult, rankQueries, type Trial } from "./triggers.js"

/** One skill's results. */
export interface EvaluatedSkill {
  readonly name: string
  readonly path: string
  readonly queries: ReadonlyArray<QueryResult>
  readonly cases: ReadonlyArray<CaseResult>
  readonly benefit?: Benefit
}

/** What an evaluation found. Paths are absolute. */
export interface Evaluation {
  /** Every query and case passed, and no diagnostic is an error. */
  readonly passed: boolean
  /** How many skills a model could choose from. */
  readonly among: number
  readonly skills: ReadonlyArray<EvaluatedSkill>
  /** The skills at the paths that have no evaluation files. */
  readonly untested: ReadonlyArray<string>
  /** Each failure, and whatever could not be run. By file, then by line. */
  readonly diagnostics: ReadonlyArray<Diagnostic>
  /** Absent for an evaluation by search alone. */
  readonly model?: ModelUsage & { readonly name: string }
}

/** How skills are evaluated. */
export interface EvaluateOptions {
  /** `skillFileBytes` bounds each evaluation file too. */
  readonly limits?: Partial<Limits> | undefined
  /** Runs after each skill's searches, or with a model after each conversation and each judging. */
  readonly onProgress?: ((done: number, total: number) => Effect.Effect<void>) | undefined
}

/** The work ahead, before the cache is asked. A conversation takes one call for each of its steps. */
export interface Plan {
  readonly conversations: number
  readonly judgings: number
  readonly fewestCalls: number
  readonly mostCalls: number
}

/** How skills are evaluated with a model. */
export interface ModelOptions extends EvaluateOptions {
  /** How often each query is asked: 3 by default, and at most 100. */
  readonly runs?: number | undefined
  /** How many calls go at once: 4 by default, and at most 32. */
  readonly concurrency?: number | undefined
  /** How long one call may take. Five minutes by default. */
  readonly timeout?: number | string | Duration.Duration | undefined
  /** Where answers are kept: in the user's cache folder by default, up to 256 MiB. `false` keeps none. */
  readonly cache?: typeof Cache.Encoded | undefined
  /** How your own agent shows its skills, and in whose name it calls their tools. */
  readonly agent?: Pick<AgentOptions, "budget" | "format" | "pinned" | "suggest" | "caller"> | undefined
  /** Runs once, before the first call. */
  readonly onPlan?: ((plan: Plan) => Effect.Effect<void>) | undefined
}

export const MAX_RUNS = 100
export const MAX_CONCURRENCY = 32

const Settings = Schema.Struct({
  runs: Schema.optionalWith(whole(1, MAX_RUNS), { default: () => 3 }),
  concurrency: Schema.optionalWith(whole(1, MAX_CONCURRENCY), { default: () => 4 }),
  timeout: Schema.optionalWith(Time, { default: () => 300_000 }),
  cache: Schema.optionalWith(Cache, { default: () => true })
})

const rules: Rules<EvaluateOptions> = { limits: anything, onProgress: callback }
const modelRules: Rules = { ...rules, ...keysOnly(...Object.keys(Settings.fields), "agent"), onPlan: callback }
const { budget, format, pinned, suggest, caller } = stepRules

interface Prepared extends Found {
  readonly among: number
}

const prepare = Effect.fnUntraced(function* (
  paths: ReadonlyArray<string>,
  limits: Limits,
  hasModel: boolean
): Effect.fn.Return<Prepared, never, SkillService> {
  if (!texts[0](paths)) throw new TypeError("The paths to evaluate must be a list of texts.")
  const skills = yield* SkillService
  const snapshot = yield* skills.snapshot()
  const found = yield* withoutDrifted(skills, yield* findSuites(snapshot, paths, { limits, hasModel }))
  const among = behind(snapshot).listOnce("model").length
  const lacking = snapshot.providers.filter(({ complete }) => !complete)
  const diagnostics = [
    ...found.diagnostics,
    ...lacking.map(({ name }) =>
      error("eval-incomplete", `Provider "${name}" has not fully answered, so a rival may be missing. Run it again.`)
    )
  ]
  if (among === 1 && found.suites.some(({ queries }) => queries.length > 0))
    diagnostics.push(
      warning("eval-no-rivals", "There is no other skill to compete with. Name the sources that your agent has.")
    )
  return { ...found, among, diagnostics }
})

/** One diagnostic for each cause in a file, since a model that is down fails every run alike. */
const describeErrors = (results: ReadonlyArray<QueryResult | CaseResult>): Array<Diagnostic> => {
  const failed = results.filter(({ outcome }) => outcome === "error")
  return Object.values(Arr.groupBy(failed, (each) => `${each.path} ${each.error}`)).map(([first, ...others]) => {
    const more = others.length === 0 ? "" : ` The same goes for ${counted(others.length, "more item")} of this file.`
    return error("eval-run-failed", `This has neither passed nor failed. ${first.error}${more}`, first)
  })
}

const conclude = ({ among, untested, ...found }: Prepared, skills: ReadonlyArray<EvaluatedSkill>): Evaluation => {
  const failures = skills.flatMap(({ name, queries, cases }) => [
    ...queries.flatMap((each) => describeQuery(name, each)),
    ...cases.flatMap(describeCase),
    ...describeErrors([...queries, ...cases])
  ])
  const diagnostics = [...found.diagnostics, ...failures].sort(byPosition)
  return { passed: hasNoError(diagnostics), among, skills, untested, diagnostics }
}

/**
 * Ranks each query of the trigger sets at these paths, with no model. Each path is a skill's folder or a folder of
 * many, and the service in context must list those skills.
 *
 * @example
 * ```ts
 * import { Effect } from "effect"
 * import { evaluate } from "effect-skills/authoring"
 *
 * const failures = Effect.map(evaluate(["./skills/tides"]), ({ diagnostics }) => diagnostics)
 * ```
 */
export const evaluate = Effect.fn("Authoring.evaluate")(function* (
  paths: ReadonlyArray<string>,
  options: EvaluateOptions = {}
): Effect.fn.Return<Evaluation, never, SkillService> {
  checkOptions("evaluate", options, rules)
  const prepared = yield* prepare(paths, resolveLimits(options.limits), false)
  const skills = yield* Effect.forEach(prepared.suites, (suite, index) =>
    rankQueries(suite).pipe(
      Effect.map((queries): EvaluatedSkill => ({ name: suite.name, path: suite.path, queries, cases: [] })),
      Effect.tap(() => options.onProgress?.(index + 1, prepared.suites.length))
    )
  )
  return conclude(prepared, skills)
})

const planOf = (suites: ReadonlyArray<Suite>, runs: number): Plan => {
  const cases = suites.flatMap((suite) => suite.cases)
  const asked = runs * suites.reduce((sum, { queries }) => sum + queries.length, 0)
  const judgings = 2 * cases.reduce((sum, { claims }) => sum + claims.length, 0)
  const conversations = asked + 2 * cases.length
  return {
    conversations,
    judgings,
    fewestCalls: conversations + judgings,
    mostCalls: asked * MAX_TRIGGER_STEPS + 2 * cases.length * MAX_CASE_STEPS + judgings
  }
}

/** `evaluate`, in which a model's choices decide the queries, and the cases are run too. */
export const evaluateWith = Effect.fn("Authoring.evaluateWith")(function* (
  model: Model,
  paths: ReadonlyArray<string>,
  options: ModelOptions = {}
): Effect.fn.Return<Evaluation, never, SkillService> {
  checkOptions("An evaluation", options, modelRules)
  const { limits: overrides, agent = {}, onPlan, onProgress, ...given } = options
  checkOptions("An evaluation's agent", agent, { budget, format, pinned, suggest, caller })
  const { runs, concurrency, timeout, cache } = decodeOptionsSync("an evaluation", Settings, given)
  const limits = resolveLimits(overrides)
  const prepared = yield* prepare(paths, limits, true)
  const plan = planOf(prepared.suites, runs)
  if (onPlan) yield* onPlan(plan)
  const session = yield* makeSession(model, {
    concurrency,
    timeoutMillis: timeout,
    cache,
    onProgress: (done) => onProgress?.(done, plan.fewestCalls) ?? Effect.void
  })
  const evaluateSuite = Effect.fnUntraced(function* (
    suite: Suite
  ): Effect.fn.Return<EvaluatedSkill, never, SkillService> {
    const { name, path } = suite
    const version = yield* Effect.cached(contentDigestOf(yield* SkillService, name, limits))
    const trial: Trial = { session, name, version, options: agent }
    const ranked = yield* rankQueries(suite)
    const queries = yield* Effect.forEach(ranked, (query) => askQuery(trial, query, runs), { concurrency })
    const cases = yield* Effect.forEach(suite.cases, (item) => runCase(trial, item), { concurrency })
    const benefit = benefitOf(cases)
    return { name, path, queries, cases, ...(benefit && { benefit }) }
  })
  const skills = yield* Effect.forEach(prepared.suites, evaluateSuite, { concurrency })
  return { ...conclude(prepared, skills), model: { name: model.name, ...session.usage() } }
})
