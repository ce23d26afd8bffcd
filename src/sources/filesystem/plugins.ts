/**
 * The folders that a host names as plugins: a plugin, a marketplace, or Claude Code's folder of installed plugins.
 * @module
 */

import { join, relative, resolve } from "node:path"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as ParseResult from "effect/ParseResult"
import * as Schema from "effect/Schema"
import { listFew } from "../../internal/text.js"
import {
  addByManifests,
  addPlugin,
  exists,
  firstIssue,
  foldersNamedIn,
  folderWithin,
  MANIFESTS,
  MARKETPLACES,
  MAX_FAULTS,
  Name,
  newScan,
  type PluginScan,
  readManifest,
  refuse
} from "../../provider/layout/manifests.js"
import { error, warning } from "../../skill/Diagnostic.js"
import type { Limits } from "../../skill/Limits.js"
import { type Disk, treeOf } from "./Disk.js"
import {
  INSTALLED_FILE,
  InstalledPlugins,
  Installs,
  installFor,
  Settings,
  settingsFiles,
  type Workplace
} from "./installedPlugins.js"

const decodeInstalled = ParseResult.decodeUnknownEither(Schema.Struct({ name: Name, installs: Installs }))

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
  const own = (yield* foldersNamedIn(scan.tree, folder, scan.limits)).filter(({ plugin }) => plugin === name)
  const isMarketplace = yield* Effect.exists(MARKETPLACES, (path) => exists(scan, join(folder, path)))
  if (isMarketplace && own.length > 0) for (const each of own) scan.folders.push(each)
  else yield* addPlugin(scan, folder, name)
})

/** Adds the version of each plugin that Claude Code uses, of all those in its folder. */
const addInstalled = Effect.fnUntraced(function* (scan: PluginScan, top: string, workplace: Workplace) {
  const manifest = join(top, INSTALLED_FILE)
  const installed = yield* readManifest(scan, manifest, InstalledPlugins)
  const isOn = yield* readSwitches(scan, yield* settingsFiles(top, workplace))
  const realOf = (path: string): Effect.Effect<string> => Effect.orElseSucceed(scan.tree.realPath(path), () => path)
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

/** The skill folders of plugins, marketplaces and Claude Code's folder of installed plugins. Nothing is fetched. */
export const readPlugins = Effect.fnUntraced(function* (
  disk: Disk,
  paths: ReadonlyArray<string>,
  limits: Limits,
  workplace: Workplace
): Effect.fn.Return<Pick<PluginScan, "folders" | "diagnostics">> {
  const scan = newScan(treeOf(disk), limits)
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
