/**
 * What one provider has for one cwd: its answer, with each candidate checked and made an entry.
 *
 * This is where a change is found. The answer is compared with an earlier one, pointer by pointer, and only the
 * candidates that differ are worked on. A frozen candidate is its provider's word that the skill is unchanged.
 * @module
 */
import * as Effect from "effect/Effect"
import * as Metric from "effect/Metric"
import * as Predicate from "effect/Predicate"
import type * as Scope from "effect/Scope"
import { once } from "../internal/frozen.js"
import { forEachInSlices } from "../internal/slices.js"
import { allNamed, diff, firstNamed, patch, sizeOf } from "../internal/sorted.js"
import { type Candidate, originalNameOf } from "../provider/Provider.js"
import { problemWithFields } from "../provider/validate.js"
import { type Diagnostic, error } from "../skill/Diagnostic.js"
import { lookupKey } from "../skill/names.js"
import { isSkillFileName } from "../skill/paths.js"
import { shownPathOf } from "../skill/Skill.js"
import type { DiscoveryNotSupported, SourceError } from "../skill/SkillError.js"
import { askProvider, type Question } from "./discovery.js"
import { byPrecedence, type Entry, toEntry } from "./Entry.js"
import { leftOutBy } from "./HostWord.js"
import * as metrics from "./metrics.js"
import { findCopies } from "./namesakes.js"
import { type Registration, RUNTIME } from "./Registration.js"
import type { LeftOutSkill } from "./Snapshot.js"

export interface Listing {
  /** By name, then by rank, then in the provider's own order. */
  readonly entries: ReadonlyArray<Entry>
  readonly diagnostics: () => ReadonlyArray<Diagnostic>
  readonly leftOut: () => ReadonlyArray<LeftOutSkill>
  readonly searched: ReadonlyArray<string>
  readonly release: string | undefined
  /** Why the listing may lack skills. `entries` then includes the last good ones. */
  readonly failure: SourceError | undefined
  /** Set if the provider cannot tell which skills it has, so that `entries` are the pinned ones. */
  readonly cannotList: DiscoveryNotSupported | undefined
  readonly admitted: Admitted
}

/** What became of a candidate: it is listed, the host has left it out, or it is malformed. */
export type Verdict =
  | { readonly entry: Entry; readonly leftOut?: undefined; readonly problem?: undefined }
  | { readonly leftOut: LeftOutSkill; readonly entry?: undefined; readonly problem?: undefined }
  | { readonly problem: Diagnostic; readonly entry?: undefined; readonly leftOut?: undefined }

/** The verdicts on one provider's frozen candidates, which all of its cwds share. */
export type Verdicts = WeakMap<Candidate, Verdict>

/** One answer's candidates, and the entries that were made of them. */
interface Admitted {
  /** One that is not frozen may change, so it has a stand-in here that no later answer has. */
  readonly candidates: ReadonlyArray<Candidate>
  readonly entries: ReadonlyArray<Entry>
}

const nothingAdmitted: Admitted = { candidates: [], entries: [] }

const judge = (provider: Registration, candidate: Candidate): Verdict => {
  const problem = problemWithFields(candidate, "locator")
  if (problem !== undefined) {
    const field = (key: string): string | undefined =>
      Predicate.hasProperty(candidate, key) && Predicate.isString(candidate[key]) ? candidate[key] : undefined
    const name = field("name")?.slice(0, 80)
    const message = `Provider "${provider.name}" listed ${name === undefined ? "a skill" : `"${name}"`}, which is skipped: ${problem}.`
    return { problem: error("candidate-malformed", message, { path: field("path") }) }
  }
  const entry = toEntry(candidate, provider)
  const by = leftOutBy(provider.host, entry.descriptor, originalNameOf(candidate))
  return by === undefined ? { entry } : { leftOut: { ...entry.descriptor, by } }
}

