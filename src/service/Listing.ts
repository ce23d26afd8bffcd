/**
 * What one provider has for one cwd.
 * @module
 */
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Metric from "effect/Metric"
import * as Predicate from "effect/Predicate"
import type * as Scope from "effect/Scope"
import { forEachInSlices } from "../internal/slices.js"
import type { Candidate, Discovery, SkillContent } from "../provider/Provider.js"
import { problemWithFields } from "../provider/validate.js"
import { type Diagnostic, error, warning } from "../skill/Diagnostic.js"
import { compareText, lookupKey, validName } from "../skill/names.js"
import { isSkillFileName } from "../skill/paths.js"
import { DiscoveryNotSupported, type GetError, SkillUnavailable, type SourceError } from "../skill/SkillError.js"
import { type Entry, toEntry } from "./Entry.js"
import { leftOutBy } from "./HostWord.js"
import * as metrics from "./metrics.js"
import { readContent } from "./providerCalls.js"
import { callProvider, getErrorTags, type Registration, sourceErrorTags } from "./Registration.js"
import type { LeftOutSkill } from "./Snapshot.js"

/** What one provider has for one cwd. */
export interface Listing {
  /** By name, then by rank, then in the provider's own order. */
  readonly entries: ReadonlyArray<Entry>
  readonly diagnostics: ReadonlyArray<Diagnostic>
  readonly searched: ReadonlyArray<string>
  /** Why the listing may lack skills. `entries` then includes the last good ones. */
  readonly failure: SourceError | undefined
  /** Set if the provider cannot tell which skills it has, so that `entries` are the pinned ones. */
  readonly cannotList: DiscoveryNotSupported | undefined
  readonly leftOut: ReadonlyArray<LeftOutSkill>
}

interface Answer extends Discovery {
  readonly failure?: Listing["failure"]
  readonly cannotList?: Listing["cannotList"]
}

interface Question {
  readonly cwd: string
  readonly afterChange: boolean
}

const PINNED_CONCURRENCY = 8

export const byName = (left: Entry, right: Entry): number => compareText(left.name, right.name)

export const byPrecedence = (left: Entry, right: Entry): number => byName(left, right) || left.rank - right.rank

/** With no discovery to list a skill's tools, they are asked for along with it. */
const readPinned = (provider: Registration, name: string): Effect.Effect<SkillContent, GetError> => {
  const { tools } = provider.members
  const content = readContent(provider, name)
  if (tools === undefined) return content
  const own = callProvider(provider, getErrorTags, () => tools(name))
  return Effect.zipWith(content, own, (skill, found) => ({ ...skill, tools: found }))
}

const askPinned = Effect.fnUntraced(function* (
  provider: Registration,
  cannotList: DiscoveryNotSupported
): Effect.fn.Return<Answer> {
  if (provider.members.names === undefined) {
    const why = cannotList.reason === undefined ? "" : ` (${cannotList.reason})`
    const message = `Provider "${provider.name}" cannot list its skills${why} and has no pinned names, so none of them is in the catalog.`
    return { candidates: [], diagnostics: [warning("nothing-pinned", message)], cannotList }
  }
  const names = [...new Set(provider.members.names)]
  const results = new Map<string, Either.Either<SkillContent, GetError>>()
  const readAll = Effect.forEach(
    names,
    (name) => Effect.map(Effect.either(readPinned(provider, name)), (result) => results.set(name, result)),
    { concurrency: PINNED_CONCURRENCY, discard: true }
  )
  // One timeout covers them all, or a dead source would cost it once for every few names.
  const outcome = yield* Effect.either(callProvider(provider, [], () => readAll))

  const candidates: Array<Candidate> = []
  const diagnostics: Array<Diagnostic> = []
  let failure: Listing["failure"] = Either.isLeft(outcome) ? outcome.left : undefined
  for (const name of names) {
    const result = results.get(name)
    if (result === undefined) continue
    if (Either.isRight(result)) {
      const { body: _body, ...fields } = result.right
      candidates.push({ ...fields, name: validName(name) ?? fields.name, locator: name })
    } else if (result.left._tag === "SkillUnavailable" || result.left._tag === "SkillAccessDenied")
      failure ??= result.left
    else if (leftOutBy(provider.host, { name: lookupKey(name) }) === undefined)
      diagnostics.push(
        error(
          "pinned-skill-failed",
          `Provider "${provider.name}" cannot serve the pinned "${name}". ${result.left.message}`
        )
      )
  }
  return { candidates, diagnostics, failure, cannotList }
})

const ask = (
  provider: Registration,
  question: Question,
  hasListed: boolean
): Effect.Effect<Answer, never, Scope.Scope> => {
  const { discover } = provider.members
  if (discover === undefined) return askPinned(provider, new DiscoveryNotSupported({ provider: provider.name }))
  const unavailable = (reason: string): SkillUnavailable => new SkillUnavailable({ provider: provider.name, reason })
  return callProvider(provider, [...sourceErrorTags, "DiscoveryNotSupported"], () => discover(question)).pipe(
    Effect.filterOrFail(
      (found) => Predicate.hasProperty(found, "candidates") && Array.isArray(found.candidates),
      () => unavailable("its discovery returned no list of candidates")
    ),
    Effect.map(
      ({ candidates, diagnostics, searched, complete }): Answer => ({
        candidates,
        diagnostics,
        searched,
        failure: complete === false ? unavailable("part of it is out of reach") : undefined
      })
    ),
    Effect.catchAll((failure): Effect.Effect<Answer> => {
      if (failure._tag !== "DiscoveryNotSupported") return Effect.succeed({ candidates: [], failure })
      // A source that listed skills a moment ago, and has lost its index, is having an outage.
      return hasListed
        ? Effect.succeed({ candidates: [], failure: unavailable(failure.reason ?? "it no longer lists its skills") })
        : askPinned(provider, failure)
    })
  )
}

