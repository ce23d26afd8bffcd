/**
 * Settling what an address means where its text alone cannot tell: a `#` or a `/tree/` may be part of a repository's
 * own path, and a page's address does not show where a branch's name ends.
 * @module
 */
import * as Effect from "effect/Effect"
import { type Settings, settingsOf } from "./options.js"
import { makeRemote } from "./remote.js"
import { makeRunGit, type RunGit } from "./runGit.js"
import { nodeSpawner } from "./spawn.js"
import * as Store from "./store.js"

const wasServed = ({ store }: Settings): Effect.Effect<boolean> => Effect.map(Store.readLast(store), Boolean)

/** The settings of the reading that the cache or the server knows. With neither, the update will tell what is wrong. */
export const locate = Effect.fnUntraced(function* (run: RunGit, settings: Settings): Effect.fn.Return<Settings> {
  const { literal, splits = [] } = settings.readings ?? {}
  if (literal && ((yield* wasServed(literal)) || (yield* Effect.isSuccess(makeRemote(run, literal).firstKnown([])))))
    return literal
  if (splits.length < 2) return settings
  for (const split of splits) if (yield* wasServed(split)) return split
  const refs = splits.flatMap(({ ref }) => ref ?? [])
  const known = yield* Effect.orElseSucceed(makeRemote(run, settings).firstKnown(refs), () => undefined)
  return splits.find(({ ref }) => ref === known) ?? settings
})

const NO_SSH = /transport 'ssh' not allowed|cannot run ssh|ssh: (?:command )?not found/

/** Whether git takes `host:path` to lead somewhere: by an `insteadOf` rule, an ssh alias or a machine of that name. */
export const isKnownHost = (host: string, path: string): Effect.Effect<boolean> =>
  Effect.gen(function* () {
    const settings = yield* settingsOf({ git: `${host}:${path}` })
    if (yield* wasServed(settings)) return true
    return yield* Effect.match(makeRemote(makeRunGit(nodeSpawner), settings).firstKnown([]), {
      onSuccess: () => true,
      onFailure: ({ reason }) => !NO_SSH.test(reason) && !reason.includes(`Could not resolve hostname ${host}:`)
    })
  }).pipe(
    Effect.timeout("10 seconds"),
    Effect.orElseSucceed(() => true)
  )
