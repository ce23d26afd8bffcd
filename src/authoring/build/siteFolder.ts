/**
 * The folder of a static site, which one build at a time may write, and whose index never lists a missing file.
 * @module
 */

import { Buffer } from "node:buffer"
import * as fs from "node:fs/promises"
import { join } from "node:path"
import { setTimeout as delay } from "node:timers/promises"
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import { codeOf, describeCause } from "../../internal/problems.js"
import { INDEX_FILE } from "../../sources/http/wellKnown.js"
import { hexDigestOf } from "../../system/digest.js"
import { ageOf, DAY_MILLIS, hasStopped, heartbeat, isMarked, isRunning, ownerMark } from "../../system/owner.js"
import { ARTIFACT, GENERATOR, renderIndex } from "./format.js"

/** The site's folder cannot be written. Whichever index is there has all its files. */
export class SiteWriteFailed extends Schema.TaggedError<SiteWriteFailed>()("SiteWriteFailed", {
  folder: Schema.String,
  reason: Schema.String
}) {
  override get message(): string {
    return `Cannot write the site to ${this.folder}: ${this.reason}.`
  }
}

const OWN_INDEX = new RegExp(`"generator":\\s*"${GENERATOR}"`)

/** Holds a build's drafts, in a folder with its owner's mark. That keeps a second build from removing its files. */
const STAGING = ".building"
/** The file in which earlier versions named the owner. */
const PID_FILE = "pid"
const CLAIM_ATTEMPTS = 10

interface SiteFolder {
  readonly real: string
  /** Keeps a download aside until `publish`. */
  readonly stage: (name: string, bytes: Uint8Array) => Effect.Effect<void, SiteWriteFailed>
  /** Puts the downloads in place, then the index, and then removes what earlier builds wrote and it does not list. */
  readonly publish: (entries: ReadonlyArray<{ readonly url: string }>) => Effect.Effect<void, SiteWriteFailed>
}

const contentOf = async (path: string): Promise<Buffer | undefined> =>
  (await fs.lstat(path).catch(() => undefined))?.isFile() ? fs.readFile(path) : undefined

const remove = (path: string): Promise<void> => fs.rm(path, { recursive: true, force: true })

const namesIn = (staging: string): Promise<Array<string>> =>
  fs.readdir(staging).catch((cause: unknown) => {
    if (codeOf(cause) === "ENOENT") return []
    throw cause
  })

const isHeld = async (staging: string, name: string): Promise<boolean> => {
  const path = join(staging, name)
  if (isMarked(name)) return !(await hasStopped(path))
  const pid = name === PID_FILE ? Number(await contentOf(path)) : 0
  return pid > 0 && pid !== process.pid && isRunning(pid) && (await ageOf(path)) < DAY_MILLIS
}

const release = async (staging: string, drafts: string): Promise<void> => {
  await remove(drafts)
  // It stays if another build has moved in.
  await fs.rmdir(staging).catch(() => {})
}

/**
 * A build holds the folder if it finds its own mark alone there. The mark is a name, which a full disk cannot leave
 * half written. Only names that were found dead are removed, so no build removes one that has just arrived.
 */
const claim = async (staging: string, drafts: string): Promise<void> => {
  // A link is removed and not followed, since what it leads to is not ours to clear.
  if ((await fs.lstat(staging).catch(() => undefined))?.isSymbolicLink()) await fs.rm(staging, { force: true })
  for (let attempt = 0; attempt < CLAIM_ATTEMPTS; attempt++) {
    const names = await namesIn(staging)
    if ((await Promise.all(names.map((name) => isHeld(staging, name)))).includes(true)) break
    for (const name of names) await remove(join(staging, name))
    // A build that is leaving may remove the outer folder between the two steps of this.
    await fs.mkdir(drafts, { recursive: true }).catch((cause: unknown) => {
      if (codeOf(cause) !== "ENOENT") throw cause
    })
    if ((await namesIn(staging)).map((name) => join(staging, name)).join() === drafts) return
    // Two arrived together. Both step back, and the first to return wins.
    await remove(drafts)
    await delay(Math.random() * 100)
  }
  throw new Error(`another build is writing there. If none is, remove ${staging}`)
}

