import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Predicate from "effect/Predicate"
import { quoted } from "../../archive/Archive.js"
import { forEachInSlices, yieldToEventLoop } from "../../internal/slices.js"
import { type Diagnostic, error } from "../../skill/Diagnostic.js"
import { toAsciiCompatible } from "../../skill/file/decodeText.js"
import { InvalidSkill } from "../../skill/SkillError.js"
import { decodeEntry, type Entry, type IndexPlace } from "./entries.js"
import { shown } from "./site.js"
import { splitIndex } from "./splitIndex.js"
import { SCHEMA_0_2 } from "./wellKnown.js"

export interface RemoteIndex {
  /** By name, in the index's order. */
  readonly entries: ReadonlyMap<string, Entry>
  readonly diagnostics: ReadonlyArray<Diagnostic>
}

const MAX_DIAGNOSTICS = 1000

/** An entry that is not the pinned one keeps its name, so that no other takes it, and is shown to nobody. */
const closed = (entry: Entry): Entry =>
  entry.candidate === undefined
    ? entry
    : { ...entry, candidate: Object.freeze({ ...entry.candidate, modelInvocable: false, userInvocable: false }) }

const isSame = (left: Entry, right: Entry): boolean => JSON.stringify(left) === JSON.stringify(right)

/** Reads an index of any layout. A bad entry spares the others, and one that `previous` has is the same object again. */
export const decodeIndex = (
  bytes: Uint8Array,
  place: IndexPlace,
  previous?: RemoteIndex
): Effect.Effect<RemoteIndex, InvalidSkill> => {
  const path = shown(place.url)
  return Effect.gen(function* () {
    const { outline, marker, batches } = yield* splitIndex(toAsciiCompatible(bytes))
    const { $schema: schema, skills } = Predicate.isRecord(outline)
      ? outline
      : { $schema: undefined, skills: undefined }
    if (schema !== undefined && schema !== SCHEMA_0_2) {
      const named = Predicate.isString(schema) ? ` ${quoted(schema)}` : ""
      return yield* Effect.fail(`its $schema${named} is unknown. This version reads ${SCHEMA_0_2}`)
    }
    if (!Array.isArray(skills)) return yield* Effect.fail('it has no list of "skills"')

    if (marker !== undefined && skills[0] !== marker) return yield* Effect.fail('it has "skills" twice')

    const entries = new Map<string, Entry>()
    const diagnostics: Array<Diagnostic> = []
    let unreported = 0
    const report = (diagnostic: Diagnostic): void =>
      void (diagnostics.length < MAX_DIAGNOSTICS ? diagnostics.push(diagnostic) : unreported++)
    const admit = (value: unknown): void => {
      const decoded = decodeEntry(value, schema !== undefined, place)
      if (Either.isLeft(decoded)) return void report(decoded.left)
      let entry = decoded.right
      const { name } = entry
      if (entries.has(name))
        return void report(error("index-entry-invalid", `"${name}" is listed twice. The first is used.`, { path }))
      const pin = place.settings.pins.get(name)
      if (pin !== undefined && entry.kind !== "loose" && entry.digest !== pin) {
        report(error("pin-mismatch", `"${name}" is pinned to ${pin}, but the index has ${entry.digest}.`, { path }))
        entry = closed(entry)
      }
      const earlier = previous?.entries.get(name)
      entries.set(name, earlier !== undefined && isSame(earlier, entry) ? earlier : entry)
    }

    // The outline has entries only where the key is spelt with escapes.
    for (const batch of marker === undefined ? [() => Either.right(skills)] : batches) {
      yield* forEachInSlices(yield* batch(), admit)
      if (batches.length > 1) yield* yieldToEventLoop
    }
    if (unreported > 0)
      diagnostics.push(error("index-entry-invalid", `${unreported} more entries cannot be used.`, { path }))
    return { entries, diagnostics }
  }).pipe(Effect.mapError((problem) => new InvalidSkill({ path, reason: `the index is refused, because ${problem}` })))
}
