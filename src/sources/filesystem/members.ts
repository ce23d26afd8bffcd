import * as Effect from "effect/Effect"
import type { ProviderMembers } from "../../provider/providerLayer.js"
import { resolveLimits } from "../../skill/Limits.js"
import type { Disk } from "./Disk.js"
import type { Options } from "./Options.js"
import { makeReader } from "./reader.js"
import { makeRootsFor } from "./roots.js"
import { scan } from "./scan.js"

export const makeMembers = Effect.fnUntraced(function* (
  disk: Disk,
  options: Options
): Effect.fn.Return<ProviderMembers> {
  const limits = resolveLimits(options.limits)
  const rootsFor = yield* makeRootsFor(disk, options)
  const skillFoldersByCwd = new Map<string, ReadonlySet<string>>()

  return {
    ...makeReader(disk, limits, (real) => [...skillFoldersByCwd.values()].some((folders) => folders.has(real))),
    name: options.name ?? "filesystem",
    // A first scan of 100,000 skills on a cold disk is slow, and is no outage.
    timeout: "2 minutes",
    discover: Effect.fnUntraced(function* ({ cwd }) {
      const { roots, diagnostics } = yield* rootsFor(cwd)
      const found = yield* scan({ disk, limits, nested: options.nested === true }, roots)
      if (!skillFoldersByCwd.has(cwd))
        yield* Effect.addFinalizer(() => Effect.sync(() => skillFoldersByCwd.delete(cwd)))
      skillFoldersByCwd.set(cwd, found.skillFolders)
      return {
        candidates: found.candidates,
        diagnostics: [...diagnostics, ...found.diagnostics],
        searched: roots.map(({ path }) => path),
        complete: found.complete
      }
    })
  }
})
