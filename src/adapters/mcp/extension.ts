import type { ListResourcesResult, ReadResourceResult, Resource, Result } from "@modelcontextprotocol/server"
import { DIRECTORY_MIME_TYPE } from "@modelcontextprotocol/server/ext/skills"
import * as Effect from "effect/Effect"
import type { Access } from "../../agent/Access.js"
import { WrongCall } from "../../agent/AgentTool.js"
import { shorten, visible } from "../../agent/markup.js"
import { missingSkill } from "../../service/Snapshot.js"
import { compareText } from "../../skill/names.js"
import { SKILL_FILE } from "../../skill/paths.js"
import { isOpenTo, type SkillDescriptor } from "../../skill/Skill.js"
import { type SkillNotFound, SkillUnavailable } from "../../skill/SkillError.js"
import { contentOf, mediaTypeByName } from "./content.js"
import { entryOf, obstacleOf, readerOf } from "./entry.js"
import { reportLeftOut, whyLeftOut } from "./leftOut.js"
import { type Page, pageAfter } from "./paging.js"
import { parseUri, uriOf } from "./uri.js"

const HASHED_AT_ONCE = 8

const nothingAt = (uri: string, kind: string): WrongCall =>
  new WrongCall({ message: `No ${kind} is served at ${shorten(uri, 200)}.` })

const pageOfSkills = (access: Access, cursor: string | undefined): Effect.Effect<Page<SkillDescriptor>, WrongCall> =>
  Effect.flatMap(access.skills.list({ cwd: access.options.cwd }), (all) =>
    pageAfter(
      all.filter((skill) => (isOpenTo(skill, "model") || isOpenTo(skill, "user")) && access.matches(skill)),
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
  if (skill?.name === name) return { skill, path }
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
        isSourceDown ||= failure._tag === "SkillUnavailable" || failure._tag === "SkillAccessDenied"
        return failure._tag === "SkillNotFound"
          ? Effect.void
          : reportLeftOut(access.skills, skill, failure._tag === "NotCarried" ? failure.reason : failure.message)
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
  const entry = yield* Effect.catchTag(entryOf(access, skill), "NotCarried", ({ reason }) =>
    Effect.zipRight(
      reportLeftOut(access.skills, skill, reason),
      new WrongCall({ message: whyLeftOut(skill.name, reason) })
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
  const { skill, path } = yield* locate(access, uri, "file")
  if (path === "") return yield* nothingAt(uri, "file")
  const bytes = yield* Effect.catchTag(
    access.skills.readResource(skill.name, path, readerOf(access, skill)),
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
    access.skills.listResources(skill.name, readerOf(access, skill)),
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
