/**
 * A skill whose files are all in memory, as a download or an archive on disk gives them: its fields, and its files.
 * @module
 */

import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as FiberRef from "effect/FiberRef"
import { type ParsedSkillFile, type ParseOptions, parseSkillFile, withoutMismatch } from "../skill/file/parse.js"
import { parseSidecar, SIDECAR_PATH, underSidecar } from "../skill/file/sidecar.js"
import { currentTerms, type ListedFile, MAY_HOLD_SECRETS, type ReadTerms } from "../skill/files.js"
import type { Limits } from "../skill/Limits.js"
import { matchPath, SKILL_FILE } from "../skill/paths.js"
import { InvalidResourcePath, LimitExceeded, type ReadResourceError, ResourceNotFound } from "../skill/SkillError.js"
import type { ArchiveFile, ArchiveFiles } from "./Archive.js"

/** The files of a skill that has only its `SKILL.md`. */
export const loneFile = (content: Uint8Array): ArchiveFiles => new Map([[SKILL_FILE, { content, executable: false }]])

const skillFileIn = (files: ArchiveFiles): Uint8Array => files.get(SKILL_FILE)?.content ?? new Uint8Array()

/** The skill under its sidecar. `folder` names it only if it has no name, since a download may be called anything. */
export const parsePacked = (files: ArchiveFiles, options: ParseOptions): ParsedSkillFile => {
  const { fields, body, diagnostics } = parseSkillFile(skillFileIn(files), options)
  const sidecar = files.get(SIDECAR_PATH)?.content
  const policy = sidecar && parseSidecar(sidecar, options.path, options.limits)
  return {
    fields: fields && underSidecar(fields, policy),
    body,
    diagnostics: [...withoutMismatch(diagnostics), ...(policy?.diagnostics ?? [])]
  }
}

const within = (
  limits: Limits,
  limit: "skillFileBytes" | "resourceBytes",
  path: string,
  bytes: Uint8Array
): Either.Either<Uint8Array, LimitExceeded> =>
  bytes.length > limits[limit]
    ? Either.left(new LimitExceeded({ subject: `The file "${path}"`, limit, maximum: limits[limit] }))
    : Either.right(bytes)

export const packedSkillFile = (files: ArchiveFiles, limits: Limits): Either.Either<Uint8Array, LimitExceeded> =>
  within(limits, "skillFileBytes", SKILL_FILE, skillFileIn(files))

const isKeptFromReader = ({ hidesSecret }: ArchiveFile, { audience }: ReadTerms): boolean =>
  hidesSecret === true && audience === "shared"

export const packedResource = (
  files: ArchiveFiles,
  path: string,
  limits: Limits
): Effect.Effect<Uint8Array, ReadResourceError> =>
  Effect.flatMap(FiberRef.get(currentTerms), (terms): Effect.Effect<Uint8Array, ReadResourceError> => {
    const file = files.get(path) ?? files.get(matchPath(path, [...files.keys()]) ?? path)
    if (file === undefined) return new ResourceNotFound({ path })
    return isKeptFromReader(file, terms)
      ? new InvalidResourcePath({ path, reason: MAY_HOLD_SECRETS })
      : within(limits, "resourceBytes", path, file.content)
  })

export const packedResources = (files: ArchiveFiles): Effect.Effect<Array<ListedFile>> =>
  Effect.map(FiberRef.get(currentTerms), (terms) =>
    Array.from(files, ([path, file]): ListedFile => {
      if (isKeptFromReader(file, terms)) return { path, leftOutAs: "secret" }
      return { path, size: file.content.length, executable: file.executable }
    }).filter(({ path }) => path !== SKILL_FILE)
  )
