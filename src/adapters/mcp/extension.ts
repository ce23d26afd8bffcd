/**
 * Skills as resources: the `skill://` URIs, each skill's entry with its digests, and the methods of MCP's Skills
 * extension that list and read them.
 * @module
 */

import { isUtf8 } from "node:buffer"
import { posix } from "node:path"
import type { ListResourcesResult, ReadResourceResult, Resource, Result } from "@modelcontextprotocol/server"
import {
  DIRECTORY_MIME_TYPE,
  SKILL_LIMITS,
  SkillCatalogError,
  skillEntry
} from "@modelcontextprotocol/server/ext/skills"
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Encoding from "effect/Encoding"
import { type Access, perListing, variantOf } from "../../agent/Access.js"
import { WrongCall } from "../../agent/AgentTool.js"
import { oneLine, visible } from "../../agent/markup.js"
import { mediaTypeOf } from "../../agent/tools/read.js"
import { Lru } from "../../internal/Lru.js"
import { shorten } from "../../internal/text.js"
import { Approver } from "../../security/Approver.js"
import { sharedFiles } from "../../service/exports.js"
import type { Lookup, Skills } from "../../service/Skills.js"
import { missingSkill } from "../../service/Snapshot.js"
import { useOfFile } from "../../service/UsageLog.js"
import { warning } from "../../skill/Diagnostic.js"
import { unreported, withTerms } from "../../skill/files.js"
import { compareText, isAsciiName } from "../../skill/names.js"
import { SKILL_FILE } from "../../skill/paths.js"
import { isOpenTo, type SkillDescriptor, shownPathOf } from "../../skill/Skill.js"
import { type SkillNotFound, SkillUnavailable } from "../../skill/SkillError.js"
import type { SkillFiles } from "../../skill/Tool.js"
import { type ReadWholeError, readWholeSkill } from "../../skill/wholeSkill.js"
import { digestOf } from "../../system/digest.js"
import { type Page, pageAfter } from "./protocol.js"

/** What a `skill://` URI names. The path of a skill's own folder is empty. */
export interface Address {
  readonly name: string
  readonly path: string
}

const SCHEME = "skill://"

export const uriOf = (name: string, path: string): string =>
  SCHEME + [name, ...path.split("/")].map(encodeURIComponent).join("/")

const isPlain = (segment: string): boolean => !/^\.{0,2}$|[/\\\0]/.test(segment)

/** Nothing for a URI of another scheme, or one that climbs, in any spelling. */
const parseUri = (uri: string): Address | undefined => {
  const [target = ""] = uri.split("#", 1)
  if (!target.startsWith(SCHEME) || target.includes("?")) return undefined
  const [name = "", ...path] = target
    .slice(SCHEME.length)
    .split("/")
    .map((segment) => Either.getOrElse(Encoding.decodeUriComponent(segment), () => ""))
  return isPlain(name) && path.every(isPlain) ? { name, path: path.join("/") } : undefined
}

const BINARY = "application/octet-stream"

const TYPES = new Map([
  [".md", "text/markdown"],
  [".txt", "text/plain"],
  [".csv", "text/csv"],
  [".html", "text/html"],
  [".js", "text/javascript"],
  [".mjs", "text/javascript"],
  [".py", "text/x-python"],
  [".sh", "application/x-sh"],
  [".json", "application/json"],
  [".yaml", "application/yaml"],
  [".yml", "application/yaml"],
  [".xml", "application/xml"],
  [".pdf", "application/pdf"],
  [".svg", "image/svg+xml"],
  [".png", "image/png"],
  [".jpg", "image/jpeg"],
  [".jpeg", "image/jpeg"]
])

const mediaTypeByName = (path: string, otherwise = BINARY): string =>
  TYPES.get(posix.extname(path).toLowerCase()) ?? otherwise

