import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { forEachInSlices } from "../../internal/slices.js"
import type { Candidate, Discovery } from "../../provider/Provider.js"
import { type Diagnostic, error, warning } from "../../skill/Diagnostic.js"
import { parseSkillFile } from "../../skill/file/parse.js"
import { SKILL_FILE } from "../../skill/paths.js"
import { type Entry, type LooseEntry, originOf } from "./entries.js"
import type { LoadedIndex } from "./indexLoader.js"
import type { LooseReader } from "./looseReader.js"
import type { Settings } from "./settings.js"
import { shown } from "./site.js"

/** What a skill's own file said, where the index gives only its name. */
interface Described {
  readonly digest?: string | undefined
  readonly candidate?: Candidate | undefined
  readonly diagnostics: ReadonlyArray<Diagnostic>
}

export const FILES_AT_ONCE = 8

/**
 * Turns an index into a discovery, with a request for each entry that has no description. After a change that was
 * announced, it asks only about those that are new, have failed or are known to differ.
 */
export const makeListing = (
  settings: Settings,
  { skillCopy, lastDigestOf }: LooseReader
): ((index: LoadedIndex, afterChange?: boolean) => Effect.Effect<Discovery>) => {
  const described = new WeakMap<Entry, Described>()

  /** Gives whether the server could tell. */
  const describe = Effect.fnUntraced(function* (entry: LooseEntry, isOffline: boolean) {
    const { name } = entry
    const path = entry.url + SKILL_FILE
    const earlier = described.get(entry)
    const answer = yield* Effect.either(skillCopy(entry, isOffline ? "offline" : "ask"))
    if (Either.isLeft(answer)) {
      const { _tag, message } = answer.left
      const why = _tag === "SkillNotFound" ? "The server does not have its file." : message
      const diagnostics = [error("listed-skill-failed", `The index lists "${name}". ${why}`, { path })]
      const isUnknown = _tag === "SkillUnavailable" || _tag === "SkillAccessDenied"
      described.set(entry, isUnknown ? { candidate: earlier?.candidate, diagnostics } : { diagnostics })
      return !isUnknown
    }
    const { bytes, digest } = answer.right
    if (earlier?.digest === digest) return true
    const { fields, diagnostics } = parseSkillFile(bytes, { path, folder: name, limits: settings.limits })
    const candidate = fields && Object.freeze({ ...fields, ...originOf(entry, settings), name, locator: name })
    described.set(entry, { digest, candidate, diagnostics })
    return true
  })

  const isUpToDate = (entry: LooseEntry): boolean => {
    const digest = described.get(entry)?.digest
    return digest !== undefined && digest === lastDigestOf(entry)
  }

  return Effect.fnUntraced(function* (index, afterChange = false) {
    const { outage } = index
    const entries = [...index.entries.values()]
    const bare = entries
      .filter((entry): entry is LooseEntry => entry.candidate === undefined)
      .filter((entry) => !(afterChange && isUpToDate(entry)))
    let answered = 0
    // Those never read go first, so that a listing which runs out of time gets further on each try.
    yield* Effect.forEach(
      bare.sort((left, right) => Number(described.has(left)) - Number(described.has(right))),
      (entry) => Effect.map(describe(entry, outage !== undefined), (isKnown) => (answered += Number(isKnown))),
      { concurrency: FILES_AT_ONCE, discard: true }
    ).pipe(Effect.timeoutOption(settings.timeoutMillis))

    const candidates: Array<Candidate> = []
    const diagnostics = [...index.diagnostics]
    yield* forEachInSlices(entries, (entry) => {
      const own = entry.candidate ? undefined : described.get(entry)
      const candidate = entry.candidate ?? own?.candidate
      if (candidate) candidates.push(candidate)
      if (own) diagnostics.push(...own.diagnostics)
    })
    const path = shown(index.place)
    if (outage) diagnostics.push(warning("index-from-cache", `The cached index is used: ${outage.reason}.`, { path }))
    return { candidates, diagnostics, searched: [path], complete: outage === undefined && answered === bare.length }
  })
}
