/**
 * What one invoker may search among one service's winners: a selection of each provider's index. It is patched from
 * the one before, for the skills that differ.
 * @module
 */
import * as Effect from "effect/Effect"
import type { InFlight } from "../internal/concurrency.js"
import { diff, firstNamed } from "../internal/sorted.js"
import { emptySelection, reselect, type Selection } from "../search/rank.js"
import type { SkillDescriptor } from "../skill/Skill.js"
import type { Entry } from "./Entry.js"
import { entryFor } from "./namesakes.js"
import { type Indexed, ProviderIndex } from "./ProviderIndex.js"

export interface Corpus {
  /** The very array that it was made for. */
  readonly skills: ReadonlyArray<SkillDescriptor>
  /** By provider. */
  readonly parts: ReadonlyMap<string, Part>
}

interface Part {
  readonly owner: ProviderIndex
  readonly epoch: number
  readonly selection: Selection<Entry>
  /** What the provider listed. It leads from a descriptor back to its entry. */
  readonly entries: ReadonlyArray<Entry>
}

/** One provider's listing. */
export interface Searchable extends Indexed {
  readonly entries: ReadonlyArray<Entry>
}

const isCurrent = ({ parts }: Corpus): boolean => [...parts.values()].every(({ owner, epoch }) => owner.epoch === epoch)

const documentsOf = ({ owner, entries }: Part, skills: ReadonlyArray<SkillDescriptor>): Array<number> =>
  skills.flatMap((skill) => {
    const entry = entryFor(entries, skill)
    return (entry && owner.documentFor(entry)) ?? []
  })

const byProvider = (skills: ReadonlyArray<SkillDescriptor>): Map<string, Array<SkillDescriptor>> => {
  const groups = new Map<string, Array<SkillDescriptor>>()
  for (const skill of skills)
    if (groups.get(skill.provider)?.push(skill) === undefined) groups.set(skill.provider, [skill])
  return groups
}

/**
 * The corpus of `skills`, which are winners among `sources`. It indexes whatever has not been,
 * through `share`, so that the work outlasts a search that is interrupted.
 */
export const updateCorpus = Effect.fnUntraced(function* (
  earlier: () => Corpus | undefined,
  skills: ReadonlyArray<SkillDescriptor>,
  sources: ReadonlyArray<Searchable>,
  share: InFlight<void>
): Effect.fn.Return<Corpus> {
  while (true) {
    // Asked again after each wait, in which another search may have done the work or an index may have moved.
    const known = earlier()
    const base = known && isCurrent(known) ? known : undefined
    if (base?.skills === skills) return base
    const delta = diff(base?.skills ?? [], skills)
    const [removed, added] = [byProvider(delta.removed), byProvider(delta.added)]
    const changes = sources.map((source) => ({
      source,
      owner: ProviderIndex.of(source),
      entries: (added.get(source.provider.name) ?? []).flatMap((skill) => entryFor(source.entries, skill) ?? [])
    }))
    const lacking = changes.filter(({ owner, entries }) =>
      entries.some((entry) => owner.documentFor(entry) === undefined)
    )
    if (lacking.length > 0) {
      const index = Effect.forEach(lacking, ({ owner, entries }) => owner.ensure(entries), {
        concurrency: "unbounded",
        discard: true
      })
      yield* share(lacking.map(({ source }) => source.provider.name).join(), index)
      continue
    }

    const parts = new Map<string, Part>()
    for (const { source, owner, entries } of changes) {
      const { name } = source.provider
      const part = base?.parts.get(name)?.owner === owner ? base.parts.get(name) : undefined
      const gone = part ? documentsOf(part, removed.get(name) ?? []) : []
      const come = entries.flatMap((entry) => {
        const document = owner.documentFor(entry)
        return document === undefined ? [] : [[document, entry] as const]
      })
      const before = part?.selection ?? emptySelection<Entry>(owner.index)
      const selection = gone.length + come.length === 0 ? before : reselect(before, gone, come)
      if (selection.count > 0) parts.set(name, { owner, epoch: owner.epoch, selection, entries: source.entries })
    }
    return { skills, parts }
  }
})

/** A corpus's selections, less the skills whose names a child has taken. */
export const selectionsOf = (
  { skills, parts }: Corpus,
  takenNames: ReadonlyArray<SkillDescriptor>
): Array<Selection<Entry>> => {
  const shadowed = byProvider(takenNames.flatMap(({ name }) => firstNamed(skills, name) ?? []))
  return Array.from(parts, ([provider, part]) => {
    const hidden = shadowed.get(provider)
    return hidden === undefined ? part.selection : reselect(part.selection, documentsOf(part, hidden))
  })
}

/** Tries again, in the background, the bodies that could not be read. */
export const retryBodies = ({ parts }: Corpus): Effect.Effect<void> =>
  Effect.forEach(parts.values(), ({ owner }) => owner.retry, { discard: true })