/** Without this file in a site's root, GitHub Pages runs Jekyll, which drops `.well-known`. */
export const NO_JEKYLL = ".nojekyll"
const JEKYLL_SOURCE = /^(?:_config\.(?:ya?ml|toml)|index\.md)$/

/** Adds that file, unless it is there or the site needs Jekyll. The skills are published either way. */
export const turnOffJekyll = (root: string): Effect.Effect<void> =>
  Effect.tryPromise(async () => {
    const names = await fs.readdir(root)
    if (!names.some((name) => name === NO_JEKYLL || JEKYLL_SOURCE.test(name)))
      await fs.writeFile(join(root, NO_JEKYLL), "", { flag: "wx" })
  }).pipe(
    Effect.catchAll(({ cause }) =>
      Effect.logWarning(`Cannot write ${NO_JEKYLL}, which GitHub Pages needs: ${String(cause)}`)
    )
  )

export const openSiteFolder = Effect.fnUntraced(function* (
  folder: string
): Effect.fn.Return<SiteFolder, SiteWriteFailed, Scope.Scope> {
  const onDisk = <A>(step: () => Promise<A>): Effect.Effect<A, SiteWriteFailed> =>
    Effect.uninterruptible(
      Effect.tryPromise({
        try: step,
        catch: (cause) => new SiteWriteFailed({ folder, reason: describeCause(Cause.fail(cause)) })
      })
    )
  const staging = join(folder, STAGING)
  const existing = yield* onDisk(() => fs.readFile(join(folder, INDEX_FILE), "utf8").catch(() => undefined))
  if (existing !== undefined && !OWN_INDEX.test(existing))
    return yield* new SiteWriteFailed({ folder, reason: `its ${INDEX_FILE} is not from a build. Move it away first` })
  yield* onDisk(() => fs.mkdir(folder, { recursive: true }))
  const drafts = join(staging, ownerMark())
  yield* Effect.addFinalizer(() => Effect.ignoreLogged(onDisk(() => release(staging, drafts))))
  yield* onDisk(() => claim(staging, drafts))
  yield* heartbeat(drafts)
  /** A build that was frozen may have been taken for dead, and has then lost its drafts. */
  const whileHeld = (step: () => Promise<void>): Effect.Effect<void, SiteWriteFailed> =>
    onDisk(async () => {
      await fs.access(drafts).catch(() => {
        throw new Error("another build took over while this one stood still. Build again")
      })
      await step()
    })

  const staged: Array<string> = []
  // What is unchanged is left alone, and so keeps its ETag.
  const stage: SiteFolder["stage"] = (name, bytes) =>
    whileHeld(async () => {
      if ((await contentOf(join(folder, name)))?.equals(bytes)) return
      await fs.writeFile(join(drafts, name), bytes)
      staged.push(name)
    })

  const removeIfOwn = async (name: string): Promise<void> => {
    const digits = ARTIFACT.exec(name)?.[1]
    const bytes = digits && (await contentOf(join(folder, name)))
    if (digits && bytes && hexDigestOf(bytes).startsWith(digits)) await fs.rm(join(folder, name))
  }

  const publish = Effect.fnUntraced(function* (entries: ReadonlyArray<{ readonly url: string }>) {
    yield* stage(INDEX_FILE, Buffer.from(renderIndex(entries)))
    for (const name of staged) yield* onDisk(() => fs.rename(join(drafts, name), join(folder, name)))
    const listed = new Set(entries.map(({ url }) => url))
    for (const name of yield* onDisk(() => fs.readdir(folder))) {
      if (!listed.has(name)) yield* whileHeld(() => removeIfOwn(name))
    }
  })
  return { real: yield* onDisk(() => fs.realpath(folder)), stage, publish }
})