/** Text only where encoding it again gives the same bytes, since a client checks them against their digest. */
export const contentOf = (uri: string, path: string, bytes: Uint8Array): ReadResourceResult["contents"][number] => {
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length)
  return isUtf8(buffer) && !buffer.includes(0)
    ? { uri, mimeType: mediaTypeByName(path, "text/plain"), text: buffer.toString("utf8") }
    : { uri, mimeType: mediaTypeOf(bytes) ?? mediaTypeByName(path), blob: buffer.toString("base64") }
}

const MAX_REMEMBERED = 100_000

const reported = new WeakMap<Skills, Lru<true>>()

/** A skill that fails verification is refused on every other route too. */
const whyLeftOut = (name: string, reason: string, isUnverified = false): string =>
  `The MCP Skills extension cannot carry "${name}": ${reason.replace(/\.$/, "")}.${isUnverified ? "" : " Use load_skill or its prompt."}`

/** Logs a diagnostic, once, on why a skill is not among the extension's entries. */
export const reportLeftOut = (
  skills: Skills,
  skill: SkillDescriptor,
  failure: { readonly _tag: string; readonly message: string }
): Effect.Effect<void> =>
  Effect.suspend(() => {
    const why = whyLeftOut(skill.name, failure.message, failure._tag === "SkillVerificationFailed")
    const {
      severity: _severity,
      message,
      ...fields
    } = warning("mcp-not-carried", oneLine(why), { path: shownPathOf(skill) })
    const known = reported.get(skills) ?? new Lru<true>(MAX_REMEMBERED)
    reported.set(skills, known)
    if (known.get(message)) return Effect.void
    known.set(message, true, 1)
    return Effect.annotateLogs(Effect.logWarning(message), fields)
  })

/** A skill as the extension lists it. */
export type SkillEntry = Awaited<ReturnType<typeof skillEntry>>

/** The extension's rules leave no room for this skill. */
class NotCarried extends Data.TaggedError("NotCarried")<{ readonly message: string }> {}

/** The extension does not say who reads. A client learns from the frontmatter whether a skill is for its model. */
export const lookupFor = (access: Access, skill: SkillDescriptor): Lookup =>
  access.lookup(skill.modelInvocable ? "model" : "user")

/** A client must be able to fetch each file that an entry lists. */
const WHOLE = { isForModel: false }

/** What keeps a skill out of the extension, as far as its descriptor tells. */
export const obstacleOf = ({ name, load }: SkillDescriptor): string | undefined => {
  if (!isAsciiName(name)) return "its name is not ASCII"
  return load === "REQUIRES_HITL" ? "reading it needs a person's approval, which a listing cannot ask for" : undefined
}

export const EXTENSION_LIMITS = { filesPerSkill: SKILL_LIMITS.files - 1, archiveBytes: SKILL_LIMITS.bytes }
const tooManyFiles = new NotCarried({ message: `it has more than ${SKILL_LIMITS.files} files` })
const tooManyBytes = new NotCarried({ message: `it has more than ${SKILL_LIMITS.bytes.toLocaleString("en-US")} bytes` })

/** By the SDK's own reader, which is the one that a client compares the entry with. */
const parseEntry = (name: string, file: Uint8Array): Effect.Effect<SkillEntry, NotCarried> =>
  Effect.tryPromise({
    try: () => skillEntry(name, { [SKILL_FILE]: file }),
    catch: (thrown) =>
      new NotCarried({
        message:
          thrown instanceof SkillCatalogError
            ? thrown.problems.map(({ message }) => message).join("; ")
            : `its ${SKILL_FILE} cannot be parsed`
      })
  })

/** A file may have turned raw since it was listed. Nobody is asked for the sake of a digest or a download. */
export const askingNobody = <A, E>(read: Effect.Effect<A, E>): Effect.Effect<A, E> =>
  Effect.provideService(read, Approver, { ask: () => Effect.succeed(false) })

/**
 * Reads and hashes every file afresh: a changed resource moves no revision, so a kept digest could be wrong. The gate
 * loads the skill at each read, so it is passed before and after the other files, and not for each of them.
 */
