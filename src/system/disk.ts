/**
 * Where this package keeps files of its own, in the user's cache or in a temporary folder, and how it replaces one.
 * @module
 */

import { randomUUID } from "node:crypto"
import * as fs from "node:fs/promises"
import { tmpdir } from "node:os"
import { isAbsolute, join } from "node:path"
import * as Config from "effect/Config"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { homeFolder } from "./paths.js"

/** Anyone can take a name in the temporary folder and plant skills there, so it is used only if it is ours alone. */
const temporaryCache = async (): Promise<string> => {
  const user = process.getuid?.()
  const folder = join(tmpdir(), `effect-skills-cache-${user ?? "user"}`)
  await fs.mkdir(folder, { mode: 0o700 }).catch(() => {})
  const found = await fs.lstat(folder).catch(() => undefined)
  const isOurs = found?.isDirectory() && (user === undefined || (found.uid === user && (found.mode & 0o077) === 0))
  return isOurs ? folder : `${folder}-${randomUUID()}`
}

/** Where remote sources keep their copies unless the host says otherwise: the user's cache folder, which is no skills root. */
export const defaultCacheFolder: Effect.Effect<string> = Config.string(
  process.platform === "win32" ? "LOCALAPPDATA" : "XDG_CACHE_HOME"
).pipe(
  Effect.orElseSucceed(() => ""),
  Effect.flatMap((base) => {
    if (isAbsolute(base)) return Effect.succeed(join(base, "effect-skills"))
    const home = homeFolder()
    return home === undefined ? Effect.promise(temporaryCache) : Effect.succeed(join(home, ".cache", "effect-skills"))
  })
)

/** Follows no link. */
const makeWritable = async (folder: string): Promise<void> => {
  await fs.chmod(folder, 0o700)
  for (const entry of await fs.readdir(folder, { withFileTypes: true })) {
    if (entry.isDirectory()) await makeWritable(join(folder, entry.name))
  }
}

const remove = (folder: string): Promise<void> => fs.rm(folder, { recursive: true, force: true })

/** A folder that only this user can enter. It goes when the Scope closes, read-only folders in it included. */
export const temporaryFolder = <E>(onFailure: (cause: unknown) => E): Effect.Effect<string, E, Scope.Scope> =>
  Effect.acquireRelease(
    Effect.tryPromise({
      try: async () => fs.realpath(await fs.mkdtemp(join(tmpdir(), "effect-skills-"))),
      catch: onFailure
    }),
    (folder) =>
      Effect.tryPromise(() => remove(folder).catch(() => makeWritable(folder).then(() => remove(folder)))).pipe(
        Effect.catchAll((failure) => Effect.logWarning(`Could not remove ${folder}`, failure))
      )
  )

/**
 * Replaces a file in one step, so that no reader sees part of it. `draft` is an unused path on the same disk. The
 * caller names it, so that the caller's clean-up knows one that a killed process left.
 */
export const writeAtomically = async (
  path: string,
  content: Uint8Array | string,
  { draft, mode }: { readonly draft: string; readonly mode?: number }
): Promise<void> => {
  try {
    await fs.writeFile(draft, content, { flag: "wx", mode })
    await fs.rename(draft, path)
  } finally {
    await fs.rm(draft, { force: true })
  }
}
