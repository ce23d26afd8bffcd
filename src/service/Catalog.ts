/**
 * The skills that one cwd sees: the listings of its providers, merged so that each name has one winner.
 *
 * A catalog is patched from an earlier one, for the names that differ. A child's catalog is no copy of its parent's:
 * it looks among its own skills and then its parent's. Whatever needs every skill is computed when it is first asked for.
 * @module
 */
import { once, printingValues } from "../internal/frozen.js"
import { allNamed, type Delta, diff, firstNamed, patch } from "../internal/sorted.js"
import { warning } from "../skill/Diagnostic.js"
import { byName, lookupKey } from "../skill/names.js"
import {
  cureForShadow,
  type Invoker,
  isOpenTo,
  qualifiedNameOf,
  type ShadowedSkill,
  type SkillDescriptor,
  shownPathOf,
  whyWithheld
} from "../skill/Skill.js"
import type { Corpus } from "./Corpus.js"
import { byPrecedence, type Entry } from "./Entry.js"
import { hasGuards, type Offer, wordsWithoutEffect } from "./HostWord.js"
import type { Listing } from "./Listing.js"
import type { Indexed } from "./ProviderIndex.js"
import { type Behind, behind, behindSnapshots, type ProviderStatus, type Snapshot } from "./Snapshot.js"

/** A provider's listing, as one catalog uses it. */
export interface Contribution extends Listing, Indexed {}

type Descriptors = ReadonlyArray<SkillDescriptor>

/** The winners among one service's own providers. Cwds with the same listings share one. */
export interface Merge {
  /** By provider, in registration order. */
  readonly sources: ReadonlyMap<string, ReadonlyArray<Entry>>
  /** By name, and frozen, since every caller gets this very array. */
  readonly winners: Descriptors
  /** The winners that each invoker may see, once that has been asked for. */
  readonly open: Map<Invoker, Descriptors>
  /** What each invoker last searched, in this merge or in one that it was patched from. */
  readonly corpora: Map<Invoker, Corpus>
}

export interface Catalog {
  /** Its service's own first, and then each ancestor's. */
  readonly levels: ReadonlyArray<{ readonly merge: Merge; readonly contributions: ReadonlyArray<Contribution> }>
  readonly contributions: ReadonlyArray<Contribution>
  readonly revision: number
  /** The winners that an invoker may see: the same array on every call. */
  readonly openTo: (invoker: Invoker | undefined) => Descriptors
  readonly snapshot: Snapshot
}

/** Those that bear a name, the winner first. The sort is stable, so registration order breaks ties. */
const contendersFor = (sources: Merge["sources"], name: string): Array<Entry> =>
  [...sources.values()].flatMap((entries) => allNamed(entries, name)).sort(byPrecedence)

const inPrecedence = (sources: Merge["sources"]): ReadonlyArray<Entry> => {
  const filled = [...sources.values()].filter(({ length }) => length > 0)
  return filled.length === 1 ? (filled[0] ?? []) : filled.flat().sort(byPrecedence)
}

/** The entry behind the winner of a name. */
export const winnerIn = ({ sources, winners }: Merge, name: string): Entry | undefined => {
  const winner = firstNamed(winners, name)
  return winner && firstNamed(sources.get(winner.provider) ?? [], name)
}

/** Mostly an invoker may see every winner, and then has no array of its own. */
const openAmong = (winners: Descriptors, invoker: Invoker): Descriptors =>
  winners.every((skill) => isOpenTo(skill, invoker))
    ? winners
    : Object.freeze(winners.filter((skill) => isOpenTo(skill, invoker)))

export const openIn = (merge: Merge, invoker: Invoker | undefined): Descriptors => {
  if (invoker === undefined) return merge.winners
  const open = merge.open.get(invoker) ?? openAmong(merge.winners, invoker)
  merge.open.set(invoker, open)
  return open
}

const patchFrozen = (skills: Descriptors, delta: Delta<SkillDescriptor>): Descriptors =>
  Object.freeze(patch(skills, delta, byName))

