/**
 * Skills that share a name: which of them are copies of one text, and which of those that lose the name are still
 * offered, as `plugin:name`.
 * @module
 */
import type * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { sha256 } from "../internal/digest.js"
import { perObject } from "../internal/frozen.js"
import { allNamed, firstNamed } from "../internal/sorted.js"
import { MAX_NAME_LENGTH } from "../skill/names.js"
import { qualifiedNameOf, type SkillDescriptor } from "../skill/Skill.js"
import type { Entry } from "./Entry.js"
import { readBodies, textKeyOf } from "./ProviderIndex.js"
import type { Registration } from "./Registration.js"

/** Equal for copies. Only an entry that may be a copy has one. */
const digests = new WeakMap<Entry, string>()

/** All that a listing tells of a file and of who may load it. Nothing for a skill that is made in code. */
const headOf = ({ descriptor }: Entry): string | undefined => {
  const { path, tools, provider, description, frontmatter, modelInvocable, userInvocable, category, load } = descriptor
  if (path === undefined || tools.length > 0) return undefined
  const head = [provider, description, frontmatter, modelInvocable, userInvocable, category, load]
  return Either.getOrUndefined(Either.try(() => JSON.stringify(head)))
}

/** Above this many new entries, one pass over all costs less than a search for each. */
const MAX_SEARCHES = 64

/** The names that several of `entries` have, or at least those of `added`. */
const contestedNames = (entries: ReadonlyArray<Entry>, added: ReadonlyArray<Entry>): Set<string> =>
  new Set(
    (added.length > MAX_SEARCHES
      ? entries.filter(({ name }, at) => name === entries[at + 1]?.name)
      : added.filter(({ name }) => allNamed(entries, name).length > 1)
    ).map(({ name }) => name)
  )

/** Finds the copies among a provider's entries that share a name with a new one. A body is read once, and only if all else is the same. */
export const findCopies = (
  provider: Registration,
  entries: ReadonlyArray<Entry>,
  added: ReadonlyArray<Entry>
): Effect.Effect<void> => {
  const heads = new Map<Entry, string>()
  for (const name of contestedNames(entries, added)) {
    const firsts = new Map<string, Entry>()
    for (const entry of allNamed(entries, name)) {
      const head = headOf(entry)
      if (head === undefined) continue
      const first = firsts.get(head)
      if (first === undefined) firsts.set(head, entry)
      else heads.set(first, head).set(entry, head)
    }
  }
  const keep = (entry: Entry, text: string): void => void digests.set(entry, sha256(heads.get(entry) + text))
  const unread: Array<Entry> = []
  for (const entry of heads.keys()) {
    if (digests.has(entry)) continue
    const key = textKeyOf(entry)
    if (key === undefined) unread.push(entry)
    else keep(entry, key)
  }
  return readBodies(provider, unread, keep)
}

const qualifiedEntries = new WeakMap<SkillDescriptor, Entry>()

/** The entry as it is offered, which is for listing and searching. Every read goes to the entry itself. */
const qualified = perObject((entry: Entry): Entry => {
  const name = qualifiedNameOf(entry.descriptor) ?? entry.name
  const offered = { ...entry, name, descriptor: Object.freeze({ ...entry.descriptor, name }) }
  qualifiedEntries.set(offered.descriptor, offered)
  return offered
})

/** The way back from a descriptor that is offered to its entry among its provider's. */
export const entryFor = (entries: ReadonlyArray<Entry>, skill: SkillDescriptor): Entry | undefined =>
  qualifiedEntries.get(skill) ?? firstNamed(entries, skill.name)

/** A skill that has lost its name to another. */
export interface Loser {
  readonly entry: Entry
  /** It says the same as one that is offered, so nothing is lost. */
  readonly isCopy: boolean
  /** Whether `plugin:name` or `server:name` leads to it, and not to one before it. */
  readonly isReachable: boolean
  /** Its descriptor under the name `plugin:name`, if it is offered so. */
  readonly offered: SkillDescriptor | undefined
}

/** A skill's tools are called by its bare name, and a plugin's name costs a model tokens on every turn. */
const mayBeOffered = ({ descriptor: { plugin, tools } }: Entry): boolean =>
  plugin !== undefined && plugin.length <= MAX_NAME_LENGTH && tools.length === 0

/** What becomes of each but the first of those that bear one name. */
export const losersAmong = ([winner, ...others]: ReadonlyArray<Entry>): Array<Loser> => {
  if (winner === undefined || others.length === 0) return []
  const [names, texts] = [new Set([qualifiedNameOf(winner.descriptor)]), new Set([digests.get(winner)])]
  return others.map((entry) => {
    const [name, digest] = [qualifiedNameOf(entry.descriptor), digests.get(entry)]
    const isReachable = name !== undefined && !names.has(name)
    const isCopy = digest !== undefined && texts.has(digest)
    const offered = isReachable && !isCopy && mayBeOffered(entry) ? qualified(entry).descriptor : undefined
    names.add(name)
    if (offered !== undefined) texts.add(digest)
    return { entry, isCopy, isReachable, offered }
  })
}

/** Those of one name's bearers that are offered as `plugin:name`. */
export const namesakesAmong = (contenders: ReadonlyArray<Entry>): Array<SkillDescriptor> =>
  losersAmong(contenders).flatMap(({ offered }) => offered ?? [])
