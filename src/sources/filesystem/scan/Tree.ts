/**
 * The tree.
 * @module
 */
import { sep } from "node:path"
import type { Candidate } from "../../../provider/Provider.js"
import type { Diagnostic } from "../../../skill/Diagnostic.js"
import type { SidecarPolicy } from "../../../skill/file/sidecar.js"
import { isSkillFileName } from "../../../skill/paths.js"
import { type DirectoryEntry, type Disk, DiskError, type LinkInfo, type Stamp, type Watcher } from "../Disk.js"
import type { Root } from "../roots.js"

/** What was made of a file. `value` stays the same object for as long as the file is unchanged. */
export interface Parsed<A> extends Stamp {
  readonly value: A
  /** The way by which it was found, which is part of its value. */
  readonly path: string
  readonly root: Root
  /** The whole file, if it was so new that another write might leave its stamp the same. */
  readonly recentBytes: Uint8Array | undefined
  readonly readAt: number
}

export interface FoundSkill {
  readonly candidate: Candidate | undefined
  readonly diagnostics: ReadonlyArray<Diagnostic>
  /** The same skill under the sidecar that was last beside it, or the code of the failure to read that. */
  governed?: FoundSkill & { readonly cause: SidecarPolicy | string }
}

/** One for each way to the file. Nearly always there is one way. */
export type ParsedWays<A> = ReadonlyArray<Parsed<A>> | undefined

const isSameKind = (left: Root, right: Root): boolean =>
  left.source === right.source && left.rank === right.rank && left.plugin === right.plugin

export const findParsed = <A>(ways: ParsedWays<A>, path: string, root: Root): Parsed<A> | undefined =>
  ways?.find((each) => each.path === path && isSameKind(each.root, root))

/** Ways that nobody takes any longer must not pile up, as they would behind a link that is renamed again and again. */
const MAX_WAYS = 256

export const replaceParsed = <A>(
  ways: ParsedWays<A>,
  old: Parsed<A> | undefined,
  fresh: Parsed<A> | DiskError
): ParsedWays<A> => {
  if (fresh instanceof DiskError) return undefined
  return ways === undefined ? [fresh] : [fresh, ...ways.filter((each) => each !== old)].slice(0, MAX_WAYS)
}

/** `path.join` for a clean folder and one name, at a fraction of its cost. */
export const below = (folder: string, name: string): string =>
  folder.endsWith(sep) ? folder + name : folder + sep + name

/**
 * One real path, and what was last read there. Every `…At` is a tick of the tree's clock: what was read at a tick
 * holds until the node changes at a later one.
 */
export class Node {
  children: Map<string, Node> | undefined = undefined
  /** When the path last came to mean another file or folder. */
  replacedAt: number
  /** When it was last replaced, or its bytes or entries changed. */
  changedAt: number

  /** How many scans' results rest on it. At zero it is forgotten. */
  holders = 0
  heldAt = 0
  visitedAt = 0

  watcher: Watcher | undefined = undefined
  watchedAt = -1
  /** Whether every walk has stopped here, at a skill, whose other files then need not wake anyone. */
  isLeaf: boolean | undefined = undefined

  lstat: { readonly readAt: number; readonly value: LinkInfo; canonical?: string } | undefined = undefined
  entries: ReadonlyArray<DirectoryEntry> | undefined = undefined
  listedAt = -1
  skills: ParsedWays<FoundSkill> = undefined
  sidecars: ParsedWays<SidecarPolicy> = undefined

  constructor(
    readonly parent: Node | undefined,
    readonly name: string,
    readonly real: string
  ) {
    this.replacedAt = parent?.replacedAt ?? 0
    this.changedAt = this.replacedAt
  }

  child(name: string): Node {
    this.children ??= new Map()
    const known = this.children.get(name)
    if (known !== undefined) return known
    const made = new Node(this, name, this.real === "" ? name : below(this.real, name))
    this.children.set(name, made)
    return made
  }

  /** A watch follows its folder and not its path, so all that is below is in doubt too. */
  replace(tick: number): void {
    this.replacedAt = tick
    this.changedAt = tick
    if (this.children) for (const child of this.children.values()) child.replace(tick)
  }

  unwatch(): void {
    this.watcher?.close()
    this.watcher = undefined
    this.watchedAt = -1
  }

  release(): void {
    if (--this.holders > 0) return
    this.unwatch()
    this.lstat = this.entries = this.skills = this.sidecars = undefined
    for (let node: Node = this; node.parent && node.holders === 0 && !node.children?.size; node = node.parent) {
      node.parent.children?.delete(node.name)
    }
  }
}

/**
 * Linux drops events once 16,384 are queued, and Node does not pass its notice on. It does deliver the whole queue
 * in one turn of the event loop, so a turn this busy is the sign.
 */
const FLOOD_EVENTS = 1024

/** The part of the disk that scans have seen, shared by every cwd, and the watches that tell what has changed in it. */
export class Tree {
  /** Its children are the roots of the file system. */
  readonly top = new Node(undefined, "", "")
  /** Nothing that was read before this tick is trusted. */
  invalidatedAt = 0
  /** Why the system gives no more watches. */
  refusal: DiskError | undefined = undefined
  private clock = 0
  private eventsThisTurn = 0

  constructor(
    readonly disk: Disk,
    /** Called after an event that may matter. Without it, nothing is watched. */
    private readonly wake: (() => void) | undefined
  ) {}

  tick(): number {
    return ++this.clock
  }

  invalidateAll(): void {
    this.invalidatedAt = this.tick()
  }

  /** Watches whatever folder the path means now. */
  watch(folder: Node, tick: number): void {
    if (this.wake === undefined || this.refusal !== undefined) return
    const watcher = this.disk.watch(folder.real, this.hear.bind(this, folder))
    // The old one closes last, so that a folder which is still the same is never unwatched.
    folder.unwatch()
    if (watcher instanceof DiskError) {
      if (watcher.isMissing) return
      if (watcher.isTransient) {
        this.refusal = watcher
        this.wake()
      }
    } else folder.watcher = watcher
    folder.watchedAt = tick
  }

  /** An event is only a hint to look again, so this marks nodes and reads nothing. */
  private hear(folder: Node, event: "rename" | "change", name: string | null): void {
    if (this.eventsThisTurn++ === 0) setImmediate(() => this.endTurn()).unref()
    if (name === null) {
      folder.replace(this.tick())
      this.wake?.()
      return
    }
    const child = folder.children?.get(name)
    const altersEntries = event === "rename" && folder.listedAt >= 0
    if (altersEntries) folder.changedAt = this.tick()
    if (child !== undefined) {
      if (event === "rename") child.replace(this.tick())
      child.changedAt = this.tick()
    }
    const matters = folder.isLeaf !== true || name === "agents" || isSkillFileName(name)
    if (child !== undefined || (altersEntries && matters)) this.wake?.()
  }

  private endTurn(): void {
    const wasFlood = this.eventsThisTurn >= FLOOD_EVENTS
    this.eventsThisTurn = 0
    if (!wasFlood) return
    this.invalidateAll()
    this.wake?.()
  }
}
