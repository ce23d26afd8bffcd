/**
 * The part of the disk that scans have seen, as a tree of real paths that all cwds share, and what was last read at
 * each. A change marks the nodes that it touches, and those who hold a marked node look at it again.
 *
 * Time here is a logical clock. What was read at one tick holds until its node changes at a later one.
 * @module
 */
import { sep } from "node:path"
import type { ListedSkill } from "../../../provider/layout/listedSkill.js"
import type { SidecarPolicy } from "../../../skill/file/sidecar.js"
import { type DirectoryEntry, DiskError, type LinkInfo, type Stamp, type Watcher } from "../Disk.js"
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

export interface FoundSkill extends ListedSkill {
  /** The same skill under the sidecar that was last beside it, or the code of the failure to read that. */
  governed?: FoundSkill & { readonly cause: SidecarPolicy | string }
}

/** One for each way to the file. Nearly always there is one way. */
export type ParsedWays<A> = ReadonlyArray<Parsed<A>> | undefined

const isSameKind = (left: Root, right: Root): boolean =>
  left.source === right.source &&
  left.rank === right.rank &&
  left.plugin === right.plugin &&
  left.pluginRoot === right.pluginRoot &&
  left.isFixture === right.isFixture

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

/** A result that rests on some nodes: the scan of one root, or the list of one cwd's roots. */
export class Holder {
  held: Array<Node> = []
  /** Those of them that have changed since. */
  dirty = new Set<Node>()
  /** When the result was last worked out in full. */
  checkedAt = -1
  /** Whether it rests on the entries of a folder that no watch covers. */
  isUnwatched = false
}

/** One real path. */
export class Node {
  /** When the path last came to mean another file or folder. */
  replacedAt: number
  /** When it was last replaced, or its bytes or entries changed. */
  changedAt: number
  heldAt = 0
  visitedAt = 0

  watcher: Watcher | undefined = undefined
  watchedAt = -1
  /** Whether every walk has stopped here, at a skill, whose other files then do not matter. */
  isLeaf: boolean | undefined = undefined

  lstat: { readonly readAt: number; readonly value: LinkInfo; canonical?: string } | undefined = undefined
  entries: ReadonlyArray<DirectoryEntry> | undefined = undefined
  listedAt = -1
  skills: ParsedWays<FoundSkill> = undefined
  sidecars: ParsedWays<SidecarPolicy> = undefined

  // Most nodes have one holder and at most one child, and there may be 200,000 of them. So the first has no collection.
  private firstHolder: Holder | undefined = undefined
  private otherHolders: Set<Holder> | undefined = undefined
  private firstChild: Node | undefined = undefined
  private otherChildren: Map<string, Node> | undefined = undefined

  constructor(
    readonly parent: Node | undefined,
    readonly name: string,
    readonly real: string
  ) {
    this.replacedAt = parent?.replacedAt ?? 0
    this.changedAt = this.replacedAt
  }

  /** Such as `/` or `C:\`. */
  get isTopOfDisk(): boolean {
    return this.parent?.parent === undefined
  }

  get isHeld(): boolean {
    return this.firstHolder !== undefined || Boolean(this.otherHolders?.size)
  }

  holders(): Array<Holder> {
    return [...(this.firstHolder ? [this.firstHolder] : []), ...(this.otherHolders ?? [])]
  }

  children(): Array<Node> {
    return [...(this.firstChild ? [this.firstChild] : []), ...(this.otherChildren?.values() ?? [])]
  }

  find(name: string): Node | undefined {
    return this.firstChild?.name === name ? this.firstChild : this.otherChildren?.get(name)
  }

  child(name: string): Node {
    const known = this.find(name)
    if (known !== undefined) return known
    const made = new Node(this, name, this.real === "" ? name : below(this.real, name))
    if (this.firstChild === undefined) this.firstChild = made
    else this.otherChildren = (this.otherChildren ?? new Map()).set(name, made)
    return made
  }

  hold(holder: Holder): void {
    if (this.firstHolder === holder || this.otherHolders?.has(holder)) return
    if (this.firstHolder === undefined) this.firstHolder = holder
    else this.otherHolders = (this.otherHolders ?? new Set()).add(holder)
    holder.held.push(this)
  }

  /** Once nobody holds it, it is forgotten. */
  release(holder: Holder): void {
    if (this.firstHolder === holder) this.firstHolder = undefined
    else this.otherHolders?.delete(holder)
    if (this.isHeld) return
    this.unwatch()
    this.lstat = this.entries = this.skills = this.sidecars = undefined
    for (let node: Node = this; node.parent && node.isUnused(); node = node.parent) {
      if (node.parent.firstChild === node) node.parent.firstChild = undefined
      else node.parent.otherChildren?.delete(node.name)
    }
  }

  unwatch(): void {
    this.watcher?.close()
    this.watcher = undefined
    this.watchedAt = -1
  }

  private isUnused(): boolean {
    return !this.isHeld && this.firstChild === undefined && !this.otherChildren?.size
  }
}

export class Tree {
  /** Its children are the tops of the disks. */
  readonly top = new Node(undefined, "", "")
  /** Nothing that was read before this tick is trusted. */
  invalidatedAt = 0

  private clock = 0

  constructor(
    /** Called when some holder has something to look at. */
    readonly onDirty: () => void
  ) {}

  tick(): number {
    return ++this.clock
  }

  invalidateAll(): void {
    this.invalidatedAt = this.tick()
  }

  /** The node's bytes or entries have changed. */
  change(node: Node): void {
    node.changedAt = this.tick()
    for (const holder of node.holders()) holder.dirty.add(node)
    this.onDirty()
  }

  /** The path means something else now. Whoever holds what is below it holds this node too, and so hears of it. */
  replace(node: Node): void {
    forgetBelow(node, this.tick())
    this.change(node)
  }
}

/** A watch follows its folder and not its path, so every watch and fact below a replaced path is in doubt. */
export const forgetBelow = (node: Node, tick: number): void => {
  node.replacedAt = node.changedAt = tick
  for (const child of node.children()) forgetBelow(child, tick)
}
