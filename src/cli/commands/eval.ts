/**
 * `eval`: whether skills are chosen and whether they help, as text, JSON or a CI runner's annotations.
 * @module
 */
import * as Config from "effect/Config"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import type { Benefit, Score } from "../../authoring/eval/cases.js"
import { ChatOptions, defaultKeyVariable, makeChatModel } from "../../authoring/eval/chat.js"
import {
  type EvaluatedSkill,
  type Evaluation,
  evaluate,
  evaluateWith,
  MAX_CONCURRENCY,
  MAX_RUNS,
  type Plan
} from "../../authoring/eval/evaluate.js"
import type { Tokens } from "../../authoring/eval/Session.js"
import { rootsFor } from "../../authoring/eval/Suite.js"
import type { EvalOutcome, QueryResult } from "../../authoring/eval/triggers.js"
import { counted } from "../../internal/text.js"
import { SkillService } from "../../service/SkillService.js"
import { decodeStrictly } from "../../system/options.js"
import { expandHome } from "../../system/paths.js"
import * as Command from "../Command.js"
import { formatAnnotation, formatDiagnostic, writeCaveats } from "../diagnostics.js"
import { conclude, UsageError } from "../exit.js"
import { table, wrap } from "../layout.js"
import { joinLines, oneLine, type Screen, screenOf, writeErr, writeJson, writeOut } from "../output.js"
import * as Parameter from "../Parameter.js"
import { withProgress } from "../progress.js"
import { sourceOptions, withSkills } from "../sources.js"

const modelOptions = {
  url: Parameter.text("model-url", "URL", "An OpenAI-compatible API, such as http://localhost:11434/v1."),
  model: Parameter.text("model", "NAME", "The model that chooses, answers and judges."),
  keyVariable: Parameter.text(
    "key-env",
    "NAME",
    "The environment variable with the key. OPENAI_API_KEY by default, for OpenAI and this machine alone."
  ),
  allowHttp: Parameter.flag("allow-http", "Allow plain HTTP to a model on another machine."),
  runs: Parameter.count("runs", 1, "How often the model is asked each query. 3 by default.", MAX_RUNS),
  concurrency: Parameter.count("concurrency", 1, "How many calls go at once. 4 by default.", MAX_CONCURRENCY),
  timeout: Parameter.count("timeout", 1, "How many seconds one call may take. 300 by default.", 300),
  noCache: Parameter.flag("no-cache", "Ask the model afresh, and keep no answer.")
}

type ModelFlags = Parameter.Values<typeof modelOptions>

const wrong = (message: string): UsageError => new UsageError({ message })

/** Nothing if no model is named. */
const chatOptionsOf = Effect.fnUntraced(function* (flags: ModelFlags) {
  const { url, model, keyVariable, allowHttp } = flags
  if (Object.values(flags).every((value) => value === undefined || value === false)) return undefined
  if (url === undefined || model === undefined)
    return yield* wrong("To use a model, give both --model-url and --model.")
  const variable = keyVariable ?? defaultKeyVariable(url)
  const read = (name: string) => Effect.map(Effect.option(Config.nonEmptyString(name)), Option.getOrUndefined)
  const token = variable === undefined ? undefined : yield* read(variable)
  // The name is not repeated, since it may be the key itself.
  if (keyVariable !== undefined && token === undefined)
    return yield* wrong("The environment variable that --key-env names is not set, or is empty.")
  if (variable === undefined) yield* writeErr("No key is sent to this address. To send one, add --key-env NAME.\n")
  return yield* Effect.mapError(decodeStrictly(ChatOptions, { url, model, token, allowHttp }), (reason) =>
    wrong(
      `${reason.replace("url:", "--model-url:").replace("token:", `${variable}:`).replace("set allowHttp", "add --allow-http")}.`
    )
  )
})

const describePlan = (model: string, { conversations, judgings, fewestCalls, mostCalls }: Plan): string =>
  `Asking ${oneLine(model)}: ${counted(conversations, "conversation")} and ${counted(judgings, "judging")}. ` +
  `That takes from ${counted(fewestCalls, "call")} to ${counted(mostCalls, "call")}, less those that are cached.\n`

const describeTokens = ({ input, output, estimated }: Tokens): string =>
  `${estimated ? "about " : ""}${counted(input + output, "token")}`

const percent = (share: number): number => Math.round(100 * share)

const describeBenefit = ({ claims, withSkill, withoutSkill, difference }: Benefit): string => {
  const side = ({ passed, passRate, tokens }: Score): string =>
    `${passed} of ${counted(claims, "claim")} (${percent(passRate)}%), in ${describeTokens(tokens)}`
  const points = `${difference > 0 ? "+" : ""}${percent(difference)} points`
  return `With the skill: ${side(withSkill)}. Without it: ${side(withoutSkill)}. Difference: ${points}.`
}

