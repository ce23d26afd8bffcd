/**
 * Claude Code's plugins and marketplaces: which folders of skills their manifests name.
 * @module
 */

import { basename, join, resolve } from "node:path"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as ParseResult from "effect/ParseResult"
import * as Schema from "effect/Schema"
import { type Diagnostic, error, warning } from "../../skill/Diagnostic.js"
import { decodeText, toAsciiCompatible } from "../../skill/file/decodeText.js"
import { type Limits, overLimit } from "../../skill/Limits.js"
import { isAbsolutePath, isSkillFileName } from "../../skill/paths.js"
import { isWithin } from "../../system/paths.js"
import type { Disk } from "./Disk.js"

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

const decodeEntry = ParseResult.decodeUnknownEither(MarketplaceEntry)

const manifestIn = (folder: string, name: string): string => join(folder, ".claude-plugin", `${name}.json`)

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

/** Adds `skills/`, or else a lone `SKILL.md`, and then what the manifest names. Tells whether it has a manifest. */
const addPlugin = Effect.fnUntraced(function* (scan: PluginScan, folder: string, listedAs?: string) {
  const { disk } = scan
  const manifest = manifestIn(folder, "plugin")
  const own = yield* readManifest(scan, manifest, PluginManifest)
  const plugin = listedAs ?? own?.name ?? basename(folder)
  if (yield* isFolder(disk, join(folder, "skills")))
    scan.folders.push({ path: join(folder, "skills"), plugin, pluginRoot: folder })
  else {
    const entries = yield* Effect.orElseSucceed(disk.readDirectory(folder), () => [])
    if (entries.some(({ name }) => isSkillFileName(name)))
      scan.folders.push({ path: folder, plugin, pluginRoot: folder })
  }
  yield* addDeclared(scan, folder, plugin, { manifest, paths: own?.skills })
  return own !== undefined
})

/** Adds the plugins that a marketplace holds, and gives their folders. */
const addMarketplace = Effect.fnUntraced(function* (scan: PluginScan, top: string) {
  const manifest = manifestIn(top, "marketplace")
  const marketplace = yield* readManifest(scan, manifest, Marketplace)
  const added = new Set<string>()
  const remote: Array<string> = []
  for (const [index, listed] of (marketplace?.plugins ?? []).entries()) {
    const entry = decodeEntry(listed)
    if (Either.isLeft(entry)) {
      refuse(scan, manifest, () => `Plugin ${index + 1} was skipped. Mend its entry: ${firstIssue(entry.left)}.`)
      continue
    }
    const { name, source, skills: paths } = entry.right
    if (typeof source !== "string") {
      remote.push(name)
      continue
    }
    const pluginRoot = /^\.|^[\\/]/.test(source) ? undefined : marketplace?.metadata?.pluginRoot
    const folder = yield* folderWithin(scan, top, pluginRoot ? `${pluginRoot}/${source}` : source, manifest)
    if (folder === undefined) continue
    // Plugins that share the marketplace's own folder each name their skills.
    if (!added.has(folder) && !(folder === top && paths)) yield* addPlugin(scan, folder, name)
    added.add(folder)
    yield* addDeclared(scan, folder, name, { manifest, paths })
  }
  if (remote.length > 0) {
    const names = remote.slice(0, 5).join(", ") + (remote.length > 5 ? ` and ${remote.length - 5} more` : "")
    const message = `Plugins that are kept elsewhere were not fetched: ${names}. Install them, and add their folders.`
    scan.diagnostics.push(warning("plugin-remote", message, { path: manifest }))
  }
  return marketplace && added
})

/** The skill folders of plugins and marketplaces, by their manifests. Nothing is fetched. */
export const readPlugins = Effect.fnUntraced(function* (
  disk: Disk,
  paths: ReadonlyArray<string>,
  limits: Limits
): Effect.fn.Return<Pick<PluginScan, "folders" | "diagnostics">> {
  const scan: PluginScan = { disk, limits, folders: [], diagnostics: [], faults: new Map() }
  const findings = (): number => scan.folders.length + scan.diagnostics.length
  for (const path of paths) {
    const before = findings()
    const listed = yield* addMarketplace(scan, path)
    const isPlugin = listed === undefined || (yield* Effect.isSuccess(disk.stat(manifestIn(path, "plugin"))))
    const hasManifest = isPlugin && !listed?.has(path) && (yield* addPlugin(scan, path))
    if (listed === undefined && !hasManifest && findings() === before) {
      const message = "There is no plugin here: no manifest, no skills folder and no SKILL.md. Check the path."
      scan.diagnostics.push(error("root-missing", message, { path }))
    }
  }
  for (const [path, count] of scan.faults) {
    const message = `${count - MAX_FAULTS} more of its plugins or paths were skipped. Mend those above to see why.`
    if (count > MAX_FAULTS) scan.diagnostics.push(error("plugin-invalid", message, { path }))
  }
  return scan
})
