/**
 * The plugins and marketplaces of Claude Code and Codex: which folders of skills their manifests name.
 * @module
 */
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as ParseResult from "effect/ParseResult"
import * as Schema from "effect/Schema"
import { listFew } from "../../internal/text.js"
import { type Diagnostic, error, warning } from "../../skill/Diagnostic.js"
import { decodeText, toAsciiCompatible } from "../../skill/file/decodeText.js"
import { type Limits, overLimit } from "../../skill/Limits.js"
import { isAbsolutePath, isHidden, isSkillFileName } from "../../skill/paths.js"
import type { DirectoryEntry, FileTree } from "./FileTree.js"
import type { Place } from "./precedence.js"

/** A folder of skills, and the plugin that ships it. */
export interface PluginFolder {
  readonly path: string
  readonly plugin: string
  /** The plugin's own folder. */
  readonly pluginRoot: string
}

/** The folders that have been found so far, and what was wrong on the way. */
export interface PluginScan {
  readonly tree: FileTree
  readonly limits: Limits
  readonly folders: Array<PluginFolder>
  readonly diagnostics: Array<Diagnostic>
  /** How many faults each manifest has. */
  readonly faults: Map<string, number>
}

/** Paths as one manifest gives them. */
interface Declared {
  readonly manifest: string
  readonly paths: string | ReadonlyArray<string> | null | undefined
}

export const Name = Schema.Trim.pipe(
  Schema.pattern(/^[^:\p{Cc}]+$/u, {
    message: () => "Expected a name that is not empty, with no colon or control character"
  })
)
const Paths = Schema.NullishOr(Schema.Union(Schema.String, Schema.Array(Schema.String)))

const PluginManifest = Schema.Struct({ name: Schema.optional(Schema.NullOr(Name)), skills: Schema.optional(Paths) })

const Marketplace = Schema.Struct({
  // No longer than a path can be, since it is joined to every entry.
  metadata: Schema.optional(Schema.Struct({ pluginRoot: Schema.optional(Schema.String.pipe(Schema.maxLength(4096))) })),
  // Decoded one by one, so that a broken entry costs no other.
  plugins: Schema.Array(Schema.Unknown)
})

const MarketplaceEntry = Schema.Struct({
  name: Name,
  source: Schema.Union(Schema.String, Schema.Object),
  skills: Schema.optional(Paths)
})

/** Codex's way to give a path. */
const isLocalSource = Schema.is(Schema.Struct({ source: Schema.Literal("local"), path: Schema.String }))

const decodeEntry = ParseResult.decodeUnknownEither(MarketplaceEntry)

// Claude Code's, and then Codex's.
const PLUGIN_MANIFESTS = [".claude-plugin/plugin.json", ".codex-plugin/plugin.json"]
export const MARKETPLACES = [".claude-plugin/marketplace.json", ".agents/plugins/marketplace.json"]

/** The files that make their folder a plugin or a marketplace. */
export const MANIFESTS: ReadonlyArray<string> = [...PLUGIN_MANIFESTS, ...MARKETPLACES]

const MANIFEST_FOLDERS = new Set(MANIFESTS.map((path) => path.split("/")[0]))

/**
 * Whether a walk reads the manifests that a folder may have. Those of a fixture or a backup count for nothing. `way`
 * gives the names that lead from the root to the folder.
 */
export const heedsManifests = (
  place: Place,
  entries: ReadonlyArray<DirectoryEntry>,
  way: () => ReadonlyArray<string>
): boolean => !place.isFixture && entries.some(({ name }) => MANIFEST_FOLDERS.has(name)) && !way().some(isHidden)

/** Of one manifest's faults, this many are described, and the rest only counted. */
export const MAX_FAULTS = 20

export const refuse = ({ faults, diagnostics }: PluginScan, path: string, describe: () => string): undefined => {
  const count = (faults.get(path) ?? 0) + 1
  faults.set(path, count)
  if (count <= MAX_FAULTS) diagnostics.push(error("plugin-invalid", describe(), { path }))
}

