/**
 * The skills that one cwd sees: the listings of its providers, merged so that each name has one winner. A
 * plugin's skill that loses is a namesake, which an invoker is offered as `plugin:name`.
 *
 * A catalog is patched from an earlier one, for the names that differ. A child's catalog is no copy of its parent's:
 * it looks among its own skills and then its parent's. Whatever needs every skill is computed when it is first asked for.
 * @module
 */
import { once, perObject, printingValues } from "../internal/frozen.js"
import { allNamed, type Delta, diff, firstNamed, patch } from "../internal/sorted.js"
import { FixtureKey } from "../provider/Provider.js"
import { warning } from "../skill/Diagnostic.js"
import { aliasOf, byName, lookupKey, slug } from "../skill/names.js"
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
import { reportHostTools, type Toolset, toolsBehind } from "./HostTools.js"
import { hasGuards, type Offer, wordsWithoutEffect } from "./HostWord.js"
import type { Listing } from "./Listing.js"
import { losersAmong, namesakesAmong } from "./namesakes.js"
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
  /** By their names, which are `plugin:name`. */
  readonly namesakes: Descriptors
  /** The winners that declare another name. */
  readonly aliased: Descriptors
  /** The winners and namesakes that each invoker may see, once that has been asked for. */
  readonly open: Map<Invoker, Descriptors>
  /** What each invoker last searched, in this merge or in one that it was patched from. */
  readonly corpora: Map<Invoker, Corpus>
}

export interface Catalog {
  /** Its service's own first, and then each ancestor's. */
  readonly levels: ReadonlyArray<{ readonly merge: Merge; readonly contributions: ReadonlyArray<Contribution> }>
  readonly contributions: ReadonlyArray<Contribution>
  readonly revision: number
  /** Its own service's, for inherited skills too. */
  readonly toolset: Toolset
  /** The winners, or the winners and namesakes that an invoker may see: the same array on every call. */
  readonly openTo: (invoker: Invoker | undefined) => Descriptors
  readonly snapshot: Snapshot
}

/** Those that bear a name, the winner first. The sort is stable, so registration order breaks ties. */
const contendersFor = (sources: Merge["sources"], name: string): Array<Entry> =>
  [...sources.values()].flatMap((entries) => allNamed(entries, name)).sort(byPrecedence)

/** The same across services, a child's before its parent's. */
const contendersIn = (levels: Catalog["levels"], name: string): Array<Entry> =>
  levels.flatMap(({ merge }) => contendersFor(merge.sources, name))

/** Calls `use` with each name's bearers. */
const forEachName = (sorted: ReadonlyArray<Entry>, use: (winner: Entry, contenders?: Array<Entry>) => void): void => {
  for (let at = 0, winner = sorted[0]; winner !== undefined; winner = sorted[at]) {
    const contenders = sorted[at + 1]?.name === winner.name ? allNamed(sorted, winner.name) : undefined
    use(winner, contenders)
    at += contenders?.length ?? 1
  }
}

/** All that is offered of one name's bearers. */
const offeredAmong = (contenders: ReadonlyArray<Entry>): Array<SkillDescriptor> =>
  contenders[0] === undefined ? [] : [contenders[0].descriptor, ...namesakesAmong(contenders)]

const isNamesake = ({ name }: SkillDescriptor): boolean => name.includes(":")
const isWinner = (skill: SkillDescriptor): boolean => !isNamesake(skill)
const hasAlias = (skill: SkillDescriptor): boolean => aliasOf(skill) !== undefined

const patchFrozen = (skills: Descriptors, delta: Delta<SkillDescriptor>): Descriptors =>
  Object.freeze(patch(skills, delta, byName))

const partOf = (
  { removed, added }: Delta<SkillDescriptor>,
  belongs: (skill: SkillDescriptor) => boolean
): Delta<SkillDescriptor> => ({ removed: removed.filter(belongs), added: added.filter(belongs) })

const inPrecedence = (sources: Merge["sources"]): ReadonlyArray<Entry> => {
  const filled = [...sources.values()].filter(({ length }) => length > 0)
  return filled.length === 1 ? (filled[0] ?? []) : filled.flat().sort(byPrecedence)
}

/** The entry behind the winner of a name. */
const winnerIn = ({ sources, winners }: Merge, name: string): Entry | undefined => {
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
  const open =
    merge.open.get(invoker) ?? openAmong(patchFrozen(merge.winners, { removed: [], added: merge.namesakes }), invoker)
  merge.open.set(invoker, open)
  return open
}

/** The entries that one merge has and the other lacks. */
const changedEntries = (before: Merge["sources"], after: Merge["sources"]): ReadonlyArray<Entry> =>
  [...new Set([...before.keys(), ...after.keys()])].flatMap((provider) => {
    const { removed, added } = diff(before.get(provider) ?? [], after.get(provider) ?? [])
    return removed.concat(added)
  })

