/**
 * One version of a source, open for copying its skills: a commit, a site, a folder or an archive.
 * @module
 */
import { basename, dirname } from "node:path"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Redacted from "effect/Redacted"
import type * as Scope from "effect/Scope"
import { providerLayer, type SkillProvider } from "../../provider/Provider.js"
import { SkillService } from "../../service/SkillService.js"
import type { Skills } from "../../service/Skills.js"
import { ARCHIVE_EXTENSION } from "../../skill/paths.js"
import * as ArchiveProvider from "../../sources/archive/ArchiveProvider.js"
import * as FileSystemProvider from "../../sources/filesystem/FileSystemProvider.js"
import { nodeDisk } from "../../sources/filesystem/nodeDisk.js"
import { findPackage, foldersOfPackage } from "../../sources/filesystem/packages.js"
import { splitLocator } from "../../sources/git/checkout.js"
import { checkOut, lookUp, settle } from "../../sources/git/commit.js"
import type { GitFailure } from "../../sources/git/GitFailure.js"
import { type Settings, settingsOf } from "../../sources/git/options.js"
import { layerFetch } from "../../sources/http/HttpProvider.js"
import { statOf } from "../disk.js"
import { type LockRefused, refuse } from "./errors.js"
import { identityOf, type Origin, repositoryKey, siteKey } from "./Origin.js"
import type { Project } from "./Project.js"

export interface Upstream {
  /** A repository's address is settled: its ref stands apart, and it has no credentials. */
  readonly origin: Origin
  readonly catalog: Skills
  /** Where its files lie on this disk, if they do. An entry's `skillPath` starts there. */
  readonly top?: string | undefined
  readonly commit?: string | undefined
  readonly isTag?: boolean | undefined
}

export const unreadable = ({ message }: { readonly message: string }): LockRefused => refuse("source", message)

export const serviceOver = (
  { folder }: Project,
  layer: Layer.Layer<SkillProvider, { readonly message: string }>
): Effect.Effect<Skills, LockRefused, Scope.Scope> =>
  Effect.mapBoth(Layer.build(SkillService.layer({ cwd: folder, providers: [layer] })), {
    onFailure: unreadable,
    onSuccess: Context.get(SkillService)
  })

const reveal = (secret: string | Redacted.Redacted): string =>
  typeof secret === "string" ? secret : Redacted.value(secret)

const fromGit = <A, R>(work: Effect.Effect<A, GitFailure, R>): Effect.Effect<A, LockRefused, R> =>
  Effect.mapError(work, ({ reason }) =>
    refuse("source", `The repository cannot be read: ${reason.replace(/\.$/, "")}.`)
  )

type GitOrigin = Extract<Origin, { kind: "git" }>

/** With the credentials and options that the host has for this repository, if it has any. */
export const repositoryOf = Effect.fnUntraced(function* (
  { options }: Project,
  { git, ref, path }: GitOrigin
): Effect.fn.Return<Settings, LockRefused> {
  const asked = yield* Effect.mapError(settingsOf({ git, ref, path }), unreadable)
  const addresses = [asked, asked.readings?.literal].map((each) => each && repositoryKey(each.address.url))
  const configured = yield* Effect.forEach(options.repositories ?? [], settingsOf).pipe(Effect.mapError(unreadable))
  const at = configured.findIndex(({ address }) => addresses.includes(repositoryKey(address.url)))
  const [own, login] = [options.repositories?.[at], configured[at]?.address.login]
  const settings = own ? yield* Effect.mapError(settingsOf({ ...own, git, ref, path }), unreadable) : asked
  // The keys are equal, so these credentials reach no other origin than they were given for.
  const withLogin = (each: Settings): Settings =>
    login && !each.address.login ? { ...each, address: { ...each.address, login } } : each
  const { readings } = settings
  return yield* fromGit(
    settle({
      ...withLogin(settings),
      ...(readings && {
        readings: { literal: readings.literal && withLogin(readings.literal), splits: readings.splits.map(withLogin) }
      })
    })
  )
})

