import { dirname, join, resolve } from "node:path"
import type { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { type Choice, SharedChoiceKey } from "../service/HostWord.js"
import { type ProviderEntry, toOptions } from "../service/ProviderEntry.js"
import { homeFolder } from "../system/disk.js"
import { builtinProvider } from "./builtins.js"
import { Configuration, type Setting } from "./Configuration.js"
import { ConfigurationError, decodeAt } from "./ConfigurationError.js"
import { folderProvider } from "./folders.js"
import { readConfigurationFile } from "./readConfigurationFile.js"
import { remoteProviders } from "./remotes.js"

type Entries = Array<ProviderEntry<unknown>>

/** The sources that command-line options name. */
export type Flags = Pick<Configuration, "roots" | "extraRoots" | "plugins" | "urls" | "repositories" | "databases"> &
  Choice

interface Part {
  readonly folders: Pick<Configuration, "roots" | "extraRoots" | "plugins" | "folders">
  readonly remotes: Entries
  readonly builtins: Entries
}

const partOf = Effect.fnUntraced(function* (
  configuration: Configuration,
  setting: Setting
): Effect.fn.Return<Part, ConfigurationError> {
  const [roots, extraRoots, plugins] = [configuration.roots, configuration.extraRoots, configuration.plugins].map(
    (paths) => paths?.map(setting.resolve)
  )
  return {
    folders: { roots, extraRoots, plugins, folders: configuration.folders },
    remotes: yield* remoteProviders(configuration, setting),
    builtins: yield* Effect.forEach(Object.entries(configuration.builtins ?? {}), ([name, json]) =>
      builtinProvider(name, json, setting)
    )
  }
})

/** A file's paths are relative to the file, since an MCP client starts its servers in any folder. */
const filePart = Effect.fnUntraced(
  function* (file: string, live: boolean): Effect.fn.Return<Part, ConfigurationError, FileSystem> {
    const { json, conceal } = yield* readConfigurationFile(file)
    const home = homeFolder()
    let needsHome = false
    const fromFile = (path: string): string => {
      if (!/^~(?:[\\/]|$)/.test(path)) return resolve(dirname(file), path)
      needsHome = true
      return join(home ?? "~", path.slice(1))
    }
    return yield* decodeAt([], Configuration, json).pipe(
      Effect.flatMap((configuration) => partOf(configuration, { resolve: fromFile, live })),
      Effect.filterOrFail(
        () => home !== undefined || !needsHome,
        () => ({ message: 'A path starts with "~", and this user has no home folder. Set HOME, or write it in full' })
      ),
      Effect.mapError(({ message }) => new ConfigurationError({ message: conceal(message) }))
    )
  },
  (effect, file) => Effect.mapError(effect, ({ message }) => new ConfigurationError({ message: `${file}: ${message}` }))
)

/** The providers for the command line's options and then its configuration file, which is read only when it is named. */
export const configuredProviders = Effect.fnUntraced(function* (
  flags: Flags,
  file: string | undefined,
  live: boolean
): Effect.fn.Return<Entries, ConfigurationError, FileSystem> {
  const given = yield* partOf(flags, { resolve: (path) => resolve(path), live })
  const parts = file === undefined ? [given] : [given, yield* filePart(file, live)]
  const joined = (key: "roots" | "extraRoots" | "plugins"): Array<string> | undefined =>
    parts.some(({ folders }) => folders[key]) ? parts.flatMap(({ folders }) => folders[key] ?? []) : undefined
  const remotes = parts.flatMap((part) => part.remotes)
  const { rank, category, load, include, exclude, watch, ...options } = parts.at(-1)?.folders.folders ?? {}
  const layer = folderProvider(
    {
      ...options,
      roots: joined("roots"),
      extraRoots: joined("extraRoots"),
      plugins: joined("plugins"),
      watch: live && watch
    },
    remotes.length > 0
  )
  const entries = [
    ...(layer ? [{ layer, rank, category, load, include, exclude }] : []),
    ...remotes,
    ...parts.flatMap((part) => part.builtins)
  ]
  const choice: Choice = { include: flags.include, exclude: flags.exclude }
  return entries.map((entry) => ({ ...toOptions(entry), [SharedChoiceKey]: choice }))
})
