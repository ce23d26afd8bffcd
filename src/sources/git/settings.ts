import { createHash } from "node:crypto"
import { join, resolve } from "node:path"
import * as Effect from "effect/Effect"
import * as ParseResult from "effect/ParseResult"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import { explainProblems } from "../../skill/explainProblems.js"
import { type Limits, resolveLimits } from "../../skill/Limits.js"
import { pathSegments } from "../../skill/resourcePath.js"
import { defaultCacheFolder } from "../../system/cacheFolder.js"
import { type Address, parseAddress } from "./address.js"
import { millisOf, Options } from "./options.js"

/** A git source's options are wrong. It never repeats the address, which may hold a token. */
export class InvalidGitOptions extends Schema.TaggedError<InvalidGitOptions>()("InvalidGitOptions", {
  reason: Schema.String
}) {
  override get message(): string {
    return `The options of a git source are wrong: ${this.reason}.`
  }
}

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

const decode = Schema.decodeUnknown(Options, { errors: "all", onExcessProperty: "error" })

export const settingsOf = Effect.fnUntraced(function* (given: Options): Effect.fn.Return<Settings, InvalidGitOptions> {
  const options = yield* Effect.mapError(
    decode({ ...given, git: Redacted.isRedacted(given?.git) ? Redacted.value(given.git) : given?.git }),
    (failure) => new InvalidGitOptions({ reason: explainProblems(ParseResult.ArrayFormatter.formatErrorSync(failure)) })
  )
  const address = yield* Effect.mapError(
    parseAddress(Redacted.value(options.git)),
    (reason) => new InvalidGitOptions({ reason })
  )
  const { name = "git", poll = "1 minute", timeout = "1 minute", limits } = options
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
    poll: poll === false || pin !== undefined ? undefined : millisOf(poll),
    timeout: millisOf(timeout),
    store: join(cache, "git", CACHE_FORMAT, key.slice(0, 32)),
    limits: {
      ...resolveLimits(limits as Partial<Limits> | undefined), // It drops the keys that are undefined.
      downloadBytes: limits?.downloadBytes ?? 1024 * MiB,
      checkoutBytes: limits?.checkoutBytes ?? 256 * MiB,
      checkoutFiles: limits?.checkoutFiles ?? 100_000
    }
  }
})
