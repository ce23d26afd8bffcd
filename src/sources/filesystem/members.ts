/**
 * The filesystem provider's members, which the git source also uses on its checkouts.
 * @module
 */
import * as Effect from "effect/Effect"
import * as FiberRef from "effect/FiberRef"
import * as Queue from "effect/Queue"
import * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import { currentRefresh, type ProviderMembers } from "../../provider/Provider.js"
import { resolveLimits } from "../../skill/Limits.js"
import { confinedDisk, type Disk } from "./Disk.js"
import type { Settings } from "./Options.js"
import { makeReader } from "./reader.js"
import { Debouncer, followDisk } from "./scan/feed.js"
import { type CwdView, makeScanner } from "./scan/Scanner.js"
import { Tree } from "./scan/Tree.js"
import { Watches } from "./scan/Watches.js"

type Always = "discover" | "text" | "listResources"

/** Folders have every capability but tools. */
export type FolderMembers = ProviderMembers & { readonly [Key in Always]-?: NonNullable<ProviderMembers[Key]> }

export const makeMembers = Effect.fnUntraced(function* (
  disk: Disk,
  options: Settings
): Effect.fn.Return<FolderMembers, never, Scope.Scope> {
  const limits = resolveLimits(options.limits)
  const debouncer = new Debouncer()
  const tree = new Tree(debouncer.ring)
  const watches = options.watch === false ? undefined : yield* Watches.open(disk, tree)
  const scanner = yield* makeScanner({ disk, tree, watches }, options, { limits, nested: options.nested === true })
  yield* Effect.addFinalizer(() => Effect.forEach([...scanner.views], scanner.close, { discard: true }))

  const owners = new WeakMap<CwdView, Scope.Scope>()
  const viewOf = Effect.fnUntraced(function* (cwd: string): Effect.fn.Return<CwdView, never, Scope.Scope> {
    const scope = yield* Effect.scope
    for (const view of scanner.views) if (view.cwd === cwd && owners.get(view) === scope) return view
    const view = scanner.open(cwd)
    owners.set(view, scope)
    yield* Scope.addFinalizer(scope, scanner.close(view))
    return view
  }, Effect.uninterruptible)

  // A queue and not a PubSub, so that a change before the subscription waits for it.
  const changes = yield* Queue.sliding<void>(1)
  const announce = Effect.suspend(() => (watches && scanner.takeNews() ? Effect.asVoid(changes.offer()) : Effect.void))
  if (watches)
    yield* Effect.forkScoped(Effect.interruptible(followDisk({ tree, watches, scanner, debouncer, announce })))

  let checkedForRefresh: number | undefined
  const readable = options.confineTo === undefined ? disk : confinedDisk(disk, options.confineTo)
  return {
    ...makeReader(readable, limits, { skillAt: scanner.skillAt, repository: options.repository }),
    name: options.name ?? "filesystem",
    // A first scan of 100,000 skills on a cold disk is slow, and is no outage.
    timeout: "2 minutes",
    changes: watches && Stream.fromQueue(changes),
    discover: Effect.fnUntraced(function* ({ cwd, afterChange = false }) {
      const refresh = yield* FiberRef.get(currentRefresh)
      if (!afterChange && (refresh === undefined || refresh !== checkedForRefresh)) tree.invalidateAll()
      checkedForRefresh = refresh
      const discovery = yield* scanner.discover(yield* viewOf(cwd), !afterChange)
      // Other cwds may share what this one has found, and it may have brought paths that must be polled.
      yield* announce
      if (!afterChange) debouncer.ring()
      return discovery
    })
  }
})
