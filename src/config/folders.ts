/**
 * When the default roots apply. The command line and the Promise API share this rule.
 * @module
 */
import type * as Layer from "effect/Layer"
import type { SkillProvider } from "../provider/Provider.js"
import * as FileSystemProvider from "../sources/filesystem/FileSystemProvider.js"

/** The provider for local folders, if there are any to read. Naming any source turns the default roots off. */
export const folderProvider = (
  options: FileSystemProvider.Options,
  hasOtherSource: boolean
): Layer.Layer<SkillProvider> | undefined => {
  const { extraRoots, plugins, watch, trustProject, home, nested, limits } = options
  const roots = options.roots ?? (hasOtherSource ? [] : undefined)
  const isEmpty = roots !== undefined && [roots, extraRoots ?? [], plugins ?? []].flat().length === 0
  return isEmpty
    ? undefined
    : FileSystemProvider.layerNode({ roots, extraRoots, plugins, watch, trustProject, home, nested, limits })
}