/** A commit, and whether a tag led to it. */
export interface Version {
  readonly commit: string
  readonly isTag: boolean
}

/** Where the ref points now. What was a tag is not looked for among the branches. */
export const latestOf = (settings: Settings, wasTag = false): Effect.Effect<Version, LockRefused> => {
  const { ref } = settings
  return Effect.map(
    fromGit(lookUp(settings, wasTag && ref?.startsWith("refs/") === false ? `refs/tags/${ref}` : ref)),
    (target) => ({ commit: target.commit, isTag: target.ref.startsWith("refs/tags/") })
  )
}

/** One folder of a commit. With `orWhole`, all of it if it has no such folder. */
export const openCommit = Effect.fnUntraced(function* (
  project: Project,
  settings: Settings,
  version: Version,
  { path, orWhole }: { readonly path: string; readonly orWhole?: boolean }
): Effect.fn.Return<Upstream, LockRefused, Scope.Scope> {
  const { commit, discovery, reader, files } = yield* fromGit(
    Effect.catchIf(
      checkOut(settings, version.commit, path),
      ({ kind }) => orWhole === true && path !== "" && kind === "unusable",
      () => checkOut(settings, version.commit, "")
    )
  )
  const layer = providerLayer({
    name: "git",
    discover: () => Effect.succeed(discovery),
    get: (locator) => reader.get(splitLocator(locator)[1]),
    readResource: (locator, file) => reader.readResource(splitLocator(locator)[1], file)
  })
  const { ref, address } = settings
  // A short id is written whole, since a later commit could begin with the same digits.
  const isId = !version.isTag && ref !== undefined && ref.length >= 7 && commit.startsWith(ref.toLowerCase())
  const origin: Origin = { kind: "git", git: address.url, ref: isId ? commit : ref }
  return { origin, catalog: yield* serviceOver(project, layer), top: files, commit, isTag: version.isTag }
})

/** The source as it is now. */
export const openLatest = Effect.fnUntraced(function* (
  project: Project,
  origin: Origin
): Effect.fn.Return<Upstream, LockRefused, Scope.Scope> {
  const { limits, options } = project
  const inFolders = (top: string, roots: ReadonlyArray<string>): Effect.Effect<Upstream, LockRefused, Scope.Scope> =>
    Effect.map(serviceOver(project, FileSystemProvider.layerNode({ roots, watch: false, limits })), (catalog) => ({
      origin,
      catalog,
      top
    }))
  switch (origin.kind) {
    case "git": {
      const settings = yield* repositoryOf(project, origin)
      return yield* openCommit(project, settings, yield* latestOf(settings), { path: settings.path })
    }
    case "site": {
      const own = options.urls?.find(({ url }) => siteKey(reveal(url)) === identityOf(origin))
      // An old copy is not the source as it is now.
      const layer = layerFetch({ url: origin.url, ...own, poll: false, cache: false })
      return { origin, catalog: yield* serviceOver(project, layer) }
    }
    case "local": {
      const { path } = origin
      const found = statOf(path)
      if (found === undefined) return yield* refuse("source", `There is no folder ${path}.`)
      if (found.isDirectory()) return yield* inFolders(path, [path])
      if (ARCHIVE_EXTENSION.test(path))
        return { origin, catalog: yield* serviceOver(project, ArchiveProvider.layer([path], limits)) }
      return yield* refuse("source", `${basename(path)} is a file. Name the folder ${dirname(path)}, or an archive.`)
    }
    case "package": {
      const dependency = { name: origin.name, from: project.folder }
      const folders = yield* foldersOfPackage(nodeDisk, dependency, () => true)
      if (!Array.isArray(folders)) return yield* unreadable(folders)
      return yield* inFolders((yield* findPackage(nodeDisk, dependency)) ?? project.folder, folders)
    }
  }
})
