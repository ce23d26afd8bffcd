/**
 * What each cwd sees: its list of roots, and the scans of those, which cwds share. One pass runs at a time, since all
 * of them work on one tree.
 * @module
 */

import * as Effect from "effect/Effect"
import type { WalkSettings } from "../../../provider/layout/entries.js"
import { isSameDiagnostic, isSameList } from "../../../provider/layout/listedSkill.js"
import type { Discovery } from "../../../provider/Provider.js"
import { type Diagnostic, error, warning } from "../../../skill/Diagnostic.js"
import { ARCHIVE_EXTENSION } from "../../../skill/paths.js"
import { boundaryOf, confinedDisk, DiskError } from "../Disk.js"
import type { Settings } from "../Options.js"
import { makeRootsFor, type Root } from "../roots.js"
import { type Ground, notingDisk, type Pass, type Steps } from "./Pass.js"
import { checkInFull, RootScan, release } from "./RootScan.js"
import { Holder, type Node } from "./Tree.js"
import { textLinkOnWayTo } from "./textLinks.js"
import { skipped } from "./walk.js"

/** A cwd's roots, as far as they exist. */
interface RootList {
  readonly scans: ReadonlyArray<RootScan>
  readonly searched: ReadonlyArray<string>
  readonly diagnostics: ReadonlyArray<Diagnostic>
  readonly complete: boolean
}

export class CwdView extends Holder {
  roots: RootList = { scans: [], searched: [], diagnostics: [], complete: false }
  isClosed = false
  /** The last answer to the service, and all that it was made of. */
  given: { readonly parts: ReadonlyArray<unknown>; readonly discovery: Discovery } | undefined = undefined
  /** Whether the feed has spoken since the service last asked. */
  isAnnounced = false

  constructor(readonly cwd: string) {
    super()
  }
}

export interface Scanner {
  readonly views: ReadonlySet<CwdView>
  readonly open: (cwd: string) => CwdView
  readonly close: (view: CwdView) => Effect.Effect<void>
  /** What a cwd sees by now. It reads only what the tree has marked, and what failed last time. */
  readonly discover: (view: CwdView, relistsRoots: boolean) => Effect.Effect<Discovery>
  /** Brings every cwd up to date. */
  readonly catchUp: Effect.Effect<void>
  /** Whether a cwd would now get another answer than it last did, and the feed has not said so. It then counts as said. */
  readonly takeNews: () => boolean
  /** Whether some folder can be followed only by checking everything. */
  readonly isUnwatched: () => boolean
  readonly skillAt: RootScan["skillAt"]
}

const polling = ({ code, path }: DiskError): Diagnostic =>
  warning(
    "watch-refused",
    `The system gives no more watches (${code}), so changes are found by polling and show later. ` +
      "On Linux, raise fs.inotify.max_user_watches and max_user_instances.",
    { path }
  )

const missingRoot = (root: Root, exists: boolean): Diagnostic => {
  const message =
    exists && ARCHIVE_EXTENSION.test(root.path)
      ? "This root looks like a packed skill, and not a folder. Unpack it, or give it to --root or a configuration file."
      : "This root is not a folder that exists. Check its path."
  return error("root-missing", message, root)
}

const isSameRoots = (left: RootList, right: RootList): boolean =>
  left.complete === right.complete &&
  isSameList(left.scans, right.scans) &&
  isSameList(left.searched, right.searched) &&
  isSameList(left.diagnostics, right.diagnostics, isSameDiagnostic)

const joined = ({ scans, searched, diagnostics, complete }: RootList, refusal: DiskError | undefined): Discovery => {
  const found = scans.map((scan, at) => scan.foundAfter(scans.slice(0, at)))
  const [first = [], ...others] = found.map(({ candidates }) => candidates).filter(({ length }) => length > 0)
  return {
    candidates: others.length === 0 ? first : Object.freeze([...first].concat(...others)),
    diagnostics: diagnostics.concat(...found.map((each) => each.diagnostics), refusal ? polling(refusal) : []),
    searched,
    complete: complete && found.every((each) => each.complete)
  }
}