/** The entries that one merge has and the other lacks. */
const changedEntries = (before: Merge["sources"], after: Merge["sources"]): ReadonlyArray<Entry> =>
  [...new Set([...before.keys(), ...after.keys()])].flatMap((provider) => {
    const { removed, added } = diff(before.get(provider) ?? [], after.get(provider) ?? [])
    return removed.concat(added)
  })

const mergeAll = (sources: Merge["sources"], corpora: Merge["corpora"]): Merge => {
  const winners: Array<SkillDescriptor> = []
  let last: string | undefined
  for (const { name, descriptor } of inPrecedence(sources)) {
    if (name !== last) winners.push(descriptor)
    last = name
  }
  return { sources, winners: Object.freeze(winners), open: new Map(), corpora }
}

/** Patches whichever of `bases` is nearest. Where most names differ, or there is none, it merges everything. */
const mergeFrom = (sources: Merge["sources"], bases: ReadonlyArray<Merge>): Merge => {
  const [nearest] = bases
    .map((base) => ({ base, changed: changedEntries(base.sources, sources) }))
    .sort((left, right) => left.changed.length - right.changed.length)
  if (nearest === undefined) return mergeAll(sources, new Map())
  const { base, changed } = nearest
  if (changed.length === 0) return base
  const corpora = new Map(base.corpora)
  if (changed.length > 64 && changed.length * sources.size > base.winners.length) return mergeAll(sources, corpora)

  const [removed, added]: [Array<SkillDescriptor>, Array<SkillDescriptor>] = [[], []]
  for (const name of new Set(changed.map((entry) => entry.name))) {
    const [was, now] = [firstNamed(base.winners, name), contendersFor(sources, name)[0]?.descriptor]
    if (was !== now && was) removed.push(was)
    if (was !== now && now) added.push(now)
  }
  const winners = patchFrozen(base.winners, { removed, added })
  const open = Array.from(base.open, ([invoker, before]): [Invoker, Descriptors] => {
    const isOpen = (skill: SkillDescriptor): boolean => isOpenTo(skill, invoker)
    if (before === base.winners && added.every(isOpen)) return [invoker, winners]
    return [invoker, patchFrozen(before, { removed: removed.filter(isOpen), added: added.filter(isOpen) })]
  })
  return { sources, winners, open: new Map(open), corpora }
}

const statusOf = ({ provider, failure, cannotList, searched }: Contribution, inherited: boolean): ProviderStatus => ({
  name: provider.name,
  supportsDiscovery: cannotList === undefined,
  supportsResourceListing: provider.members.listResources !== undefined,
  supportsChangeFeed: provider.members.changes !== undefined,
  complete: failure === undefined,
  inherited,
  searched
})

/** Every entry, by name. Within a name the winner is first. */
export const allEntries = ({ levels }: Pick<Catalog, "levels">): ReadonlyArray<Entry> =>
  levels.flatMap(({ merge }) => inPrecedence(merge.sources)).sort(byName)

const isPermanent = (failure: NonNullable<Contribution["failure"]>): boolean =>
  failure._tag === "SkillUnavailable" ? !failure.retryable : failure._tag === "SkillAccessDenied"

const offersOf = (contributions: ReadonlyArray<Contribution>): Array<Offer> =>
  contributions
    .filter(({ provider }) => hasGuards(provider.host))
    .map(({ provider, entries, leftOut, failure }) => ({
      provider: provider.name,
      host: provider.host,
      skills: [...entries.map(({ descriptor }) => descriptor), ...leftOut()],
      isComplete: failure === undefined
    }))

