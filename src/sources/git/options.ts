import * as Duration from "effect/Duration"
import * as Either from "effect/Either"
import * as Option from "effect/Option"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import { isAbsolutePath, MAX_PATH_LENGTH, pathSegments } from "../../skill/resourcePath.js"
import { parseAddress } from "./address.js"

const Repository = Schema.Redacted(Schema.String.annotations({ message: () => "It must be text" })).pipe(
  Schema.filter((text) => Either.match(parseAddress(Redacted.value(text)), { onLeft: String, onRight: () => true }))
)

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

export const millisOf = (span: number | string): number =>
  Option.match(Duration.decodeUnknown(span), { onNone: () => Number.NaN, onSome: Duration.toMillis })

const Span = Schema.Union(Schema.Number, Schema.String).pipe(
  Schema.filter(
    (span) =>
      (millisOf(span) >= 1 && millisOf(span) <= millisOf("7 days")) ||
      'It must be a number of milliseconds, or a time such as "30 seconds", of at most a week'
  )
)

const Count = Schema.optional(Schema.Int.pipe(Schema.positive()))

/** The options of one git source, as JSON. The address decodes to `Redacted`. */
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
  poll: Schema.optional(Schema.Union(Span, Schema.Literal(false))),
  /** For one update: looking up the ref, fetching and unpacking. A minute by default. */
  timeout: Schema.optional(Span),
  /** Checkouts are kept in `git/` below `folder`, which is the user's cache folder by default. */
  cache: Schema.optional(Schema.Struct({ folder: Schema.optional(Schema.NonEmptyString) })),
  limits: Schema.optional(
    Schema.Struct({
      downloadBytes: Count,
      checkoutBytes: Count,
      checkoutFiles: Count,
      indexBytes: Count,
      depth: Count,
      filesPerSkill: Count,
      resourceBytes: Count,
      skillFileBytes: Count,
      frontmatterBytes: Count
    })
  )
})

/** The options of one git source: as JSON has them, or decoded. */
export interface Options extends Omit<typeof Options.Encoded, "git"> {
  /** The repository: a URL, `user@host:path` or a path. An https URL may hold a token. */
  readonly git: string | Redacted.Redacted<string>
}