export const makeScanner = Effect.fnUntraced(function* (
  ground: Ground,
  options: Settings,
  settings: WalkSettings
): Effect.fn.Return<Scanner> {
  const { disk, tree, watches } = ground
  const { confineTo } = options
  const inTurn = (yield* Effect.makeSemaphore(1)).withPermits(1)
  const views = new Set<CwdView>()
  const scans = new Map<string, RootScan>()
  const boundary = confineTo === undefined ? Effect.succeed(undefined) : boundaryOf(disk, confineTo)
  let current: Pass | undefined
  const rootsFor = yield* makeRootsFor(
    notingDisk(confineTo === undefined ? disk : confinedDisk(disk, confineTo), () => current),
    options
  )

  const scanOf = (root: Root): RootScan => {
    const key = JSON.stringify([root.path, root.source, root.plugin, root.pluginRoot])
    const scan = scans.get(key) ?? new RootScan(ground, settings, root)
    scans.set(key, scan)
    return scan
  }

  const setRoots = Effect.fnUntraced(function* (view: CwdView, roots: RootList): Effect.fn.Return<void> {
    for (const scan of roots.scans) scan.users++
    for (const scan of view.roots.scans) scan.users--
    view.roots = roots
    for (const [key, scan] of scans) if (scan.users === 0 && scans.delete(key)) yield* release(scan)
  }, Effect.uninterruptible)

  function* listRoots(view: CwdView, pass: Pass): Steps<RootList> {
    current = pass
    const { roots, diagnostics: given } = yield* rootsFor(view.cwd)
    pass.boundary = yield* boundary
    const diagnostics = [...given]
    const byFolder = new Map<Node, Root>()
    let complete = true
    for (const root of roots) {
      const target = yield* pass.follow(root.path)
      if (target instanceof DiskError && !target.isMissing) {
        diagnostics.push(skipped(target, root.path))
        complete &&= !target.isTransient
      } else if (target instanceof DiskError || target.kind !== "directory") {
        const isBlockedByFile = !(target instanceof DiskError) || target.code === "ENOTDIR"
        const textLink = isBlockedByFile ? yield* textLinkOnWayTo(pass, root.path) : undefined
        if (textLink !== undefined) diagnostics.push(textLink)
        if (root.source === "explicit") diagnostics.push(missingRoot(root, !(target instanceof DiskError)))
      } else if (!byFolder.has(target.node)) byFolder.set(target.node, root)
    }
    return {
      scans: Array.from(byFolder.values(), scanOf),
      searched: roots.map(({ path }) => path),
      diagnostics,
      complete
    }
  }

  const update = Effect.fnUntraced(function* (
    view: CwdView,
    relistsRoots: boolean,
    retries: boolean
  ): Effect.fn.Return<void> {
    if (view.isClosed) return
    if (relistsRoots || view.dirty.size > 0 || view.checkedAt < tree.invalidatedAt) {
      const roots = yield* checkInFull(ground, view, (pass) => listRoots(view, pass))
      if (!isSameRoots(view.roots, roots)) yield* setRoots(view, roots)
    }
    for (const scan of view.roots.scans)
      if (scan.isStale || (retries && !scan.found.complete)) yield* scan.update(yield* boundary)
  })

  const partsOf = ({ roots }: CwdView): ReadonlyArray<unknown> => [
    roots,
    watches?.refusal,
    ...roots.scans.map(({ found }) => found)
  ]

  return {
    views,
    open: (cwd) => {
      const view = new CwdView(cwd)
      views.add(view)
      return view
    },
    close: (view) =>
      Effect.suspend(() => {
        view.isClosed = true
        if (!views.delete(view)) return Effect.void
        return inTurn(Effect.zipRight(setRoots(view, { ...view.roots, scans: [] }), release(view)))
      }),
    discover: Effect.fnUntraced(
      function* (view, relistsRoots) {
        view.isAnnounced = false
        yield* update(view, relistsRoots || !view.roots.complete, true)
        const parts = partsOf(view)
        if (view.given === undefined || !isSameList(view.given.parts, parts))
          view.given = { parts, discovery: joined(view.roots, watches?.refusal) }
        return view.given.discovery
      },
      (effect) => inTurn(effect)
    ),
    catchUp: Effect.gen(function* () {
      for (const view of [...views]) {
        const isStale =
          view.dirty.size > 0 || view.checkedAt < tree.invalidatedAt || view.roots.scans.some((scan) => scan.isStale)
        if (view.given === undefined || !isStale) continue
        // The host's own `trustProject` may throw. The service reports that when it asks.
        yield* Effect.catchAllDefect(inTurn(update(view, false, false)), () =>
          Effect.sync(() => {
            view.given &&= { ...view.given, parts: [] }
          })
        )
      }
    }),
    takeNews: () => {
      const hasNews = [...views].some(
        (view) => view.given && !view.isAnnounced && !isSameList(view.given.parts, partsOf(view))
      )
      if (hasNews) for (const view of views) view.isAnnounced = true
      return hasNews
    },
    isUnwatched: () =>
      watches?.refusal !== undefined || [...views, ...scans.values()].some(({ isUnwatched }) => isUnwatched),
    skillAt: (real) => Array.from(scans.values(), (scan) => scan.skillAt(real)).find(Boolean)
  }
})
