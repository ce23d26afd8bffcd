/**
 * The cases of an `evals.json`: each is answered with the skill and without it, and a judge checks each claim.
 * @module
 */
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import type { AgentOptions } from "../../agent/Conversation.js"
import { attribute, contained } from "../../agent/markup.js"
import { asText, mediaTypeOf } from "../../agent/tools/read.js"
import { sharedFiles } from "../../service/exports.js"
import { SkillService } from "../../service/SkillService.js"
import { type Diagnostic, error } from "../../skill/Diagnostic.js"
import { evaluationKindOf } from "../../skill/files.js"
import { normalizeResourcePath } from "../../skill/paths.js"
import { converse } from "./dialogue.js"
import type { Case, Written } from "./files.js"
import { requestFor, type Verdict, verdictIn } from "./judge.js"
import { RunFailed } from "./Model.js"
import { sumOfTokens, type Tokens } from "./Session.js"
import { type EvalOutcome, quoted, type Trial } from "./triggers.js"

/** One answer to a case, as it was judged. */
export interface Attempt {
  readonly answer: string
  readonly verdicts: ReadonlyArray<Verdict>
  /** What the answer took, whether or not it was cached. The judge's tokens are not among them. */
  readonly tokens: Tokens
}

/** One case of an `evals.json`, and what came of it. */
export interface CaseResult extends Written {
  readonly id: string | number
  readonly prompt: string
  /** It passes if every claim holds with the skill. */
  readonly outcome: EvalOutcome
  readonly withSkill?: Attempt
  readonly withoutSkill?: Attempt
  /** Why the outcome is `error`. */
  readonly error?: string
}

/** How one side of the comparison did. */
export interface Score {
  /** The claims that held, and their share from 0 to 1. */
  readonly passed: number
  readonly passRate: number
  readonly tokens: Tokens
}

/** What a skill changes, over the cases that were judged both with it and without. */
export interface Benefit {
  readonly claims: number
  readonly withSkill: Score
  readonly withoutSkill: Score
  /** The pass rate with the skill, less that without. */
  readonly difference: number
}

export const MAX_CASE_STEPS = 12
const MAX_INPUT_BYTES = 256 * 1024

/** The prompt with its files, since the model has no disk to find them on. */
const messageOf = Effect.fnUntraced(function* (
  name: string,
  { prompt, files }: Case
): Effect.fn.Return<string, RunFailed, SkillService> {
  const shared = sharedFiles(yield* SkillService, undefined)
  const parts = [prompt]
  let size = 0
  for (const given of new Set(files)) {
    const refuse = (why: string): RunFailed =>
      new RunFailed({ message: `Its file ${quoted(given)} cannot be sent: ${why}.` })
    const path = yield* Effect.mapError(normalizeResourcePath(given), ({ reason }) => refuse(reason))
    if (evaluationKindOf(path) !== undefined) return yield* refuse("it holds the expected answers")
    const bytes = yield* Effect.mapError(shared.readResource(name, path), (failure) =>
      failure._tag === "ResourceNotFound"
        ? refuse("it is not in the skill's folder")
        : refuse(failure._tag === "InvalidResourcePath" ? failure.reason : failure.message.replace(/\.$/, ""))
    )
    size += bytes.length
    if (size > MAX_INPUT_BYTES)
      return yield* refuse(`a case's files may have ${MAX_INPUT_BYTES.toLocaleString("en-US")} bytes in all`)
    const text = mediaTypeOf(bytes) === undefined ? asText(bytes)?.text : undefined
    if (text === undefined) return yield* refuse("it is not text")
    parts.push(
      `<attached_file path="${attribute(path)}">\n${contained(text).replace(/<(?=\/?attached_file)/gi, "&lt;")}\n</attached_file>`
    )
  }
  return parts.join("\n\n")
})

/** A filter binds every tool. It also takes out a plugin's copy, which is offered as `plugin:name`. */
const without = (name: string, options: AgentOptions): AgentOptions => ({
  ...options,
  filter: (skill) => skill.name !== name && !skill.name.endsWith(`:${name}`)
})

