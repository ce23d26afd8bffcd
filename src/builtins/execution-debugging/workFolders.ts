/**
 * The folder that a caller's commands start in.
 * @module
 */

import { chmod, mkdir, realpath, stat } from "node:fs/promises"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import * as Scope from "effect/Scope"
import { InvalidOptions } from "../../skill/SkillError.js"
import type { CallOrigin } from "../../skill/Tool.js"
import { hexDigestOf } from "../../system/digest.js"
import { temporaryFolder } from "../../system/disk.js"
import { NAME, SandboxUnavailable } from "./Sandbox.js"

export const realPathOf = (what: string, path: string): Effect.Effect<string, InvalidOptions> =>
  Effect.tryPromise({
    try: () => realpath(path),
    catch: () =>
      new InvalidOptions({ subject: NAME, reason: `its ${what} "${path}" does not exist, or is out of reach` })
  })

const noFolder = (cause: unknown): SandboxUnavailable =>
  new SandboxUnavailable({ reason: `no work folder could be made (${cause})` })

type WorkFolder = (origin: CallOrigin) => Effect.Effect<string, SandboxUnavailable>

/** The host's workspace, or else a folder for each caller that lasts as long as the Scope. */
export const workFolders = Effect.fnUntraced(function* (
  workspace: string | undefined
): Effect.fn.Return<WorkFolder, InvalidOptions, Scope.Scope> {
  if (workspace !== undefined) {
    const real = yield* realPathOf("workspace", workspace)
    if ((yield* Effect.promise(() => stat(real))).isDirectory()) return () => Effect.succeed(real)
    return yield* new InvalidOptions({ subject: NAME, reason: `its workspace "${workspace}" is not a folder` })
  }
  // Made on first use, so that listing skills writes nothing. `Effect.cached` would keep a failure too.
  const makeRoot = Scope.extend(temporaryFolder(noFolder), yield* Effect.scope)
  let made: string | undefined
  const root = Effect.gen(function* () {
    made ??= yield* makeRoot
    return made
  }).pipe((yield* Effect.makeSemaphore(1)).withPermits(1))
  return Effect.fnUntraced(function* ({ caller, conversation }) {
    const owner = JSON.stringify(caller === undefined ? { conversation } : { caller })
    const folder = join(yield* root, hexDigestOf(owner))
    // A cleaner may have removed the root since the last call, or a command may have locked itself out.
    yield* Effect.tryPromise({
      try: () => mkdir(folder, { recursive: true, mode: 0o700 }).then(() => chmod(folder, 0o700)),
      catch: noFolder
    })
    return folder
  }, Effect.uninterruptible)
})
