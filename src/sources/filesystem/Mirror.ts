import { isSkillFileName } from "../../skill/paths.js"
import { type Disk, DiskError } from "./Disk.js"
import { Place } from "./Place.js"

/**
 * Linux drops events once 16,384 are queued, and Node does not pass its notice on. It does deliver the whole queue
 * in one turn of the event loop, so a turn this busy is the sign.
 */
const FLOOD_EVENTS = 1024

/** The part of the disk that scans have seen, shared by every cwd, and the watches that tell what has changed in it. */
export class Mirror {
  /** Its children are the roots of the file system. */
  readonly top = new Place(undefined, "", "")
  /** Nothing that was read before this tick is trusted. */
  doubtedAt = 0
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

  doubtAll(): void {
    this.doubtedAt = this.tick()
  }

  /** Watches whatever folder the path means now. */
  watch(folder: Place, tick: number): void {
    if (this.wake === undefined || this.refusal !== undefined) return
    const watcher = this.disk.watch(folder.real, this.hear.bind(this, folder))
    // The old one closes last, so that a folder which is still the same is never unwatched.
    folder.unwatch()
    if (watcher instanceof DiskError) {
      if (watcher.isMissing) return
      if (watcher.isPassing) {
        this.refusal = watcher
        this.wake()
      }
    } else folder.watcher = watcher
    folder.watchedAt = tick
  }

  /** An event is only a hint to look again, so this marks places and reads nothing. */
  private hear(folder: Place, event: "rename" | "change", name: string | null): void {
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
    this.doubtAll()
    this.wake?.()
  }
}
