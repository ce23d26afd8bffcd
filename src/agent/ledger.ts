import * as Effect from "effect/Effect"
import { lookupKey } from "../skill/names.js"
import { type Invoker, isSameSkill, type SkillDescriptor } from "../skill/Skill.js"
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

  return {
    add,
    current,
    loaded: () => [...loaded.values()],
    clear: () => loaded.clear(),
    standing: (name) =>
      Effect.map(current(name), (now) => ({
        invoker: now?.invoker ?? "model",
        arguments: now && loaded.get(lookupKey(name))?.arguments
      })),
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