/** Whether a diagnostic is about a skill that the host has left out, which may be one that does not even load. */
const isAboutLeftOut = (
  { host }: Registration,
  entries: ReadonlyArray<Entry>,
  leftOut: ReadonlyArray<LeftOutSkill>
): ((diagnostic: Diagnostic) => boolean) => {
  const taken = new Set(entries.map(({ descriptor }) => descriptor.path))
  const left = new Set(leftOut.map(({ path }) => path))
  return ({ path }) => {
    if (path === undefined || taken.has(path)) return false
    const [folder, file = ""] = path.split(/[\\/]/).slice(-2)
    return left.has(path) || (isSkillFileName(file) && leftOutBy(host, { name: lookupKey(folder ?? "") }) !== undefined)
  }
}

const malformed = (provider: Registration, candidate: unknown, problem: string): Diagnostic => {
  const field = (key: string): string | undefined =>
    Predicate.hasProperty(candidate, key) && Predicate.isString(candidate[key]) ? candidate[key] : undefined
  const name = field("name")?.slice(0, 80)
  const message = `Provider "${provider.name}" listed ${name === undefined ? "a skill" : `"${name}"`}, which is skipped: ${problem}.`
  return error("candidate-malformed", message, { path: field("path") })
}

const isDiagnostic = (value: unknown): boolean =>
  Predicate.isRecord(value) &&
  (value.severity === "error" || value.severity === "warning") &&
  Predicate.isString(value.code) &&
  Predicate.isString(value.message)

const listOf = <A>(value: ReadonlyArray<A> | undefined, holds: (item: unknown) => boolean): Array<A> =>
  Array.isArray(value) ? value.filter(holds) : []

/** A frozen candidate is its provider's word that the skill is unchanged, so its entry is too. */
const admitted = new WeakMap<Candidate, Entry>()

/** Asks a provider what it has for a cwd. It never fails: an outage is a listing that keeps the last good entries. */
export const fetchListing = Effect.fn("SkillService.askProvider")(function* (
  provider: Registration,
  question: Question,
  previous: Effect.Effect<Listing | undefined>
): Effect.fn.Return<Listing, never, Scope.Scope> {
  yield* Effect.annotateCurrentSpan({ "skill.provider": provider.name, "skill.cwd": question.cwd })
  // Not the name that the host gave it: a series for each tenant would grow without bound.
  const kind = provider.members.name
  const known = yield* previous
  const hasListed = known !== undefined && known.cannotList === undefined && known.entries.length > 0
  const answer = yield* Metric.trackDuration(
    ask(provider, question, hasListed),
    Metric.tagged(metrics.discoveryDuration, "provider", kind)
  )
  const { failure, cannotList } = answer
  let diagnostics = listOf(answer.diagnostics, isDiagnostic)
  const entries: Array<Entry> = []
  const leftOut: Array<LeftOutSkill> = []
  yield* forEachInSlices(answer.candidates, (candidate) => {
    const known = admitted.get(candidate)
    if (known?.provider === provider) return void entries.push(known)
    const problem = problemWithFields(candidate, "locator")
    if (problem !== undefined) return void diagnostics.push(malformed(provider, candidate, problem))
    const entry = toEntry(candidate, provider)
    const by = leftOutBy(provider.host, entry.descriptor)
    if (by !== undefined) return void leftOut.push({ ...entry.descriptor, by })
    if (Object.isFrozen(candidate)) admitted.set(candidate, entry)
    entries.push(entry)
  })
  if (provider.host.choices.length > 0)
    diagnostics = diagnostics.filter(Predicate.not(isAboutLeftOut(provider, entries, leftOut)))
  const lastGood = (yield* previous)?.entries ?? []
  yield* provider.log.listed(question.cwd, failure)
  if (failure === undefined && lastGood.length > 0 && provider.name !== "runtime") {
    const names = new Set(entries.map(({ name }) => name))
    const gone = lastGood.filter(({ name }) => !names.has(name)).map(({ descriptor }) => descriptor)
    yield* provider.log.changed(gone, entries, diagnostics)
  }
  if (failure !== undefined) {
    yield* Metric.increment(Metric.tagged(metrics.providerFailures, "provider", kind))
    // By name and rank, since a locator may change with the skill's version.
    const keyOf = ({ name, rank }: Entry): string => `${rank} ${name}`
    const answered = new Set(entries.map(keyOf))
    for (const entry of lastGood) if (!answered.has(keyOf(entry))) entries.push(entry)
    diagnostics.push(
      error(
        "provider-failed",
        `Skills of provider "${provider.name}" may be missing or out of date. ${failure.message}`
      )
    )
  }
  return {
    entries: entries.sort(byPrecedence),
    diagnostics,
    searched: listOf(answer.searched, Predicate.isString),
    failure,
    cannotList,
    leftOut
  }
})