/** Between equal names and ranks the provider's order decides. Ties are rare, so positions are found on demand. */
const inProviderOrder = (candidates: ReadonlyArray<Candidate>, verdicts: Verdicts, isFew: boolean) => {
  const positions = once(() => new Map(candidates.map((candidate, at) => [verdicts.get(candidate)?.entry, at])))
  const positionOf = (entry: Entry): number => {
    const at = isFew ? candidates.indexOf(entry.candidate) : -1
    return at >= 0 ? at : (positions().get(entry) ?? 0)
  }
  return (left: Entry, right: Entry): number => byPrecedence(left, right) || positionOf(left) - positionOf(right)
}

/** Each further place of one candidate gets a copy, since entries are ordered and removed by identity. */
const withoutRepeats = (candidates: ReadonlyArray<Candidate>): ReadonlyArray<Candidate> => {
  const seen = new Set<Candidate>()
  return candidates.map((each) => {
    if (seen.has(each) && Predicate.isRecord(each)) return { ...each }
    seen.add(each)
    return each
  })
}

/** Patches whichever of `bases` is nearest to the answer. */
const admit = Effect.fnUntraced(function* (
  provider: Registration,
  verdicts: Verdicts,
  given: ReadonlyArray<Candidate>,
  bases: ReadonlyArray<Admitted>
): Effect.fn.Return<Admitted> {
  const answer = Object.isFrozen(given) ? given : [...given]
  const { base, delta } = (bases.length > 0 ? bases : [nothingAdmitted])
    .map((each) => ({ base: each, delta: diff(each.candidates, answer) }))
    .reduce((best, each) => (sizeOf(each.delta) < sizeOf(best.delta) ? each : best))
  if (sizeOf(delta) === 0) return base

  const added: Array<Entry> = []
  const metBefore: Array<Entry> = []
  const standIns = new Map<Candidate, Array<Candidate>>()
  yield* forEachInSlices(delta.added, (candidate) => {
    const known = verdicts.get(candidate)
    const verdict = known ?? judge(provider, candidate)
    if (known?.entry) metBefore.push(known.entry)
    if (verdict.entry) added.push(verdict.entry)
    if (Predicate.isRecord(candidate) && Object.isFrozen(candidate)) return void verdicts.set(candidate, verdict)
    // It is only a key, so it needs no fields.
    const standIn = {} as Candidate
    verdicts.set(standIn, verdict)
    if (standIns.get(candidate)?.push(standIn) === undefined) standIns.set(candidate, [standIn])
  })
  const candidates = standIns.size === 0 ? answer : Array.from(answer, (each) => standIns.get(each)?.pop() ?? each)
  const removed = delta.removed.flatMap((candidate) => verdicts.get(candidate)?.entry ?? [])
  const order = inProviderOrder(candidates, verdicts, sizeOf(delta) <= 8)
  const entries = patch(base.entries, { removed, added }, order)
  const isRepeated = (entry: Entry): boolean =>
    allNamed(entries, entry.name).filter((each) => each === entry).length > 1
  if (metBefore.some(isRepeated)) return yield* admit(provider, verdicts, withoutRepeats(answer), bases)
  yield* findCopies(provider, entries, added)
  return { candidates, entries }
})

const isDiagnostic = (value: unknown): boolean =>
  Predicate.isRecord(value) &&
  (value.severity === "error" || value.severity === "warning") &&
  Predicate.isString(value.code) &&
  Predicate.isString(value.message)

/** Without those about a skill that the host has left out, which may be one that does not even load. */
const aboutTaken = (
  { host }: Registration,
  diagnostics: ReadonlyArray<Diagnostic>,
  entries: ReadonlyArray<Entry>,
  leftOut: ReadonlyArray<LeftOutSkill>
): ReadonlyArray<Diagnostic> => {
  if (host.choices.length === 0) return diagnostics
  const taken = new Set(entries.map(({ descriptor }) => shownPathOf(descriptor)))
  const left = new Set(leftOut.map(shownPathOf))
  return diagnostics.filter(({ path }) => {
    if (path === undefined || taken.has(path)) return true
    const [folder = "", file = ""] = path.split(/[\\/]/).slice(-2)
    return !left.has(path) && !(isSkillFileName(file) && leftOutBy(host, { name: lookupKey(folder) }) !== undefined)
  })
}

