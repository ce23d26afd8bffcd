/**
 * The scanner.
 * @module
 */

import { resolve } from "node:path"
import * as Effect from "effect/Effect"
import { forEachInSlices } from "../../../internal/slices.js"
import type { Candidate } from "../../../provider/Provider.js"
import { type Diagnostic, warning } from "../../../skill/Diagnostic.js"
import { boundaryOf, confinedDisk, type Disk, DiskError } from "../Disk.js"
import type { Settings } from "../Options.js"
import { makeRootsFor } from "../roots.js"
import { Pass } from "./Pass.js"
import type { Node, Tree } from "./Tree.js"
import { type ScanSettings, scan } from "./walk.js"

export interface Found {
  readonly candidates: ReadonlyArray<Candidate>
  readonly diagnostics: ReadonlyArray<Diagnostic>
  readonly searched: ReadonlyArray<string>
  readonly complete: boolean
}

/** What one cwd sees of the tree. */
export class View {
  /** The nodes that `found` rests on. */
  readonly held: Array<Node> = []
  found: Found | undefined = undefined
  scannedAt = 0
  /** Whether part of it can be followed only by polling. */
  isUnwatched = false
  isClosed = false
  /** Whether the feed has spoken since the service last asked. */
  isAnnounced = false
  /** The real paths of its skills' folders: a list until a read first needs the set. */
  skillFolders: Array<string> | Set<string> = []

  constructor(readonly cwd: string) {}

  hasSkillFolder(real: string): boolean {
    if (Array.isArray(this.skillFolders)) this.skillFolders = new Set(this.skillFolders)
    return this.skillFolders.has(real)
  }

  isStale({ invalidatedAt }: Tree): boolean {
    return invalidatedAt > this.scannedAt || this.held.some(({ changedAt }) => changedAt > this.scannedAt)
  }
}

export interface Scanner {
  /** Brings a view up to date, and tells what it showed before. Trusting the watches, it reads only what they reported. */
  readonly update: (view: View, trustsWatches: boolean) => Effect.Effect<{ before: Found | undefined; after: Found }>
  readonly close: (view: View) => Effect.Effect<void>
}

const nothing: Found = { candidates: [], diagnostics: [], searched: [], complete: false }

const polling = ({ code, path }: DiskError): Diagnostic =>
  warning(
    "watch-refused",
    `The system gives no more watches (${code}), so changes are found by polling and show later. ` +
      "On Linux, raise fs.inotify.max_user_watches and max_user_instances.",
    { path }
  )

/** A disk on which whatever is asked about during a pass is also watched, so that manifests and the like are followed. */
const notingDisk = (disk: Disk, current: () => Pass | undefined): Disk => {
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

/** One pass runs at a time, since all of them share the tree. */
export const makeScanner = Effect.fnUntraced(function* (
  tree: Tree,
  options: Settings,
  settings: ScanSettings
): Effect.fn.Return<Scanner> {
  const { disk } = tree
  const lock = yield* Effect.makeSemaphore(1)
  let pass: Pass | undefined
  const readable = options.confineTo === undefined ? disk : confinedDisk(disk, options.confineTo)
  const rootsFor = yield* makeRootsFor(options.watch === false ? readable : notingDisk(readable, () => pass), options)

  const release = (view: View, count = view.held.length): Effect.Effect<void> =>
    Effect.uninterruptible(Effect.suspend(() => forEachInSlices(view.held.splice(0, count), (node) => node.release())))

  const rescan = Effect.fnUntraced(function* (view: View, trustsWatches: boolean): Effect.fn.Return<Found> {
    const heldBefore = view.held.length
    const current = new Pass(tree, view.held, trustsWatches)
    pass = current
    const { roots, diagnostics } = yield* rootsFor(view.cwd)
    if (options.confineTo !== undefined) current.boundary = yield* boundaryOf(disk, options.confineTo)
    const found = yield* scan(current, settings, roots)
    yield* release(view, heldBefore)
    // Polling covers everything, so the watches are better left to the user's other programs.
    if (tree.refusal) yield* forEachInSlices(view.held, (node) => node.unwatch())
    view.scannedAt = current.startedAt
    view.isUnwatched = current.isUnwatched
    view.skillFolders = found.skillFolders
    view.found = {
      candidates: found.candidates,
      diagnostics: diagnostics.concat(found.diagnostics, tree.refusal ? polling(tree.refusal) : []),
      searched: roots.map(({ path }) => path),
      complete: found.complete
    }
    return view.found
  })

  return {
    update: Effect.fnUntraced(
      function* (view, trustsWatches) {
        const before = view.found
        if (view.isClosed) return { before: nothing, after: nothing }
        if (trustsWatches && before?.complete && !view.isStale(tree)) return { before, after: before }
        return { before, after: yield* rescan(view, trustsWatches) }
      },
      (effect) => lock.withPermits(1)(effect)
    ),
    close: (view) =>
      Effect.suspend(() => {
        view.isClosed = true
        return lock.withPermits(1)(Effect.suspend(() => release(view)))
      })
  }
})
