/**
 * One look at the disk through the tree, for one holder. What the tree still knows is not read again, and each folder
 * is watched before anything in it is read, so that no change slips between.
 * @module
 */

import { parse, resolve, sep } from "node:path"
import * as Effect from "effect/Effect"
import { SIDECAR_FOLDER } from "../../../skill/file/sidecar.js"
import { byName } from "../../../skill/names.js"
import { SKILL_FILE } from "../../../skill/paths.js"
import { isWithin } from "../../../system/paths.js"
import { type DirectoryEntry, type Disk, DiskError, type FileStart, type Kind, type LinkInfo } from "../Disk.js"
import { below, forgetBelow, type Holder, type Node, type Tree } from "./Tree.js"
import type { Watches } from "./Watches.js"

/** Part of one Effect's generator. On a disk with immediate calls it runs straight through, as plain code. */
export type Steps<A> = Effect.fn.Return<A>

export interface Target {
  readonly node: Node
  readonly kind: Kind
}

type Entries = ReadonlyArray<DirectoryEntry>

/** How much of a skill's file is read at first. Nearly all frontmatter fits. */
export const HEAD_BYTES = 4096

// All that a walk needs to know of a skill's folder, where that was not listed.
export const SKILL_ALONE: Entries = [{ name: SKILL_FILE, kind: "file" }]
const SKILL_WITH_SIDECAR: Entries = [...SKILL_ALONE, { name: SIDECAR_FOLDER, kind: "directory" }]

const isPartial = (entries: Entries | undefined): boolean => entries === SKILL_ALONE || entries === SKILL_WITH_SIDECAR

const isSameListing = (left: Entries, right: Entries): boolean =>
  left.length === right.length &&
  left.every(({ name, kind }, at) => name === right[at]?.name && kind === right[at].kind)

const MAX_LINKS = 40
const separators = sep === "/" ? "/" : /[\\/]/

/** What every pass of one provider works with. */
export interface Ground {
  readonly disk: Disk
  readonly tree: Tree
  /** Absent if nothing is watched. */
  readonly watches: Watches | undefined
}

export class Pass {
  readonly disk: Disk
  readonly startedAt: number
  /** The real folder that no link may leave. */
  boundary: string | undefined = undefined

  private readonly tree: Tree
  private readonly watches: Watches | undefined
  private readonly invalidatedAt: number
  private opened: { readonly folder: Node; readonly start: FileStart } | undefined = undefined

  constructor(
    { disk, tree, watches }: Ground,
    /** Gains each node that the result rests on. */
    private readonly holder: Holder
  ) {
    this.disk = disk
    this.tree = tree
    this.watches = watches
    this.startedAt = tree.tick()
    this.invalidatedAt = tree.invalidatedAt
  }

  holdsSince(readAt: number, changedAt: number): boolean {
    return readAt >= changedAt && readAt >= this.invalidatedAt
  }

  child(folder: Node, name: string): Node {
    const node = folder.child(name)
    if (node.heldAt !== this.startedAt) {
      node.heldAt = this.startedAt
      node.hold(this.holder)
    }
    return node
  }

  /** Tells that something in this folder has changed with no event. Read it only after this. */
  missed(folder: Node): void {
    this.watches?.renew(folder, this.startedAt)
  }

  /**
   * A folder's entries by name, if they can be had without waiting. Otherwise `list` gives them. With `mayBeSkill`,
   * a folder whose `SKILL.md` opens is not listed, which would cost more than reading that file.
   */
  listNow(folder: Node, mayBeSkill = false): Entries | DiskError | undefined {
    if (this.watches?.cover(folder, true, this.startedAt) === false) this.holder.isUnwatched = true
    const { entries } = folder
    if (
      entries !== undefined &&
      this.holdsSince(folder.listedAt, folder.changedAt) &&
      (mayBeSkill || !isPartial(entries))
    )
      return entries
    const { immediate } = this.disk
    if (immediate === undefined) return undefined
    const start = mayBeSkill ? immediate.readPlainFile?.(below(folder.real, SKILL_FILE), HEAD_BYTES) : undefined
    if (start === undefined) return this.keep(folder, immediate.readDirectory(folder.real))
    this.opened = { folder, start }
    return this.keep(folder, immediate.exists(below(folder.real, SIDECAR_FOLDER)) ? SKILL_WITH_SIDECAR : SKILL_ALONE)
  }

  *list(folder: Node, mayBeSkill = false): Steps<Entries | DiskError> {
    const now = this.listNow(folder, mayBeSkill)
    if (now !== undefined) return now
    // From here on an event in the folder counts, though it has no entries yet.
    if (folder.listedAt < 0) folder.listedAt = 0
    return this.keep(folder, yield* Effect.merge(this.disk.readDirectory(folder.real)))
  }

