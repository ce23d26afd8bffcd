import { parse, sep } from "node:path"
import * as Effect from "effect/Effect"
import { compareText } from "../../skill/names.js"
import { SKILL_FILE } from "../../skill/paths.js"
import { isWithin } from "../../system/paths.js"
import { type DirectoryEntry, type Disk, DiskError, type Kind } from "./Disk.js"
import type { Mirror } from "./Mirror.js"
import type { Place } from "./Place.js"

/** Part of one Effect's generator. On a disk with immediate calls it runs straight through, as plain code. */
export type Steps<A> = Effect.fn.Return<A>

export interface Target {
  readonly place: Place
  readonly kind: Kind
}

type Entries = ReadonlyArray<DirectoryEntry>

/** The commonest listing by far, kept once. */
const LONE_SKILL_FILE: Entries = [{ name: SKILL_FILE, kind: "file" }]
const MAX_LINKS = 40
const separators = sep === "/" ? "/" : /[\\/]/

const byName = (left: DirectoryEntry, right: DirectoryEntry): number => compareText(left.name, right.name)

/** One look at the disk through the mirror. Each folder is watched before anything in it is read, so no change slips between. */
export class Pass {
  readonly disk: Disk
  readonly startedAt: number
  /** Whether it listed a folder that no watch covers. */
  isBlind = false
  /** The real folder that no link may leave. */
  boundary: string | undefined = undefined
  private readonly doubtedAt: number

  constructor(
    private readonly mirror: Mirror,
    /** Gains each place that the result rests on. */
    private readonly held: Array<Place>,
    trustsWatches: boolean
  ) {
    this.disk = mirror.disk
    this.startedAt = mirror.tick()
    this.doubtedAt = trustsWatches ? mirror.doubtedAt : this.startedAt
  }

  holdsSince(readAt: number, changedAt: number): boolean {
    return readAt >= changedAt && readAt >= this.doubtedAt
  }

  child(folder: Place, name: string): Place {
    const place = folder.child(name)
    if (place.heldAt !== this.startedAt) {
      place.heldAt = this.startedAt
      place.holders++
      this.held.push(place)
    }
    return place
  }

  /** A folder's entries by name, if they can be had without waiting. Otherwise `list` gives them. */
  listNow(folder: Place): Entries | DiskError | undefined {
    this.watch(folder)
    if (folder.entries !== undefined && this.holdsSince(folder.listedAt, folder.changedAt)) {
      this.isBlind ||= folder.watcher === undefined
      return folder.entries
    }
    folder.entries = undefined
    folder.listedAt = this.startedAt
    return this.disk.immediate && this.keep(folder, this.disk.immediate.readDirectory(folder.real))
  }

  *list(folder: Place): Steps<Entries | DiskError> {
    return this.listNow(folder) ?? this.keep(folder, yield* Effect.merge(this.disk.readDirectory(folder.real)))
  }

  private keep(folder: Place, entries: Entries | DiskError): Entries | DiskError {
    if (entries instanceof DiskError) return entries
    this.isBlind ||= folder.watcher === undefined
    const isLone = entries.length === 1 && entries[0]?.name === SKILL_FILE && entries[0].kind === "file"
    folder.entries = isLone ? LONE_SKILL_FILE : entries.toSorted(byName)
    return folder.entries
  }

  /** Where a path leads. It goes name by name, so that a change to any folder or link on the way is heard. */
  *follow(path: string, from: Place = this.mirror.top): Steps<Target | DiskError> {
    const names: Array<string> = []
    const start = (text: string, folder: Place): Place => {
      const { root } = parse(text)
      names.push(...text.slice(root.length).split(separators).reverse())
      return root === "" ? folder : this.child(this.mirror.top, root)
    }
    let place = start(path, from)
    let kind: Kind = "directory"
    for (let links = 0, name = names.pop(); name !== undefined; name = names.pop()) {
      if (kind !== "directory") return new DiskError({ path, code: "ENOTDIR" })
      if (name === ".." && place.parent?.parent !== undefined) place = place.parent
      if (name === "" || name === "." || name === "..") continue
      this.watch(place)
      const next = this.child(place, name)
      if (next.hop === undefined || !this.holdsSince(next.hop.readAt, next.replacedAt)) {
        next.hop = undefined
        const value = yield* Effect.merge(this.disk.hop(next.real))
        if (value instanceof DiskError) return value
        next.hop = { readAt: this.startedAt, value }
      }
      const hop = next.hop.value
      if (hop.kind !== "link") [place, kind] = [next, hop.kind]
      else if (++links > MAX_LINKS) return new DiskError({ path, code: "ELOOP" })
      else place = start(hop.target, place)
    }
    const real = place.hop?.canonical ?? (yield* Effect.merge(this.disk.realPath(place.real)))
    if (real instanceof DiskError) return real
    if (place.hop !== undefined) place.hop.canonical = real
    if (this.boundary !== undefined && !isWithin(this.boundary, real)) return new DiskError({ path, code: "OUTSIDE" })
    return { kind, place: real === place.real ? place : this.respelt(real) }
  }

  /** A disk that ignores letter case has one spelling of its own for each path, and its events use that. */
  private respelt(real: string): Place {
    const { root } = parse(real)
    let place = this.child(this.mirror.top, root)
    for (const name of real.slice(root.length).split(sep).filter(Boolean)) {
      this.watch(place)
      place = this.child(place, name)
    }
    return place
  }

  private watch(folder: Place): void {
    if (!this.holdsSince(folder.watchedAt, folder.replacedAt)) this.mirror.watch(folder, this.startedAt)
  }
}
