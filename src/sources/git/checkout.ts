/**
 * One commit on disk, fetched if need be, and scanned for skills as any folder is.
 * @module
 */

import { existsSync } from "node:fs"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import * as Scope from "effect/Scope"
import { forEachInSlices } from "../../internal/slices.js"
import { type Candidate, type Discovery, type ProviderMembers, Rank, TextKey } from "../../provider/Provider.js"
import { makeMembers } from "../filesystem/members.js"
import { nodeDisk } from "../filesystem/nodeDisk.js"
import { diagnosticsOf, repositoryPathOf, resolvedPathOf } from "./diagnostics.js"
import { type GitFailure, unavailable } from "./GitFailure.js"
import type { Settings } from "./options.js"
import type { Remote, Target } from "./remote.js"
import type { RunGit } from "./runGit.js"
import * as Store from "./store.js"
import { MANIFEST_FILE, type Manifest } from "./store.js"
import { unpack } from "./unpack.js"

/** One commit on disk, scanned. */
export interface Checkout {
  readonly commit: string
  /** The folder that stands for the repository's root. */
  readonly files: string
  readonly discovery: Discovery
  /** Reads by the scanner's locators. */
  readonly reader: ProviderMembers
  /** Whether its files are still there. Asking renews its lease. */
  readonly isPresent: Effect.Effect<boolean>
}

export interface Checkouts {
  /** Opens a commit that is in the cache, until the Scope closes. */
  readonly open: (commit: string) => Effect.Effect<Checkout | undefined, GitFailure, Scope.Scope>
  /** The same, after a fetch if it is not. */
  readonly obtain: (target: Target) => Effect.Effect<Checkout, GitFailure, Scope.Scope>
}

/** A locator names its commit, so that what is read always matches the catalog that listed it. */
export const splitLocator = (locator: string): readonly [commit: string, file: string] => {
  const colon = locator.indexOf(":")
  return [locator.slice(0, Math.max(colon, 0)), locator.slice(colon + 1)]
}

/** Finds the blob id of a file in a checkout, by a path that may lead through links. */
const blobFinder = (files: string, { blobs = [] }: Manifest): ((path: string) => string | undefined) => {
  const ids = new Map(blobs)
  return (path) =>
    ids.size === 0 ? undefined : (ids.get(repositoryPathOf(files, path)) ?? ids.get(resolvedPathOf(files, path)))
}

const scan = Effect.fnUntraced(function* ({ store, address, limits }: Settings, commit: string, manifest: Manifest) {
  const files = join(store, commit, manifest.files)
  const reader = yield* makeMembers(nodeDisk, {
    roots: [join(files, manifest.root)],
    confineTo: files,
    // Of one folder, an earlier version unpacked too little to tell whether a link leads into another skill.
    repository: manifest.links === undefined && manifest.root !== "" ? undefined : files,
    watch: false,
    limits
  })
  const found = yield* Effect.orElseSucceed(
    reader.discover?.({ cwd: files }) ?? Effect.fail(undefined),
    () => undefined
  )
  if (found === undefined || found.complete === false) return yield* unavailable(`${files} could not be read in full`)
  const source = `${address.url}#${commit}`
  const blobIdOf = blobFinder(files, manifest)
  const candidates: Array<Candidate> = []
  // Each commit has new candidates, since they name it. The blob id tells search which bodies it has read already.
  yield* forEachInSlices(found.candidates, (skill) => {
    const blobId = skill.path && blobIdOf(skill.path)
    const locator = `${commit}:${skill.locator}`
    const repositoryPath = skill.path && repositoryPathOf(files, skill.path)
    candidates.push(
      Object.freeze({
        ...skill,
        locator,
        source,
        repositoryPath,
        rank: Rank.remote,
        ...(blobId && { [TextKey]: blobId })
      })
    )
  })
  const discovery: Discovery = {
    release: commit,
    candidates,
    diagnostics: diagnosticsOf(address.url, files, manifest, found),
    searched: found.searched
  }
  return { reader, discovery, files }
})

export const makeCheckouts = (run: RunGit, remote: Remote, settings: Settings): Checkouts => {
  const { store } = settings

  const open: Checkouts["open"] = Effect.fnUntraced(function* (commit) {
    const renew = yield* Store.lease(store, commit)
    const manifest = yield* Store.readManifest(store, commit)
    if (manifest === undefined) return undefined
    const isPresent = Effect.map(renew, () => existsSync(join(store, commit, MANIFEST_FILE)))
    const scanned = yield* scan(settings, commit, manifest)
    return (yield* isPresent) ? { ...scanned, commit, isPresent } : undefined
  })

  const download = Effect.fnUntraced(function* (target: Target, readerScope: Scope.Scope) {
    const work = yield* Store.workFolder(store)
    const [gitDir, draft] = [join(work, "repository"), join(work, "checkout")]
    const commit = yield* remote.fetch(target, gitDir)
    yield* unpack({ run, gitDir }, commit, draft, settings)
    // Leased before it appears, or another process could clear it at once.
    yield* Effect.asVoid(Scope.extend(Store.lease(store, commit), readerScope))
    yield* Store.install(store, commit, draft)
    return commit
  }, Effect.scoped)

  const obtain: Checkouts["obtain"] = Effect.fnUntraced(function* (target) {
    const checkout = (yield* open(target.commit)) ?? (yield* open(yield* download(target, yield* Effect.scope)))
    return checkout ?? (yield* unavailable(`its checkout was removed from ${store} as soon as it was made`))
  })

  return { open, obtain }
}
