/**
 * One listed skill, read from its provider. Each answer is checked, and each failure has the names that a caller knows.
 * @module
 */
import * as Effect from "effect/Effect"
import { type Pin, PinKey, type SkillContent } from "../provider/Provider.js"
import { problemWithFields } from "../provider/validate.js"
import { type ListedFile, type ReadTerms, withTerms } from "../skill/files.js"
import { compareText } from "../skill/names.js"
import { pluginRootOf } from "../skill/pluginFiles.js"
import type { SkillDescriptor } from "../skill/Skill.js"
import {
  type GetError,
  InvalidSkill,
  type ListResourcesError,
  type ReadResourceError,
  ResourceListingNotSupported
} from "../skill/SkillError.js"
import type { Entry } from "./Entry.js"
import { callProvider, getErrorTags, type Registration } from "./Registration.js"

const malformed = ({ name, provider }: SkillDescriptor, what: string): InvalidSkill =>
  new InvalidSkill({ skill: name, reason: `provider "${provider}" did not return ${what}` })

/** The skill's current version, if its provider can tell that without fetching a file. */
export const pinOf = ({ provider, locator, descriptor }: Entry): Effect.Effect<Pin | undefined, GetError> => {
  const pin = provider.members[PinKey]
  if (pin === undefined) return Effect.succeed(undefined)
  return Effect.mapError(
    callProvider(provider, getErrorTags, () => pin(locator)),
    (failure) => stamp(failure, descriptor)
  )
}

export const fetchContent = (entry: Entry, pin?: Pin): Effect.Effect<SkillContent, GetError> =>
  Effect.mapError(readContent(entry.provider, (pin ?? entry).locator), (failure) => stamp(failure, entry.descriptor))

export const fetchFileList = Effect.fnUntraced(function* (
  entry: Entry,
  pin: Pin | undefined,
  terms: ReadTerms
): Effect.fn.Return<ReadonlyArray<ListedFile>, ListResourcesError> {
  const { descriptor, provider } = entry
  const list = provider.members.listResources
  if (list === undefined)
    return yield* new ResourceListingNotSupported({ skill: descriptor.name, provider: provider.name })
  const files = yield* callProvider(provider, [...getErrorTags, "ResourceListingNotSupported"], () =>
    withTerms(list((pin ?? entry).locator), {
      audience: terms.audience,
      listsClutter: terms.listsClutter,
      pluginRoot: pluginRootOf(descriptor)
    })
  ).pipe(Effect.mapError((failure) => stamp(failure, descriptor)))
  if (!Array.isArray(files) || files.some((each) => typeof each?.path !== "string"))
    return yield* malformed(descriptor, "a list of files")
  return files.toSorted((left, right) => compareText(left.path, right.path))
})

/** `path` is normalised already. */
export const fetchFile = (
  entry: Entry,
  pin: Pin | undefined,
  path: string,
  { audience }: ReadTerms
): Effect.Effect<Uint8Array, ReadResourceError> => {
  const { descriptor, provider } = entry
  return callProvider(provider, [...getErrorTags, "ResourceNotFound", "InvalidResourcePath"], () =>
    withTerms(provider.members.readResource((pin ?? entry).locator, path), {
      audience,
      pluginRoot: pluginRootOf(descriptor)
    })
  ).pipe(
    Effect.mapError((failure) => stamp(failure, descriptor)),
    Effect.filterOrFail(
      (bytes) => bytes instanceof Uint8Array,
      () => malformed(descriptor, "bytes")
    )
  )
}

/** A provider's error, with the names that the caller knows in place of a locator. */
export const stamp = <E extends Error>(
  failure: E,
  { name, provider }: { readonly name?: string; readonly provider: string }
): E => {
  // Every error that a provider may give is a Schema class, whose constructor takes its fields and drops others.
  const ErrorClass = failure.constructor as { new (fields: object): E; readonly fields?: object }
  if (ErrorClass.fields === undefined) return failure
  const known = Object.entries({ ...failure, provider, ...(name && { skill: name }) }).filter(([key]) =>
    Object.hasOwn(ErrorClass.fields ?? {}, key)
  )
  return new ErrorClass(Object.fromEntries(known))
}

/** Reads a skill afresh, and checks what the provider returned. */
export const readContent = (provider: Registration, locator: string): Effect.Effect<SkillContent, GetError> =>
  Effect.flatMap(
    callProvider(provider, getErrorTags, () => provider.members.get(locator)),
    (content) => {
      const problem = problemWithFields(content, "body")
      return problem === undefined
        ? Effect.succeed(content)
        : new InvalidSkill({ reason: `provider "${provider.name}" returned it malformed: ${problem}` })
    }
  )
