/**
 * Reading one skill of a catalog for one reader: its text, its list of files, or one file. This is where the reader
 * meets the host's restrictions, and where a person is asked if the host wants that.
 * @module
 */
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { sha256 } from "../internal/digest.js"
import type { Lru } from "../internal/Lru.js"
import { percentDecoded } from "../internal/text.js"
import { originalNameOf, type Pin, PinKey, type SkillContent } from "../provider/Provider.js"
import type { Subject } from "../security/approval.js"
import { PolicyKey, type Secured } from "../security/Policy.js"
import { type ReadTerms, selectFiles, whyClosed } from "../skill/files.js"
import { BELONGS_TO_ANOTHER, foldPath, normalizeResourcePath, SKILL_FILE } from "../skill/paths.js"
import { isPluginFile, pathInPlugin } from "../skill/pluginFiles.js"
import {
  type Invoker,
  isOpenTo,
  type Resource,
  type SkillDefinition,
  type SkillDescriptor,
  type SkillOrigin,
  serverOf
} from "../skill/Skill.js"
import {
  changedSince,
  type DiscoveryNotSupported,
  type GetError,
  InvalidResourcePath,
  type ListResourcesError,
  ProviderNotFound,
  type ReadResourceError,
  SkillAccessDenied,
  SkillChanged,
  SkillNotFound,
  SkillUnavailable,
  type SourceError
} from "../skill/SkillError.js"
import type { CallContext } from "../skill/Tool.js"
import type { ApprovalError } from "../skill/ToolError.js"
import { type Catalog, findEntry } from "./Catalog.js"
import type { CatalogCache } from "./CatalogCache.js"
import type { Decisions } from "./decisions.js"
import { describe, type Entry, isStricter, stricterOf } from "./Entry.js"
import { isTrustedByName } from "./HostWord.js"
import { agreesWith, definitionDigestOf, type Manifest, makeManifest } from "./Manifest.js"
import { fetchContent, fetchFile, fetchFileList, pinOf, stamp } from "./providerCalls.js"
import { withRightCall } from "./redirect.js"
import { missingSkill } from "./Snapshot.js"

/** One read: from which catalog, and for whom. */
export interface Read {
  readonly cache: CatalogCache
  readonly catalog: Catalog
  readonly invoker: Invoker | undefined
  readonly heldTo: string | undefined
  /** With its audience filled in. */
  readonly terms: ReadTerms
  readonly decisions: Decisions
  /** The latest manifest of each skill that needed one. */
  readonly manifests: Lru<Manifest>
  readonly context: () => CallContext
}

export const resolve = ({ catalog, invoker }: Read, name: string): Effect.Effect<Entry, GetError> => {
  const entry = findEntry(catalog, name)
  if (entry && isOpenTo(entry.descriptor, invoker)) return Effect.succeed(entry)
  const missing = missingSkill(catalog.snapshot, name, catalog.openTo(invoker))
  const outage = catalog.contributions.find(({ failure }) => failure !== undefined)?.failure
  // The cause may hold an address, so it is for the host alone.
  return Effect.fail(
    missing._tag === "SkillUnavailable" && outage !== undefined && invoker === undefined
      ? new SkillUnavailable({
          ...missing,
          reason: `${missing.reason}: ${"reason" in outage ? outage.reason : outage.message}`
        })
      : missing
  )
}

/** Reads the skill afresh. An index can be stale, so the stricter of it and the file decides who may have it. */
export const define = Effect.fnUntraced(function* (
  read: Read,
  entry: Entry,
  pin?: Pin
): Effect.fn.Return<SkillDefinition, GetError> {
  const listed = entry.descriptor
  const content = yield* fetchContent(entry, pin)
  const access = stricterOf(listed, content)
  if (isStricter(content, listed)) yield* read.cache.remember(entry, access)
  // The name, the tools and the policy are the listed ones, whatever the provider returned this time.
  const { [PolicyKey]: _policy, ...fresh }: SkillContent & Partial<Secured> = content
  const { candidate } = entry
  const descriptor = describe(
    {
      ...candidate,
      ...fresh,
      ...access,
      name: listed.name,
      source: listed.source,
      plugin: listed.plugin,
      tools: candidate.tools
    },
    entry.provider
  )
  if (!isOpenTo(descriptor, read.invoker)) return yield* new SkillNotFound({ skill: listed.name })
  return { ...descriptor, body: content.body, ...(pin && serverOf(listed) !== undefined && { digest: pin.digest }) }
})

/** Whether a person must agree before a skill's scripts run. An MCP server's are a stranger's code. */
export const scriptsNeedConsent = ({ descriptor, provider, candidate }: Entry): boolean =>
  serverOf(descriptor) !== undefined && !isTrustedByName(provider.host, descriptor, originalNameOf(candidate))

/** Tells one version of one skill from every other. */
export const versionOf = ({ provider, locator }: Entry, pin: Pin | undefined): string =>
  sha256(JSON.stringify([provider.name, locator, pin?.digest]))

