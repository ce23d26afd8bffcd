import { sep } from "node:path"
import type { SidecarPolicy } from "../../skill/file/sidecar.js"
import type { DirectoryEntry, Hop, Watcher } from "./Disk.js"
import type { FoundSkill, Readings } from "./Reading.js"

/** `path.join` for a clean folder and one name, at a fraction of its cost. */
export const below = (folder: string, name: string): string =>
  folder.endsWith(sep) ? folder + name : folder + sep + name

/**
 * One real path, and what was last read there. Every `…At` is a tick of the mirror's clock: what was read at a tick
 * holds until the place changes at a later one.
 */
export class Place {
  children: Map<string, Place> | undefined = undefined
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

  hop: { readonly readAt: number; readonly value: Hop; canonical?: string } | undefined = undefined
  entries: ReadonlyArray<DirectoryEntry> | undefined = undefined
  listedAt = -1
  skills: Readings<FoundSkill> = undefined
  sidecars: Readings<SidecarPolicy> = undefined

  constructor(
    readonly parent: Place | undefined,
    readonly name: string,
    readonly real: string
  ) {
    this.replacedAt = parent?.replacedAt ?? 0
    this.changedAt = this.replacedAt
  }

  child(name: string): Place {
    this.children ??= new Map()
    const known = this.children.get(name)
    if (known !== undefined) return known
    const made = new Place(this, name, this.real === "" ? name : below(this.real, name))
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
    this.hop = this.entries = this.skills = this.sidecars = undefined
    for (let place: Place = this; place.parent && place.holders === 0 && !place.children?.size; place = place.parent) {
      place.parent.children?.delete(place.name)
    }
  }
}
