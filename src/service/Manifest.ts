/**
 * The digests of a skill's text and of each of its files, which an approval is bound to where the provider gives no
 * digest of its own. Making one reads the whole skill, so it is kept, and each later read is checked against it.
 * @module
 */
import * as Effect from "effect/Effect"
import * as Inspectable from "effect/Inspectable"
import { sha256 } from "../internal/digest.js"
import { yieldToEventLoop } from "../internal/slices.js"
import { omissionOf, type ReadTerms, selectFiles } from "../skill/files.js"
import { matchPath, SKILL_FILE } from "../skill/paths.js"
import type { SkillDefinition } from "../skill/Skill.js"
import type { GetError } from "../skill/SkillError.js"
import type { Entry } from "./Entry.js"
import { fetchFile, fetchFileList } from "./providerCalls.js"

export interface Manifest {
  /** Covers all the rest. */
  readonly digest: string
  readonly definition: string
  /** By path, with `undefined` for a file that cannot be read. Absent if the provider cannot list them. */
  readonly files: ReadonlyMap<string, string | undefined> | undefined
  /** The files and folders that are no part of the skill: secrets, and packages, which are many. */
  readonly leftOut: ReadonlySet<string>
}

const SHARED: ReadTerms = { audience: "shared" }

// Hashing pauses after about this much, with each read counted as a few kilobytes.
const BYTES_PER_TURN = 1024 * 1024
const BYTES_PER_FILE = 16 * 1024

/** Of what a model is told. Where the skill was found, and what the host allows, are no part of its content. */
export const definitionDigestOf = ({ name, description, body, frontmatter, tools }: SkillDefinition): string =>
  sha256(
    Inspectable.stringifyCircular([
      name,
      description,
      body,
      frontmatter,
      tools.map(({ name, description, parameters }) => [name, description, parameters])
    ])
  )

export const makeManifest = Effect.fnUntraced(function* (
  entry: Entry,
  skill: SkillDefinition
): Effect.fn.Return<Manifest, GetError> {
  const definition = definitionDigestOf(skill)
  const listed = yield* fetchFileList(entry, undefined, SHARED).pipe(
    Effect.catchTag("ResourceListingNotSupported", "LimitExceeded", () => Effect.succeed(undefined))
  )
  const files = new Map<string, string | undefined>()
  const leftOut = new Set<string>()
  // A link that is refused now may lead to a file later, which is then new.
  const reachable = listed?.filter(({ leftOutAs }) => leftOutAs === undefined)
  const own = reachable && selectFiles(reachable, { ...SHARED, onOmission: ({ path }) => leftOut.add(path) }, [])
  let work = 0
  for (const { path } of own ? [{ path: SKILL_FILE }, ...own] : []) {
    // A file that cannot be read gives nobody anything. If that changes, so does the digest.
    const bytes = yield* Effect.catchAll(fetchFile(entry, undefined, path, SHARED), (failure) =>
      failure._tag === "SkillUnavailable" ? failure : Effect.succeed(undefined)
    )
    files.set(path, bytes && sha256(bytes))
    work += BYTES_PER_FILE + (bytes?.length ?? 0)
    if (work < BYTES_PER_TURN) continue
    work = 0
    yield* yieldToEventLoop
  }
  return { definition, files: listed && files, leftOut, digest: sha256(JSON.stringify([definition, ...files])) }
})

/** Whether a file is as the manifest has it, or is no part of the skill. Nothing for a new one. */
export const agreesWith = ({ files, leftOut }: Manifest, path: string, bytes: Uint8Array): boolean | undefined => {
  if (files === undefined) return true
  if (files.has(path)) return files.get(path) === sha256(bytes)
  const isLeftOut = path.split("/").some((_, at, names) => leftOut.has(names.slice(0, at + 1).join("/")))
  if (isLeftOut || omissionOf(path) !== undefined) return true
  const listed = matchPath(path, [...files.keys()])
  return listed === undefined ? undefined : files.get(listed) === sha256(bytes)
}