/** The one version that all of a read comes from, where something is bound to it. */
const pinFor = Effect.fnUntraced(function* (
  { invoker, heldTo, terms }: Read,
  entry: Entry
): Effect.fn.Return<Pin | undefined, GetError> {
  const { descriptor } = entry
  const isBound =
    (heldTo ?? terms.allowedVersion) !== undefined ||
    serverOf(descriptor) !== undefined ||
    (invoker !== undefined && descriptor.load === "REQUIRES_HITL")
  const pin = isBound ? yield* pinOf(entry) : undefined
  if (heldTo !== undefined && heldTo !== pin?.digest) return yield* changedSince("it was loaded", descriptor.name)
  const needsLeave = terms.allowedVersion !== undefined || (terms.audience === "script" && scriptsNeedConsent(entry))
  if (needsLeave && terms.allowedVersion !== versionOf(entry, pin))
    return yield* changedSince("its scripts were approved", descriptor.name)
  return pin
})

/** The source may have moved on since it was last listed. A read that is held to nothing then starts once more. */
const onCurrentVersion = <A, E>(
  read: Read,
  name: string,
  use: (entry: Entry, pin: Pin | undefined) => Effect.Effect<A, E>
): Effect.Effect<A, E | GetError> =>
  Effect.flatMap(resolve(read, name), (entry) => {
    const attempt = Effect.flatMap(pinFor(read, entry), (pin) => use(entry, pin))
    const isOutdated = (failure: unknown): boolean =>
      failure instanceof SkillChanged && entry.provider.members[PinKey] !== undefined
    const outcome = Effect.catchIf(attempt, isOutdated, () => attempt)
    if (read.invoker === undefined && read.terms.audience === "host") return outcome
    return Effect.tapError(outcome, (failure) =>
      failure instanceof SkillUnavailable || failure instanceof SkillAccessDenied
        ? entry.provider.log.readFailed(failure)
        : Effect.void
    )
  })

export const subjectOf = ({ name, provider, source, path }: SkillDescriptor, digest: string): Subject => ({
  skill: name,
  provider,
  source,
  digest,
  input: path === undefined ? {} : { path }
})

const manifestKey = ({ provider, locator }: Entry): string => `${provider.name} ${locator}`

/** Reads the whole skill, and has it approved as it is now. */
const approveAfresh = Effect.fnUntraced(function* (
  { manifests, decisions, context }: Read,
  entry: Entry,
  skill: SkillDefinition
): Effect.fn.Return<Manifest, GetError | ApprovalError> {
  const manifest = yield* makeManifest(entry, skill)
  manifests.set(manifestKey(entry), manifest, 1 + (manifest.files?.size ?? 0))
  yield* decisions.seekConsent(subjectOf(skill, manifest.digest), context())
  return manifest
})

/** Reads a skill for its invoker. With a pin, a person is asked before anything is fetched, and else it is left to ask. */
const load = Effect.fnUntraced(function* (
  read: Read,
  entry: Entry,
  pin: Pin | undefined
): Effect.fn.Return<{ readonly skill: SkillDefinition; readonly needsManifest: boolean }, GetError | ApprovalError> {
  const isGuarded = ({ load }: SkillDescriptor): boolean => read.invoker !== undefined && load === "REQUIRES_HITL"
  const approve = (skill: SkillDescriptor): Effect.Effect<void, ApprovalError> =>
    pin && isGuarded(skill)
      ? read.decisions.seekConsent(subjectOf(entry.descriptor, pin.digest), read.context())
      : Effect.void
  yield* approve(entry.descriptor)
  const skill = yield* define(read, entry, pin)
  // Its own file may ask for more than its listing did.
  yield* approve(skill)
  return { skill, needsManifest: pin === undefined && isGuarded(skill) }
})

export const get = (read: Read, name: string): Effect.Effect<SkillDefinition, GetError | ApprovalError> =>
  onCurrentVersion(
    read,
    name,
    Effect.fnUntraced(function* (entry, pin) {
      const { skill, needsManifest } = yield* load(read, entry, pin)
      if (needsManifest) yield* approveAfresh(read, entry, skill)
      return skill
    })
  )

/** An MCP server lists a nested skill's files with its parent's, which must be no way round that skill's restrictions. */
const closedFoldersOf = ({ catalog, invoker, terms }: Read, { descriptor, provider }: Entry): Array<string> => {
  if (terms.audience === "host" || serverOf(descriptor) === undefined || descriptor.path === undefined) return []
  const folder = descriptor.path.slice(0, -SKILL_FILE.length)
  const isInside = ({ path }: SkillOrigin): boolean => path !== descriptor.path && path?.startsWith(folder) === true
  const isClosed = (nested: SkillDescriptor): boolean =>
    invoker === undefined ? nested.exportable === false : !isOpenTo(nested, invoker) || nested.load === "REQUIRES_HITL"
  const listing = catalog.contributions.find((each) => each.provider === provider)
  return [
    ...(listing?.entries ?? []).map((each) => each.descriptor).filter((each) => isInside(each) && isClosed(each)),
    ...(listing?.leftOut() ?? []).filter(isInside)
  ].map(({ path = "" }) => percentDecoded(path.slice(folder.length, -SKILL_FILE.length)))
}