  /** The start of a skill's file, if `listNow` has just read it. It is good only until the disk is next read. */
  takeOpened(file: Node): FileStart | undefined {
    const { opened } = this
    this.opened = undefined
    return opened !== undefined && opened.folder === file.parent && file.name === SKILL_FILE ? opened.start : undefined
  }

  private keep(folder: Node, found: Entries | DiskError): Entries | DiskError {
    const [before, wasReported] = [folder.entries, folder.changedAt > folder.listedAt]
    folder.listedAt = this.startedAt
    folder.entries = undefined
    if (found instanceof DiskError) return found
    const entries = isPartial(found) ? found : found.toSorted(byName)
    folder.entries = entries
    if (
      before !== undefined &&
      !wasReported &&
      isPartial(before) === isPartial(entries) &&
      !isSameListing(before, entries)
    ) {
      this.missed(folder)
      // It was listed before its new watch.
      if (folder.watcher !== undefined) this.tree.change(folder)
    }
    return entries
  }

  /**
   * Where a path leads. It goes name by name, so that a change to any folder or link on the way is heard. A path from
   * the top may lie on any mount, so that is probed first: a frozen one then holds up this pass, and not the process.
   */
  *follow(path: string, from?: Node): Steps<Target | DiskError> {
    const { top } = this.tree
    const names: Array<string> = []
    const start = (text: string, folder: Node): Node => {
      const { root } = parse(text)
      names.push(...text.slice(root.length).split(separators).reverse())
      return root === "" ? folder : this.child(top, root)
    }
    let isProbed = from !== undefined
    let node = start(path, from ?? top)
    let kind: Kind = "directory"
    for (let links = 0, name = names.pop(); name !== undefined; name = names.pop()) {
      if (kind !== "directory") return new DiskError({ path, code: "ENOTDIR" })
      if (name === ".." && node.parent !== undefined && !node.isTopOfDisk) node = node.parent
      if (name === "" || name === "." || name === "..") continue
      const next = this.child(node, name)
      if (!isProbed && !this.knows(next)) {
        isProbed = true
        yield* this.disk.probe(path)
      }
      const info = yield* this.lstat(node, next)
      if (info instanceof DiskError) return info
      if (info.kind !== "link") [node, kind] = [next, info.kind]
      else if (++links > MAX_LINKS) return new DiskError({ path, code: "ELOOP" })
      else node = start(info.target, node)
    }
    const real = node.lstat?.canonical ?? (yield* Effect.merge(this.disk.realPath(node.real)))
    if (real instanceof DiskError) return real
    if (node.lstat !== undefined) node.lstat.canonical = real
    if (this.boundary !== undefined && !isWithin(this.boundary, real)) return new DiskError({ path, code: "OUTSIDE" })
    return { kind, node: real === node.real ? node : this.respelt(real) }
  }

  private knows({ lstat, replacedAt }: Node): boolean {
    return lstat !== undefined && this.holdsSince(lstat.readAt, replacedAt)
  }

  private *lstat(folder: Node, node: Node): Steps<LinkInfo | DiskError> {
    const isHeard = this.watches?.cover(folder, false, this.startedAt)
    const before = node.lstat
    if (before !== undefined && this.knows(node)) return before.value
    node.lstat = undefined
    const value = yield* Effect.merge(this.disk.lstat(node.real))
    const identity = value instanceof DiskError ? undefined : value.identity
    if (isHeard === false) this.watches?.poll(node, identity)
    // A folder that was swapped with no event has taken the watches below it along.
    if (before?.value.kind === "directory" && before.readAt >= node.replacedAt && before.value.identity !== identity)
      forgetBelow(node, this.startedAt)
    if (!(value instanceof DiskError)) node.lstat = { readAt: this.startedAt, value }
    return value
  }

  /** A disk that ignores letter case has one spelling of its own for each path, and its events use that. */
  private respelt(real: string): Node {
    const { root } = parse(real)
    let node = this.child(this.tree.top, root)
    for (const name of real.slice(root.length).split(sep).filter(Boolean)) {
      this.watches?.cover(node, false, this.startedAt)
      node = this.child(node, name)
    }
    return node
  }
}

/** A disk on which whatever is asked about during a pass is also held, so that manifests and the like are followed. */
export const notingDisk = (disk: Disk, current: () => Pass | undefined): Disk => {
  const note = Effect.fnUntraced(function* (path: string, lists: boolean) {
    const pass = current()
    if (pass === undefined) return
    const target = yield* pass.follow(resolve(path))
    if (!lists || target instanceof DiskError) return
    target.node.isLeaf = false
    yield* pass.list(target.node)
  })
  return {
    ...disk,
    stat: (path) => Effect.zipRight(note(path, false), disk.stat(path)),
    realPath: (path) => Effect.zipRight(note(path, false), disk.realPath(path)),
    read: (path, length, maxSize) => Effect.zipRight(note(path, false), disk.read(path, length, maxSize)),
    readDirectory: (path) => Effect.zipRight(note(path, true), disk.readDirectory(path))
  }
}
