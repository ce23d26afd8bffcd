/**
 * When the default roots apply. The command line and the Promise API share this rule.
 * @module
 */
import * as Effect from "effect/Effect"
import type * as Layer from "effect/Layer"
import { providerLayer, type SkillProvider } from "../provider/Provider.js"
import type { InvalidLock } from "../sources/filesystem/lock/Lock.js"
import { nodeDisk } from "../sources/filesystem/nodeDisk.js"
import type { Settings } from "../sources/filesystem/Options.js"
import { openFolders } from "../sources/filesystem/open.js"

/**
 * The provider for local folders, if there are any to read. Naming any source turns the default roots off. With a lock
 * that cannot be used, it does not start.
 */
export const folderProvider = (
  options: Settings,
  hasOtherSource: boolean
): Layer.Layer<SkillProvider, InvalidLock> | undefined => {
  const { extraRoots, plugins, packages, dependencies, lock, watch, trustProject, home, nested, limits } = options
  const roots = options.roots ?? (hasOtherSource ? [] : undefined)
  const named = { roots, extraRoots, plugins, packages, dependencies }
  if (roots !== undefined && lock === undefined && !Object.values(named).some((list) => list?.length)) return undefined
  const opened = openFolders(nodeDisk, { ...named, lock, watch, trustProject, home, nested, limits })
  return providerLayer(Effect.flatMap(opened, ([members, failure]) => failure ?? Effect.succeed(members)))
}