const mergeAll = (sources: Merge["sources"], corpora: Merge["corpora"]): Merge => {
  const [winners, namesakes]: [Array<SkillDescriptor>, Array<SkillDescriptor>] = [[], []]
  forEachName(inPrecedence(sources), ({ descriptor }, contenders) => {
    winners.push(descriptor)
    if (contenders) for (const namesake of namesakesAmong(contenders)) namesakes.push(namesake)
  })
  const aliased = winners.filter(hasAlias)
  return {
    sources,
    winners: Object.freeze(winners),
    namesakes: namesakes.sort(byName),
    aliased,
    open: new Map(),
    corpora
  }
}

/** What a merge offers of one name's bearers. */
const offeredIn = ({ sources, winners, namesakes }: Merge, name: string): Array<SkillDescriptor> => [
  ...allNamed(winners, name),
  ...contendersFor(sources, name).flatMap(
    ({ descriptor }) => firstNamed(namesakes, qualifiedNameOf(descriptor) ?? name) ?? []
  )
]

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

  const names = [...new Set(changed.map((entry) => entry.name))]
  const was = new Set(names.flatMap((name) => offeredIn(base, name)))
  const delta = diff(
    [...was],
    names.flatMap((name) => offeredAmong(contendersFor(sources, name)))
  )
  const ofWinners = partOf(delta, isWinner)
  const winners = patchFrozen(base.winners, ofWinners)
  const open = Array.from(base.open, ([invoker, before]): [Invoker, Descriptors] => {
    const isOpen = (skill: SkillDescriptor): boolean => isOpenTo(skill, invoker)
    if (before === base.winners && delta.added.every((each) => isWinner(each) && isOpen(each)))
      return [invoker, winners]
    return [invoker, patchFrozen(before, partOf(delta, isOpen))]
  })
  const namesakes = patchFrozen(base.namesakes, partOf(delta, isNamesake))
  const aliased = patchFrozen(base.aliased, partOf(ofWinners, hasAlias))
  return { sources, winners, namesakes, aliased, open: new Map(open), corpora }
}

const statusOf = (
  { provider, failure, cannotList, searched, release }: Contribution,
  inherited: boolean
): ProviderStatus => ({
  name: provider.name,
  supportsDiscovery: cannotList === undefined,
  supportsResourceListing: provider.members.listResources !== undefined,
  supportsChangeFeed: provider.members.changes !== undefined,
  complete: failure === undefined,
  inherited,
  searched,
  ...(release !== undefined && { release })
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
  contributions: Catalog["contributions"],
  toolset: Toolset
): Pick<Snapshot, "shadowed" | "diagnostics"> => {
  const shadowed: Array<ShadowedSkill> = []
  const diagnostics = contributions
    .flatMap((each) => each.diagnostics())
    .concat(wordsWithoutEffect(offersOf(contributions)))
  forEachName(allEntries({ levels }), (first, contenders) => {
    const { name, descriptor: winner } = first
    diagnostics.push(...reportHostTools(toolset, first))
    // A source that withholds a skill has said why.
    if (winner.withheld && winner.withheldBecause === undefined)
      diagnostics.push(warning("withheld", `"${name}" ${whyWithheld(winner)}`, { path: shownPathOf(winner) }))
    if (contenders === undefined) return
    const { provider, source, path } = winner
    const shadowedBy = Object.freeze(path === undefined ? { provider, source } : { provider, source, path })
    for (const { entry, isCopy, isReachable } of losersAmong(contenders)) {
      const { descriptor } = entry
      const at = { path: shownPathOf(descriptor) }
      shadowed.push(Object.freeze({ ...descriptor, shadowedBy }))
      if (isCopy) continue
      const message = `"${name}" from provider "${descriptor.provider}" is shadowed by ${shownPathOf(winner) ?? `the one from provider "${provider}"`}.`
      diagnostics.push(warning("shadowed", `${message} ${cureForShadow(descriptor, isReachable)}`, at))
    }
  })
  return { shadowed, diagnostics }
}

const makeCatalog = (
  { levels, revision, toolset }: Pick<Catalog, "levels" | "revision" | "toolset">,
  openTo: Catalog["openTo"],
  listOnce: Behind["listOnce"] = openTo
): Catalog => {
  const contributions = levels.flatMap((level) => level.contributions)
  const providers = levels.flatMap((level, depth) => level.contributions.map((each) => statusOf(each, depth > 0)))
  const report = once(() => reportOn(levels, contributions, toolset))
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
    find: (name) => findOffered({ levels }, name),
    isFixture: ({ name }) => FixtureKey in (findEntry({ levels }, name)?.candidate ?? {}),
    listOnce,
    ...toolsBehind(toolset, (name) => findEntry({ levels }, name)),
    mayRecover: () => contributions.some(({ failure }) => failure !== undefined && !isPermanent(failure))
  })
  return { levels, contributions, revision, toolset, openTo, snapshot }
}

