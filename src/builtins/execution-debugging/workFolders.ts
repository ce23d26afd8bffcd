import { createHash } from "node:crypto"
import { mkdir, realpath, stat } from "node:fs/promises"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import * as Scope from "effect/Scope"
import type { CallOrigin } from "../../skill/CallContext.js"
import { InvalidOptions } from "../../skill/SkillError.js"
import { temporaryFolder } from "../../system/temporaryFolder.js"
import { SandboxUnavailable } from "./errors.js"
import { NAME } from "./Sandbox.js"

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
  // Made on first use, so that listing skills writes nothing.
  const root = yield* Effect.cached(Scope.extend(temporaryFolder(noFolder), yield* Effect.scope))
  return Effect.fnUntraced(function* ({ caller, conversation }) {
    const owner = JSON.stringify(caller === undefined ? { conversation } : { caller })
    const folder = join(yield* root, createHash("sha256").update(owner).digest("hex"))
    yield* Effect.tryPromise({ try: () => mkdir(folder, { recursive: true }), catch: noFolder })
    return folder
  }, Effect.uninterruptible)
})
