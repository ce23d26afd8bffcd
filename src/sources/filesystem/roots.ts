/**
 * The roots that are searched for a cwd, best first.
 * @module
 */

import { basename, join, relative, resolve, sep } from "node:path"
import * as Config from "effect/Config"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import { CLIENT_FOLDERS, isSkillsName, type Place } from "../../provider/layout/precedence.js"
import { Rank } from "../../provider/Provider.js"
import { type Diagnostic, warning } from "../../skill/Diagnostic.js"
import { resolveLimits } from "../../skill/Limits.js"
import { homeFolder, lineageBelow } from "../../system/paths.js"
import { type Disk, repositoryAt } from "./Disk.js"
import type { Settings } from "./Options.js"
import { foldersOfPackage } from "./packages.js"
import { readPlugins } from "./plugins.js"

/** A folder to search. A walk hands on a copy of it, with what it has learnt on its way down. */
export interface Root extends Place {
  readonly path: string
  readonly source: "project" | "explicit" | "plugin" | "package" | "user"
  readonly rank: number
}

export interface Roots {
  /** Best first. */
  readonly roots: ReadonlyArray<Root>
  readonly diagnostics: ReadonlyArray<Diagnostic>
}

/** The names on the way from a root to a path below it. */
export const namesBelow = (root: Root, path: string): Array<string> => relative(root.path, path).split(sep)

/** A repository may be called `skills` too, and keep them in a folder of that name. */
export const isSkillsFolder = (root: Root, isRepository: boolean): boolean =>
  root.source !== "explicit" || (isSkillsName(basename(root.path)) && !isRepository)

const rootsOf = (source: Exclude<Root["source"], "plugin" | "package">, paths: ReadonlyArray<string>): Array<Root> =>
  paths.map((path) => ({ path: resolve(path), source, rank: Rank[source] }))

export const skillFoldersIn = (folder: string): Array<string> => [
  ...CLIENT_FOLDERS.map((client) => join(folder, client, "skills")),
  join(folder, ".opencode", "skill")
]

const environment = (name: string): Effect.Effect<string> => Effect.orElseSucceed(Config.string(name), () => "")

/** Without a home, only the folders that the environment names. */
const userRoots = Effect.fnUntraced(function* (home: string | undefined): Effect.fn.Return<Array<Root>> {
  const below = (base: string | undefined, ...path: Array<string>): string | undefined => base && join(base, ...path)
  const moved = new Map([
    [".claude", yield* environment("CLAUDE_CONFIG_DIR")],
    [".codex", yield* environment("CODEX_HOME")]
  ])
  const config = (yield* environment("XDG_CONFIG_HOME")) || below(home, ".config")
  const clients = CLIENT_FOLDERS.map((client) => below(moved.get(client) || below(home, client), "skills"))
  const others = [
    below(home, ".opencode", "skill"),
    below(home, ".copilot", "skills"),
    below(config, "opencode", "skills"),
    below(home, ".openclaw", "skills"),
    below(config, "agents", "skills"),
    below(home, ".pi", "agent", "skills")
  ]
  return rootsOf("user", [...clients, ...others].filter(Predicate.isString))
})

/** From cwd up to the repository's root, nearest first. Outside a repository, cwd alone. */
const projectFolders = (disk: Disk, cwd: string): Effect.Effect<Array<string>> =>
  Effect.map(repositoryAt(disk, cwd), (top = cwd) => [...lineageBelow(top, cwd), top])

/** Gives the function that tells the roots for a cwd. */
export const makeRootsFor = Effect.fnUntraced(function* (
  disk: Disk,
  options: Settings
): Effect.fn.Return<(cwd: string) => Effect.Effect<Roots>> {
  const explicit = rootsOf("explicit", [...(options.roots ?? []), ...(options.extraRoots ?? [])])
  const plugins = (options.plugins ?? []).map((path) => resolve(path))
  const { trustProject = true } = options
  const isTrusted = (folder: string): boolean =>
    typeof trustProject === "function" ? trustProject(folder) : trustProject
  // Manifests are read for each listing, since they change as skills do.
  const named = Effect.fnUntraced(function* (given: string): Effect.fn.Return<Roots> {
    const cwd = resolve(given)
    const projects = Effect.map(projectFolders(disk, cwd), (folders) => folders.filter(isTrusted))
    const { folders, diagnostics } = yield* readPlugins(disk, plugins, resolveLimits(options.limits), { cwd, projects })
    const shipped = [
      ...(yield* Effect.forEach(options.packages ?? [], (name) =>
        foldersOfPackage(disk, { name, from: cwd }, isTrusted)
      )),
      ...(yield* Effect.forEach(options.dependencies ?? [], (each) => foldersOfPackage(disk, each, () => true)))
    ]
    return {
      roots: [
        ...explicit,
        ...folders.map((folder): Root => ({ ...folder, source: "plugin", rank: Rank.explicit })),
        ...shipped
          .flatMap((each) => (Array.isArray(each) ? each : []))
          .map((path): Root => ({ path, source: "package", rank: Rank.explicit })),
        ...rootsOf("project", options.lockedFolders?.() ?? [])
      ],
      diagnostics: [...diagnostics, ...shipped.flatMap((each) => (Array.isArray(each) ? [] : [each]))]
    }
  })
  if (options.roots !== undefined) return named

  const givenHome = options.home ?? homeFolder()
  const home = givenHome === undefined ? undefined : resolve(givenHome)
  const user = yield* userRoots(home)
  return Effect.fnUntraced(function* (cwd) {
    const project: Array<Root> = []
    const diagnostics: Array<Diagnostic> = []
    for (const folder of yield* projectFolders(disk, resolve(cwd))) {
      if (folder === home) continue
      const roots = rootsOf("project", skillFoldersIn(folder))
      if (isTrusted(folder)) project.push(...roots)
      else {
        for (const { path } of yield* Effect.filter(roots, (root) => Effect.isSuccess(disk.stat(root.path)))) {
          diagnostics.push(
            warning("root-untrusted", "This project is not trusted, so its skills were not read.", { path })
          )
        }
      }
    }
    const given = yield* named(cwd)
    // A locked folder is mostly a default root as well.
    const others = given.roots.filter(
      ({ source, path }) => source !== "project" || !project.some((each) => each.path === path)
    )
    return { roots: [...project, ...others, ...user], diagnostics: [...diagnostics, ...given.diagnostics] }
  })
})
