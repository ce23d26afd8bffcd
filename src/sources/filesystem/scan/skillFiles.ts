/**
 * Reading a skill's file and its sidecar in a scan: as little of each as is needed, and only when it has changed.
 * @module
 */

import { join } from "node:path"
import * as Effect from "effect/Effect"
import { flatNameOf, governedBy, listedSkill } from "../../../provider/layout/listedSkill.js"
import { parseSidecar, SIDECAR_PATH, type SidecarPolicy } from "../../../skill/file/sidecar.js"
import type { Limits } from "../../../skill/Limits.js"
import { DiskError, type Stamp, vouchers } from "../Disk.js"
import { policyAfter } from "../reader.js"
import type { Root } from "../roots.js"
import { HEAD_BYTES, type Pass, type Steps } from "./Pass.js"
import { type FoundSkill, findParsed, type Node, type Parsed, replaceParsed } from "./Tree.js"

export interface FileFormat<A> extends Pick<Parsed<A>, "path" | "root"> {
  readonly maxSize: number
  /** Gives nothing when it needs more of the file's `size` bytes, which it may not once that is over `maxSize`. */
  readonly parse: (bytes: Uint8Array, size: number) => A | undefined
}

export const isSameStamp = (left: Stamp, right: Stamp): boolean =>
  left.changedAt === right.changedAt &&
  left.modifiedAt === right.modifiedAt &&
  left.size === right.size &&
  left.inode === right.inode

/** File times move in steps: of a few milliseconds, or of up to two seconds on a disk that keeps no fractions. */
export const isRecent = ({ changedAt }: Stamp): boolean =>
  Math.abs(Date.now() - changedAt) < (changedAt % 1000 === 0 ? 2050 : 50)

const parsedOf = <A>(
  value: A,
  { path, root }: Pick<Parsed<A>, "path" | "root">,
  { size, inode, modifiedAt, changedAt }: Stamp,
  readAt: number,
  recentBytes?: Uint8Array
): Parsed<A> => ({ value, path, root, recentBytes, readAt, size, inode, modifiedAt, changedAt })

/** Reads as little of a file as its format needs, and keeps the `known` value if the file proves to be unchanged. */
function* reread<A>(
  pass: Pass,
  node: Node,
  known: Parsed<A> | undefined,
  { path, root, maxSize, parse }: FileFormat<A>
): Steps<Parsed<A> | DiskError> {
  const { disk, startedAt } = pass
  const { real } = node
  let opened = pass.takeOpened(node)
  // An event about this very file outweighs its stamp, which a copy that keeps times may leave as it was.
  const wasNamed =
    known !== undefined && node.changedAt > known.readAt && node.changedAt > (node.parent?.replacedAt ?? 0)
  const knownBytes = known?.recentBytes
  if (known !== undefined && !wasNamed) {
    const info = opened ?? disk.immediate?.stat(real) ?? (yield* Effect.merge(disk.stat(real)))
    if (info instanceof DiskError) return info
    const isSame = isSameStamp(info, known)
    if (isSame && knownBytes === undefined) return { ...known, readAt: startedAt }
    if (!isSame && node.changedAt <= known.readAt && node.parent !== undefined) {
      pass.missed(node.parent)
      opened = undefined
    }
  }
  // A file that was just edited is kept whole, so reading its start first would be one read too many.
  for (let length = wasNamed ? Math.max(HEAD_BYTES, maxSize) : HEAD_BYTES; ; opened = undefined) {
    const start =
      opened ??
      disk.immediate?.read(real, length) ??
      (yield* Effect.merge(disk.read(real, length, Number.POSITIVE_INFINITY)))
    if (start instanceof DiskError) return start
    const { bytes, size } = start
    const keepsBytes = size <= maxSize && isRecent(start)
    if (bytes.length < size && (keepsBytes || knownBytes?.length === size)) {
      length = size
      continue
    }
    const isSame = knownBytes?.length === size && Buffer.compare(knownBytes, bytes) === 0
    const value = isSame ? known?.value : parse(bytes, size)
    if (value !== undefined)
      return parsedOf(value, { path, root }, start, startedAt, keepsBytes ? new Uint8Array(bytes) : undefined)
    length *= 16
  }
}

