import * as fs from "node:fs/promises"
import { tmpdir } from "node:os"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"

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