/** The losers, and all that there is to say about the catalog. */
const reportOn = (
  levels: Catalog["levels"],
  contributions: Catalog["contributions"]
): Pick<Snapshot, "shadowed" | "diagnostics"> => {
  const shadowed: Array<ShadowedSkill> = []
  const diagnostics = contributions
    .flatMap((each) => each.diagnostics())
    .concat(wordsWithoutEffect(offersOf(contributions)))
  let winner: SkillDescriptor | undefined
  for (const { name, descriptor } of allEntries({ levels })) {
    const at = { path: shownPathOf(descriptor) }
    if (winner?.name !== name) {
      winner = descriptor
      if (descriptor.withheld) diagnostics.push(warning("withheld", `"${name}" ${whyWithheld(descriptor)}`, at))
      continue
    }
    const { provider, source, path } = winner
    const shadowedBy = Object.freeze(path === undefined ? { provider, source } : { provider, source, path })
    shadowed.push(Object.freeze({ ...descriptor, shadowedBy }))
    const message = `"${name}" from provider "${descriptor.provider}" is shadowed by ${shownPathOf(winner) ?? `the one from provider "${provider}"`}.`
    diagnostics.push(warning("shadowed", `${message} ${cureForShadow(descriptor)}`, at))
  }
  return { shadowed, diagnostics }
}

const makeCatalog = (
  levels: Catalog["levels"],
  revision: number,
  openTo: Catalog["openTo"],
  listOnce: Behind["listOnce"] = openTo
): Catalog => {
  const contributions = levels.flatMap((level) => level.contributions)
  const providers = levels.flatMap((level, depth) => level.contributions.map((each) => statusOf(each, depth > 0)))
  const report = once(() => reportOn(levels, contributions))
  const snapshot: Snapshot = printingValues({
    get skills() {
      return openTo(undefined)
    },
    get shadowed() {
      return report().shadowed
    },
    get diagnostics() {
      return report().diagnostics
    },
    providers,
    complete: providers.every((each) => each.complete),
    revision
  })
  behindSnapshots.set(snapshot, {
    leftOut: () => contributions.flatMap(({ leftOut }) => leftOut()),
    winnerOf: (name) => findEntry({ levels }, name)?.descriptor,
    listOnce,
    mayRecover: () => contributions.some(({ failure }) => failure !== undefined && !isPermanent(failure))
  })
  return { levels, contributions, revision, openTo, snapshot }
}

/** Merges listings that are given in registration order, with as little work as one of the `earlier` catalogs allows. */
export const mergeCatalog = (
  contributions: ReadonlyArray<Contribution>,
  revision: number,
  earlier: ReadonlyArray<Catalog | undefined>
): Catalog => {
  const bases = new Set(earlier.flatMap((catalog) => catalog?.levels[0]?.merge ?? []))
  const merge = mergeFrom(new Map(contributions.map(({ provider, entries }) => [provider.name, entries])), [...bases])
  return makeCatalog([{ merge, contributions }], revision, (invoker) => openIn(merge, invoker))
}

/** Lays a child's catalog over its parent's. The child's skills win, whatever their rank. */
export const overlayCatalog = (child: Catalog, parent: Catalog): Catalog => {
  const over = (inherited: Descriptors, invoker: Invoker | undefined): Descriptors =>
    patchFrozen(inherited, {
      removed: child.openTo(undefined).flatMap(({ name }) => firstNamed(inherited, name) ?? []),
      added: child.openTo(invoker)
    })
  const lists = new Map<Invoker | undefined, Descriptors>()
  const openTo: Catalog["openTo"] = (invoker) => {
    const inherited = parent.openTo(invoker)
    const isAll = child.openTo(invoker) === child.openTo(undefined) && inherited === parent.openTo(undefined)
    const key = isAll ? undefined : invoker
    const list = lists.get(key) ?? over(inherited, invoker)
    lists.set(key, list)
    return list
  }
  const listOnce: Behind["listOnce"] = (invoker) => over(behind(parent.snapshot).listOnce(invoker), invoker)
  return makeCatalog([...child.levels, ...parent.levels], child.revision + parent.revision, openTo, listOnce)
}

/** The winner of a name, in any letter case. `plugin:name` gives that plugin's skill, winner or not. */
export const findEntry = ({ levels }: Pick<Catalog, "levels">, requested: string): Entry | undefined => {
  const key = lookupKey(requested)
  const name = key.slice(key.lastIndexOf(":") + 1)
  for (const { merge } of levels) {
    const entry =
      name === key
        ? winnerIn(merge, name)
        : contendersFor(merge.sources, name).find(({ descriptor }) => qualifiedNameOf(descriptor) === key)
    if (entry !== undefined) return entry
  }
  return undefined
}
