/**
 * Skills made in code, checked, copied and held in memory. `MemoryProvider` and `register` both serve from here.
 * @module
 */
import type * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Predicate from "effect/Predicate"
import type { Secured } from "../security/Policy.js"
import type { SecureSkill } from "../security/SecureSkill.js"
import { claimsRaw } from "../skill/file/fields.js"
import { renderSkillFile, toFrontmatter } from "../skill/file/render.js"
import { exceededFileLimit } from "../skill/files.js"
import { exceedsBytes, type Limits } from "../skill/Limits.js"
import { compareText } from "../skill/names.js"
import { matchPath, normalizeResourcePath, SKILL_FILE } from "../skill/paths.js"
import { InvalidSkill, LimitExceeded, ResourceNotFound, SkillNotFound } from "../skill/SkillError.js"
import {
  type AnyTool,
  bindTool,
  type CodeSkill,
  type ResourceContent,
  type Tool,
  type ToolSkill
} from "../skill/Tool.js"
import type { Candidate, ProviderMembers, SkillContent } from "./Provider.js"
import { problemWithFields } from "./validate.js"

/**
 * A skill made in code that may be served: one without tools, a standard one, or one with a policy.
 * A raw skill does not fit until `SecureSkill.make` has wrapped it.
 */
export type MemorySkill<T extends AnyTool = Tool> =
  | (CodeSkill & { readonly category?: "standard" | undefined; readonly tools?: undefined })
  | ToolSkill<"standard", T>
  | SecureSkill<T>

export interface StoredFile {
  readonly bytes: Uint8Array
  readonly executable: boolean
}

/** A skill that was checked and copied, so that later changes to the host's buffers do not reach it. */
export interface StoredSkill {
  readonly content: SkillContent & Partial<Secured>
  readonly tools: ReadonlyArray<Tool>
  readonly files: ReadonlyMap<string, StoredFile>
}

const encoder = new TextEncoder()

/** A copy of the bytes. Nothing if plain JavaScript gave what is neither text nor bytes. */
export const toStoredFile = (resource: ResourceContent): StoredFile | undefined => {
  if (typeof resource === "string") return { bytes: encoder.encode(resource), executable: false }
  if (resource instanceof Uint8Array) return { bytes: new Uint8Array(resource), executable: false }
  const file = Predicate.hasProperty(resource, "content") ? toStoredFile(resource.content) : undefined
  return file && { bytes: file.bytes, executable: resource.executable === true }
}

const skillFileOf = ({ content }: StoredSkill): Uint8Array => encoder.encode(renderSkillFile(content))

export const storeSkill = (
  skill: MemorySkill<AnyTool>,
  limits: Limits,
  services: Context.Context<never>
): Either.Either<StoredSkill, InvalidSkill | LimitExceeded> => {
  const name = Predicate.hasProperty(skill, "name") && Predicate.isString(skill.name) ? skill.name : undefined
  const invalid = (reason: string): Either.Either<never, InvalidSkill> =>
    Either.left(new InvalidSkill({ skill: name, reason }))
  const tooLarge = (part: string, limit: keyof Limits, maximum = limits[limit]): Either.Either<never, LimitExceeded> =>
    Either.left(new LimitExceeded({ subject: `${part} of skill "${name}"`, limit, maximum }))

  const problem = problemWithFields(skill, "body")
  if (problem !== undefined) return invalid(problem)
  const { resources = {}, tools = [], ...fields } = skill
  if (exceedsBytes(fields.description, limits.frontmatterBytes)) return tooLarge("The description", "frontmatterBytes")
  if (exceedsBytes(fields.body, limits.skillFileBytes)) return tooLarge("The body", "skillFileBytes")
  if (!Predicate.isRecord(resources)) return invalid("its resources must be an object, from path to content")
  const entries = Object.entries<ResourceContent>(resources).sort(([left], [right]) => compareText(left, right))
  const exceeded = exceededFileLimit(Object.keys(resources), limits)
  if (exceeded !== undefined) return tooLarge("The number of files", "filesPerSkill", exceeded)

  const files = new Map<string, StoredFile>()
  for (const [given, resource] of entries) {
    const path = normalizeResourcePath(given)
    if (Either.isLeft(path)) return invalid(`its resource "${path.left.path}" is refused, because ${path.left.reason}`)
    if (path.right === SKILL_FILE || files.has(path.right)) return invalid(`it has two files at "${path.right}"`)
    const file = toStoredFile(resource)
    if (file === undefined) return invalid(`its resource "${given}" must be text or bytes`)
    if (file.bytes.length > limits.resourceBytes) return tooLarge(`The file "${given}"`, "resourceBytes")
    files.set(path.right, file)
  }
  const content = claimsRaw(fields) ? { ...fields, category: "raw" as const } : fields
  return Either.right({
    content: { ...content, frontmatter: toFrontmatter(content) },
    tools: tools.map((tool) => bindTool(tool, services)),
    files
  })
}

/** Skills in the order of their arrival, and the provider members that serve them. */
interface MemoryStore {
  readonly members: Pick<ProviderMembers, "get" | "readResource" | "listResources" | "text" | "tools">
  readonly candidates: () => ReadonlyArray<Candidate>
  /** Gives back the function that removes this skill, and no other of its name. */
  readonly add: (skill: StoredSkill, locator: string) => () => void
}

export const makeMemoryStore = (): MemoryStore => {
  const held = new Map<string, StoredSkill>()

  const candidates = new Set<Candidate>()
  const find = (locator: string): Effect.Effect<StoredSkill, SkillNotFound> =>
    Effect.suspend(() => {
      const found = held.get(locator)
      return found ? Effect.succeed(found) : new SkillNotFound({ skill: locator })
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
    candidates: () => [...candidates],
    add: (skill, locator) => {
      const { body: _body, ...fields } = skill.content
      const candidate = Object.freeze({ ...fields, locator, tools: skill.tools.length > 0 ? skill.tools : undefined })
      held.set(locator, skill)
      candidates.add(candidate)
      return () => void (held.delete(locator) && candidates.delete(candidate))
    }
  }
}
