/**
 * The providers and the embedder that the command line's options and a configuration file name.
 * @module
 */
import { statSync } from "node:fs"
import { resolve } from "node:path"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Layer from "effect/Layer"
import { providerLayer } from "../provider/Provider.js"
import { type Choice, SharedChoiceKey } from "../service/HostWord.js"
import { type ProviderEntry, toOptions } from "../service/ProviderEntry.js"
import { warning } from "../skill/Diagnostic.js"
import { ARCHIVE_EXTENSION } from "../skill/paths.js"
import { SkillNotFound } from "../skill/SkillError.js"
import { nodeDisk } from "../sources/filesystem/nodeDisk.js"
import { expandHome } from "../system/paths.js"
import type { Configuration, ConfigurationError, ProviderContext } from "./Configuration.js"
import { folderProvider } from "./folders.js"

type Providers = Array<ProviderEntry<unknown>>

type FolderKey = "roots" | "extraRoots" | "plugins" | "packages"

/** The sources that command-line options name. */
type Flags = Pick<Configuration, FolderKey | "urls" | "repositories" | "databases"> &
  Choice & {
    /** Holds the skills to the lock that is nearest to this folder, unless the file names one. */
    readonly lockedFrom?: string | undefined
  }

interface Sources {
  readonly folders: Pick<Configuration, FolderKey | "lock" | "folders">
  readonly remotes: Providers
  readonly builtins: Providers
  readonly embedder: Layer.Layer<never>
}

// Loaded when they are needed, so that listing local folders builds no schema.
const loadFile = Effect.promise(() => import("./file.js"))
const loadRemotes = Effect.promise(() => import("./remotes.js"))
const loadBuiltins = Effect.promise(() => import("./builtins.js"))
const loadEmbedder = Effect.promise(() => import("./embedder.js"))
const loadLock = Effect.promise(() => import("../sources/filesystem/lock/Lock.js"))
const loadArchives = Effect.promise(() => import("../sources/archive/ArchiveProvider.js"))

/** A root may be a packed skill. A folder of such a name is still a folder. */
const isArchive = (path: string): boolean =>
  ARCHIVE_EXTENSION.test(path) &&
  Either.getOrElse(
    Either.try(() => statSync(path).isFile()),
    () => false
  )

const sourcesOf = Effect.fnUntraced(function* (
  configuration: Configuration,
  context: ProviderContext
): Effect.fn.Return<Sources, ConfigurationError> {
  const [roots, extraRoots, plugins] = [configuration.roots, configuration.extraRoots, configuration.plugins].map(
    (paths) => paths?.map(context.resolve)
  )
  const { urls = [], repositories = [], databases = [], mcpServers = {}, builtins = {}, embedder } = configuration
  const { packages, lock, folders } = configuration
  const hasRemotes = [urls, repositories, databases, Object.keys(mcpServers)].some(({ length }) => length > 0)
  return {
    folders: { roots, extraRoots, plugins, packages, lock: lock && context.resolve(lock), folders },
    remotes: hasRemotes ? yield* (yield* loadRemotes).remoteProviders(configuration, context) : [],
    builtins: yield* Effect.forEach(Object.entries(builtins), ([name, json]) =>
      Effect.flatMap(loadBuiltins, ({ builtinProvider }) => builtinProvider(name, json, context))
    ),
    embedder: embedder ? yield* (yield* loadEmbedder).embedderLayer(embedder, context) : Layer.empty
  }
})

const sourcesInFile = Effect.fnUntraced(function* (
  file: string,
  live: boolean
): Effect.fn.Return<Sources, ConfigurationError> {
  const { withConfigurationFile } = yield* loadFile
  return yield* withConfigurationFile(file, (configuration, resolve) => sourcesOf(configuration, { resolve, live }))
})

/** Diagnostics reach each command through a provider, so one with no skills says that these guards cover none. */
const unusedFolderGuards = (guards: Record<string, unknown>): Providers => {
  const keys = Object.keys(guards).filter((key) => guards[key] !== undefined)
  if (keys.length === 0) return []
  const named = keys.map((key) => `"${key}"`).join(", ")
  const message = `No folder is read, so "folders" has no effect with ${named}. Put each on the source that it is meant for, or name a root.`
  const discovery = { candidates: [], diagnostics: [warning("folders-unused", message)] }
  const missing = (skill: string): SkillNotFound => new SkillNotFound({ skill })
  return [
    providerLayer({ name: "folders", discover: () => Effect.succeed(discovery), get: missing, readResource: missing })
  ]
}

/** The service for the command line's options and then its configuration file, which is read only when it is named. */
export const configuredService = Effect.fnUntraced(function* (
  flags: Flags,
  file: string | undefined,
  live: boolean
): Effect.fn.Return<{ readonly providers: Providers; readonly embedder: Layer.Layer<never> }, ConfigurationError> {
  const given = yield* sourcesOf(flags, { resolve: (path) => resolve(expandHome(path)), live })
  const parts = file === undefined ? [given] : [given, yield* sourcesInFile(file, live)]
  const joined = (key: "roots" | "extraRoots" | "plugins"): Array<string> | undefined =>
    parts.some(({ folders }) => folders[key]) ? parts.flatMap(({ folders }) => folders[key] ?? []) : undefined
  const remotes = parts.flatMap((part) => part.remotes)
  const { rank, category, load, include, exclude, watch, ...options } = parts.at(-1)?.folders.folders ?? {}
  const archives = [...(joined("roots") ?? []), ...(joined("extraRoots") ?? [])].filter(isArchive)
  const folders = (key: "roots" | "extraRoots"): Array<string> | undefined =>
    joined(key)?.filter((path) => !archives.includes(path))
  const packed = archives.length === 0 ? undefined : (yield* loadArchives).layer(archives, options.limits)
  const [, inFile] = parts
  const { lockedFrom } = flags
  const lock = inFile?.folders.lock ?? (lockedFrom && (yield* (yield* loadLock).findLock(nodeDisk, lockedFrom)))
  const unpacked = folderProvider(
    {
      ...options,
      roots: folders("roots"),
      extraRoots: folders("extraRoots"),
      plugins: joined("plugins"),
      packages: flags.packages,
      dependencies: inFile?.folders.packages?.map((name) => ({ name, from: resolve(file ?? "", "..") })),
      lock,
      watch: live && watch
    },
    remotes.length > 0
  )
  const local = [unpacked, packed].flatMap((layer) =>
    layer ? [{ layer, rank, category, load, include, exclude }] : []
  )
  const entries = [...local, ...remotes, ...parts.flatMap((part) => part.builtins)]
  const choice: Choice = { include: flags.include, exclude: flags.exclude }
  const providers = [
    ...entries.map((entry) => ({ ...toOptions(entry), [SharedChoiceKey]: choice })),
    ...(local.length > 0 ? [] : unusedFolderGuards({ include, exclude, load, category }))
  ]
  return { providers, embedder: parts.at(-1)?.embedder ?? Layer.empty }
})
