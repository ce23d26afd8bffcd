/**
 * The watches that tell the tree what has changed. An event is only a hint to look again, so it marks nodes and
 * nothing is read here.
 *
 * Linux has a watch on each folder that a result rests on. macOS and Windows have one recursive watch for each root,
 * since many watches are slow there and keep folders from being renamed. No system watches the top of a disk. What
 * leads to a root and has no watch is a handful of paths, which are polled.
 * @module
 */

import { sep } from "node:path"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import type * as Scope from "effect/Scope"
import { SIDECAR_FOLDER } from "../../../skill/file/sidecar.js"
import { isSkillFileName, SKILL_FILE } from "../../../skill/paths.js"
import { type Disk, DiskError, type WatchListener } from "../Disk.js"
import type { Node, Tree } from "./Tree.js"

/**
 * Linux drops events once 16,384 are queued, and Node does not pass its notice on. It does deliver the whole queue
 * in one turn of the event loop, so a turn this busy is the sign.
 */
const FLOOD_EVENTS = 1024

// The queue is the process's, so a flood under one provider loses the events of all.
const everyOpen = new Set<Watches>()
let eventsThisTurn = 0

const endTurn = (): void => {
  const wasFlood = eventsThisTurn >= FLOOD_EVENTS
  eventsThisTurn = 0
  if (wasFlood) for (const watches of everyOpen) watches.checkAll()
}

const separators = sep === "/" ? "/" : /[\\/]/

export class Watches {
  /** Why the system gives no more watches. */
  refusal: DiskError | undefined = undefined
  /** A recursive watch hears only from a little after it is opened, so one check of everything must follow. */
  isSettling = false

  /** The nodes whose folders have no watch, and what each was when last seen. */
  private readonly polled = new Map<Node, string | undefined>()

  private constructor(
    private readonly disk: Disk,
    private readonly tree: Tree
  ) {}

  static open(disk: Disk, tree: Tree): Effect.Effect<Watches, never, Scope.Scope> {
    return Effect.acquireRelease(
      Effect.sync(() => {
        const watches = new Watches(disk, tree)
        everyOpen.add(watches)
        return watches
      }),
      (watches) => Effect.sync(() => everyOpen.delete(watches))
    )
  }

  checkAll(): void {
    this.tree.invalidateAll()
    this.tree.onDirty()
  }

  /** Tells whether changes to the folder's entries will be heard. One that is only on the way to a root may have no watch. */
  cover(folder: Node, isListed: boolean, tick: number): boolean {
    if (this.refusal !== undefined || folder.isTopOfDisk) return false
    const isTried = folder.watchedAt >= folder.replacedAt
    if (isTried && folder.watcher !== undefined) return true
    if (this.disk.watchesRecursively && folder.watcher === undefined) {
      for (let above = folder.parent; above !== undefined; above = above.parent)
        if (above.watcher !== undefined && above.watchedAt >= above.replacedAt) return true
      if (!isListed) return false
    }
    if (!isTried || folder.watchedAt < this.tree.invalidatedAt) this.watch(folder, tick)
    return folder.watcher !== undefined
  }

  /** A change here came with no event, so one of these watches may be on a folder that is gone. */
  renew(folder: Node, tick: number): void {
    for (let node: Node | undefined = folder; node !== undefined; node = node.parent)
      if (node.watcher !== undefined && node.watchedAt < tick) this.watch(node, tick)
  }

  poll(node: Node, identity: string | undefined): void {
    this.polled.set(node, identity)
  }

  get hasPolled(): boolean {
    return this.polled.size > 0 && this.refusal === undefined
  }

  /** Looks at each polled path once. */
  readonly lookAtPolled: Effect.Effect<void> = Effect.gen(this, function* () {
    for (const [node, identity] of [...this.polled]) {
      if (!node.isHeld) {
        this.polled.delete(node)
        continue
      }
      yield* this.disk.probe(node.real)
      const now = yield* Effect.option(this.disk.lstat(node.real))
      if (Option.getOrUndefined(now)?.identity === identity || this.polled.get(node) !== identity) continue
      this.polled.delete(node)
      this.tree.replace(node)
    }
  })

  private watch(folder: Node, tick: number): void {
    const { watchesRecursively } = this.disk
    const watcher = this.disk.watch(folder.real, this.hear.bind(this, folder), watchesRecursively)
    // The old one closes last, so that a folder which is still the same is never unwatched.
    folder.unwatch()
    if (watcher instanceof DiskError) {
      if (watcher.isMissing) return
      if (watcher.isTransient) this.refuse(watcher)
    } else {
      folder.watcher = watcher
      this.isSettling ||= watchesRecursively
    }
    folder.watchedAt = tick
  }

  private refuse(cause: DiskError): void {
    if (this.refusal !== undefined) return
    this.refusal = cause
    this.tree.onDirty()
  }

  private hear(watched: Node, event: Parameters<WatchListener>[0], path: string | null): void {
    if (eventsThisTurn++ === 0) setImmediate(endTurn).unref()
    // macOS tells only later that it has refused a watch. Windows ends one with an error when its folder is removed.
    const failure = event === "error" ? new DiskError({ path: watched.real, code: path ?? "UNKNOWN" }) : undefined
    if (failure?.isTransient) {
      this.refuse(failure)
      this.checkAll()
    } else if (event === "error" || !path) this.tree.replace(watched)
    else {
      const names = this.disk.watchesRecursively ? path.split(separators) : [path]
      const name = names.pop() ?? ""
      const folder = names.reduce<Node | undefined>((node, each) => node?.find(each), watched)
      if (folder !== undefined) this.mark(folder, name, event === "rename")
    }
  }

  private mark(folder: Node, name: string, isRename: boolean): void {
    const isOwnFile = isSkillFileName(name)
    // On a disk that ignores letter case, the file that was opened as SKILL.md may have another spelling.
    const child = folder.find(name) ?? (isOwnFile ? folder.find(SKILL_FILE) : undefined)
    if (child !== undefined) this.tree[isRename ? "replace" : "change"](child)
    if (!isRename || folder.listedAt < 0) return
    if (folder.isLeaf !== true || isOwnFile || name === SIDECAR_FOLDER) this.tree.change(folder)
    else folder.changedAt = this.tree.tick()
  }
}