export const entryOf = Effect.fnUntraced(
  function* (access: Access, skill: SkillDescriptor): Effect.fn.Return<SkillEntry, NotCarried | ReadWholeError> {
    const reason = obstacleOf(skill)
    if (reason !== undefined) return yield* new NotCarried({ message: reason })
    const { name } = skill
    const lookup = lookupFor(access, skill)
    const shared = sharedFiles(access.skills, lookup.cwd)
    const own = yield* access.skills.readResource(name, SKILL_FILE, lookup)
    const files = yield* Effect.catchTag(
      shared.listResources(name),
      "ResourceListingNotSupported",
      () => new NotCarried({ message: "its source cannot list its files" })
    )
    const source: SkillFiles = {
      ...shared,
      listResources: () => Effect.succeed(files),
      readResource: (_, path) => (path === SKILL_FILE ? Effect.succeed(own) : shared.readResource(name, path))
    }
    const resources = yield* readWholeSkill(source, name, EXTENSION_LIMITS, ({ path, content }) =>
      Effect.succeed({ uri: uriOf(name, path), digest: digestOf(content), size: content.length })
    ).pipe(
      Effect.catchTag("LimitExceeded", (failure) =>
        Effect.fail(
          failure.limit === "filesPerSkill" ? tooManyFiles : failure.limit === "archiveBytes" ? tooManyBytes : failure
        )
      )
    )
    const entry = yield* parseEntry(name, own)
    if (files.length > 0) yield* access.skills.get(name, lookup)
    return { ...entry, resources: [...resources] }
  },
  askingNobody,
  unreported
)

const HASHED_AT_ONCE = 8

const nothingAt = (uri: string, kind: string): WrongCall =>
  new WrongCall({ message: `No ${kind} is served at ${shorten(uri, 200)}.` })

/** Whether a skill exists for a client at all. */
export const isServed = (access: Access, skill: SkillDescriptor): boolean =>
  (isOpenTo(skill, "model") || isOpenTo(skill, "user")) && access.matches(skill)

const served = perListing<ReadonlyArray<SkillDescriptor>>()

const pageOfSkills = (access: Access, cursor: string | undefined): Effect.Effect<Page<SkillDescriptor>, WrongCall> =>
  Effect.flatMap(access.skills.list({ cwd: access.options.cwd }), (all) =>
    pageAfter(
      served(all, variantOf(access.options), () => all.filter((skill) => isServed(access, skill))),
      cursor
    )
  )

/** A skill that is closed gets the same answer as one that does not exist. */
const locate = Effect.fnUntraced(function* (
  access: Access,
  uri: string,
  kind: string
): Effect.fn.Return<
  { readonly skill: SkillDescriptor; readonly path: string },
  WrongCall | SkillNotFound | SkillUnavailable
> {
  const address = parseUri(uri)
  if (address === undefined) return yield* nothingAt(uri, kind)
  const { name, path } = address
  const find = yield* access.finder
  const skill = find(name, "model") ?? find(name, "user")
  if (skill?.name === name && !name.includes(":")) return { skill, path }
  const missing = missingSkill(yield* access.skills.snapshot({ cwd: access.options.cwd }), shorten(name, 80), [])
  return yield* missing._tag === "SkillNotFound" && missing.cannotList === undefined ? nothingAt(uri, kind) : missing
})

/**
 * `skills/list`. One skill that cannot be read does not cost the others their page. A page that an outage has emptied
 * is an error, since a client would take it to mean that the skills are gone.
 */
export const listSkills = Effect.fnUntraced(function* (
  access: Access,
  cursor: string | undefined
): Effect.fn.Return<Result, Error> {
  const { items, next } = yield* pageOfSkills(access, cursor)
  let isSourceDown = cursor === undefined && items.length === 0 && !(yield* access.isComplete)
  const entries = yield* Effect.forEach(
    items,
    (skill) =>
      Effect.catchAll(entryOf(access, skill), (failure) => {
        // An outage says nothing of the skill, and the service has logged it.
        const isOutage = failure._tag === "SkillUnavailable" || failure._tag === "SkillAccessDenied"
        isSourceDown ||= isOutage
        return isOutage || failure._tag === "SkillNotFound" ? Effect.void : reportLeftOut(access.skills, skill, failure)
      }),
    { concurrency: HASHED_AT_ONCE }
  )
  const skills = entries.filter((entry) => entry !== undefined)
  if (skills.length === 0 && isSourceDown) return yield* new SkillUnavailable({ reason: "it is not answering" })
  return { skills, ...next }
})

