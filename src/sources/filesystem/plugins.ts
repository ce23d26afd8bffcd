/**
 * The plugins and marketplaces of Claude Code and Codex: which folders of skills their manifests name.
 * @module
 */

import { basename, join, relative, resolve } from "node:path"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as ParseResult from "effect/ParseResult"
import * as Schema from "effect/Schema"
import { listFew } from "../../internal/text.js"
import { type Diagnostic, error, warning } from "../../skill/Diagnostic.js"
import { decodeText, toAsciiCompatible } from "../../skill/file/decodeText.js"
import { type Limits, overLimit } from "../../skill/Limits.js"
import { isAbsolutePath, isSkillFileName } from "../../skill/paths.js"
import { isWithin } from "../../system/paths.js"
import type { Disk } from "./Disk.js"
import {
  INSTALLED_FILE,
  InstalledPlugins,
  Installs,
  installFor,
  Settings,
  settingsFiles,
  type Workplace
} from "./installedPlugins.js"

/** A folder of skills, and the plugin that ships it. */
export interface PluginFolder {
  readonly path: string
  readonly plugin: string
  /** The plugin's own folder. */
  readonly pluginRoot: string
}

interface PluginScan {
  readonly disk: Disk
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

const Name = Schema.Trim.pipe(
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
const decodeInstalled = ParseResult.decodeUnknownEither(Schema.Struct({ name: Name, installs: Installs }))

// Claude Code's, and then Codex's.
const PLUGIN_MANIFESTS = [".claude-plugin/plugin.json", ".codex-plugin/plugin.json"]
const MARKETPLACES = [".claude-plugin/marketplace.json", ".agents/plugins/marketplace.json"]

/** The files that make their folder a plugin or a marketplace. */
export const MANIFESTS: ReadonlyArray<string> = [...PLUGIN_MANIFESTS, ...MARKETPLACES]

const MANIFEST_FOLDERS = new Set(MANIFESTS.map((path) => path.split("/")[0]))

/** Whether an entry of this name may make its folder a plugin or a marketplace. */
export const mayHoldManifest = ({ name }: { readonly name: string }): boolean => MANIFEST_FOLDERS.has(name)

/** Of one manifest's faults, this many are described, and the rest only counted. */
const MAX_FAULTS = 20

const refuse = ({ faults, diagnostics }: PluginScan, path: string, describe: () => string): undefined => {
  const count = (faults.get(path) ?? 0) + 1
  faults.set(path, count)
  if (count <= MAX_FAULTS) diagnostics.push(error("plugin-invalid", describe(), { path }))
}

const firstIssue = (failure: ParseResult.ParseIssue): string => {
  const [issue] = ParseResult.ArrayFormatter.formatIssueSync(failure)
  return `${issue?.path.length ? `"${issue.path.join(".")}": ` : ""}${issue?.message.slice(0, 200).replace(/\s+/g, " ")}`
}

/** Nothing if the manifest is absent, or broken and reported. */
const readManifest = Effect.fnUntraced(function* <A, I>(
  scan: PluginScan,
  path: string,
  schema: Schema.Schema<A, I>
): Effect.fn.Return<A | undefined> {
  const { skillFileBytes } = scan.limits
  const ignore = (reason: string): undefined => refuse(scan, path, () => `The manifest was ignored. ${reason}`)
  const file = yield* Effect.either(scan.disk.read(path, skillFileBytes, skillFileBytes))
  if (Either.isLeft(file))
    return file.left.isMissing ? undefined : ignore(`It cannot be read, because ${file.left.message}.`)
  if (file.right.size > skillFileBytes) return ignore(overLimit("It", "skillFileBytes", skillFileBytes))
  const { text } = decodeText(toAsciiCompatible(file.right.bytes))
  const manifest = yield* Effect.either(Schema.decodeUnknown(Schema.parseJson(schema))(text))
  return Either.getOrElse(manifest, (failure) => ignore(`Mend its JSON: ${firstIssue(failure.issue)}.`))
})

const exists = ({ disk }: PluginScan, path: string): Effect.Effect<boolean> => Effect.isSuccess(disk.stat(path))

const isFolder = (disk: Disk, path: string): Effect.Effect<boolean> =>
  Effect.match(disk.stat(path), { onFailure: () => false, onSuccess: ({ kind }) => kind === "directory" })

/** The folder that a manifest names, if it exists and lies inside `base`, also once links are followed. */
const folderWithin = Effect.fnUntraced(function* (
  scan: PluginScan,
  base: string,
  given: string,
  manifest: string
): Effect.fn.Return<string | undefined> {
  const { disk } = scan
  const skip = (reason: string): undefined => refuse(scan, manifest, () => `"${given}" was skipped, because ${reason}.`)
  const leaves = `it leads outside ${base}. Give a relative path inside that folder`
  const named = resolve(base, given.replaceAll("\\", "/"))
  if (isAbsolutePath(given) || !isWithin(base, named)) return skip(leaves)
  const path = isSkillFileName(basename(named)) ? resolve(named, "..") : named
  const real = yield* Effect.either(Effect.all([disk.realPath(base), disk.realPath(path)]))
  if (Either.isLeft(real)) return skip(real.left.message)
  if (!isWithin(...real.right)) return skip(leaves)
  return (yield* isFolder(disk, path)) ? path : skip("it is not a folder")
})

const addDeclared = Effect.fnUntraced(function* (scan: PluginScan, folder: string, plugin: string, from: Declared) {
  for (const given of new Set([from.paths ?? []].flat())) {
    const path = yield* folderWithin(scan, folder, given, from.manifest)
    if (path !== undefined) scan.folders.push({ path, plugin, pluginRoot: folder })
  }
})

/** Where a plugin's skills are without being named: `skills/`, or else a lone `SKILL.md`. */
const usualFolder = Effect.fnUntraced(function* (disk: Disk, folder: string): Effect.fn.Return<string | undefined> {
  if (yield* isFolder(disk, join(folder, "skills"))) return join(folder, "skills")
  const entries = yield* Effect.orElseSucceed(disk.readDirectory(folder), () => [])
  return entries.some(({ name }) => isSkillFileName(name)) ? folder : undefined
})

/** Adds what the manifests and a marketplace's `entry` name, and then the usual folder. */
const addPlugin = Effect.fnUntraced(function* (scan: PluginScan, folder: string, listedAs?: string, entry?: Declared) {
  const manifests = PLUGIN_MANIFESTS.map((path) => join(folder, path))
  const own = yield* Effect.forEach(manifests, (manifest) => readManifest(scan, manifest, PluginManifest))
  const plugin = listedAs ?? own.find((each) => each?.name)?.name ?? basename(folder)
  const start = scan.folders.length
  for (const [at, manifest] of manifests.entries())
    yield* addDeclared(scan, folder, plugin, { manifest, paths: own[at]?.skills })
  if (entry !== undefined) yield* addDeclared(scan, folder, plugin, entry)
  const path = yield* usualFolder(scan.disk, folder)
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
const addByManifests = Effect.fnUntraced(function* (scan: PluginScan, folder: string) {
  const added = new Set<string>()
  const markets = yield* Effect.forEach(MARKETPLACES, (path) => addMarketplace(scan, folder, join(folder, path), added))
  const isPlugin = yield* Effect.exists(PLUGIN_MANIFESTS, (path) => exists(scan, join(folder, path)))
  if (isPlugin && !added.has(folder)) yield* addPlugin(scan, folder)
  // Codex's marketplace also lies in ordinary projects, to list the plugins that they use.
  return isPlugin || added.has(folder) || markets[0] === true
})

/** Whether the settings switch a plugin on. Where there are none all are on, and where one is broken none is. */
const readSwitches = Effect.fnUntraced(function* (
  scan: PluginScan,
  files: ReadonlyArray<string>
): Effect.fn.Return<(id: string) => boolean> {
  const present = yield* Effect.filter(files, (file) => exists(scan, file))
  const settings = yield* Effect.forEach(present, (file) => readManifest(scan, file, Settings))
  if (settings.includes(undefined)) return () => false
  return (id) =>
    settings.length === 0 ||
    settings.map((each) => each?.enabledPlugins?.[id]).find((value) => value !== undefined) === true
})

/** A plugin that shares its marketplace's folder is installed with all of that, which then tells which skills are its. */
const addInstall = Effect.fnUntraced(function* (scan: PluginScan, folder: string, name: string) {
  const own = (yield* foldersNamedIn(scan.disk, folder, scan.limits)).filter(({ plugin }) => plugin === name)
  const isMarketplace = yield* Effect.exists(MARKETPLACES, (path) => exists(scan, join(folder, path)))
  if (isMarketplace && own.length > 0) for (const each of own) scan.folders.push(each)
  else yield* addPlugin(scan, folder, name)
})

/** Adds the version of each plugin that Claude Code uses, of all those in its folder. */
const addInstalled = Effect.fnUntraced(function* (scan: PluginScan, top: string, workplace: Workplace) {
  const manifest = join(top, INSTALLED_FILE)
  const installed = yield* readManifest(scan, manifest, InstalledPlugins)
  const isOn = yield* readSwitches(scan, yield* settingsFiles(top, workplace))
  const realOf = (path: string): Effect.Effect<string> => Effect.orElseSucceed(scan.disk.realPath(path), () => path)
  const realTop = yield* realOf(top)
  const off: Array<string> = []
  for (const [id, listed] of Object.entries(installed?.plugins ?? {})) {
    const entry = decodeInstalled({ name: id.replace(/(?<=.)@[^@]*$/, ""), installs: listed })
    if (Either.isLeft(entry)) {
      refuse(scan, manifest, () => `"${id.slice(0, 200)}" was skipped. Install it again: ${firstIssue(entry.left)}.`)
      continue
    }
    const install = installFor(entry.right.installs, workplace.cwd)
    if (install === undefined || !isOn(id)) {
      off.push(id)
      continue
    }
    const path = relative(realTop, yield* realOf(resolve(realTop, install.installPath)))
    const folder = yield* folderWithin(scan, top, path, manifest)
    if (folder !== undefined) yield* addInstall(scan, folder, entry.right.name)
  }
  const message = `Plugins that are not switched on for this folder were not read: ${listFew(off)}.`
  if (off.length > 0) scan.diagnostics.push(warning("plugin-disabled", message, { path: manifest }))
})

const newScan = (disk: Disk, limits: Limits): PluginScan => ({
  disk,
  limits,
  folders: [],
  diagnostics: [],
  faults: new Map()
})

/** The skill folders that the manifests in a folder name, in their order. A fault costs only what it is in, unreported. */
export const foldersNamedIn = (disk: Disk, folder: string, limits: Limits): Effect.Effect<Array<PluginFolder>> =>
  Effect.suspend(() => {
    const scan = newScan(disk, limits)
    return Effect.as(addByManifests(scan, folder), scan.folders)
  })

/** The skill folders of plugins, marketplaces and Claude Code's folder of installed plugins. Nothing is fetched. */
export const readPlugins = Effect.fnUntraced(function* (
  disk: Disk,
  paths: ReadonlyArray<string>,
  limits: Limits,
  workplace: Workplace
): Effect.fn.Return<Pick<PluginScan, "folders" | "diagnostics">> {
  const scan = newScan(disk, limits)
  const findings = (): number => scan.folders.length + scan.diagnostics.length
  for (const path of paths) {
    const before = findings()
    if (yield* exists(scan, join(path, INSTALLED_FILE))) yield* addInstalled(scan, path, workplace)
    else if (!(yield* addByManifests(scan, path))) {
      yield* addPlugin(scan, path)
      const message = "There is no plugin here: no manifest, no skills folder and no SKILL.md. Check the path."
      const hasManifest = yield* Effect.exists(MANIFESTS, (manifest) => exists(scan, join(path, manifest)))
      if (!hasManifest && findings() === before) scan.diagnostics.push(error("root-missing", message, { path }))
    }
  }
  for (const [path, count] of scan.faults) {
    const message = `${count - MAX_FAULTS} more of its plugins or paths were skipped. Mend those above to see why.`
    if (count > MAX_FAULTS) scan.diagnostics.push(error("plugin-invalid", message, { path }))
  }
  return scan
})