export const listResources = (read: Read, name: string): Effect.Effect<ReadonlyArray<Resource>, ListResourcesError> =>
  onCurrentVersion(
    read,
    name,
    Effect.fnUntraced(function* (entry, pin) {
      // Listing cannot ask a person, so it fetches nothing from a server that is theirs to allow.
      const isUnapproved = serverOf(entry.descriptor) !== undefined && entry.descriptor.load === "REQUIRES_HITL"
      if (read.invoker !== undefined && !read.terms.fetchesNothing && !isUnapproved) yield* define(read, entry, pin)
      return selectFiles(yield* fetchFileList(entry, pin, read.terms), read.terms, closedFoldersOf(read, entry))
    })
  )

const pathFor = ({ descriptor }: Entry, given: string): Either.Either<string, InvalidResourcePath> => {
  const inPlugin = pathInPlugin(descriptor, given)
  return inPlugin === undefined ? normalizeResourcePath(given) : Either.right(inPlugin)
}

/** The file's one spelling, if this reader may have it. */
const admitPath = (read: Read, entry: Entry, given: string): Either.Either<string, InvalidResourcePath> =>
  Either.flatMap(pathFor(entry, given), (path) => {
    const reason = whyClosed(path, read.terms)
    if (reason !== undefined) return Either.left(new InvalidResourcePath({ path: given, reason }))
    return closedFoldersOf(read, entry).some((folder) => foldPath(path).startsWith(foldPath(folder)))
      ? Either.left(new InvalidResourcePath({ path: given, reason: BELONGS_TO_ANOTHER }))
      : Either.right(path)
  })

/** A skill from one MCP server must not have the model read from another unseen, so each such read is asked about. */
const approveAcrossServers = Effect.fnUntraced(function* (
  { terms: { otherServers = [] }, decisions, context }: Read,
  entry: Entry,
  pin: Pin | undefined,
  path: string
): Effect.fn.Return<void, ApprovalError> {
  if (otherServers.length === 0) return
  const input = { path, server: serverOf(entry.descriptor), whileFollowing: otherServers }
  const subject: Subject = { ...subjectOf(entry.descriptor, versionOf(entry, pin)), action: "read", input }
  yield* decisions.seekApproval(subject, context())
})

/** A file of a skill whose approval rests on a manifest. Any difference from that means asking again. */
const readApproved = Effect.fnUntraced(function* (
  read: Read,
  entry: Entry,
  skill: SkillDefinition,
  given: string
): Effect.fn.Return<Uint8Array, ReadResourceError | ApprovalError> {
  const known = read.manifests.get(manifestKey(entry))
  const isApproved =
    known?.definition === definitionDigestOf(skill) &&
    read.decisions.hasConsent(subjectOf(skill, known.digest), read.context())
  const manifest = isApproved ? known : yield* approveAfresh(read, entry, skill)
  const path = yield* admitPath(read, entry, given)
  const bytes = yield* fetchFile(entry, undefined, path, read.terms)
  // A plugin's shared files are no part of any one skill, or of its approval.
  if (isPluginFile(path) || agreesWith(manifest, path, bytes)) return bytes
  const agrees = agreesWith(yield* approveAfresh(read, entry, skill), path, bytes)
  return agrees === false ? yield* changedSince("it was approved", skill.name) : bytes
})

export const readResource = (
  read: Read,
  name: string,
  given: string
): Effect.Effect<Uint8Array, ReadResourceError | ApprovalError> =>
  onCurrentVersion(read, name, (entry, pin) =>
    Effect.gen(function* () {
      yield* approveAcrossServers(read, entry, pin, given)
      const loaded = read.invoker === undefined ? undefined : yield* load(read, entry, pin)
      if (loaded?.needsManifest) return yield* readApproved(read, entry, loaded.skill, given)
      return yield* fetchFile(entry, pin, yield* admitPath(read, entry, given), read.terms)
    }).pipe(
      Effect.catchTag("InvalidResourcePath", (refusal) =>
        withRightCall(refusal, read.catalog, entry.descriptor, read.invoker)
      )
    )
  )

export const discover = Effect.fnUntraced(function* (
  { catalog: { contributions }, invoker }: Read,
  provider: string
): Effect.fn.Return<ReadonlyArray<SkillDescriptor>, DiscoveryNotSupported | ProviderNotFound | SourceError> {
  const found = contributions.find((each) => each.provider.name === provider)
  if (found === undefined) {
    return yield* new ProviderNotFound({
      provider,
      known: [...new Set(contributions.map((each) => each.provider.name))]
    })
  }
  const failure = found.cannotList ?? found.failure
  if (failure !== undefined) return yield* Effect.fail(stamp(failure, { provider }))
  return found.entries.map(({ descriptor }) => descriptor).filter((skill) => isOpenTo(skill, invoker))
})
