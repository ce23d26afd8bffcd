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
import { NAME, SandboxUnavailable, type WorkspaceOf } from "./Sandbox.js"

export const realPathOf = (what: string, path: string): Effect.Effect<string, InvalidOptions> =>
  Effect.tryPromise({
    try: () => realpath(path),
    catch: () =>
      new InvalidOptions({ subject: NAME, reason: `its ${what} "${path}" does not exist, or is out of reach` })
  })

const noFolder = (cause: unknown): SandboxUnavailable =>
  new SandboxUnavailable({ reason: `no work folder could be made (${cause})` })

type WorkFolder = (origin: CallOrigin) => Effect.Effect<string, SandboxUnavailable>

/** A folder as the host named it, and with its links resolved. */
export interface Folder {
  readonly path: string
  readonly real: string
}

/** Says what is wrong with a work folder, if anything. */
type Check = (folder: Folder) => string | undefined

/** The cause may name the host's folders and other tenants, so it goes to the log. */
const chosenBy =
  (workspaceOf: WorkspaceOf, check: Check): WorkFolder =>
  ({ caller, conversation }) =>
    Effect.tryPromise(async () => {
      const path = await workspaceOf({ caller, conversation })
      if (typeof path !== "string" || path === "") throw new TypeError("The function gave no path.")
      await mkdir(path, { recursive: true, mode: 0o700 })
      const real = await realpath(path)
      const problem = check({ path, real })
      if (problem !== undefined) throw new Error(problem)
      return real
    }).pipe(
      Effect.tapError(({ error }) => Effect.logError("The sandbox's workspace is refused", error)),
      Effect.mapError(() => new SandboxUnavailable({ reason: "the host has no work folder for this caller" }))
    )

/** The host's workspace, or else a folder for each caller that lasts as long as the Scope. */
export const workFolders = Effect.fnUntraced(function* (
  workspace: string | WorkspaceOf | undefined,
  check: Check = () => undefined
): Effect.fn.Return<WorkFolder, InvalidOptions, Scope.Scope> {
  if (typeof workspace === "function") return chosenBy(workspace, check)
  if (workspace !== undefined) {
    const real = yield* realPathOf("workspace", workspace)
    const isFolder = (yield* Effect.promise(() => stat(real))).isDirectory()
    const reason = isFolder ? check({ path: workspace, real }) : `its workspace "${workspace}" is not a folder`
    return reason === undefined ? () => Effect.succeed(real) : yield* new InvalidOptions({ subject: NAME, reason })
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