/** By name and rank, since a locator may change with the skill's version. */
const withLastGood = (entries: ReadonlyArray<Entry>, lastGood: ReadonlyArray<Entry>): ReadonlyArray<Entry> => {
  if (entries.length === 0) return lastGood
  const isAnswered = ({ name, rank }: Entry): boolean => allNamed(entries, name).some((each) => each.rank === rank)
  return patch(entries, { removed: [], added: lastGood.filter(Predicate.not(isAnswered)) }, byPrecedence)
}

/** The listings that a new one may be patched from. */
export interface Earlier {
  /** For the same cwd. */
  readonly own: Listing | undefined
  /** For any cwd. Cwds that see the same skills come to share one array of entries this way. */
  readonly newest: Listing | undefined
}

/** Asks a provider what it has for a cwd. It never fails: an outage is a listing that keeps the last good entries. */
export const fetchListing = Effect.fn("SkillService.askProvider")(function* (
  provider: Registration,
  question: Question,
  verdicts: Verdicts,
  earlier: Effect.Effect<Earlier>
): Effect.fn.Return<Listing, never, Scope.Scope> {
  yield* Effect.annotateCurrentSpan({ "skill.provider": provider.name, "skill.cwd": question.cwd })
  // Not the name that the host gave it: a series for each tenant would grow without bound.
  const kind = provider.members.name
  const known = (yield* earlier).own
  const hasListed = known !== undefined && known.cannotList === undefined && known.entries.length > 0
  const answer = yield* Metric.trackDuration(
    askProvider(provider, question, hasListed),
    Metric.tagged(metrics.discoveryDuration, "provider", kind)
  )
  const { failure, cannotList } = answer
  const said = Array.isArray(answer.diagnostics) ? [...answer.diagnostics] : []
  const { own, newest } = yield* earlier
  const bases = [...new Set([newest?.admitted, own?.admitted])].filter(Predicate.isNotUndefined)
  const admitted = yield* admit(provider, verdicts, answer.candidates, bases)

  const refused = once(() =>
    admitted.entries.length === admitted.candidates.length ? [] : admitted.candidates.map((each) => verdicts.get(each))
  )
  const leftOut = once(() => refused().flatMap((verdict) => verdict?.leftOut ?? []))
  const outage = failure && `Skills of provider "${provider.name}" may be missing or out of date. ${failure.message}`
  const diagnostics = once(() => [
    ...aboutTaken(provider, said.filter(isDiagnostic), admitted.entries, leftOut()),
    ...refused().flatMap((verdict) => verdict?.problem ?? []),
    ...(outage === undefined ? [] : [error("provider-failed", outage)])
  ])
  const entries = failure === undefined ? admitted.entries : withLastGood(admitted.entries, own?.entries ?? [])

  yield* provider.log.listed(question.cwd, failure)
  if (failure !== undefined) yield* Metric.increment(Metric.tagged(metrics.providerFailures, "provider", kind))
  else if (own !== undefined && provider.name !== RUNTIME) {
    const { removed, added } = diff(own.entries, entries)
    const gone = removed.filter(({ name }) => firstNamed(entries, name) === undefined)
    yield* provider.log.changed(
      gone.map(({ descriptor }) => descriptor),
      added,
      diagnostics
    )
  }
  const searched = Array.isArray(answer.searched) ? answer.searched.filter(Predicate.isString) : []
  const release = Predicate.isString(answer.release) ? answer.release : failure && own?.release
  return { entries, diagnostics, leftOut, searched, release, failure, cannotList, admitted }
})