/** Merges listings that are given in registration order, with as little work as one of the `earlier` catalogs allows. */
export const mergeCatalog = (
  contributions: ReadonlyArray<Contribution>,
  revision: number,
  toolset: Toolset,
  earlier: ReadonlyArray<Catalog | undefined>
): Catalog => {
  const bases = new Set(earlier.flatMap((catalog) => catalog?.levels[0]?.merge ?? []))
  const merge = mergeFrom(new Map(contributions.map(({ provider, entries }) => [provider.name, entries])), [...bases])
  return makeCatalog({ levels: [{ merge, contributions }], revision, toolset }, (invoker) => openIn(merge, invoker))
}

/** How the skills of the services `above` change what those `below` offer, for each name that both have. */
export const coveredBy = (above: Catalog["levels"], below: Catalog["levels"]): Delta<SkillDescriptor> => {
  const [before, after]: [Array<Descriptors>, Array<Descriptors>] = [[], []]
  for (const name of new Set(above.flatMap(({ merge }) => merge.winners.map((skill) => skill.name)))) {
    if (!below.some(({ merge }) => firstNamed(merge.winners, name))) continue
    const [own, inherited] = [contendersIn(above, name), contendersIn(below, name)]
    const losers = losersAmong([...own, ...inherited]).slice(own.length - 1)
    before.push(offeredAmong(inherited))
    after.push(losers.flatMap(({ offered }) => offered ?? []))
  }
  return diff(before.flat(), after.flat())
}

/** Lays a child's catalog over its parent's. The child's skills win, whatever their rank. */
export const overlayCatalog = (child: Catalog, parent: Catalog): Catalog => {
  const covered = once(() => coveredBy(child.levels, parent.levels))
  const over = (inherited: Descriptors, invoker: Invoker | undefined): Descriptors => {
    const { removed, added } = covered()
    const namesakes = invoker === undefined ? [] : added.filter((skill) => isOpenTo(skill, invoker))
    return patchFrozen(inherited, { removed, added: [...child.openTo(invoker), ...namesakes] })
  }
  const lists = new Map<Invoker | undefined, Descriptors>()
  const openTo: Catalog["openTo"] = (invoker) => {
    const inherited = parent.openTo(invoker)
    const isAll = child.openTo(invoker) === child.openTo(undefined) && inherited === parent.openTo(undefined)
    const key = isAll && covered().added.length === 0 ? undefined : invoker
    const list = lists.get(key) ?? over(inherited, invoker)
    lists.set(key, list)
    return list
  }
  const listOnce: Behind["listOnce"] = (invoker) => over(behind(parent.snapshot).listOnce(invoker), invoker)
  const [levels, revision] = [[...child.levels, ...parent.levels], child.revision + parent.revision]
  return makeCatalog({ levels, revision, toolset: child.toolset }, openTo, listOnce)
}

/** An alias that several skills declare is for the one that is named after it, or else for none. */
const byAlias = perObject((aliased: Descriptors) => {
  const names = new Map<string, string | undefined>()
  for (const skill of aliased) {
    const alias = aliasOf(skill) ?? ""
    if (!names.has(alias) || skill.name === slug(alias)) names.set(alias, skill.name)
    else if (names.get(alias) !== slug(alias)) names.set(alias, undefined)
  }
  return names
})

const winnerAcross = (levels: Catalog["levels"], name: string): Entry | undefined =>
  levels.reduce<Entry | undefined>((found, { merge }) => found ?? winnerIn(merge, name), undefined)

/** Only a winner answers to its alias, so that no alias leads round the skill that shadows it. */
const winnerDeclaring = (levels: Catalog["levels"], alias: string): Entry | undefined => {
  for (const { merge } of levels) {
    const name = byAlias(merge.aliased).get(alias)
    const winner = name === undefined ? undefined : winnerAcross(levels, name)
    if (winner && aliasOf(winner.descriptor) === alias) return winner
  }
  return undefined
}

/**
 * The winner of a name, in any letter case. `plugin:name` gives that plugin's skill, winner or not. A name that is
 * neither may be the one that a winner declares.
 */
export const findEntry = ({ levels }: Pick<Catalog, "levels">, requested: string): Entry | undefined => {
  const key = lookupKey(requested)
  const name = key.slice(key.lastIndexOf(":") + 1)
  const named =
    name === key
      ? winnerAcross(levels, name)
      : contendersIn(levels, name).find(({ descriptor }) => qualifiedNameOf(descriptor) === key)
  return named ?? winnerDeclaring(levels, key)
}

/** The skill that `findEntry` gives, under the name by which it is offered. */
export const findOffered = ({ levels }: Pick<Catalog, "levels">, requested: string): SkillDescriptor | undefined => {
  const entry = findEntry({ levels }, requested)
  if (entry === undefined || entry === winnerAcross(levels, entry.name)) return entry?.descriptor
  return losersAmong(contendersIn(levels, entry.name)).find((each) => each.entry === entry)?.offered ?? entry.descriptor
}
