/**
 * One look at the disk through the tree.
 * @module
 */

import { parse, sep } from "node:path"
import * as Effect from "effect/Effect"
import { compareText } from "../../../skill/names.js"
import { SKILL_FILE } from "../../../skill/paths.js"
import { isWithin } from "../../../system/paths.js"
import { type DirectoryEntry, type Disk, DiskError, type Kind } from "../Disk.js"
import type { Node, Tree } from "./Tree.js"

/** Part of one Effect's generator. On a disk with immediate calls it runs straight through, as plain code. */
export type Steps<A> = Effect.fn.Return<A>

export interface Target {
  readonly node: Node
  readonly kind: Kind
}

type Entries = ReadonlyArray<DirectoryEntry>

/** The commonest listing by far, kept once. */
const LONE_SKILL_FILE: Entries = [{ name: SKILL_FILE, kind: "file" }]
const MAX_LINKS = 40
const separators = sep === "/" ? "/" : /[\\/]/

const byName = (left: DirectoryEntry, right: DirectoryEntry): number => compareText(left.name, right.name)

/** One look at the disk through the tree. Each folder is watched before anything in it is read, so no change slips between. */
export class Pass {
  readonly disk: Disk
  readonly startedAt: number
  /** Whether it listed a folder that no watch covers. */
  isUnwatched = false
  /** The real folder that no link may leave. */
  boundary: string | undefined = undefined
  private readonly invalidatedAt: number

  constructor(
    private readonly tree: Tree,
    /** Gains each node that the result rests on. */
    private readonly held: Array<Node>,
    trustsWatches: boolean
  ) {
    this.disk = tree.disk
    this.startedAt = tree.tick()
    this.invalidatedAt = trustsWatches ? tree.invalidatedAt : this.startedAt
  }

  holdsSince(readAt: number, changedAt: number): boolean {
    return readAt >= changedAt && readAt >= this.invalidatedAt
  }

  child(folder: Node, name: string): Node {
    const node = folder.child(name)
    if (node.heldAt !== this.startedAt) {
      node.heldAt = this.startedAt
      node.holders++
      this.held.push(node)
    }
    return node
  }

  /** A folder's entries by name, if they can be had without waiting. Otherwise `list` gives them. */
  listNow(folder: Node): Entries | DiskError | undefined {
    this.watch(folder)
    if (folder.entries !== undefined && this.holdsSince(folder.listedAt, folder.changedAt)) {
      this.isUnwatched ||= folder.watcher === undefined
      return folder.entries
    }
    folder.entries = undefined
    folder.listedAt = this.startedAt
    return this.disk.immediate && this.keep(folder, this.disk.immediate.readDirectory(folder.real))
  }

  *list(folder: Node): Steps<Entries | DiskError> {
    return this.listNow(folder) ?? this.keep(folder, yield* Effect.merge(this.disk.readDirectory(folder.real)))
  }

  private keep(folder: Node, entries: Entries | DiskError): Entries | DiskError {
    if (entries instanceof DiskError) return entries
    this.isUnwatched ||= folder.watcher === undefined
    const isLone = entries.length === 1 && entries[0]?.name === SKILL_FILE && entries[0].kind === "file"
    folder.entries = isLone ? LONE_SKILL_FILE : entries.toSorted(byName)
    return folder.entries
  }

  /** Where a path leads. It goes name by name, so that a change to any folder or link on the way is heard. */
  *follow(path: string, from: Node = this.tree.top): Steps<Target | DiskError> {
    const names: Array<string> = []
    const start = (text: string, folder: Node): Node => {
      const { root } = parse(text)
      names.push(...text.slice(root.length).split(separators).reverse())
      return root === "" ? folder : this.child(this.tree.top, root)
    }
    let node = start(path, from)
    let kind: Kind = "directory"
    for (let links = 0, name = names.pop(); name !== undefined; name = names.pop()) {
      if (kind !== "directory") return new DiskError({ path, code: "ENOTDIR" })
      if (name === ".." && node.parent?.parent !== undefined) node = node.parent
      if (name === "" || name === "." || name === "..") continue
      this.watch(node)
      const next = this.child(node, name)
      if (next.lstat === undefined || !this.holdsSince(next.lstat.readAt, next.replacedAt)) {
        next.lstat = undefined
        const value = yield* Effect.merge(this.disk.lstat(next.real))
        if (value instanceof DiskError) return value
        next.lstat = { readAt: this.startedAt, value }
      }
      const lstat = next.lstat.value
      if (lstat.kind !== "link") [node, kind] = [next, lstat.kind]
      else if (++links > MAX_LINKS) return new DiskError({ path, code: "ELOOP" })
      else node = start(lstat.target, node)
    }
    const real = node.lstat?.canonical ?? (yield* Effect.merge(this.disk.realPath(node.real)))
    if (real instanceof DiskError) return real
    if (node.lstat !== undefined) node.lstat.canonical = real
    if (this.boundary !== undefined && !isWithin(this.boundary, real)) return new DiskError({ path, code: "OUTSIDE" })
    return { kind, node: real === node.real ? node : this.respelt(real) }
  }

  /** A disk that ignores letter case has one spelling of its own for each path, and its events use that. */
  private respelt(real: string): Node {
    const { root } = parse(real)
    let node = this.child(this.tree.top, root)
    for (const name of real.slice(root.length).split(sep).filter(Boolean)) {
      this.watch(node)
      node = this.child(node, name)
    }
    return node
  }

  private watch(folder: Node): void {
    if (!this.holdsSince(folder.watchedAt, folder.replacedAt)) this.tree.watch(folder, this.startedAt)
  }
}
