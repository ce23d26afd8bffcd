import { Buffer } from "node:buffer"
import * as fs from "node:fs/promises"
import { join } from "node:path"
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { hexDigestOf, hexOf } from "../../archive/digest.js"
import { describeCause } from "../../skill/describeCause.js"
import { INDEX_FILE, SCHEMA_0_2 } from "../../sources/http/wellKnown.js"
import { codeOf } from "../disk.js"
import { SiteWriteFailed } from "./errors.js"

// A download is named after its own digest. So a new one never replaces what the old index lists, and a file whose
// name fits its bytes is known to be a build's without any record of that.
const DIGITS = 16
const ARTIFACT = /^[a-z\d-]+\.([0-9a-f]{16})\.(?:md|tar\.gz)$/

export const artifactName = (name: string, digest: string, type: "skill-md" | "archive"): string =>
  `${name}.${hexOf(digest).slice(0, DIGITS)}.${type === "archive" ? "tar.gz" : "md"}`

const GENERATOR = "effect-skills"
const OWN_INDEX = new RegExp(`"generator":\\s*"${GENERATOR}"`)

/** Holds the drafts, and keeps a second build from removing the first one's files. */
const STAGING = ".building"
const OWNER = "pid"

export interface SiteFolder {
  readonly real: string
  /** Keeps a download aside until `publish`. */
  readonly stage: (name: string, bytes: Uint8Array) => Effect.Effect<void, SiteWriteFailed>
  /** Puts the downloads in place, then the index, and then removes what earlier builds wrote and it does not list. */
  readonly publish: (entries: ReadonlyArray<{ readonly url: string }>) => Effect.Effect<void, SiteWriteFailed>
}

const contentOf = async (path: string): Promise<Buffer | undefined> =>
  (await fs.lstat(path).catch(() => undefined))?.isFile() ? fs.readFile(path) : undefined

const hasEnded = (pid: number): boolean => {
  try {
    return !process.kill(pid, 0)
  } catch (cause) {
    return codeOf(cause) === "ESRCH"
  }
}

const claim = async (staging: string): Promise<void> => {
  const owner = Number(await contentOf(join(staging, OWNER)))
  if (owner > 0 && hasEnded(owner)) await fs.rm(staging, { recursive: true, force: true })
  await fs.mkdir(staging).catch((cause: unknown) => {
    throw codeOf(cause) === "EEXIST"
      ? new Error(`another build is writing there. If none is, remove ${staging}`)
      : cause
  })
  await fs.writeFile(join(staging, OWNER), String(process.pid))
}

/** One entry a line, which reads well in a diff. */
const renderIndex = (entries: ReadonlyArray<object>): string =>
  `{\n  "$schema": "${SCHEMA_0_2}",\n  "generator": "${GENERATOR}",\n  "skills": [${entries
    .map((entry) => `\n    ${JSON.stringify(entry)}`)
    .join(",")}\n  ]\n}\n`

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
  yield* Effect.acquireRelease(
    onDisk(() => claim(staging)),
    () => Effect.ignoreLogged(onDisk(() => fs.rm(staging, { recursive: true, force: true })))
  )

  const staged: Array<string> = []
  // What is unchanged is left alone, and so keeps its ETag.
  const stage: SiteFolder["stage"] = (name, bytes) =>
    onDisk(async () => {
      if ((await contentOf(join(folder, name)))?.equals(bytes)) return
      await fs.writeFile(join(staging, name), bytes)
      staged.push(name)
    })

  const removeIfOwn = async (name: string): Promise<void> => {
    const digits = ARTIFACT.exec(name)?.[1]
    const bytes = digits && (await contentOf(join(folder, name)))
    if (digits && bytes && hexDigestOf(bytes).startsWith(digits)) await fs.rm(join(folder, name))
  }

  const publish = Effect.fnUntraced(function* (entries: ReadonlyArray<{ readonly url: string }>) {
    yield* stage(INDEX_FILE, Buffer.from(renderIndex(entries)))
    for (const name of staged) yield* onDisk(() => fs.rename(join(staging, name), join(folder, name)))
    const listed = new Set(entries.map(({ url }) => url))
    for (const name of yield* onDisk(() => fs.readdir(folder))) {
      if (!listed.has(name)) yield* onDisk(() => removeIfOwn(name))
    }
  })
  return { real: yield* onDisk(() => fs.realpath(folder)), stage, publish }
})
