import * as Effect from "effect/Effect"
import { forEachInSlices } from "../internal/slices.js"
import { type Diagnostic, warning } from "../skill/Diagnostic.js"
import { lookupKey } from "../skill/names.js"
import {
  cureForShadow,
  type Invoker,
  isOpenTo,
  qualifiedNameOf,
  type ShadowedSkill,
  type SkillDescriptor,
  whyWithheld
} from "../skill/Skill.js"
import type { Entry } from "./Entry.js"
import { hasGuards, wordsWithoutEffect } from "./HostWord.js"
import { byName, byPrecedence, type Listing } from "./Listing.js"
import type { Registration } from "./Registration.js"
import { leftOutOf, type ProviderStatus, type Snapshot } from "./Snapshot.js"

/** A provider's listing, as one catalog uses it. */
export interface Contribution extends Listing {
  readonly provider: Registration
  readonly inherited: boolean
}

/** The merged skills for one cwd. */
export interface Catalog {
  /** By name. Within a name the winner is first. */
  readonly entries: ReadonlyArray<Entry>
  readonly contributions: ReadonlyArray<Contribution>
  readonly snapshot: Snapshot
  /** The winners that an invoker may see: the same array on every call. */
  readonly openTo: (invoker: Invoker | undefined) => ReadonlyArray<SkillDescriptor>
}

const whereIs = ({ path, provider }: SkillDescriptor): string => path ?? `the one from provider "${provider}"`

const statusOf = ({
  provider: { name, members },
  failure,
  cannotList,
  inherited,
  searched
}: Contribution): ProviderStatus => ({
  name,
  supportsDiscovery: cannotList === undefined,
  supportsResourceListing: members.listResources !== undefined,
  supportsChangeFeed: members.changes !== undefined,
  complete: failure === undefined,
  inherited,
  searched
})

const withheld = (skill: SkillDescriptor): Diagnostic =>
  warning("withheld", `"${skill.name}" ${whyWithheld(skill)}`, { path: skill.path })

const assemble = Effect.fnUntraced(function* (
  entries: ReadonlyArray<Entry>,
  contributions: ReadonlyArray<Contribution>,
  revision: number
): Effect.fn.Return<Catalog> {
  const skills: Array<SkillDescriptor> = []
  const shadowed: Array<ShadowedSkill> = []
  const diagnostics = contributions.flatMap((each) => each.diagnostics)
  const offers = contributions
    .filter(({ provider }) => hasGuards(provider.host))
    .map(({ provider, entries, leftOut, failure }) => ({
      provider: provider.name,
      host: provider.host,
      skills: [...entries.map(({ descriptor }) => descriptor), ...leftOut],
      isComplete: failure === undefined
    }))
  diagnostics.push(...wordsWithoutEffect(offers))
  let best: Entry | undefined
  yield* forEachInSlices(entries, (entry) => {
    const { descriptor } = entry
    if (best?.name !== entry.name) {
      best = entry
      skills.push(descriptor)
      if (entry.withheld) diagnostics.push(withheld(descriptor))
      return
    }
    const winner = best.descriptor
    const { provider, source, path } = winner
    const shadowedBy = Object.freeze(path === undefined ? { provider, source } : { provider, source, path })
    shadowed.push(Object.freeze({ ...descriptor, shadowedBy }))
    const message = `"${descriptor.name}" from provider "${descriptor.provider}" is shadowed by ${whereIs(winner)}. ${cureForShadow(descriptor)}`
    diagnostics.push(warning("shadowed", message, { path: descriptor.path }))
  })
  // Frozen, because every caller gets these very arrays.
  const views = new Map<Invoker | undefined, ReadonlyArray<SkillDescriptor>>([[undefined, Object.freeze(skills)]])
  const openTo: Catalog["openTo"] = (invoker) => {
    const view = views.get(invoker) ?? Object.freeze(skills.filter((skill) => isOpenTo(skill, invoker)))
    views.set(invoker, view)
    return view
  }
  const providers = contributions.map(statusOf)
  const complete = providers.every((each) => each.complete)
  const snapshot = { skills, shadowed, diagnostics, providers, complete, revision }
  leftOutOf.set(
    snapshot,
    contributions.flatMap(({ leftOut }) => leftOut)
  )
  return { entries, contributions, openTo, snapshot }
})

/** Merges listings that are given in registration order. The sort is stable, so that order breaks ties. */
export const mergeCatalog = (contributions: ReadonlyArray<Contribution>, revision: number): Effect.Effect<Catalog> => {
  const [first = [], ...rest] = contributions.map(({ entries }) => entries).filter(({ length }) => length > 0)
  return assemble(rest.length === 0 ? first : first.concat(...rest).sort(byPrecedence), contributions, revision)
}

/** Lays a child's catalog over its parent's. The child's skills win, whatever their rank. */
export const overlayCatalog = (child: Catalog, parent: Catalog): Effect.Effect<Catalog> =>
  assemble(
    child.entries.concat(parent.entries).sort(byName),
    [...child.contributions, ...parent.contributions.map((each) => ({ ...each, inherited: true }))],
    child.snapshot.revision + parent.snapshot.revision
  )

/** The winner of a name, in any letter case. `plugin:name` gives that plugin's skill, winner or not. */
export const findEntry = ({ entries }: Catalog, requested: string): Entry | undefined => {
  const key = lookupKey(requested)
  const colon = key.lastIndexOf(":")
  const name = key.slice(colon + 1)
  let low = 0
  for (let high = entries.length; low < high; ) {
    const middle = (low + high) >>> 1
    if ((entries[middle]?.name ?? name) < name) low = middle + 1
    else high = middle
  }
  for (let entry = entries[low]; entry?.name === name; entry = entries[++low]) {
    if (colon < 0 || qualifiedNameOf(entry.descriptor) === key) return entry
  }
  return undefined
}
