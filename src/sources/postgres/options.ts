/**
 * The options of a PostgreSQL source: those of the database, and those of one namespace in it.
 * @module
 */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { InvalidOptions } from "../../skill/SkillError.js"
import { count, decodeOptions, limits, Poll } from "../../system/options.js"
import { PostgresUrl } from "../../system/urls.js"

export const DEFAULT_NAMESPACE = "default"

/** A namespace or an author: text that PostgreSQL can hold and index. */
export const Label = Schema.String.pipe(
  Schema.filter(
    (text) =>
      /^[^\p{Cc}\p{Cs}]{1,200}$/u.test(text) ||
      "It must be 1 to 200 characters of well-formed Unicode, with no control character"
  )
)

export const DatabaseOptions = Schema.Struct({
  url: PostgresUrl,
  /** The time between polls, 5 seconds by default. `false` neither polls nor listens, for a one-shot command. */
  poll: Schema.optional(Poll),
  /** `false` only polls, for a pooler or a replica. */
  listen: Schema.optional(Schema.Boolean),
  /** The pool's size, 10 by default. The listening connection is one more. */
  maxConnections: Schema.optional(count())
})

/** How to reach the database, and how to learn of releases. */
export type DatabaseOptions = typeof DatabaseOptions.Encoded

export const NamespaceOptions = Schema.Struct({
  /** `default` unless given. */
  namespace: Schema.optional(Label),
  /** Serves this release for good, and not the newest. The Layer fails if the database says that it has none such. */
  release: Schema.optional(count()),
  limits: Schema.optional(limits("skillFileBytes", "resourceBytes"))
})

/** Which skills a provider serves. */
export type NamespaceOptions = typeof NamespaceOptions.Encoded

export const Options = Schema.Struct({ ...DatabaseOptions.fields, ...NamespaceOptions.fields })

/** The options of one PostgreSQL source with a pool of its own. */
export type Options = typeof Options.Encoded

export const SUBJECT = "a PostgreSQL source"

export const checkNamespace = (namespace = DEFAULT_NAMESPACE): Effect.Effect<string, InvalidOptions> =>
  Effect.as(decodeOptions(SUBJECT, NamespaceOptions, { namespace }), namespace)

const Authored = Schema.Struct({ author: Schema.optional(Label) })

export const checkAuthor = (author: string | undefined): Effect.Effect<string | undefined, InvalidOptions> =>
  Effect.as(decodeOptions("a release", Authored, { author }), author)
