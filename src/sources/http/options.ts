import * as Duration from "effect/Duration"
import * as Option from "effect/Option"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import { NAME_RULE, validName } from "../../skill/names.js"
import { DIGEST_PATTERN } from "./wellKnown.js"

// No message here repeats a value that may be a secret.

const webUrl = (text: string): URL | undefined =>
  /^https?:\/\/[^/]/i.test(text.trim()) && URL.canParse(text) ? new URL(text) : undefined

/** Whether what is sent there could be read on the way. */
export const isInsecure = ({ protocol, hostname }: URL): boolean =>
  protocol !== "https:" && !/^(?:localhost|127(?:\.\d+){3}|\[::1\])$/.test(hostname)

const secret = (holds: (text: string) => boolean, message: string) =>
  Schema.Redacted(Schema.String.annotations({ message: () => message })).pipe(
    Schema.filter((value) => holds(Redacted.value(value)) || message)
  )

const Url = secret(
  (text) => webUrl(text) !== undefined,
  'It must be a whole URL that begins with https:// or http://, such as "https://skills.example.com"'
)

const HeaderValue = secret((text) => /^[\t -~]+$/.test(text.trim()), "It must be one line of ASCII text, and not empty")

const Origin = Schema.String.pipe(
  Schema.filter(
    (text) =>
      webUrl(text)?.href === `${webUrl(text)?.origin}/` || 'It must be an origin, such as "https://cdn.example.com"'
  )
)

const Name = Schema.String.pipe(Schema.filter((text) => validName(text) === text || `A name is ${NAME_RULE}`))

const MAX_MILLIS = 7 * 24 * 60 * 60 * 1000

export const millisOf = (span: number | string): number =>
  Option.match(Duration.decodeUnknown(span), { onNone: () => Number.NaN, onSome: Duration.toMillis })

const Span = Schema.Union(Schema.Number, Schema.String).pipe(
  Schema.filter(
    (span) =>
      (millisOf(span) >= 1 && millisOf(span) <= MAX_MILLIS) ||
      'It must be a number of milliseconds, or a time such as "30 seconds", of at most a week'
  )
)

const Count = Schema.optional(Schema.Int.pipe(Schema.positive()))

/** Keys are checked apart, since a Record drops those that do not fit. */
const keyed = <A, I>(value: Schema.Schema<A, I>, holds: (key: string) => boolean, message: string) =>
  Schema.Record({ key: Schema.String, value }).pipe(
    Schema.filter((record) => Object.keys(record).every(holds) || message)
  )

/** The options of one HTTP source, as JSON. Secrets decode to `Redacted`. */
export const Options = Schema.Struct({
  /** A site, a folder of it, or an index. Its userinfo and query are credentials. */
  url: Url,
  /** `http` by default. */
  name: Schema.optional(Schema.NonEmptyString),
  /** Probed in this order by default. */
  layout: Schema.optional(Schema.Literal("well-known", "well-known-0.1", "plain")),
  /** Which of the plain layout's manifests exist: the list of skills, and each skill's list of files. */
  manifests: Schema.optional(
    Schema.Struct({ skills: Schema.optional(Schema.Boolean), resources: Schema.optional(Schema.Boolean) })
  ),
  /** The skills to serve where there is no index. */
  names: Schema.optional(Schema.Array(Name)),
  /** The digest that a skill must have, by its name. */
  pins: Schema.optional(
    keyed(
      Schema.String.pipe(
        Schema.filter((text) => DIGEST_PATTERN.test(text) || 'It must be "sha256:" and 64 lowercase hex digits')
      ),
      (key) => validName(key) === key,
      `Each key must be a skill's name: ${NAME_RULE}`
    )
  ),
  /** A bearer token, for the origin of `url` alone. */
  token: Schema.optional(HeaderValue),
  /** More headers, for the origin of `url` alone. */
  headers: Schema.optional(
    keyed(HeaderValue, (key) => /^[\w!#$%&'*+.^`|~-]+$/.test(key), "Each key must be the name of a header")
  ),
  /** Other origins that an index or a redirect may lead to. They get no credentials. */
  allowOrigins: Schema.optional(Schema.Array(Origin)),
  /** Allows plain HTTP beyond loopback. */
  allowHttp: Schema.optional(Schema.Boolean),
  /** How often to look for changes, or `false` for never. By default each minute, or as the index's `max-age` says. */
  poll: Schema.optional(Schema.Union(Span, Schema.Literal(false))),
  /** For one download, retries included. 30 seconds by default. */
  timeout: Schema.optional(Span),
  /** Further tries after a fault that may pass. 2 by default. */
  retries: Schema.optional(Schema.Int.pipe(Schema.between(0, 10))),
  /** Keeps copies on disk, to serve from during an outage. Off by default. */
  cache: Schema.optional(
    Schema.Union(Schema.Struct({ folder: Schema.optional(Schema.NonEmptyString), maxBytes: Count }), Schema.Boolean)
  ),
  limits: Schema.optional(
    Schema.Struct({
      indexBytes: Count,
      archiveBytes: Count,
      filesPerSkill: Count,
      resourceBytes: Count,
      skillFileBytes: Count,
      frontmatterBytes: Count
    })
  )
}).pipe(
  Schema.filter(({ url, allowHttp, layout = "plain", manifests }) => {
    const address = new URL(Redacted.value(url))
    if (isInsecure(address) && allowHttp !== true)
      return { path: ["url"], message: `${address.origin} is plain HTTP. Use https://, or set allowHttp` }
    return (
      manifests === undefined ||
      layout === "plain" || { path: ["manifests"], message: "Only the plain layout has them" }
    )
  })
)

type Secret = string | Redacted.Redacted<string>

/** The options of one HTTP source: as JSON has them, or decoded. */
export interface Options extends Omit<typeof Options.Encoded, "url" | "token" | "headers"> {
  /** A site, a folder of it, or an index. Its userinfo and query are credentials. */
  readonly url: Secret
  /** A bearer token, for the origin of `url` alone. */
  readonly token?: Secret | undefined
  /** More headers, for the origin of `url` alone. */
  readonly headers?: Readonly<Record<string, Secret>> | undefined
}
