/**
 * The options of a git source, and the settings that they decode to.
 * @module
 */

import { dirname, join, resolve } from "node:path"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import type { Limits } from "../../skill/Limits.js"
import { isAbsolutePath, MAX_PATH_LENGTH, pathSegments } from "../../skill/paths.js"
import { InvalidOptions } from "../../skill/SkillError.js"
import { hexDigestOf } from "../../system/digest.js"
import { defaultCacheFolder } from "../../system/disk.js"
import { decodeOptions, limits, Poll, secret, Time, withDefaultLimits } from "../../system/options.js"
import { type Address, type Reading, type Readings, readAddress } from "./address.js"

/** What git forbids in a name, which includes all that it would read as a pattern or a refspec. */
const NOT_IN_A_REF = /[\p{Cc} ~^:?*[\\]|\.\.|@\{|\/\/|^\/|[/.]$|^$/u

const isRef = (text: string): boolean => text.length <= 1024 && !NOT_IN_A_REF.test(text)

const isFolder = (text: string): boolean =>
  text.length <= MAX_PATH_LENGTH && !isAbsolutePath(text) && pathSegments(text)[0] !== ".."

/** The readings of an address that could be fetched. A `ref` beside it leaves only the literal one. */
const readingsOf = (text: string, hasRef = false): Either.Either<Readings & { readonly likeliest: Reading }, string> =>
  Either.flatMap(readAddress(text), ({ literal, splits: all }) => {
    const splits = hasRef ? [] : all.filter(({ ref = "", path = "" }) => isRef(ref) && isFolder(path))
    const likeliest = splits[0] ?? literal
    if (likeliest !== undefined) return Either.right({ literal, splits, likeliest })
    return Either.left(hasRef ? "The address names a ref already. Give only one" : "Its ref or its folder is malformed")
  })

const Repository = secret((text) => Either.match(readingsOf(text), { onLeft: String, onRight: () => true }))

const Ref = Schema.String.pipe(
  Schema.filter((text) => isRef(text) || "It must be a branch, a tag, or the id of a commit")
)

const Path = Schema.String.pipe(
  Schema.filter((text) => isFolder(text) || 'It must be a folder inside the repository, such as "skills"')
)

export const Options = Schema.Struct({
  /** The repository: a URL, `user@host:path` or a path, each with any `#ref`, or a forge's page. An https URL may hold a token. */
  git: Repository,
  /** A branch, a tag, or the id of a commit. The repository's default branch by default. */
  ref: Schema.optional(Ref),
  /** The folder of the repository that holds the skills. All of it by default. */
  path: Schema.optional(Path),
  /** `git` by default. */
  name: Schema.optional(Schema.NonEmptyString),
  /** How often to look for a new commit, or `false` for never. Each minute by default. */
  poll: Schema.optional(Poll),
  /** For one update: looking up the ref, fetching and unpacking. A minute by default. */
  timeout: Schema.optional(Time),
  /** Checkouts are kept in `git/` below `folder`, which is the user's cache folder by default. */
  cache: Schema.optional(Schema.Struct({ folder: Schema.optional(Schema.NonEmptyString) })),
  limits: Schema.optional(
    limits(
      "downloadBytes",
      "checkoutBytes",
      "checkoutFiles",
      "indexBytes",
      "depth",
      "filesPerSkill",
      "resourceBytes",
      "skillFileBytes",
      "frontmatterBytes"
    )
  )
})

/** The options of one git source. */
export type Options = typeof Options.Encoded

export interface GitLimits extends Limits {
  readonly downloadBytes: number
  readonly checkoutBytes: number
  readonly checkoutFiles: number
}

/** The options, checked and with their defaults. Times are in milliseconds. */
export interface Settings {
  readonly address: Address
  readonly name: string
  readonly ref: string | undefined
  /** The ref, if it is the id of a commit. */
  readonly pin: string | undefined
  /** Normalised, and empty for the whole repository. */
  readonly path: string
  readonly poll: number | undefined
  readonly timeout: number
  /** This source's own folder in the cache. */
  readonly store: string
  readonly limits: GitLimits
  /** Where the address may mean more than one thing. These settings are then those of the likeliest. */
  readonly readings?: Readings<Settings>
}

export const isCommitId = (text: string): boolean => /^(?:[\da-f]{40}|[\da-f]{64})$/.test(text)

const CACHE_FORMAT = "v1"
const MiB = 1024 * 1024

const targetOf = (
  stores: string,
  address: Address,
  named: string | undefined,
  folder: string
): Pick<Settings, "ref" | "pin" | "path" | "store"> => {
  const ref = named === "HEAD" ? undefined : named
  const pin = ref !== undefined && isCommitId(ref.toLowerCase()) ? ref.toLowerCase() : undefined
  const path = pathSegments(folder).join("/")
  const key = hexDigestOf(JSON.stringify([address.url, pin ?? ref ?? "HEAD", path]))
  return { ref, pin, path, store: join(stores, key.slice(0, 32)) }
}

/** The same repository at another ref and folder. */
export const aimedAt = (
  { readings: _readings, ...settings }: Settings,
  ref: string | undefined,
  folder: string
): Settings => ({
  ...settings,
  ...targetOf(dirname(settings.store), settings.address, ref, folder)
})

const SUBJECT = "a git source"

export const settingsOf = Effect.fnUntraced(function* (given: Options): Effect.fn.Return<Settings, InvalidOptions> {
  const options = yield* decodeOptions(SUBJECT, Options, given)
  const { literal, splits, likeliest } = yield* Either.mapLeft(
    readingsOf(Redacted.value(options.git), options.ref !== undefined),
    (problem) => new InvalidOptions({ subject: SUBJECT, reason: `ref: ${problem}` })
  )
  const { name = "git", poll = 60_000, timeout = 60_000, limits } = options
  const cache = resolve(options.cache?.folder ?? (yield* defaultCacheFolder))
  const settingsFor = ({ address, ref: named = options.ref, path: folder = "" }: Reading): Settings => {
    const target = targetOf(join(cache, "git", CACHE_FORMAT), address, named, `${folder}/${options.path ?? ""}`)
    return {
      address,
      name,
      ...target,
      poll: poll === false || target.pin !== undefined ? undefined : poll,
      timeout,
      limits: {
        ...withDefaultLimits(limits),
        downloadBytes: limits?.downloadBytes ?? 1024 * MiB,
        checkoutBytes: limits?.checkoutBytes ?? 256 * MiB,
        checkoutFiles: limits?.checkoutFiles ?? 100_000
      }
    }
  }
  if (splits.length === 0) return settingsFor(likeliest)
  return {
    ...settingsFor(likeliest),
    readings: { literal: literal && settingsFor(literal), splits: splits.map(settingsFor) }
  }
})
