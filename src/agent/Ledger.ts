/**
 * Which skills one conversation has loaded, and what that lets its model read and call.
 * @module
 */
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { unreported } from "../skill/files.js"
import { lookupKey } from "../skill/names.js"
import { type Invoker, isBare, isSameSkill, type SkillDescriptor, serverOf } from "../skill/Skill.js"
import type { Access } from "./Access.js"
import { note } from "./markup.js"
import type { LoadedSkill } from "./state.js"
import type { Active, Memory } from "./tools/index.js"
import { identityOf } from "./tools/load.js"

export interface Ledger extends Memory {
  readonly loaded: () => ReadonlyArray<LoadedSkill>
  /** With the skills of MCP servers whose names went to later loads. Adding these in order gives the same ledger. */
  readonly all: () => ReadonlyArray<LoadedSkill>
  readonly add: (skill: LoadedSkill) => void
  readonly clear: () => void
  /** Sets the skills that are in the system prompt. They are the host's choice, and so no part of the state. */
  readonly preload: (skills: ReadonlyArray<LoadedSkill>) => void
  /** Of loaded and preloaded skills. */
  readonly names: () => ReadonlySet<string>
  readonly preloaded: () => ReadonlyArray<LoadedSkill>
}

/** By provider and bare name: `server:name` leads to the skill too, and its bare name may have gone to another. */
const isLoadOf = (load: LoadedSkill, skill: SkillDescriptor): boolean =>
  load.name.slice(load.name.lastIndexOf(":") + 1) === skill.name && isSameSkill(load, identityOf(skill))

type Find = (name: string, invoker: Invoker) => SkillDescriptor | undefined

/** The skill as it is listed now, if it is still the one that was loaded and is still open. */
const currentOf = (find: Find, load: LoadedSkill): Active | undefined => {
  for (const invoker of new Set<Invoker>([load.invoker, "model"])) {
    const skill = find(load.name, invoker)
    if (skill !== undefined && isSameSkill(identityOf(skill), load)) return { skill, invoker }
  }
  return undefined
}

const withOwnKeys = new WeakMap<SkillDescriptor, SkillDescriptor>()

/** A bare listing does not say which tools its skill names, so the file is read, once for each listed version. */
const completed = Effect.fnUntraced(function* (
  { skills, options }: Access,
  listed: SkillDescriptor
): Effect.fn.Return<SkillDescriptor> {
  if (!isBare(listed)) return listed
  const known = withOwnKeys.get(listed)
  if (known !== undefined) return known
  const file = yield* Effect.option(unreported(skills.get(listed.name, { cwd: options.cwd })))
  if (Option.isNone(file) || !isSameSkill(file.value, listed)) return listed
  const { metadata, frontmatter, allowedTools } = file.value
  const skill = Object.freeze({ ...listed, metadata, frontmatter, allowedTools })
  withOwnKeys.set(listed, skill)
  return skill
})

/** Those of these loads that still stand. */
export const currentAmong = Effect.fnUntraced(function* (
  access: Access,
  loads: ReadonlyArray<LoadedSkill>
): Effect.fn.Return<ReadonlyArray<Active>> {
  if (loads.length === 0) return []
  const find = yield* access.finder
  const current = loads.flatMap((load) => currentOf(find, load) ?? [])
  return yield* Effect.forEach(new Map(current.map((each) => [each.skill.name, each])).values(), ({ skill, invoker }) =>
    Effect.map(completed(access, skill), (whole) => ({ skill: whole, invoker }))
  )
})

export const makeLedger = (access: Access): Ledger => {
  const loaded = new Map<string, LoadedSkill>()
  // Their text is still before the model, so their holds last.
  let displaced: ReadonlyArray<LoadedSkill> = []
  const all: Ledger["all"] = () => [...displaced, ...loaded.values()]
  let preloaded = new Map<string, LoadedSkill>()

  /** A model's own load must not close a manual-only skill that the host has preloaded. */
  const entryOf = (name: string): LoadedSkill | undefined => {
    const own = loaded.get(lookupKey(name))
    return own?.invoker === "user" ? own : (preloaded.get(lookupKey(name)) ?? own)
  }

  const add: Ledger["add"] = (skill) => {
    const before = loaded.get(skill.name)
    const kept = before && isSameSkill(before, skill) ? before : undefined
    displaced = displaced.filter((each) => each.name !== skill.name || !isSameSkill(each, skill))
    if (before?.heldTo !== undefined && kept === undefined) displaced = [...displaced, before]
    const { invoker, arguments: given } = kept?.invoker === "user" && skill.invoker === "model" ? kept : skill
    loaded.set(skill.name, { ...skill, invoker, arguments: given, digest: skill.digest ?? kept?.digest })
  }

  const standing: Ledger["standing"] = Effect.fnUntraced(function* (name) {
    const entry = entryOf(name)
    const now = entry && currentOf(yield* access.finder, entry)
    const reader = { invoker: now?.invoker ?? "model", arguments: now && entry?.arguments }
    const held = [...preloaded.values(), ...all()].filter(({ heldTo }) => heldTo !== undefined)
    if (held.length === 0) return reader
    const find = yield* access.finder
    const asListed = (each: string): SkillDescriptor | undefined => find(each, "model") ?? find(each, "user")
    const wanted = asListed(name)
    const hold = entry?.heldTo !== undefined ? entry : wanted && held.findLast((each) => isLoadOf(each, wanted))
    const heldTo = hold?.heldTo
    if (wanted === undefined || serverOf(wanted) === undefined || (hold && isLoadOf(hold, wanted)))
      return { ...reader, heldTo }
    const others = held.filter(({ provider }) => provider !== identityOf(wanted).provider)
    const labels = others.map((each) => {
      const listed = asListed(each.name)
      return (listed && isLoadOf(each, listed) ? serverOf(listed) : undefined) ?? each.provider
    })
    return { ...reader, heldTo, otherServers: [...new Set(labels)] }
  })
  const names: Ledger["names"] = () => new Set([...preloaded.keys(), ...loaded.keys()])
  return {
    add,
    active: Effect.suspend(() =>
      currentAmong(
        access,
        [...names()].flatMap((name) => entryOf(name) ?? [])
      )
    ),
    loaded: () => [...loaded.values()],
    all,
    clear: () => {
      loaded.clear()
      displaced = []
    },
    preload: (skills) => {
      preloaded = new Map(skills.map((skill) => [skill.name, skill]))
    },
    names,
    preloaded: () => [...preloaded.values()],
    standing,
    record: ({ skill, text }) => {
      const isRepeatOf = (before: LoadedSkill | undefined): boolean =>
        skill.digest !== undefined && before?.digest === skill.digest && isSameSkill(before, skill)
      const isPreloaded = isRepeatOf(preloaded.get(skill.name))
      const isRepeat = isPreloaded || isRepeatOf(loaded.get(skill.name))
      if (!isPreloaded) add(skill)
      return isRepeat
        ? note(`The skill "${skill.name}" is already loaded and has not changed. Follow its text above.`)
        : text
    }
  }
}