const queryRow = ({ outcome, shouldTrigger, rank, suggested, beatenBy, choices, query }: QueryResult) => [
  outcome,
  shouldTrigger ? "should trigger" : "should not",
  choices ? `loaded ${choices.loaded}/${choices.runs}` : "",
  choices?.instead[0] ? `instead ${choices.instead[0].name}` : "",
  rank === null ? "no match" : `rank ${rank}`,
  suggested ? "suggested" : "",
  beatenBy === null ? "" : `behind ${beatenBy}`,
  query
]

const QUERY_HEADER = ["RESULT", "LABEL", "MODEL", "RIVAL", "SEARCH", "OFFER", "FIRST", "QUERY"]

const skillLines = ({ name, queries, cases, benefit }: EvaluatedSkill, screen: Screen): Array<string> => {
  const held = (side: string, attempt: (typeof cases)[number]["withSkill"]): string =>
    attempt ? `${attempt.verdicts.filter(({ passed }) => passed).length}/${attempt.verdicts.length} ${side}` : ""
  const caseRows = cases.map(({ outcome, id, withSkill, withoutSkill, prompt }) => [
    outcome,
    `case ${id}`,
    held("with", withSkill),
    held("without", withoutSkill),
    prompt
  ])
  return [
    screen.paint("bold", oneLine(name)),
    ...table(QUERY_HEADER, queries.map(queryRow), screen),
    ...table(["RESULT", "CASE", "CLAIMS", "BASELINE", "PROMPT"], caseRows, screen),
    ...(benefit ? wrap(describeBenefit(benefit), 0, screen) : []),
    ""
  ]
}

const summaryOf = ({ skills, among, untested, model }: Evaluation): Array<string> => {
  const results = skills.flatMap(({ queries, cases }) => [...queries, ...cases])
  const withOutcome = (wanted: EvalOutcome): number => results.filter(({ outcome }) => outcome === wanted).length
  const errors = model ? `, ${counted(withOutcome("error"), "error")}` : ""
  return [
    `Evaluated ${counted(skills.length, "skill")} among ${counted(among, "skill")}: ${withOutcome("pass")} passed, ${withOutcome("fail")} failed${errors}.`,
    model
      ? `Made ${counted(model.calls, "call")} to ${model.name}, for ${describeTokens(model.tokens)}. The cache answered ${model.cached} more.`
      : "These are search ranks, and not a model's choices.",
    ...(untested.length > 0 ? [`Passed over ${counted(untested.length, "skill")} with no evaluation files.`] : [])
  ]
}

const printReport = (report: Evaluation, as: "text" | "json" | "github"): Effect.Effect<void> => {
  if (as === "json") return writeJson(report)
  const screen = screenOf("stdout")
  const { skills, diagnostics } = report
  const findings = diagnostics.map((each) =>
    as === "github" ? formatAnnotation(each) : formatDiagnostic(each, screen)
  )
  return writeOut(
    joinLines([
      ...skills.flatMap((skill) => skillLines(skill, screen)),
      ...findings,
      ...(findings.length > 0 ? [""] : []),
      ...summaryOf(report).flatMap((text) => wrap(text, 0, screen))
    ])
  )
}

export const command = Command.make(
  "Tell whether skills are chosen for their trigger sets, and with a model whether they help.",
  {
    paths: Parameter.rest("PATH", 1),
    format: Parameter.choice(
      "format",
      ["text", "json", "github"],
      "Text (the default), JSON, or annotations for GitHub Actions."
    ),
    json: Parameter.flag("json", "The same as --format json."),
    ...modelOptions,
    ...sourceOptions
  },
  Effect.fnUntraced(function* ({ paths: given, format, json, ...options }) {
    const { url, model, keyVariable, allowHttp, runs, concurrency, timeout, noCache, ...sources } = options
    if (json && format !== undefined && format !== "json")
      return yield* wrong(`--json cannot go with --format ${format}.`)
    const chat = yield* chatOptionsOf({ url, model, keyVariable, allowHttp, runs, concurrency, timeout, noCache })
    const paths = given.map((path) => expandHome(path))
    const hasRemote = [sources.urls, sources.repositories, sources.databases].some(({ length }) => length > 0)
    const roots = rootsFor(
      paths,
      sources.roots.map((root) => expandHome(root)),
      hasRemote
    )
    const evaluation = Effect.gen(function* () {
      yield* writeCaveats(yield* (yield* SkillService).snapshot())
      if (chat === undefined) return yield* withProgress("Ranking", (onProgress) => evaluate(paths, { onProgress }))
      const client = yield* makeChatModel(chat)
      const settings = { runs, concurrency, timeout: timeout && 1000 * timeout, cache: !noCache }
      const onPlan = (plan: Plan): Effect.Effect<void> => writeErr(describePlan(client.name, plan))
      return yield* withProgress("Evaluating", (onProgress) =>
        evaluateWith(client, paths, { ...settings, onPlan, onProgress })
      )
    })
    const report = yield* withSkills({ ...sources, roots }, evaluation)
    yield* conclude(report.passed, printReport(report, json ? "json" : (format ?? "text")))
  })
)