/** A folder or file, by the path that led to it. */
export interface Location {
  readonly node: Node
  readonly path: string
  readonly name: string
  readonly root: Root
}

/** A file that may be a skill. A flat one has no folder. */
export interface SkillFile extends Location {
  readonly folder: Location | undefined
}

const parseSkill = (file: SkillFile, limits: Limits, bytes: Uint8Array, size: number): FoundSkill | undefined => {
  const { path, root, folder } = file
  const { pluginRoot } = root
  const resourceBase = folder && { kind: "directory" as const, path: folder.path, ...(pluginRoot && { pluginRoot }) }
  const listed = listedSkill(
    { path, folder: folder?.name ?? flatNameOf(file.name), limits, root, resourceBase },
    bytes,
    size
  )
  const voucher = vouchers.get(bytes)
  if (voucher !== undefined && listed?.candidate) vouchers.set(listed.candidate, voucher)
  return listed
}

/** What a skill's file said, if nothing has happened to it since. */
export const keptSkill = (pass: Pass, { node, path, root }: SkillFile): FoundSkill | undefined => {
  const known = findParsed(node.skills, path, root)
  return known !== undefined && pass.holdsSince(known.readAt, node.changedAt) ? known.value : undefined
}

/** What a file that is met for the first time says, if all that is needed of it has just been read. */
export const openedSkill = (pass: Pass, file: SkillFile, limits: Limits): FoundSkill | undefined => {
  const { node } = file
  const start = node.skills === undefined ? pass.takeOpened(node) : undefined
  if (start === undefined || isRecent(start)) return undefined
  const value = parseSkill(file, limits, start.bytes, start.size)
  if (value !== undefined) node.skills = [parsedOf(value, file, start, pass.startedAt)]
  return value
}

/** What a skill's file says now: the very same object for as long as the file is unchanged. */
export function* readSkill(pass: Pass, file: SkillFile, limits: Limits): Steps<FoundSkill | DiskError> {
  const { node, path, root } = file
  const known = findParsed(node.skills, path, root)
  const parsed = yield* reread(pass, node, known, {
    path,
    root,
    maxSize: limits.skillFileBytes,
    parse: (bytes, size) => parseSkill(file, limits, bytes, size)
  })
  node.skills = replaceParsed(node.skills, known, parsed)
  return parsed instanceof DiskError ? parsed : parsed.value
}

function* readPolicy(pass: Pass, folder: Location, root: Root, limits: Limits): Steps<SidecarPolicy | DiskError> {
  const path = join(folder.path, SIDECAR_PATH)
  const target = yield* pass.follow(SIDECAR_PATH, folder.node)
  if (target instanceof DiskError) return target
  const { node } = target
  const known = findParsed(node.sidecars, path, root)
  if (known !== undefined && pass.holdsSince(known.readAt, node.changedAt)) return known.value
  const maxSize = limits.frontmatterBytes
  const parsed = yield* reread(pass, node, known, {
    path,
    root,
    maxSize,
    parse: (bytes, size) =>
      bytes.length < size && size <= maxSize ? undefined : parseSidecar(bytes, path, limits, size)
  })
  node.sidecars = replaceParsed(node.sidecars, known, parsed)
  return parsed instanceof DiskError ? parsed : parsed.value
}

/** The skill under the sidecar in its folder, if there is one: the very same object while both files are unchanged. */
export function* withSidecar(
  pass: Pass,
  skill: FoundSkill,
  folder: Location,
  root: Root,
  limits: Limits
): Steps<FoundSkill> {
  const { candidate, governed } = skill
  if (candidate === undefined) return skill
  const read = yield* readPolicy(pass, folder, root, limits)
  const cause = read instanceof DiskError ? read.code : read
  if (governed?.cause === cause) return governed
  const policy = read instanceof DiskError ? policyAfter(join(folder.path, SIDECAR_PATH), read) : read
  if (policy === undefined) return skill
  skill.governed = { cause, ...governedBy(skill, policy) }
  return skill.governed
}
