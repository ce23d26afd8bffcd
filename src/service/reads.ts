import * as Effect from "effect/Effect"
import type { SkillContent } from "../provider/Provider.js"
import { PolicyKey, type Secured } from "../security/Policy.js"
import { compareText } from "../skill/names.js"
import { normalizeResourcePath } from "../skill/resourcePath.js"
import { type Invoker, isOpenTo, type Resource, type SkillDefinition, type SkillDescriptor } from "../skill/Skill.js"
import {
  DiscoveryNotSupported,
  type GetError,
  InvalidSkill,
  type ListResourcesError,
  ProviderNotFound,
  type ReadResourceError,
  ResourceListingNotSupported,
  SkillNotFound,
  type SourceError
} from "../skill/SkillError.js"
import type { ApprovalError } from "../skill/ToolError.js"
import { type Catalog, findEntry } from "./Catalog.js"
import { describe, type Entry, isStricter, stricterOf } from "./Entry.js"
import { missingSkill, stamp, withRightCall } from "./errors.js"
import { readContent } from "./listing.js"
import { callProvider, getErrorTags } from "./Registration.js"
import type { View } from "./View.js"

/** One read: from which catalog, and for whom. */
export interface Reading {
  readonly view: View
  readonly catalog: Catalog
  readonly invoker: Invoker | undefined
  readonly approveLoad: (skill: SkillDescriptor) => Effect.Effect<void, ApprovalError>
}

export const resolve = ({ catalog, invoker }: Reading, name: string): Effect.Effect<Entry, GetError> => {
  const entry = findEntry(catalog, name)
  return entry && isOpenTo(entry.descriptor, invoker)
    ? Effect.succeed(entry)
    : Effect.fail(missingSkill(catalog, name, invoker))
}

/** Reads the skill afresh. An index can be stale, so the stricter of it and the file decides who may have it. */
export const define = Effect.fnUntraced(function* (
  reading: Reading,
  entry: Entry
): Effect.fn.Return<SkillDefinition, GetError> {
  const listed = entry.descriptor
  const content = yield* Effect.mapError(readContent(entry.provider, entry.locator), (failure) =>
    stamp(failure, listed)
  )
  const access = stricterOf(listed, content)
  if (isStricter(content, listed)) yield* reading.view.remember(entry, access)
  // The name, the tools and the policy are the listed ones, whatever the provider returned this time.
  const { [PolicyKey]: _policy, ...fresh }: SkillContent & Partial<Secured> = content
  const { candidate } = entry
  const descriptor = describe(
    { ...candidate, ...fresh, ...access, name: listed.name, source: listed.source, tools: candidate.tools },
    entry.provider
  )
  if (isOpenTo(descriptor, reading.invoker)) return { ...descriptor, body: content.body }
  return yield* new SkillNotFound({ skill: listed.name })
})

/** Reads a skill for its invoker, with a person's approval where the host asks for one. */
const load = (reading: Reading, entry: Entry): Effect.Effect<SkillDefinition, GetError | ApprovalError> =>
  Effect.tap(define(reading, entry), (skill) =>
    reading.invoker === undefined ? Effect.void : reading.approveLoad(skill)
  )

const malformed = ({ name, provider }: SkillDescriptor, what: string): InvalidSkill =>
  new InvalidSkill({ skill: name, reason: `provider "${provider}" did not return ${what}` })

export const get = (reading: Reading, name: string): Effect.Effect<SkillDefinition, GetError | ApprovalError> =>
  Effect.flatMap(resolve(reading, name), (entry) => load(reading, entry))

export const listResources = Effect.fnUntraced(function* (
  reading: Reading,
  name: string
): Effect.fn.Return<ReadonlyArray<Resource>, ListResourcesError> {
  const entry = yield* resolve(reading, name)
  if (reading.invoker !== undefined) yield* define(reading, entry)
  const { descriptor, provider, locator } = entry
  const list = provider.members.listResources
  if (list === undefined)
    return yield* new ResourceListingNotSupported({ skill: descriptor.name, provider: provider.name })
  const resources = yield* callProvider(provider, [...getErrorTags, "ResourceListingNotSupported"], () =>
    list(locator)
  ).pipe(Effect.mapError((failure) => stamp(failure, descriptor)))
  if (!Array.isArray(resources) || resources.some((each) => typeof each?.path !== "string")) {
    return yield* malformed(descriptor, "a list of files")
  }
  return resources.toSorted((left, right) => compareText(left.path, right.path))
})

export const readResource = Effect.fnUntraced(function* (
  reading: Reading,
  name: string,
  path: string
): Effect.fn.Return<Uint8Array, ReadResourceError | ApprovalError> {
  const entry = yield* resolve(reading, name)
  if (reading.invoker !== undefined) yield* load(reading, entry)
  const { descriptor, provider, locator } = entry
  const expected = [...getErrorTags, "ResourceNotFound", "InvalidResourcePath"]
  const bytes = yield* normalizeResourcePath(path).pipe(
    Effect.flatMap((normal) => callProvider(provider, expected, () => provider.members.readResource(locator, normal))),
    Effect.mapError((failure) =>
      failure._tag === "InvalidResourcePath"
        ? withRightCall(failure, reading.catalog, descriptor, reading.invoker)
        : stamp(failure, descriptor)
    )
  )
  return bytes instanceof Uint8Array ? bytes : yield* malformed(descriptor, "bytes")
})

export const discover = Effect.fnUntraced(function* (
  { catalog: { contributions }, invoker }: Reading,
  provider: string
): Effect.fn.Return<ReadonlyArray<SkillDescriptor>, DiscoveryNotSupported | ProviderNotFound | SourceError> {
  const found = contributions.find((each) => each.provider.name === provider)
  if (found === undefined) {
    return yield* new ProviderNotFound({
      provider,
      known: [...new Set(contributions.map((each) => each.provider.name))]
    })
  }
  if (found.provider.members.discover === undefined) return yield* new DiscoveryNotSupported({ provider })
  if (found.failure !== undefined) return yield* Effect.fail(stamp(found.failure, { provider }))
  return found.entries.map(({ descriptor }) => descriptor).filter((skill) => isOpenTo(skill, invoker))
})
