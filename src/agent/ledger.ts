import * as Effect from "effect/Effect"
import { lookupKey } from "../skill/names.js"
import { type Invoker, isSameSkill, type SkillDescriptor, serverOf } from "../skill/Skill.js"
import type { Access } from "./Access.js"
import type { Memory } from "./coreTools.js"
import { identityOf, type LoadedSkill } from "./load.js"
import { note } from "./markup.js"

/** Which skills one conversation has loaded. */
export interface Ledger extends Memory {
  readonly loaded: () => ReadonlyArray<LoadedSkill>
  readonly add: (skill: LoadedSkill) => void
  readonly clear: () => void
  /** The skill as it is listed now, if it is still the one that was loaded and is still open. */
  readonly current: (
    name: string
  ) => Effect.Effect<{ readonly skill: SkillDescriptor; readonly invoker: Invoker } | undefined>
}

export const makeLedger = (access: Access): Ledger => {
  const loaded = new Map<string, LoadedSkill>()

  const add: Ledger["add"] = (skill) => {
    const before = loaded.get(skill.name)
    const kept = before && isSameSkill(before, skill) ? before : undefined
    const { invoker, arguments: given } = kept?.invoker === "user" && skill.invoker === "model" ? kept : skill
    loaded.set(skill.name, { ...skill, invoker, arguments: given, digest: skill.digest ?? kept?.digest })
  }

  const current: Ledger["current"] = Effect.fnUntraced(function* (name) {
    const entry = loaded.get(lookupKey(name))
    if (entry === undefined) return undefined
    for (const invoker of new Set<Invoker>([entry.invoker, "model"])) {
      const skill = yield* access.find(entry.name, invoker)
      if (skill !== undefined && isSameSkill(identityOf(skill), entry)) return { skill, invoker }
    }
    return undefined
  })

  const standing: Ledger["standing"] = Effect.fnUntraced(function* (name) {
    const now = yield* current(name)
    const entry = loaded.get(lookupKey(name))
    const reader = { invoker: now?.invoker ?? "model", arguments: now && entry?.arguments }
    const held = [...loaded.values()].filter(({ heldTo }) => heldTo !== undefined)
    if (held.length === 0) return reader
    const find = yield* access.finder
    const asListed = (each: string): SkillDescriptor | undefined => find(each, "model") ?? find(each, "user")
    const wanted = asListed(name)
    // By the skill and not by its name, since `server:name` leads to it too.
    const same = held.find((each) => each === entry) ?? held.find((each) => wanted && asListed(each.name) === wanted)
    if (same !== undefined) return { ...reader, heldTo: same.heldTo }
    if (wanted === undefined || serverOf(wanted) === undefined) return reader
    const others = held.filter(({ provider }) => provider !== identityOf(wanted).provider)
    const labels = others.map((each) => serverOf(asListed(each.name) ?? {}) ?? each.provider)
    return { ...reader, otherServers: [...new Set(labels)] }
  })
  return {
    add,
    current,
    loaded: () => [...loaded.values()],
    clear: () => loaded.clear(),
    standing,
    record: ({ skill, text }) => {
      const before = loaded.get(skill.name)
      const isRepeat = skill.digest !== undefined && before?.digest === skill.digest && isSameSkill(before, skill)
      add(skill)
      return isRepeat
        ? note(`The skill "${skill.name}" is already loaded and has not changed. Follow its text above.`)
        : text
    }
  }
}
