import type { ProviderEntry } from "../service/ProviderEntry.js"
import * as FileSystemProvider from "../sources/filesystem/FileSystemProvider.js"

/** Sources by name, as the command line and the Promise entry point take them. */
export interface Sources extends Omit<FileSystemProvider.Options, "name"> {}

/** The providers for these sources. The default roots are read only if `useDefaults` and no other source is named. */
export const providersFor = (sources: Sources, useDefaults: boolean): Array<ProviderEntry<unknown>> => {
  const roots = sources.roots ?? (useDefaults ? undefined : [])
  const readsFolders =
    roots === undefined || roots.length > 0 || [sources.extraRoots ?? [], sources.plugins ?? []].flat().length > 0
  return readsFolders ? [FileSystemProvider.layerNode({ ...sources, roots })] : []
}
