/**
 * One git source's folder in the cache: its checkouts, their manifests and the leases on them. docs/git.md has the
 * layout. Whatever others read appears and goes by a rename, so no lock is needed.
 * @module
 */
import * as fs from "node:fs/promises"
import { dirname, join } from "node:path"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import { writeAtomically } from "../../system/disk.js"
import { ageOf, DAY_MILLIS, isAbandoned, ownerMark } from "../../system/owner.js"
import { type GitFailure, inCache } from "./GitFailure.js"
import { isCommitId } from "./options.js"

export const MANIFEST_FILE = "checkout.json"

/** Where a checkout's files are, and what of the commit is not among them. Its form is part of the cache's format. */
export const Manifest = Schema.Struct({
  /** The repository's files, from the checkout's folder. */
  files: Schema.String,
  /** The folder to scan, from `files`. */
  root: Schema.String,
  gaps: Schema.Array(Schema.Struct({ path: Schema.String, kind: Schema.Literal("link", "submodule", "name", "lfs") })),
  /** The path and blob id of each file that may be a skill's own. A checkout by an earlier version has none. */
  blobs: Schema.optional(Schema.Array(Schema.Tuple(Schema.String, Schema.String))),
  /** The path of each link, and where it ends. A checkout by an earlier version has none. */
  links: Schema.optional(Schema.Array(Schema.Tuple(Schema.String, Schema.String)))
})
export type Manifest = typeof Manifest.Type
export type Gap = Manifest["gaps"][number]

const LAST = "last"
const HOUR_MILLIS = DAY_MILLIS / 24
const UNUSED_SOURCE_MILLIS = 30 * DAY_MILLIS

const remove = (path: string): Promise<void> => fs.rm(path, { recursive: true, force: true, maxRetries: 2 })

const workName = (store: string): string => join(store, `work.${ownerMark()}`)

const discard = async (store: string, path: string): Promise<void> => {
  const hidden = workName(store)
  await fs.rename(path, hidden).then(
    () => remove(hidden),
    () => {}
  )
}

/** Only its user may enter, since the repository may be private. */
const makeStore = (store: string): Promise<unknown> => fs.mkdir(store, { recursive: true, mode: 0o700 })

/** A folder for one fetch, which goes when the Scope closes. */
export const workFolder = (store: string): Effect.Effect<string, GitFailure, Scope.Scope> =>
  Effect.acquireRelease(
    inCache(async () => {
      const folder = workName(store)
      await makeStore(folder)
      return folder
    }),
    (folder) => Effect.ignore(inCache(() => remove(folder)))
  )

/** Nothing if the checkout is absent or damaged. */
export const readManifest = (store: string, commit: string): Effect.Effect<Manifest | undefined> =>
  inCache(() => fs.readFile(join(store, commit, MANIFEST_FILE), "utf8")).pipe(
    Effect.flatMap(Schema.decode(Schema.parseJson(Manifest))),
    Effect.tap(({ files, root }) => inCache(() => fs.access(join(store, commit, files, root)))),
    Effect.orElseSucceed(() => undefined)
  )

/** Puts a finished checkout in its place, unless another process has been quicker with the same one. */
export const install = Effect.fnUntraced(function* (store: string, commit: string, draft: string) {
  const target = join(store, commit)
  const move = Effect.catchAll(
    inCache(() => fs.rename(draft, target)),
    (failure) => Effect.filterOrFail(readManifest(store, commit), Boolean, () => failure)
  )
  yield* Effect.orElse(move, () =>
    Effect.zipRight(
      inCache(() => discard(store, target)),
      move
    )
  )
})

/** Keeps a checkout from being cleared until the Scope closes. It gives the Effect that renews the lease. */
export const lease = (store: string, commit: string): Effect.Effect<Effect.Effect<void>, never, Scope.Scope> =>
  Effect.suspend(() => {
    const file = join(store, `lease.${commit}.${ownerMark()}`)
    let renewedAt = 0
    // A cache that cannot be written can still be read.
    const renew = Effect.suspend(() => {
      // Others judge a lease by its stamp, so it follows the wall clock, whichever way that steps.
      if (Math.abs(Date.now() - renewedAt) < HOUR_MILLIS) return Effect.void
      renewedAt = Date.now()
      return Effect.ignore(inCache(() => makeStore(store).then(() => fs.writeFile(file, ""))))
    })
    return Effect.acquireRelease(Effect.as(renew, renew), () => Effect.ignore(inCache(() => remove(file))))
  })

/** The last commit that any process served. */
export const readLast = (store: string): Effect.Effect<string | undefined> =>
  Effect.promise(() =>
    fs.readFile(join(store, LAST), "utf8").then(
      (text) => (isCommitId(text.trim()) ? text.trim() : undefined),
      () => undefined
    )
  )

export const writeLast = (store: string, commit: string | undefined): Effect.Effect<void> =>
  Effect.ignore(inCache(() => writeAtomically(join(store, LAST), `${commit ?? ""}\n`, { draft: workName(store) })))

/** A stamp from before the clock was set back would not age until the clock had caught up, so it starts from now. */
const restamp = async (path: string): Promise<void> => {
  if ((await ageOf(path)) < -HOUR_MILLIS) await fs.lutimes(path, new Date(), new Date()).catch(() => {})
}

/** Removes what ended processes have left, and tells the names that remain. */
const clearAbandoned = async (store: string): Promise<Array<string>> => {
  const names: Array<string> = []
  for (const name of await fs.readdir(store)) {
    await restamp(join(store, name))
    if (await isAbandoned(join(store, name))) await remove(join(store, name)).catch(() => {})
    else names.push(name)
  }
  return names
}

/** Clears the checkouts that nobody reads, and the sources that nobody has used for a month. */
export const sweep = (store: string): Effect.Effect<void> =>
  Effect.flatMap(readLast(store), (last) =>
    Effect.ignore(
      inCache(async () => {
        const names = await clearAbandoned(store)
        const held = new Set([last, ...names.map((name) => name.split(".")[1])])
        for (const name of names) if (isCommitId(name) && !held.has(name)) await discard(store, join(store, name))
        for (const key of await fs.readdir(dirname(store))) {
          const other = join(dirname(store), key)
          if (other === store || !/^[\da-f]{32}$/.test(key)) continue
          await restamp(other)
          if ((await ageOf(other)) < UNUSED_SOURCE_MILLIS) continue
          if (!(await clearAbandoned(other)).some((name) => name.includes("."))) await discard(store, other)
        }
      })
    )
  )
