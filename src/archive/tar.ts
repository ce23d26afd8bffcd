/**
 * Reading the members of a tar.gz, within the limits.
 * @module
 */
import * as Effect from "effect/Effect"
import { type ParsedTarEntryWithData, unpackTar } from "modern-tar"
import { LimitExceeded } from "../skill/SkillError.js"
import {
  type ArchiveError,
  type ArchiveLimits,
  type Member,
  maxMembers,
  maxPackedBytes,
  quoted,
  refused,
  tooLarge,
  tooManyMembers
} from "./Archive.js"
import { decompress } from "./decompress.js"

const BLOCK = 512
const MAX_PAX_RECORDS = 64
const [SPACE, LF] = [32, 10]

const textAt = (bytes: Uint8Array, start: number, length: number): string =>
  String.fromCharCode(...bytes.subarray(start, start + length))

const octalAt = (bytes: Uint8Array, start: number, length: number): number =>
  Number.parseInt(textAt(bytes, start, length).replaceAll(" ", "").replace(/^\0/, "0"), 8)

const hasChecksum = (block: Uint8Array): boolean =>
  octalAt(block, 148, 8) === block.reduce((sum, byte, at) => sum + (at >= 148 && at < 156 ? SPACE : byte), 0)

const isPax = (body: Uint8Array): boolean => {
  let at = 0
  for (let records = 0; at < body.length && records < MAX_PAX_RECORDS; records++) {
    const prefix = /^\d+ /.exec(textAt(body, at, 10))?.[0]
    if (prefix === undefined || Number(prefix) <= prefix.length) return false
    at += Number(prefix)
    if (body[at - 1] !== LF) return false
  }
  return at === body.length
}

/**
 * modern-tar reads a sparse file as a plain one, and takes quadratic time over malformed pax records. Every block is
 * looked at, so that this cannot disagree with it about where the headers are.
 */
const problemWithHeaders = (tar: Uint8Array): string | undefined => {
  for (let at = 0; at + BLOCK <= tar.length; at += BLOCK) {
    const type = String.fromCharCode(tar[at + 156] ?? 0)
    if (!"xgS".includes(type) || !hasChecksum(tar.subarray(at, at + BLOCK))) continue
    if (type === "S") return "it has a sparse file"
    const size = octalAt(tar, at + 124, 12)
    if (!(size >= 0 && isPax(tar.subarray(at + BLOCK, at + BLOCK + size)))) return "it has a malformed pax header"
  }
  return undefined
}

const toMember = ({ header, data }: ParsedTarEntryWithData): Effect.Effect<Member, ArchiveError> => {
  const { name, type, mode = 0, linkname: target = "", pax = {} } = header
  if (type === "directory") return Effect.succeed({ kind: "folder", name })
  if (type === "symlink") return Effect.succeed({ kind: "symlink", name, target })
  if (type === "link") return Effect.succeed({ kind: "hardlink", name, target })
  if (type !== "file" || Object.keys(pax).some((key) => key.startsWith("GNU.sparse.")))
    return refused(`${quoted(name)} is not a regular file`)
  return Effect.succeed({ kind: "file", name, content: data ?? new Uint8Array(), executable: (mode & 0o111) !== 0 })
}

export const readTarGz = Effect.fnUntraced(function* (
  packed: Uint8Array,
  limits: ArchiveLimits
): Effect.fn.Return<ReadonlyArray<Member>, ArchiveError> {
  const tar = yield* Effect.mapError(decompress("gunzip", packed, maxPackedBytes(limits)), (problem) =>
    problem === "too large" ? tooLarge(limits) : refused("it is damaged or cut short")
  )
  const problem = problemWithHeaders(tar)
  if (problem !== undefined) return yield* refused(problem)
  let count = 0
  const filter = (): boolean => {
    if (++count > maxMembers(limits)) throw tooManyMembers(limits)
    return true
  }
  const entries = yield* Effect.tryPromise({
    // Unless it is strict, it ignores checksums and gives the start of a file that is cut.
    try: () => unpackTar(tar, { strict: true, filter }),
    catch: (cause) => (cause instanceof LimitExceeded ? cause : refused("it is damaged or cut short"))
  })
  return yield* Effect.forEach(entries, toMember)
})
