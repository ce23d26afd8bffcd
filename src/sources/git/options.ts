import * as Either from "effect/Either"
import * as Schema from "effect/Schema"
import { isAbsolutePath, MAX_PATH_LENGTH, pathSegments } from "../../skill/paths.js"
import { limits, Poll, secret, Time } from "../../system/options.js"
import { parseAddress } from "./address.js"

const Repository = secret((text) => Either.match(parseAddress(text), { onLeft: String, onRight: () => true }))

/** What git forbids in a name, which includes all that it would read as a pattern or a refspec. */
const NOT_IN_A_REF = /[\p{Cc} ~^:?*[\\]|\.\.|@\{|\/\/|^\/|[/.]$|^$/u

const Ref = Schema.String.pipe(
  Schema.filter(
    (text) =>
      (text.length <= 1024 && !NOT_IN_A_REF.test(text)) || "It must be a branch, a tag, or the whole id of a commit"
  )
)

const Path = Schema.String.pipe(
  Schema.filter(
    (text) =>
      (text.length <= MAX_PATH_LENGTH && !isAbsolutePath(text) && pathSegments(text)[0] !== "..") ||
      'It must be a folder inside the repository, such as "skills"'
  )
)

export const Options = Schema.Struct({
  /** The repository: a URL, `user@host:path` or a path. An https URL may hold a token. */
  git: Repository,
  /** A branch, a tag, or the whole id of a commit. The repository's default branch by default. */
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