/** `skills/get`. */
export const getSkill = Effect.fnUntraced(function* (access: Access, uri: string): Effect.fn.Return<Result, Error> {
  const { skill, path } = yield* locate(access, uri, "skill")
  if (path !== SKILL_FILE) return yield* nothingAt(uri, "skill")
  const entry = yield* Effect.catchTag(entryOf(access, skill), "NotCarried", (failure) =>
    Effect.zipRight(
      reportLeftOut(access.skills, skill, failure),
      new WrongCall({ message: whyLeftOut(skill.name, failure.message) })
    )
  )
  return { skill: entry }
})

/** `resources/list`: each skill's own file, without reading it. */
export const listResources = (access: Access, cursor: string | undefined): Effect.Effect<ListResourcesResult, Error> =>
  Effect.map(pageOfSkills(access, cursor), ({ items, next }) => ({
    resources: items
      .filter((skill) => obstacleOf(skill) === undefined)
      .map(({ name, description }) => ({
        uri: uriOf(name, SKILL_FILE),
        name,
        description: visible(description),
        mimeType: mediaTypeByName(SKILL_FILE)
      })),
    ...next
  }))

/** `resources/read`. */
export const readResource = Effect.fnUntraced(function* (
  access: Access,
  uri: string
): Effect.fn.Return<ReadResourceResult, Error> {
  const { skill, path } = yield* Effect.catchAll(locate(access, uri, "file"), (missing) => {
    const address = parseUri(uri)
    const refusal = Effect.fail(missing)
    return address ? access.asOneUse({ ...useOfFile(address.path), skill: address.name }, () => refusal) : refusal
  })
  if (path === "") return yield* nothingAt(uri, "file")
  const bytes = yield* Effect.catchTag(
    withTerms(access.skills.readResource(skill.name, path, lookupFor(access, skill)), WHOLE),
    "SkillNotFound",
    "ResourceNotFound",
    "InvalidResourcePath",
    () => nothingAt(uri, "file")
  )
  return { contents: [contentOf(uri, path, bytes)] }
})

/** `resources/directory/read`. */
export const readDirectory = Effect.fnUntraced(function* (
  access: Access,
  uri: string,
  cursor: string | undefined
): Effect.fn.Return<Result, Error> {
  const { skill, path } = yield* locate(access, uri, "directory")
  const obstacle = obstacleOf(skill)
  if (obstacle !== undefined) return yield* new WrongCall({ message: whyLeftOut(skill.name, obstacle) })
  const files = yield* Effect.catchTag(
    withTerms(access.skills.listResources(skill.name, lookupFor(access, skill)), WHOLE),
    "ResourceListingNotSupported",
    ({ message }) => new WrongCall({ message })
  )
  const prefix = path === "" ? "" : `${path}/`
  const children = new Map<string, Resource>()
  for (const file of [SKILL_FILE, ...files.map((each) => each.path)]) {
    if (!file.startsWith(prefix)) continue
    const [name = "", below] = file.slice(prefix.length).split("/", 2)
    const mimeType = below === undefined ? mediaTypeByName(name) : DIRECTORY_MIME_TYPE
    children.set(name, { uri: uriOf(skill.name, prefix + name), name, mimeType })
  }
  if (children.size === 0) return yield* nothingAt(uri, "directory")
  const sorted = [...children.values()].sort((left, right) => compareText(left.name, right.name))
  const { items, next } = yield* pageAfter(sorted, cursor)
  return { resources: items, ...next }
})
