/**
 * The filesystem provider's members, which the git source also uses on its checkouts.
 * @module
 */
import * as Effect from "effect/Effect"
import * as Queue from "effect/Queue"
import * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import type { ProviderMembers } from "../../provider/Provider.js"
import { resolveLimits } from "../../skill/Limits.js"
import { confinedDisk, type Disk } from "./Disk.js"
import type { Settings } from "./Options.js"
import { makeReader } from "./reader.js"
import { Debouncer, followDisk } from "./scan/feed.js"
import { makeScanner, View } from "./scan/Scanner.js"
import { Tree } from "./scan/Tree.js"

export const makeMembers = Effect.fnUntraced(function* (
  disk: Disk,
  options: Settings
): Effect.fn.Return<ProviderMembers, never, Scope.Scope> {
  const limits = resolveLimits(options.limits)
  const debouncer = options.watch === false ? undefined : new Debouncer()
  const tree = new Tree(disk, debouncer?.ring)
  const scanner = yield* makeScanner(tree, options, { limits, nested: options.nested === true })
  const views = new Map<View, Scope.Scope>()

  const close = (view: View): Effect.Effect<void> =>
    Effect.suspend(() => (views.delete(view) ? scanner.close(view) : Effect.void))
  yield* Effect.addFinalizer(() => Effect.forEach([...views.keys()], close, { discard: true }))

  const viewOf = Effect.fnUntraced(function* (cwd: string): Effect.fn.Return<View, never, Scope.Scope> {
    const scope = yield* Effect.scope
    for (const [view, owner] of views) if (owner === scope && view.cwd === cwd) return view
    const view = new View(cwd)
    views.set(view, scope)
    yield* Scope.addFinalizer(scope, close(view))
    return view
  }, Effect.uninterruptible)

  // A queue and not a PubSub, so that a change before the subscription waits for it.
  const changes = yield* Queue.sliding<void>(1)
  if (debouncer) {
    const publish = Queue.offer(changes, undefined)
    yield* Effect.forkScoped(Effect.interruptible(followDisk({ tree, scanner, views, debouncer, publish })))
  }

  const readable = options.confineTo === undefined ? disk : confinedDisk(disk, options.confineTo)
  return {
    ...makeReader(readable, limits, (real) => [...views.keys()].some((view) => view.hasSkillFolder(real))),
    name: options.name ?? "filesystem",
    // A first scan of 100,000 skills on a cold disk is slow, and is no outage.
    timeout: "2 minutes",
    changes: debouncer && Stream.fromQueue(changes),
    discover: Effect.fnUntraced(function* ({ cwd, afterChange = false }) {
      const view = yield* viewOf(cwd)
      view.isAnnounced = false
      const { after } = yield* scanner.update(view, afterChange && debouncer !== undefined)
      if (debouncer && (view.isUnwatched || view.isStale(tree))) debouncer.ring()
      return after
    })
  }
})
