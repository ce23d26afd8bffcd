/**
 * A repository for a caller that reads it once, as the lock's commands do: what its ref points at, and one commit's files.
 * @module
 */
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { Checkout } from "./checkout.js"
import { type GitFailure, misconfigured } from "./GitFailure.js"
import { locate } from "./locate.js"
import { aimedAt, type Settings } from "./options.js"
import { makeRemote, type Target, withinTimeout } from "./remote.js"
import { makeRunGit, type RunGit } from "./runGit.js"
import { nodeSpawner } from "./spawn.js"
import { makeTracker } from "./tracker.js"

const git = (): RunGit => makeRunGit(nodeSpawner)

/** The settings with the ref and the folder that their address turns out to name. */
export const settle = (settings: Settings): Effect.Effect<Settings, GitFailure> =>
  withinTimeout(settings, locate(git(), settings))

/** Where a ref points now. Nothing is downloaded. */
export const lookUp = (settings: Settings, ref: string | undefined): Effect.Effect<Target, GitFailure> =>
  Effect.flatMap(withinTimeout(settings, makeRemote(git(), aimedAt(settings, ref, "")).lookUp), (target) =>
    target === undefined ? misconfigured(`${settings.address.url} has no commits yet`) : Effect.succeed(target)
  )

/** One folder of one commit, from the cache or by one fetch. It stays until the Scope closes. */
export const checkOut = Effect.fnUntraced(function* (
  settings: Settings,
  commit: string,
  path: string
): Effect.fn.Return<Checkout, GitFailure, Scope.Scope> {
  const { checkout, failure } = yield* (yield* makeTracker(git(), aimedAt(settings, commit, path))).update
  return checkout ?? (yield* failure ?? misconfigured(`${settings.address.url} has no commit ${commit}`))
})
