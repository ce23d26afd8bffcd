/**
 * From a host's options to the folder provider's members, under the lock if one is named.
 * @module
 */
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { ProviderMembers } from "../../provider/Provider.js"
import { expandHome } from "../../system/paths.js"
import type { Disk } from "./Disk.js"
import type { InvalidLock } from "./lock/Lock.js"
import { makeMembers } from "./members.js"
import type { Settings } from "./Options.js"

/** With them comes what keeps the lock from being used now, if anything does. They then serve nothing until it is mended. */
export const openFolders = Effect.fnUntraced(function* (
  disk: Disk,
  given: Settings
): Effect.fn.Return<readonly [ProviderMembers, InvalidLock | undefined], never, Scope.Scope> {
  const [roots, extraRoots, plugins] = [given.roots, given.extraRoots, given.plugins].map((paths) =>
    paths?.map((path) => expandHome(path, given.home))
  )
  const settings = { ...given, roots, extraRoots, plugins }
  if (given.lock === undefined) return [yield* makeMembers(disk, settings), undefined]
  // Loaded when it is needed, so that a listing without a lock does not pay for it.
  const { makeLockedMembers } = yield* Effect.promise(() => import("./lock/enforce.js"))
  return yield* makeLockedMembers(disk, settings, expandHome(given.lock, given.home))
})