export const firstIssue = (failure: ParseResult.ParseIssue): string => {
  const [issue] = ParseResult.ArrayFormatter.formatIssueSync(failure)
  return `${issue?.path.length ? `"${issue.path.join(".")}": ` : ""}${issue?.message.slice(0, 200).replace(/\s+/g, " ")}`
}

/** Nothing if the manifest is absent, or broken and reported. */
export const readManifest = Effect.fnUntraced(function* <A, I>(
  scan: PluginScan,
  path: string,
  schema: Schema.Schema<A, I>
): Effect.fn.Return<A | undefined> {
  const { skillFileBytes } = scan.limits
  const ignore = (reason: string): undefined => refuse(scan, path, () => `The manifest was ignored. ${reason}`)
  const file = yield* Effect.either(scan.tree.read(path, skillFileBytes))
  if (Either.isLeft(file))
    return file.left.isMissing ? undefined : ignore(`It cannot be read, because ${file.left.message}.`)
  if (file.right.size > skillFileBytes) return ignore(overLimit("It", "skillFileBytes", skillFileBytes))
  const { text } = decodeText(toAsciiCompatible(file.right.bytes))
  const manifest = yield* Effect.either(Schema.decodeUnknown(Schema.parseJson(schema))(text))
  return Either.getOrElse(manifest, (failure) => ignore(`Mend its JSON: ${firstIssue(failure.issue)}.`))
})

export const exists = ({ tree }: PluginScan, path: string): Effect.Effect<boolean> => Effect.isSuccess(tree.stat(path))

const isFolder = (tree: FileTree, path: string): Effect.Effect<boolean> =>
  Effect.match(tree.stat(path), { onFailure: () => false, onSuccess: ({ kind }) => kind === "directory" })

/** The folder that a manifest names, if it exists and lies inside `base`, also once links are followed. */
export const folderWithin = Effect.fnUntraced(function* (
  scan: PluginScan,
  base: string,
  given: string,
  manifest: string
): Effect.fn.Return<string | undefined> {
  const { tree } = scan
  const skip = (reason: string): undefined => refuse(scan, manifest, () => `"${given}" was skipped, because ${reason}.`)
  const leaves = `it leads outside ${base}. Give a relative path inside that folder`
  const named = tree.resolve(base, given.replaceAll("\\", "/"))
  if (isAbsolutePath(given) || !tree.isWithin(base, named)) return skip(leaves)
  const path = isSkillFileName(tree.basename(named)) ? tree.resolve(named, "..") : named
  const real = yield* Effect.either(Effect.all([tree.realPath(base), tree.realPath(path)]))
  if (Either.isLeft(real)) return skip(real.left.message)
  if (!tree.isWithin(...real.right)) return skip(leaves)
  return (yield* isFolder(tree, path)) ? path : skip("it is not a folder")
})

const addDeclared = Effect.fnUntraced(function* (scan: PluginScan, folder: string, plugin: string, from: Declared) {
  for (const given of new Set([from.paths ?? []].flat())) {
    const path = yield* folderWithin(scan, folder, given, from.manifest)
    if (path !== undefined) scan.folders.push({ path, plugin, pluginRoot: folder })
  }
})

/** Where a plugin's skills are without being named: `skills/`, or else a lone `SKILL.md`. */
const usualFolder = Effect.fnUntraced(function* (tree: FileTree, folder: string): Effect.fn.Return<string | undefined> {
  if (yield* isFolder(tree, tree.resolve(folder, "skills"))) return tree.resolve(folder, "skills")
  const entries = yield* Effect.orElseSucceed(tree.readDirectory(folder), () => [])
  return entries.some(({ name }) => isSkillFileName(name)) ? folder : undefined
})

