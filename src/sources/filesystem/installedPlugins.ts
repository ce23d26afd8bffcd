/**
 * The plugins that Claude Code has installed and switched on. Its files are its own state and no published format, so
 * only the fields that are needed are read.
 * @module
 */
import { dirname, join } from "node:path"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { isWithin } from "../../system/paths.js"

export const INSTALLED_FILE = "installed_plugins.json"

const ById = Schema.Record({ key: Schema.String, value: Schema.Unknown })

/** By `name@marketplace`. Entries are decoded one by one, so that a broken one costs no other. */
export const InstalledPlugins = Schema.Struct({ plugins: ById })

const Install = Schema.Struct({
  installPath: Schema.String,
  projectPath: Schema.optional(Schema.NullOr(Schema.String))
})
type Install = typeof Install.Type

/** One for each scope. The first version of the file has no list. */
export const Installs = Schema.Union(Schema.Array(Install), Install)

export const Settings = Schema.Struct({ enabledPlugins: Schema.optional(Schema.NullOr(ById)) })

/** Where skills are looked up from. */
export interface Workplace {
  readonly cwd: string
  /** The trusted folders from there up to the repository's root, nearest first. */
  readonly projects: Effect.Effect<ReadonlyArray<string>>
}

/** The install for the nearest project that holds the cwd, or else the user's. */
export const installFor = (installs: typeof Installs.Type, cwd: string): Install | undefined =>
  [installs]
    .flat()
    .filter(({ projectPath }) => !projectPath || isWithin(projectPath, cwd))
    .sort((left, right) => (right.projectPath?.length ?? 0) - (left.projectPath?.length ?? 0))[0]

/** The files that switch the plugins in a folder on and off. The first that names a plugin decides. */
export const settingsFiles = (folder: string, { projects }: Workplace): Effect.Effect<Array<string>> =>
  Effect.map(projects, (all) => [
    ...all.flatMap((project) => ["settings.local.json", "settings.json"].map((name) => join(project, ".claude", name))),
    join(dirname(folder), "settings.json")
  ])