const attempt = Effect.fnUntraced(function* (
  { session, name, version, options }: Trial,
  { claims, expected }: Case,
  message: Effect.Effect<string, RunFailed, SkillService>,
  hasSkill: boolean
): Effect.fn.Return<Attempt, RunFailed, SkillService> {
  const answered = yield* session.run(
    Effect.gen(function* () {
      const task = yield* message
      const { answer, ...rest } = yield* converse(session, {
        message: task,
        // Loaded from the start, since whether a model chooses it is the trigger set's question.
        options: hasSkill ? { ...options, preload: [name] } : without(name, options),
        variant: hasSkill ? ["with", yield* version] : ["without"],
        maxSteps: MAX_CASE_STEPS,
        needsAnswer: true
      })
      if (answer !== undefined) return { ...rest, task, answer }
      return yield* new RunFailed({ message: `The model had not answered after ${MAX_CASE_STEPS} steps.` })
    })
  )
  if (Either.isLeft(answered)) return yield* Effect.zipRight(session.skip(claims.length), answered.left)
  const { answer, tokens } = answered.right
  const judge = (claim: string) =>
    session.ask({
      request: requestFor({ ...answered.right, expected }, claim),
      variant: ["judge"],
      read: (reply) => verdictIn(reply, claim)
    })
  const judged = yield* Effect.forEach(claims, (claim) => session.run(judge(claim)), {
    concurrency: session.concurrency
  })
  return { answer, verdicts: (yield* Either.all(judged)).map(({ value }) => value), tokens }
})

/** Runs one case both ways. */
export const runCase = Effect.fnUntraced(function* (
  trial: Trial,
  item: Case
): Effect.fn.Return<CaseResult, never, SkillService> {
  const { id, prompt, path, line } = item
  const message = yield* Effect.cached(messageOf(trial.name, item))
  const side = (hasSkill: boolean) => Effect.either(attempt(trial, item, message, hasSkill))
  const [own, other] = yield* Effect.all([side(true), side(false)], { concurrency: 2 })
  const sides = {
    ...(Either.isRight(own) && { withSkill: own.right }),
    ...(Either.isRight(other) && { withoutSkill: other.right })
  }
  return Either.match(Either.all([own, other]), {
    onLeft: (failure) => ({ id, prompt, path, line, outcome: "error", ...sides, error: failure.message }),
    onRight: ([{ verdicts }]) => {
      const outcome = verdicts.every(({ passed }) => passed) ? "pass" : "fail"
      return { id, prompt, path, line, outcome, ...sides }
    }
  })
})

/** Nothing if no case was judged both ways. */
export const benefitOf = (results: ReadonlyArray<CaseResult>): Benefit | undefined => {
  const pairs = results.flatMap(({ withSkill, withoutSkill }) =>
    withSkill && withoutSkill ? { withSkill, withoutSkill } : []
  )
  const claims = pairs.reduce((sum, { withSkill }) => sum + withSkill.verdicts.length, 0)
  if (claims === 0) return undefined
  const scoreOf = (side: "withSkill" | "withoutSkill"): Score => {
    const attempts = pairs.map((pair) => pair[side])
    const passed = attempts.flatMap(({ verdicts }) => verdicts).filter((verdict) => verdict.passed).length
    return { passed, passRate: passed / claims, tokens: sumOfTokens(attempts.map(({ tokens }) => tokens)) }
  }
  const [withSkill, withoutSkill] = [scoreOf("withSkill"), scoreOf("withoutSkill")]
  return { claims, withSkill, withoutSkill, difference: (withSkill.passed - withoutSkill.passed) / claims }
}

/** A diagnostic for each claim that does not hold with the skill. */
export const describeCase = (result: CaseResult): Array<Diagnostic> =>
  (result.outcome === "fail" ? (result.withSkill?.verdicts ?? []) : []).flatMap(({ claim, passed, reason }) => {
    const message = `In case ${quoted(String(result.id))}, ${quoted(claim)} does not hold with the skill.`
    return passed ? [] : error("claim-failed", reason === "" ? message : `${message} The judge: ${reason}`, result)
  })