/** Adds what the manifests and a marketplace's `entry` name, and then the usual folder. */
export const addPlugin = Effect.fnUntraced(function* (
  scan: PluginScan,
  folder: string,
  listedAs?: string,
  entry?: Declared
) {
  const manifests = PLUGIN_MANIFESTS.map((path) => scan.tree.resolve(folder, path))
  const own = yield* Effect.forEach(manifests, (manifest) => readManifest(scan, manifest, PluginManifest))
  const plugin = listedAs ?? own.find((each) => each?.name)?.name ?? scan.tree.basename(folder)
  const start = scan.folders.length
  for (const [at, manifest] of manifests.entries())
    yield* addDeclared(scan, folder, plugin, { manifest, paths: own[at]?.skills })
  if (entry !== undefined) yield* addDeclared(scan, folder, plugin, entry)
  const path = yield* usualFolder(scan.tree, folder)
  if (path === undefined) return
  // To name the whole plugin is to prefer no part of it.
  const whole = scan.folders.slice(start).findIndex((named) => named.path === folder)
  scan.folders.splice(whole < 0 ? scan.folders.length : start + whole, 0, { path, plugin, pluginRoot: folder })
})

/** Adds the plugins that a marketplace holds, and their folders to `added`. Tells whether there is a marketplace. */
const addMarketplace = Effect.fnUntraced(function* (
  scan: PluginScan,
  top: string,
  manifest: string,
  added: Set<string>
) {
  const marketplace = yield* readManifest(scan, manifest, Marketplace)
  const remote: Array<string> = []
  for (const [index, listed] of (marketplace?.plugins ?? []).entries()) {
    const entry = decodeEntry(listed)
    if (Either.isLeft(entry)) {
      refuse(scan, manifest, () => `Plugin ${index + 1} was skipped. Mend its entry: ${firstIssue(entry.left)}.`)
      continue
    }
    const { name, source: given, skills: paths } = entry.right
    const source = isLocalSource(given) ? given.path : given
    if (typeof source !== "string") {
      remote.push(name)
      continue
    }
    const pluginRoot = /^\.|^[\\/]/.test(source) ? undefined : marketplace?.metadata?.pluginRoot
    const folder = yield* folderWithin(scan, top, pluginRoot ? `${pluginRoot}/${source}` : source, manifest)
    if (folder === undefined) continue
    // Plugins that share the marketplace's own folder each name their skills.
    if (added.has(folder) || (folder === top && paths)) yield* addDeclared(scan, folder, name, { manifest, paths })
    else yield* addPlugin(scan, folder, name, { manifest, paths })
    added.add(folder)
  }
  if (remote.length > 0) {
    const message = `Plugins that are kept elsewhere were not fetched: ${listFew(remote)}. Install them, and add their folders.`
    scan.diagnostics.push(warning("plugin-remote", message, { path: manifest }))
  }
  return marketplace !== undefined
})

/** Adds what the manifests in a folder name. Tells whether they leave nothing to be said of its own `skills/`. */
export const addByManifests = Effect.fnUntraced(function* (scan: PluginScan, folder: string) {
  const added = new Set<string>()
  const markets = yield* Effect.forEach(MARKETPLACES, (path) =>
    addMarketplace(scan, folder, scan.tree.resolve(folder, path), added)
  )
  const isPlugin = yield* Effect.exists(PLUGIN_MANIFESTS, (path) => exists(scan, scan.tree.resolve(folder, path)))
  if (isPlugin && !added.has(folder)) yield* addPlugin(scan, folder)
  // Codex's marketplace also lies in ordinary projects, to list the plugins that they use.
  return isPlugin || added.has(folder) || markets[0] === true
})

export const newScan = (tree: FileTree, limits: Limits): PluginScan => ({
  tree,
  limits,
  folders: [],
  diagnostics: [],
  faults: new Map()
})

/** The skill folders that the manifests in a folder name, in their order. A fault costs only what it is in, unreported. */
export const foldersNamedIn = (tree: FileTree, folder: string, limits: Limits): Effect.Effect<Array<PluginFolder>> =>
  Effect.suspend(() => {
    const scan = newScan(tree, limits)
    return Effect.as(addByManifests(scan, folder), scan.folders)
  })

/** The place of the skills in a folder that a manifest names. Only the root's own manifests give an `order`. */
export const placeNamed = ({ plugin, pluginRoot }: PluginFolder, order: number | undefined): Place => ({
  plugin,
  pluginRoot,
  isFixture: false,
  placeInManifest: order
})
