import * as Effect from "effect/Effect"
import { matchPath, SKILL_FILE } from "../skill/resourcePath.js"
import { ResourceNotFound, SkillNotFound } from "../skill/SkillError.js"
import { type StoredSkill, skillFileOf } from "./memorySkill.js"
import type { Candidate } from "./Provider.js"
import type { ProviderMembers } from "./providerLayer.js"

/** Skills in the order of their arrival, and the provider members that serve them. */
export interface MemoryStore {
  readonly members: Pick<ProviderMembers, "get" | "readResource" | "listResources" | "text" | "tools">
  readonly candidates: () => ReadonlyArray<Candidate>
  /** Gives back the function that removes this skill, and no other of its name. */
  readonly add: (skill: StoredSkill, locator: string) => () => void
}

export const makeMemoryStore = (): MemoryStore => {
  const held = new Map<string, { readonly skill: StoredSkill; readonly candidate: Candidate }>()

  const find = (locator: string): Effect.Effect<StoredSkill, SkillNotFound> =>
    Effect.suspend(() => {
      const found = held.get(locator)
      return found ? Effect.succeed(found.skill) : new SkillNotFound({ skill: locator })
    })

  const read = (skill: StoredSkill, path: string): Effect.Effect<Uint8Array, ResourceNotFound> => {
    if (path === SKILL_FILE) return Effect.succeed(skillFileOf(skill))
    const file = skill.files.get(path) ?? skill.files.get(matchPath(path, [...skill.files.keys()]) ?? path)
    return file ? Effect.succeed(file.bytes.slice()) : new ResourceNotFound({ path })
  }

  return {
    members: {
      get: (locator) => Effect.map(find(locator), ({ content }) => content),
      readResource: (locator, path) => Effect.flatMap(find(locator), (skill) => read(skill, path)),
      listResources: (locator) =>
        Effect.map(find(locator), ({ files }) =>
          Array.from(files, ([path, { bytes, executable }]) => ({ path, size: bytes.length, executable }))
        ),
      text: (locator) => Effect.map(find(locator), ({ content }) => content.body),
      tools: (locator) => Effect.map(find(locator), ({ tools }) => tools)
    },
    candidates: () => Array.from(held.values(), ({ candidate }) => candidate),
    add: (skill, locator) => {
      const { body: _body, ...fields } = skill.content
      held.set(locator, {
        skill,
        candidate: Object.freeze({ ...fields, locator, tools: skill.tools.length > 0 ? skill.tools : undefined })
      })
      return () => void held.delete(locator)
    }
  }
}
