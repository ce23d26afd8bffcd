import { createHash } from "node:crypto"
import { join, resolve } from "node:path"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Redacted from "effect/Redacted"
import type { Limits } from "../../skill/Limits.js"
import { pathSegments } from "../../skill/paths.js"
import type { InvalidOptions } from "../../skill/SkillError.js"
import { defaultCacheFolder } from "../../system/cacheFolder.js"
import { decodeOptions } from "../../system/decodeOptions.js"
import { withDefaultLimits } from "../../system/options.js"
import { type Address, parseAddress } from "./address.js"
import { Options } from "./options.js"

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
}

export const isCommitId = (text: string): boolean => /^(?:[\da-f]{40}|[\da-f]{64})$/.test(text)

const CACHE_FORMAT = "v1"
const MiB = 1024 * 1024

export const settingsOf = Effect.fnUntraced(function* (given: Options): Effect.fn.Return<Settings, InvalidOptions> {
  const options = yield* decodeOptions("a git source", Options, given)
  // The Schema has checked it.
  const address = Either.getOrThrow(parseAddress(Redacted.value(options.git)))
  const { name = "git", poll = 60_000, timeout = 60_000, limits } = options
  const ref = options.ref === "HEAD" ? undefined : options.ref
  const pin = ref !== undefined && isCommitId(ref.toLowerCase()) ? ref.toLowerCase() : undefined
  const path = pathSegments(options.path ?? "").join("/")
  const key = createHash("sha256")
    .update(JSON.stringify([address.url, pin ?? ref ?? "HEAD", path]))
    .digest("hex")
  const cache = resolve(options.cache?.folder ?? (yield* defaultCacheFolder))
  return {
    address,
    name,
    ref,
    pin,
    path,
    poll: poll === false || pin !== undefined ? undefined : poll,
    timeout,
    store: join(cache, "git", CACHE_FORMAT, key.slice(0, 32)),
    limits: {
      ...withDefaultLimits(limits),
      downloadBytes: limits?.downloadBytes ?? 1024 * MiB,
      checkoutBytes: limits?.checkoutBytes ?? 256 * MiB,
      checkoutFiles: limits?.checkoutFiles ?? 100_000
    }
  }
})
